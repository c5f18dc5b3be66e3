"""What changed, and who may see which of its text."""

import asyncio
import random
from datetime import timedelta

import pytest

from freshline.api.changes import ChangesRequest
from freshline.api.search import SearchRequest
from freshline.errors import Forbidden, Invalid
from freshline_core.audit.answers.log import find_answers, full_record, load_answer
from freshline_core.audit.erasure.erase import erase
from freshline_core.audit.erasure.retention import expire
from freshline_core.audit.integrity.verify import verify
from freshline_core.audit.outdated import feed
from freshline_core.audit.outdated.check import check
from freshline_core.config import RetentionConfig
from freshline_core.ledger.sources.policies import Analysis
from freshline_core.ledger.tokens import Caller
from freshline_core.query.change_reports import list_changes, plan_changes
from freshline_core.query.changes import latest_edit, pages
from freshline_core.query.plan import plan
from freshline_core.query.recording.record import Origin
from freshline_core.shards.changes import Change, Content, Extracted
from freshline_core.text.differences import Split, differences
from freshline_core.text.outline import Span
from tests.core.world import TENANT, access, delete, upsert

LEAVE = "# Leave\n\nStaff get 25 days of annual leave." + " Unused days lapse when the year ends." * 12
PARKING = "# Parking\n\nPark at the annex." + " The gate closes when the last guard goes home." * 12
PETS = "# Pets\n\nDogs are welcome on Fridays." + " Bowls are kept under the stairs by the kitchen." * 12
HANDBOOK = f"{LEAVE}\n\n{PARKING}"


def caller(*principals, role="reader", sources=None):
    return Caller(role, TENANT, [role], list(principals), sources)


READER, AUDITOR = caller(), caller(role="auditor")


def ask(world, who=READER, **fields):
    arrived_us = world.clock()
    query, asked = plan_changes(who, ChangesRequest(**{"budget_ms": 120_000} | fields), arrived_us)
    return asyncio.run(list_changes(world.ledger, world.searcher, query, asked, Origin(who.token_id), arrived_us))


def told(world, who=READER, **fields):
    return [(each.kind, each.before, each.after) for each in ask(world, who, **fields).changes]


def ids(world, who=READER, **fields):
    return [each.id for each in ask(world, who, **fields).changes]


def all_pages(world, who=READER, cursor=None, **fields):
    while True:
        yield (page := ask(world, who, cursor=cursor, **fields))
        if not (cursor := page.next_cursor):
            return


def checked(world, result, who=READER):
    found = asyncio.run(check(world.ledger, world.searcher, who, result.answer_id))
    return found.state, *((each.id, each.change) for each in found.changes)


def test_passages_are_added_edited_and_removed_newest_first(world):
    world.source(history="readers")
    moments = []
    for text in (HANDBOOK, HANDBOOK.replace("25", "28"), f"{LEAVE.replace('25', '28')}\n\n{PETS}"):
        moments.append(world.clock.moment())
        world.send(upsert("handbook", text))
    edit = [("edited", LEAVE, LEAVE.replace("25", "28"))]
    assert told(world, since=moments[1], until=moments[2]) == edit
    assert told(world, until=moments[1]) == [("added", None, LEAVE), ("added", None, PARKING)]
    world.send(
        upsert("handbook", LEAVE.replace("25", "28")), upsert("handbook", f"{PETS}\n\n{LEAVE.replace('25', '28')}")
    )
    assert told(world)[:2] == [("added", None, PETS), ("removed", PETS, None)]
    (change,) = ask(world, since=moments[1], until=moments[2]).changes
    assert (change.current, ids(world, since=change.at, until=change.at + timedelta(microseconds=1))) == (
        True,
        ["handbook"],
    )
    assert ask(world, since=world.clock.moment()).status == "no-relevant-evidence"


def test_by_default_only_an_auditor_is_shown_or_can_match_earlier_text(world):
    for text in ("The door code is zebra.", "The door code is walrus.", "Ask reception for the door code."):
        world.send(upsert("door", text))
    assert told(world) == [
        ("edited", None, "Ask reception for the door code."),
        ("edited", None, None),
        ("added", None, None),
    ]
    assert told(world, AUDITOR)[1] == ("edited", "The door code is zebra.", "The door code is walrus.")
    assert (ids(world, query="zebra"), ids(world, query="walrus"), len(ids(world, AUDITOR, query="walrus"))) == (
        [],
        [],
        2,
    )
    assert told(world, caller(role="admin"), principals=[]) == told(world)
    with pytest.raises(Forbidden):
        ask(world, principals=["group:hr"])
    with pytest.raises(Forbidden):
        ask(world, caller(role="writer"))


