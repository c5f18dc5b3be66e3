"""An earlier response beside the present, and what its record says of it."""

import asyncio
from datetime import timedelta

import pytest

from freshline_core.audit.answers.comparison import compare
from freshline_core.audit.answers.log import find_answers, full_record, load_answer
from freshline_core.audit.conflicts import conflicts
from freshline_core.audit.erasure.erase import erase
from tests.core.test_editions import MEALS, policy
from tests.core.test_outdated import AUDITOR, HANDBOOK, checked, feed
from tests.core.world import TENANT, access, upsert

MIDDLE = "Unused days lapse when the year ends."
LEAVE = f"Staff get 25 days of annual leave.\n\n{MIDDLE}\n\nAsk your manager first."


def compared(world, result):
    return asyncio.run(
        compare(world.ledger, world.searcher, AUDITOR, load_answer(world.ledger, TENANT, result.answer_id))
    )


def record(world, result):
    return full_record(world.ledger, load_answer(world.ledger, TENANT, result.answer_id))


@pytest.mark.parametrize("old", ["Staff get 25 days of annual leave.", "Ask your manager first."])
@pytest.mark.parametrize(
    "new", ["Everyone has six weeks off.", " ".join(f"Rule {n} is quite new." for n in range(150))]
)
def test_the_new_text_is_all_there_and_nothing_else_is_called_new(world, old, new):
    world.send(upsert("leave", LEAVE, allow=["staff"]))
    found = world.search("unused days of annual leave", ["staff"])
    world.send(upsert("leave", LEAVE.replace(old, new)))
    comparison = compared(world, found)
    cited = [each for each in comparison.changes[0].passages if each.cited]
    gained = " ".join(" ".join(each.gained) if each.before else each.after for each in cited)
    assert (gained.split(), {line for each in cited for line in each.lost}) == (new.split(), {old})
    assert comparison.today.evidence[0].id == "leave", "it is asked as staff"
    assert len(find_answers(world.ledger, TENANT, None).answers) == 1


def test_nothing_is_shown_of_what_the_asker_may_no_longer_read(world):
    world.send(upsert("leave", LEAVE, allow=["staff"]))
    found = world.search("days of annual leave", ["staff"])
    world.send(upsert("leave", LEAVE.replace("25", "zanzibar"), title="zanzibar"), access("leave", ["hr"]))
    comparison = compared(world, found)
    assert ([each.change for each in comparison.changes], "zanzibar" in comparison.model_dump_json()) == (
        ["withdrawn"],
        False,
    )


@pytest.mark.parametrize(
    ("more", "change", "fate"),
    [
        ({"text": HANDBOOK.replace("annex", "depot")}, None, "current"),
        ({"title": "Leave and parking"}, None, "current"),
        ({"metadata": {"price": 5, "updated": "2030-01-01T09:00:00", "colour": "red"}}, None, "current"),
        (
            {"metadata": {"price": 5, "updated": "2030-02-01T09:00:00"}, "changed_at": "2030-02-01T09:00:00Z"},
            None,
            "current",
        ),
        ({"text": HANDBOOK.replace("25", "28")}, "edited", "corrected"),
        ({"metadata": {"price": 6, "updated": "2030-01-01T09:00:00"}}, "edited", "corrected"),
        ({"metadata": {}}, "edited", "corrected"),
        ({"valid_until": "2020-01-01T00:00:00Z"}, "expired", "expired"),
    ],
)
def test_a_check_the_feed_and_a_fate_agree(world, more, change, fate):
    row = upsert(
        "row", HANDBOOK, metadata={"price": 5, "updated": "2030-01-01T09:00:00"}, changed_at="2030-01-01T09:00:00Z"
    )
    world.send(row)
    found = world.search("days of annual leave", k=1)
    assert world.send(row | more) == ["applied"]
    assert checked(world, found) == (("outdated", ("row", change)) if change else ("current",))
    assert feed(world) == ([(found.answer_id, ("row", change))] if change else [])
    assert [each.fate for each in record(world, found).citations] == [fate]


def test_a_window_that_runs_out_is_a_fate_too(world):
    world.send(upsert("film", "The film is on offer.", valid_until=world.clock.moment() + timedelta(hours=1)))
    found, pinned = world.search("film"), world.search("film", valid_at=world.clock.moment())
    world.clock.advance(7_200)
    assert [record(world, each).citations[0].fate for each in (found, pinned)] == ["expired", "current"]


def test_a_record_keeps_the_reason_for_an_abstention_as_it_keeps_the_query(world):
    world.send(upsert("leave", LEAVE))
    nothing = world.search("submarine periscope", filters={"zanzibar": 1})
    refused = world.search("How many days of annual leave do staff get under HR-4711?", answer=True)
    for each, quoted in ((nothing, "zanzibar"), (refused, "4711")):
        assert quoted in each.reason
        assert record(world, each).reason == each.reason
    erase(world.ledger, world.store, TENANT, "kb", "leave")
    assert record(world, refused).reason is None


def test_a_record_keeps_disagreements_and_only_questions_count_as_citing(world):
    world.send(policy("Expenses.md", 32), policy("Expenses (1).md", 41))
    found = world.search(MEALS)
    assert record(world, found).disagreements == found.disagreements != []
    world.search(filters={})
    world.search(MEALS, as_of=world.clock.moment())
    (conflict,) = conflicts(world.ledger, TENANT, None, 10).conflicts
    assert [each.cited for each in conflict.documents] == [1, 1]
