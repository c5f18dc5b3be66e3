"""What editions must leave true: nothing hidden shows, nothing outdated is current, and rows stay rows."""

import asyncio
import random

import pytest

from freshline.errors import NotFound
from freshline_core.audit.answers.log import load_answer
from freshline_core.audit.conflicts import conflicts
from freshline_core.audit.erasure.erase import erase
from freshline_core.audit.integrity.verify import verify
from freshline_core.ledger.sources.policies import Analysis
from freshline_core.ledger.tokens import Caller
from freshline_core.query.documents import plan_reading, read_document
from freshline_core.query.recording.record import Origin
from freshline_core.query.retrieval.retriever import Retriever
from freshline_core.shards.backlog import Unfinished, outmoded
from freshline_core.shards.changes import Change, Content
from tests.core.test_changes import ask, checked
from tests.core.test_editions import MEALS, NEW, OLD, answered, changes, policy, shown
from tests.core.test_placement import Cluster
from tests.core.world import TENANT, access, delete, upsert

LASTING = {"max_staleness": None, "max_access_staleness": None}
FAQ = upsert(
    "FAQ.md",
    "The daily meal allowance is 32 euros. Badges are at the front desk. Lockers are on the first floor. "
    "The lift is for goods only.",
    title=MEALS,
)
DAY_S = 86_400


@pytest.fixture(autouse=True)
def lasting(world):
    world.source(rules=LASTING)


def put_file(world, name, euros, front):
    text = f"---\n{front}\n---\n# Expenses policy\n\nThe daily meal allowance is {euros} euros. Keep all your receipts."
    change = Change("upsert", name, world.clock(), None, content=Content(payload=text.encode(), filename=name))
    (result,) = world.submit(TENANT, "kb", [change])
    world.ingest.stored(TENANT, "kb", [Unfinished(name, result.awaits)])


def history_shown(world, *principals):
    found = world.search(MEALS, principals)
    assert world.replay(found).identical
    return {each.id: (each.edition.state, bool(each.freshness.corrected_at)) for each in found.evidence}


@pytest.mark.parametrize("hidden_by", ["list", "source", "embargo"])
def test_a_revision_that_the_caller_could_not_read_leaves_no_trace(world, hidden_by):
    allow = ["board"] if hidden_by == "list" else None
    world.source(rules=LASTING, allow=["board"] if hidden_by == "source" else None, embargo=True)
    world.send(FAQ, policy(OLD, 32, allow=allow, valid_from="2031-01-01T00:00:00Z" if hidden_by == "embargo" else None))
    world.send(policy(OLD, 41, allow=allow))
    world.send(access(OLD, ["board", "staff"]))
    world.source(rules=LASTING, embargo=True)
    untouched = {OLD: ("current", False), "FAQ.md": ("current", False)}
    assert history_shown(world, "staff") == untouched
    known = {OLD: ("current", True), "FAQ.md": ("behind", False)}
    assert history_shown(world, "board") == (untouched if hidden_by == "embargo" else known)


def test_an_erasure_takes_the_name_out_of_an_answer_that_only_pointed_to_it(world):
    world.send(policy(OLD, 32), policy(NEW, 41))
    result = world.search(MEALS, answer=True, filters={"$id": OLD})
    assert NEW in str(load_answer(world.ledger, TENANT, result.answer_id).asked)
    erase(world.ledger, world.store, TENANT, "kb", NEW)
    world.purge()
    assert NEW not in str(load_answer(world.ledger, TENANT, result.answer_id).asked)
    assert (shown(world), verify(world.ledger, world.store).damage) == ({OLD: "current"}, [])
    assert NEW not in str(list(world.retriever._members._marked.values()))


def test_a_successor_counts_only_within_its_window(world):
    world.send(policy("Expenses v1.md", 32), policy("Expenses v2.md", 41, valid_from="2030-03-05T12:00:00Z"))
    result = world.search(MEALS, answer=True)
    assert (shown(world), changes(world, result)) == ({"Expenses v1.md": "current"}, ([], []))
    world.clock.advance(5 * DAY_S)
    assert (shown(world), changes(world, result)) == ({"Expenses v2.md": "current"}, (["superseded"], ["superseded"]))