def test_hidden_earlier_text_does_not_order_the_results(world):
    world.send(upsert("a", "Meals, meals and more meals."), upsert("b", "Nothing yet."))
    since = world.clock.moment()
    world.send(upsert("a", "The allowance is set yearly."), upsert("b", "The allowance is set yearly."))
    assert ids(world, query="meals allowance", since=since) == ids(world, query="unheard allowance", since=since)
    assert ids(world, AUDITOR, query="meals allowance", since=since)[0] == "a"


def test_earlier_text_needs_access_both_then_and_now(world):
    world.source(history="readers")
    hr, staff = caller("hr"), caller("staff")
    world.send(upsert("pay", "Ann earns 90.", allow=["hr"]), upsert("pay", "Ann earns 95.", allow=["hr"]))
    world.send(upsert("pay", "Pay is in bands.", allow=["hr", "staff"]))
    assert told(world, staff) == [("edited", None, "Pay is in bands.")]
    assert told(world, hr)[0] == ("edited", "Ann earns 95.", "Pay is in bands.")
    world.send(access("pay", ["staff"]))
    assert ask(world, hr).status == "no-authorized-evidence"


def test_access_then_follows_the_sources_policy_and_embargo_then(world):
    world.source(history="readers", allow=["hr"])
    world.send(upsert("plan", "We close the Leeds office."), upsert("plan", "Offices are under review."))
    world.source(history="readers", embargo=True)
    assert told(world) == [("edited", None, "Offices are under review.")]
    release = (world.clock.moment() + timedelta(hours=1)).isoformat()
    world.send(*(upsert("news", text, valid_from=release) for text in ("We buy Acme.", "We buy a supplier.")))
    assert ids(world, valid_at=release) == ["plan"]
    world.clock.advance(3_600)
    assert told(world)[0] == ("edited", None, "We buy a supplier.")
    assert "Acme" not in ask(world).model_dump_json()


def test_validity_filters_sources_and_lapsed_permissions_apply(world):
    world.source("other", rules={"max_access_staleness": 60})
    end = (world.clock.moment() + timedelta(seconds=30)).isoformat()
    world.send(upsert("offer", "Half price.", valid_until=end), upsert("rule", "No dogs.", metadata={"site": "Leeds"}))
    world.send(upsert("pay", "Monthly.", allow=["hr"]), source="other")
    hr = caller("hr")
    assert ids(world, hr) == ["pay", "rule", "offer"]
    assert (ids(world, hr, filters={"site": "Leeds"}), ids(world, hr, sources=["other"])) == (["rule"], ["pay"])
    assert ids(world, caller("hr", sources=["kb"])) == ["rule", "offer"]
    world.clock.advance(120)
    assert ids(world, hr) == ["rule"]


def test_stale_changes_are_withheld_or_labelled_and_silence_is_not_vouched_for(world):
    world.source(rules={"max_staleness": 60})
    world.send(upsert("handbook", HANDBOOK))
    world.clock.advance(120)
    found = ask(world)
    assert (found.status, found.changes, [each.id for each in found.withheld]) == ("stale-evidence", [], ["handbook"])
    assert ask(world, since=world.clock.moment()).status == ask(world, query="annual leave").status == "stale-evidence"
    world.source(rules={"max_staleness": 60, "on_stale": "label"})
    assert {each.freshness.state for each in ask(world).changes} == {"stale"}


def test_a_stale_file_is_fetched_again_where_the_class_says_so(world):
    (folder := world.config.base / "docs").mkdir()
    (folder / "a.md").write_text("Dogs are welcome.")
    rules = {"max_staleness": 60, "on_stale": "refetch"}
    world.declare("docs", rules, kind="folder", path=str(folder)).scan()
    world.clock.advance(120)
    found = ask(world)
    assert ([each.freshness.state for each in found.changes], world.replay(found).identical) == (["fresh"], True)


@pytest.mark.parametrize("query", [None, "note"])
def test_pages_are_whole_and_hidden_documents_change_none_of_them(world, query):
    for number in range(7):
        world.send(upsert(f"n{number}", f"Note {number}."), upsert(f"h{number}", "A secret note.", allow=["hr"]))
    world.send(upsert("handbook", HANDBOOK + "\n\n" + PETS, title="A note"))

    def read():
        found = all_pages(world, query=query, limit=2)
        return [([(each.id, each.after) for each in page.changes], page.next_cursor) for page in found]

    first = read()
    assert [each for page, _ in first for each in page] == [(c.id, c.after) for c in ask(world, query=query).changes]
    assert [len(page) for page, _ in first] == [2] * 5
    world.send(*(upsert(f"h{number}", f"Note {number}, hidden.", allow=["hr"]) for number in range(300)), delete("h0"))
    assert read() == first
    with pytest.raises(Invalid, match="cursor"):
        ask(world, query="another", cursor=first[0][1])


