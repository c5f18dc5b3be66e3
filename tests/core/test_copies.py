"""Identical passages take one place, and different passages of one document may take several."""

from freshline_core.audit.answers.log import full_record, load_answer
from freshline_core.audit.erasure.erase import erase
from tests.core.test_editions import MEALS, policy
from tests.core.test_outdated import checked
from tests.core.world import TENANT, upsert

DRILL = "A fire drill is held every quarter."


def named(evidence):
    return {frozenset([each.id, *(copy.id for copy in each.copies)]) for each in evidence}


def test_copies_take_one_place_and_are_named_in_the_response_and_its_record(world):
    sites = [f"site-{number}" for number in range(150)]
    world.send(*(upsert(id, DRILL) for id in sites), upsert("wardens", f"In a fire drill, {'wardens count. ' * 20}"))
    found = world.search("fire drill")
    assert named(found.evidence) == {frozenset(sites), frozenset(["wardens"])}
    assert world.replay(found).identical
    assert full_record(world.ledger, load_answer(world.ledger, TENANT, found.answer_id)).evidence == found.evidence


def test_a_copy_is_not_named_if_it_is_hidden_stale_or_out_of_force(world):
    world.source("quiet", rules={"objective": 1, "max_staleness": 2, "on_stale": "label"})
    world.send(upsert("stale", DRILL), source="quiet")
    world.clock.advance(60)
    world.send(upsert("open", DRILL), upsert("secret", DRILL, allow=["x"]), upsert("old", DRILL, status="withdrawn"))
    assert named(world.search("fire drill").evidence) == {frozenset([id]) for id in ("stale", "open", "old")}


def test_rows_that_share_a_text_stay_apart(world):
    world.send(*(upsert(town, DRILL, metadata={"town": town}) for town in ("Leeds", "York")))
    world.send(*(upsert(town, DRILL, title=town) for town in ("Bath", "Hull")))
    assert len(world.search("fire drill").evidence) == 4


def test_one_document_may_fill_the_list_unless_the_caller_caps_it(world):
    world.send(upsert("manual", "\f".join(f"Step {number} of the fire drill." for number in range(5))))
    assert (len(world.ids("fire drill")), len(world.ids("fire drill", max_per_document=2))) == (5, 2)


def test_a_new_copy_does_not_outdate_the_response_whose_place_it_takes(world):
    world.send(upsert("first", DRILL))
    found = world.search("fire drill")
    world.source("better", weight=2)
    world.send(upsert("second", DRILL), source="better")
    assert world.ids("fire drill") == ["second"]
    assert checked(world, found) == ("current",)


def test_a_copy_that_disagrees_with_another_edition_still_says_so(world):
    world.source("better", weight=2)
    world.send(policy("Expenses.md", 32), policy("Expenses (1).md", 41))
    world.send(policy("Pinned.md", 32), source="better")
    assert {"Expenses.md", "Expenses (1).md"} in [{it.id for it in pair} for pair in world.search(MEALS).disagreements]


def test_the_record_does_not_name_an_erased_copy(world):
    world.send(upsert("zanzibar", DRILL), upsert("quito", DRILL))
    found = world.search("fire drill", answer=True, min_relevance=0)
    (copy,) = found.evidence[0].copies
    erase(world.ledger, world.store, TENANT, "kb", copy.id)
    world.purge()
    assert (
        copy.id not in full_record(world.ledger, load_answer(world.ledger, TENANT, found.answer_id)).model_dump_json()
    )