def test_front_matter_gives_a_file_a_window(world):
    put_file(world, "expenses.md", 32, "valid_from: 2030-03-01T15:00:00Z\nvalid_until: 2030-03-03")
    early = world.search(MEALS)
    assert (early.evidence, "validity window" in early.reason, world.replay(early).identical) == ([], True, True)
    assert shown(world, editions="all") == {"expenses.md": "future"}
    world.clock.advance(2 * DAY_S)
    result = world.search(MEALS, answer=True)
    assert (str(result.evidence[0].valid_until), changes(world, result)) == ("2030-03-04 00:00:00+00:00", ([], []))
    world.clock.advance(DAY_S)
    assert (shown(world), changes(world, result)) == ({}, (["expired"], ["expired"]))
    assert shown(world, valid_at="2030-03-02T00:00:00Z") == {"expenses.md": "current"}
    assert shown(world, "What was the daily meal allowance in March 2030?") == {"expenses.md": "withdrawn"}
    assert verify(world.ledger, world.store).damage == []


def test_an_embargo_covers_a_start_in_front_matter(world):
    put_file(world, "expenses.md", 32, "valid_from: 2020-01-01")
    put_file(world, "expenses-next.md", 41, "valid_from: 2030-03-03")
    world.source(rules=LASTING, embargo=True)
    for fields in ({"editions": "all"}, {"valid_at": "2031-01-01T00:00:00Z"}, {"query": None, "filters": {}}):
        assert shown(world, **fields) == {"expenses.md": "current"}
    world.clock.advance(3 * DAY_S)
    assert shown(world)["expenses-next.md"] == "current"


def test_the_feed_knows_the_day_of_an_edition_that_is_named_by_it(world):
    world.clock.advance(300 * DAY_S)
    world.send(policy(NEW, 41), policy("Expenses policy 2031.md", 45))
    result = world.search(MEALS, answer=True)
    assert changes(world, result) == ([], [])
    world.clock.advance(7 * DAY_S)
    assert changes(world, result) == (["superseded"], ["superseded"])


def test_a_rule_of_the_source_is_a_mark_and_outdates_answers(world):
    world.send(policy("Intranet/Expenses.md", 32))
    result = world.search(MEALS, answer=True)
    assert changes(world, result) == ([], [])
    world.send(policy("Portal/Expenses.md", 41))
    world.source(rules=LASTING, editions={"Intranet/**": "archived"})
    assert shown(world) == {"Portal/Expenses.md": "current"}
    assert changes(world, result) == (["superseded"], ["superseded"])


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (policy(NEW, 41), policy(NEW, 41, status="draft")),
        (policy("Expenses policy DRAFT.md", 48), policy("Expenses policy.md", 41)),
        (policy(OLD, 32, head="WITHDRAWN"), policy(NEW, 41)),
    ],
)
def test_an_answer_is_outdated_whenever_its_document_loses_standing(world, first, then):
    world.send(first)
    result = world.search(MEALS, answer=True)
    world.send(then)
    assert changes(world, result) == (["superseded"], ["superseded"])


def test_valid_at_keeps_no_answer_out_of_the_feed(world):
    world.send(policy(OLD, 32))
    results = [world.search(MEALS, answer=True, valid_at=f"{year}-01-01T00:00:00Z") for year in (2032, 2036)]
    world.send(policy("Expenses policy 2035.md", 41))
    assert [changes(world, each) for each in results] == [([], []), (["superseded"], ["superseded"])]


def test_an_answer_that_tells_of_a_state_is_outdated_with_it(world):
    world.send(policy(OLD, 32), policy(NEW, 41))
    result = world.search(MEALS, answer=True, filters={"$id": OLD})
    assert changes(world, result) == ([], [])
    world.send(delete(NEW))
    assert changes(world, result) == (["edited"], [])


def test_an_answer_from_a_copy_is_outdated_once_that_is_behind(world):
    world.send(FAQ, policy(OLD, 32))
    result = world.search(MEALS, k=1)
    world.send(policy(OLD, 41))
    assert (result.evidence[0].id, changes(world, result)) == ("FAQ.md", (["superseded"], ["superseded"]))
    later = world.search(MEALS, filters={"$id": "FAQ.md"}), world.search(MEALS)
    world.send(policy(OLD, 41, more="Ask your manager before you book a train."))
    assert [changes(world, each)[1] for each in later] == [[], ["edited"]]