def test_a_page_that_runs_out_of_time_can_be_continued(world):
    world.send(*(upsert(f"n{number}", f"Note {number}.") for number in range(60)))
    found = list(all_pages(world, budget_ms=120))
    assert "time" in found[0].degraded
    assert [each.id for page in found for each in page.changes] == [f"n{number}" for number in reversed(range(60))]


def test_a_query_reaches_past_the_newest_changes_through_the_index(world, monkeypatch):
    monkeypatch.setattr(pages, "_RANKED_STEPS", 5)
    world.send(upsert("handbook", HANDBOOK), upsert("handbook", HANDBOOK.replace("25", "28")))
    world.send(*(upsert(f"n{number}", f"Note {number}.") for number in range(10)))
    found = ask(world, query="days of annual leave")
    assert (found.changes[0].after, found.degraded) == (LEAVE.replace("25", "28"), ["depth"])
    assert {each.id for each in found.changes} == {"handbook"}


def test_a_deletion_is_for_auditors_and_an_erasure_for_no_one(world):
    world.source(history="readers")
    world.send(upsert("a", "Dogs are welcome."), upsert("b", "Cats are not."), delete("a"))
    assert ids(world) == ["b"]
    found = ask(world, AUDITOR, query="dogs")
    assert [(each.kind, each.current) for each in found.changes] == [("removed", False), ("added", False)]
    assert erase(world.ledger, world.store, TENANT, "kb", "a").counts["answers"] == 1
    world.purge()
    record = full_record(world.ledger, load_answer(world.ledger, TENANT, found.answer_id))
    assert (ids(world, AUDITOR), record.query, record.evidence, world.replay(found).identical) == (
        ["b"],
        None,
        [],
        None,
    )
    assert checked(world, found, AUDITOR) == ("outdated", (None, "withdrawn"))
    assert verify(world.ledger, world.store).damage == []


def test_retention_neither_invents_a_change_nor_loses_an_untouched_addition(world):
    world.send(upsert("still", "Unchanged."), upsert("edited", "One."), upsert("opened", "Open.", allow=["hr"]))
    world.send(upsert("edited", "Two."))
    world.send(access("opened", ["hr", "staff"]))
    world.clock.advance(100)
    expire(world.ledger, world.store, RetentionConfig(old_text=50), TENANT)
    assert ids(world, caller("staff", role="auditor")) == ["still"]


def test_white_space_names_access_and_order_are_no_change(world):
    table = "| Plan | EUR |\n|---|---|\n| Basic | 5 |"
    world.send(upsert("handbook", f"{HANDBOOK}\n\n{PETS}\n\n{table}", title="Old"))
    since = world.clock.moment()
    spaced = (
        f"{HANDBOOK}\n\n{PETS}\n\n{table}".replace(". The", ".\n\nThe")
        .replace("| 5", "|    5")
        .replace(" of ", "\nof ")
    )
    world.send(upsert("handbook", spaced, title="New", uri="https://example.com/new", metadata={"year": 2030}))
    world.send(access("handbook", ["staff"]))
    staff = caller("staff", role="auditor")
    assert told(world, staff, since=since) == []
    world.send(upsert("handbook", f"{HANDBOOK}\n\n{PETS}\n\n{table}".replace("25", "28")))
    assert [after for _, _, after in told(world, staff, since=since)] == [LEAVE.replace("25", "28")]
    world.send(upsert("order", f"{HANDBOOK}\n\n{PETS}"), upsert("order", f"{PETS}\n\n{HANDBOOK}"))
    assert {kind for kind, _, _ in told(world, filters={"$id": "order"})} == {"added"}


def test_the_indentation_of_code_is_a_change(world):
    world.send(*(upsert("code", f"```\nif a:\n    b()\n{indent}c()\n```") for indent in ("", "    ")))
    assert [kind for kind, _, _ in told(world)] == ["edited", "added"]


def test_a_better_reader_is_no_change_and_hides_no_later_edit(world):
    def read(position, text, parser):
        world.submit(
            TENANT,
            "kb",
            [Extracted("file", position, world.extractor.extract("kb", "file", None, text, Analysis("en"), parser))],
        )

    def upload(payload, name="a.txt"):
        change = Change("upsert", "file", world.clock(), content=Content(payload=payload, filename=name))
        return world.submit(TENANT, "kb", [change])[0].awaits

    read(first := upload(b"1"), HANDBOOK, "old")
    since, better = world.clock.moment(), HANDBOOK.replace("25 days", "**25** days")
    read(first, better, "new")
    upload(b"1", "renamed.txt")
    assert told(world, AUDITOR, since=since) == []
    read(second := upload(b"2"), better.partition("# Parking")[0], "part")
    read(second, better.replace("annex", "depot"), "whole")
    assert told(world, AUDITOR, since=since) == [("edited", PARKING, PARKING.replace("annex", "depot"))]


@pytest.mark.parametrize("query", [None, "annual leave"])
def test_its_record_can_be_found_checked_and_replayed(world, query):
    world.source(history="readers")
    world.send(upsert("handbook", LEAVE), upsert("handbook", LEAVE.replace("25", "28")))
    found = ask(world, query=query)
    (summary,) = find_answers(world.ledger, TENANT, ("kb", "handbook")).answers
    record = full_record(world.ledger, load_answer(world.ledger, TENANT, found.answer_id))
    assert (summary.kind, summary.query, checked(world, found)) == ("changes", query, ("current",))
    assert {(each.text, each.freshness.state) for each in record.evidence} == {
        (LEAVE, "stale"),
        (LEAVE.replace("25", "28"), "fresh"),
    }
    world.send(upsert("handbook", LEAVE.replace("25", "30")))
    assert checked(world, found) == ("outdated", ("handbook", "edited"))
    world.send(access("handbook", ["hr"]))
    assert checked(world, found) == ("outdated", ("handbook", "withdrawn"))
    assert world.replay(found).identical
    assert feed.page(world.ledger, TENANT, None, 10).answers == []
    assert verify(world.ledger, world.store).damage == []


def test_a_page_is_unconfirmed_once_a_document_on_it_is_stale(world):
    world.source(rules={"max_staleness": 60})
    world.send(upsert("a", "One."), upsert("b", "Two."), upsert("c", "Three."))
    found = ask(world, until=world.clock.moment())
    world.clock.advance(120)
    world.send(upsert("a", "One.", title="A"), upsert("c", "Three.", title="C"))
    assert checked(world, found) == ("unconfirmed",)
    world.beat()
    assert checked(world, found) == ("current",)
    assert "no document has the field" in ask(world, filters={"nope": 1}).reason


def test_the_latest_edit_of_a_served_passage(world):
    def latest(text, **more):
        query = plan(READER, SearchRequest(query=text, budget_ms=60_000), world.clock())
        edit = latest_edit(world.ledger, query, world.retriever.retrieve(query).hits[0], **more)
        return edit and (edit.kind, edit.before, edit.after)

    longer = LEAVE.replace("25", "28")
    for text in (HANDBOOK, f"{longer}\n\n{PARKING}", f"{longer}\n\n{PARKING}\n\n{PETS}"):
        world.send(upsert("handbook", text))
    world.send(upsert("handbook", text, title="Renamed"))
    assert (latest("annual leave"), latest("annex"), latest("dogs")) == (
        ("edited", None, longer),
        None,
        ("added", None, PETS),
    )
    assert latest("annual leave", is_auditor=True) == ("edited", LEAVE, longer)
    world.source(history="readers")
    assert latest("annual leave") == ("edited", LEAVE, longer)


@pytest.mark.parametrize("seed", range(5))
def test_just_the_edited_sentences_are_found_however_the_texts_are_split(seed):
    rng = random.Random(seed)

    def split(sentences):
        text, spans, rest = "", [], list(sentences)
        while rest:
            size = rng.randint(1, 6)
            passage, rest = rng.choice([" ", "\n", "  "]).join(rest[:size]), rest[size:]
            spans.append(Span(len(text), len(text) + len(passage)))
            text += passage + "\n\n"
        return Split(text, spans)

    for _ in range(100):
        old = [f"Rule {number} holds." for number in range(rng.randint(1, 40))]
        new = [
            each
            for one in old
            for each in rng.choices([[one], [], [one.replace("holds", "fails")], [one, f"Also {one}"]], [20, 1, 1, 1])[
                0
            ]
        ]
        before, after = split(old), split(new)
        found = differences(before, after)
        assert {line for each in found for line in each.lost.splitlines()} == set(old) - set(new)
        assert {line for each in found for line in each.gained.splitlines()} == set(new) - set(old)
        assert all(each.lost or each.gained for each in found)