@pytest.mark.parametrize("way", ["successor", "archived", "in effect"])
def test_a_copy_falls_behind_another_edition_in_the_feed_too(world, way):
    old, new = ("Expenses policy.md", "Expenses policy (1).md") if way == "archived" else (OLD, NEW)
    world.send(FAQ, policy(old, 32))
    if way != "successor":
        world.send(policy(new, 41, "Effective from 5 March 2030" if way == "in effect" else ""))
    result = world.search(MEALS, k=1)
    assert (result.evidence[0].id, changes(world, result)) == ("FAQ.md", ([], []))
    if way == "in effect":
        world.clock.advance(5 * DAY_S)
    else:
        world.send(policy(NEW, 41) if way == "successor" else policy(old, 32, status="superseded"))
    assert changes(world, result) == (["superseded"], ["superseded"])


@pytest.mark.parametrize("apart", ["hidden", "hidden then", "filtered", "listing", "off", "elsewhere", "undone"])
def test_a_copy_is_not_behind_what_its_search_would_not_compare_it_with(world, apart):
    world.source(rules=LASTING, editions="off" if apart == "off" else "auto")
    world.send(FAQ, policy(OLD, 32, allow=["hr"] if "hidden" in apart else None))
    filters = {"$id": "FAQ.md"} if apart in ("filtered", "listing") else None
    result = world.search(None if apart == "listing" else MEALS, k=1, filters=filters)
    edits = {"elsewhere": [upsert(OLD, policy(OLD, 32)["text"].replace("finance", "main"))]}
    edits["undone"] = [policy(OLD, 41), policy(OLD, 32)]
    world.send(*edits.get(apart, [policy(OLD, 41, allow=["hr"] if apart == "hidden" else None)]))
    checked, fed = changes(world, result)
    assert (result.evidence[0].id, "superseded" in checked, fed) == ("FAQ.md", False, [])


def test_an_answer_is_outdated_once_another_document_disagrees(world):
    world.send(policy("Expenses.md", 32))
    result = world.search(MEALS, answer=True)
    world.send(policy("Expenses (1).md", 41, more="Ask your manager before you book a train or a hotel."))
    assert "disagrees" in answered(world).text
    assert changes(world, result) == (["outranked"], [])


def test_a_successor_in_another_source_counts_in_a_check_and_a_reading(world):
    world.source("wiki", rules=LASTING)
    world.send(policy("Meals.md", 32, superseded_by="Subsistence.md"))
    world.send(policy("Subsistence.md", 41, status="draft"), source="wiki")
    result, now_us = world.search(MEALS, answer=True), world.clock()
    query = plan_reading(Caller("test", TENANT, ["reader"], [], None), "kb", "Meals.md", now_us)
    read = asyncio.run(read_document(world.ledger, world.searcher, query, Origin("test"), now_us))
    assert (result.evidence[0].id, read.document.edition) == ("Meals.md", result.evidence[0].edition)
    assert changes(world, result) == changes(world, read) == ([], [])


@pytest.mark.parametrize(
    "metadata",
    [{"status": "rejected"}, {"status": "proposed"}, {"expires": "2021-01-01"}, {"valid_until": "2021-01-01"}],
)
def test_a_row_s_own_fields_say_nothing_of_editions(world, metadata):
    world.send(upsert("claim-17", "The claim for a daily meal allowance came from Ines.", metadata=metadata))
    assert shown(world) == {"claim-17": "current"}


def test_an_event_s_status_does_not_overwrite_its_metadata(world):
    assert world.send(policy(OLD, 32, status="draft", metadata={"status": "open"})) == ["rejected"]


def test_what_is_left_out_makes_nothing_else_relevant(world):
    bicycles = "Bicycle journeys earn nine cents a mile."
    world.send(upsert(OLD, bicycles, title="Expenses policy"), policy(NEW, 41))
    world.embed()
    assert world.search("What do bicycle journeys earn a mile?").status == "no-relevant-evidence"


def test_a_change_says_that_its_document_is_not_in_force(world):
    world.send(policy(OLD, 32))
    world.send(upsert("canteen", "The canteen opens at noon."))
    page = ask(world, limit=1, cursor=ask(world, limit=1).next_cursor)
    world.send(policy(NEW, 41))
    assert checked(world, page) == ("outdated", (OLD, "superseded"))
    page = ask(world, query="meal allowance")
    assert {each.id: each.edition.state for each in page.changes} == {OLD: "superseded", NEW: "current"}
    assert (checked(world, page)[0], world.replay(page).identical) == ("current", True)


def test_editions_depend_on_neither_hidden_documents_nor_shards_nor_compaction(world, tmp_path):
    rng, forms = random.Random(0), ("{} 2021", "{} 2025", "Archive/{}", "{} DRAFT", "1.9/{}", "2.0/{}", "Copy of {}")
    subjects = ("Meal policy", "Hotel policy", "Taxi policy")
    names = [(subject, form.format(subject)) for subject in subjects for form in forms]

    def events(chosen, **fields):
        text = "The {} allows {} euros a day. Keep all of your receipts."
        return [upsert(id, text.format(its, rng.randrange(99)), title=its, **fields) for its, id in chosen]

    def seen(result):
        found = [(each.id, each.score, each.edition) for each in result.evidence]
        return result.status, found, result.disagreements

    rng.shuffle(names)
    world.source(rules=LASTING, shards=8)
    world.send(*events(names[:12]))
    asked = [
        {"query": f"{words} {subject}", "editions": editions}
        for subject in subjects
        for words in ("euros in the", "euros in the 2021", "what changed in the")
        for editions in ("in-force", "all")
    ]
    first, moment = [world.search(**each) for each in asked], world.clock.moment()
    world.send(*events(names[12:], allow=["board"]))
    world.compact()
    cluster = Cluster(world, tmp_path)
    cluster.shares()
    world.retriever = Retriever(world.ledger, cluster.replicas["a"], lambda model: world.embedder)
    assert [seen(world.search(**each)) for each in asked] == [*map(seen, first)]
    world.send(*events(names))
    world.source(editions="off", shards=8)
    assert [seen(world.search(**each, as_of=moment)) for each in asked] == [*map(seen, first)]
    assert all(world.replay(each).identical for each in first)


def test_the_feed_follows_a_document_that_has_gained_its_marks_since_it_was_cited(world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("freshline_core.editions.VERSION", 0)
        patch.setattr("freshline_core.shards.versions.inherited", lambda *_: {"edition": None, "corrections": None})
        world.send(policy(OLD, 32))
    result = world.search(MEALS, answer=True)
    world.ingest.stored(
        TENANT, "kb", outmoded(world.ledger, TENANT, "kb", world.extractor.pipeline(Analysis("en")), str)
    )
    assert changes(world, result) == ([], [])
    world.send(policy(NEW, 41))
    assert changes(world, result) == (["superseded"], ["superseded"])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("editions", ["on", {OLD: "superseded"}])
def test_the_feed_finds_the_rows_that_give_way_once_their_marks_are_read(world, editions, order):
    world.source("rows", kind="kafka", rules=LASTING)
    world.send(policy(OLD, 32), source="rows")
    result = world.search(MEALS, answer=True)
    world.send(policy(NEW, 41), source="rows")
    world.source("rows", kind="kafka", rules=LASTING, editions=editions)
    assert changes(world, result) == (["outranked"], [])
    for each in outmoded(world.ledger, TENANT, "rows", world.extractor.pipeline(Analysis("auto")), str)[::order]:
        world.ingest.stored(TENANT, "rows", [each])
        changes(world, result)
    assert changes(world, result) == (["superseded"], ["superseded"])


def test_the_feed_finds_a_successor_that_was_there_before_the_mark(world):
    world.send(policy("Expenses policy v3.md", 41), policy("Expenses policy.md", 32, head="Version 4"))
    result = world.search(MEALS, answer=True)
    assert (result.evidence[0].id, changes(world, result)) == ("Expenses policy.md", ([], []))
    world.send(policy("Expenses policy.md", 32, head="Version 2"))
    assert changes(world, result) == (["superseded"], ["superseded"])


def test_conflicts_of_a_source_that_does_not_exist_are_an_error(world):
    with pytest.raises(NotFound, match="no source 'nope'"):
        conflicts(world.ledger, TENANT, ["kb", "nope"], 10, named=True)


def test_numbered_rows_with_one_title_do_not_disagree(world):
    text = "The printer on floor {0} is jammed. A technician comes in {0} hours."
    world.send(*(upsert(f"T-{number}", text.format(number), title="Printer jammed") for number in (2, 3, 14)))
    found = world.search("printer technician")
    assert (len(found.evidence), found.disagreements, conflicts(world.ledger, TENANT, None, 9).total) == (3, [], 0)


@pytest.mark.parametrize(("kind", "sources"), [("confluence", ["wiki", "wiki"]), ("push", ["kb", "wiki"])])
def test_numbered_pages_and_rows_of_two_sources_may_disagree(world, kind, sources):
    world.source("wiki", kind=kind)
    for source, id, euros in zip(sources, ("101", "202"), (32, 41), strict=True):
        world.send(policy(id, euros), source=source)
    assert conflicts(world.ledger, TENANT, None, 9).total == 1
