"""What each event does to its document."""

import pytest

from freshline.errors import Unavailable
from freshline_core.layout import SHARED, Shard
from freshline_core.ledger.ledger import Transaction
from freshline_core.ledger.sources.policies import Analysis
from freshline_core.shards.backlog import abandoned
from freshline_core.shards.changes import Change, Content
from freshline_core.shards.routing import Request
from freshline_core.shards.writer import Fenced, Writer, prepare
from tests.core.world import TENANT, access, delete, upload, upsert


def test_outcomes(world):
    events = [upsert("a", "two", 2), upsert("a", "two", 2), upsert("a", "other", 2), upsert("a", "one", 1)]
    assert world.send(*events) == ["applied", "duplicate", "conflict", "superseded"]
    assert world.texts(filters={}) == ["two"]


def test_without_revisions_arrival_decides(world):
    events = [upsert("a", "one"), upsert("a", "one"), delete("a"), delete("a"), upsert("a", "one"), upsert("a", "two")]
    assert world.send(*events) == ["applied", "duplicate", "applied", "duplicate", "applied", "applied"]
    assert [(each.revision, each.text) for each in world.search(filters={}).evidence] == [(4, "two")]


@pytest.mark.parametrize(
    "bad",
    [
        "text",
        {"op": "upsert", "id": "b"},
        upsert("", "x"),
        upsert("b", "x", -1),
        upsert("b", "x", 2**70),
        upsert("b", "\ud800"),
        upsert("b", "x", alow=["typo"]),
        upsert("b", "x", changed_at="2030-01-01T10:00:00"),
        upsert("b", "x", valid_from=1700000000),
        upsert("b", "x", metadata={"deep": [[[[[[[[[1]]]]]]]]]}),
    ],
)
def test_a_bad_event_does_not_fail_its_batch(world, bad):
    assert world.send(bad, upsert("a", "good")) == ["rejected", "applied"]
    assert world.ids(filters={}) == ["a"]


def test_a_late_event_does_not_bring_back_a_deleted_document(world):
    assert world.send(delete("a", 5), upsert("a", "late", 4), upsert("a", "tied", 5))[1:] == ["superseded"] * 2
    assert world.ids(filters={}) == []


def test_access_may_arrive_before_content_and_a_superseded_upsert_may_carry_it(world):
    world.send(access("a", ["hr"], 19), upsert("a", "pay", 18, allow=["all"]))
    world.send(upsert("b", "new", 3), upsert("b", "old", 2, allow=["hr"]))
    assert world.ids(principals=["all"], filters={}) == []
    assert world.texts(principals=["hr"], filters={}) == ["pay", "new"]


def test_omitted_access_is_kept_and_empty_access_admits_no_one(world):
    world.source(allow=["staff"])
    world.send(upsert("a", "one", allow=["hr"]), upsert("a", "two"), upsert("b", "x"), upsert("c", "x", allow=[]))
    assert world.ids(principals=["hr"], filters={}) == ["a"]
    assert world.ids(principals=["staff"], filters={}) == ["b"]
    assert world.search(filters={}).status == "no-authorized-evidence"


@pytest.mark.parametrize("unusable", [access("a", "not a list", 2), access("a", ["x"], 1), access("a", ["x"])])
def test_an_access_event_that_cannot_be_applied_hides_the_document(world, unusable):
    world.send(upsert("a", "text", 1, allow=["hr"]), unusable)
    assert world.ids(principals=["hr", "x"], filters={}) == []
    world.send(access("a", ["hr"], 2))
    assert world.ids(principals=["hr"], filters={}) == ["a"]


def test_pending_content_leaves_the_old_text_under_both_accesses(world):
    upload(world, "a", b"old", 1, allow=["red", "both"])()
    finish = upload(world, "a", b"new", 2, allow=["blue", "both"])
    assert [world.texts(principals=[who], filters={}) for who in ("red", "blue", "both")] == [[], [], ["old"]]
    finish()
    assert [world.texts(principals=[who], filters={}) for who in ("red", "blue", "both")] == [[], ["new"], ["new"]]


def test_a_delete_wins_over_a_paused_parse_and_a_paused_embedding(world):
    finish = upload(world, "a", b"slow words", 1)
    world.send(upsert("b", "slow words too", 1), delete("a", 2), delete("b", 2))
    finish()
    assert world.embed() == 0
    world.restart()
    assert world.ids("slow words", min_relevance=0) == []


def test_a_revision_whose_parser_died_is_finished_from_the_ledger(world):
    upload(world, "a", b"kept safe")
    world.clock.advance(60)
    world.ingest.stored(TENANT, "kb", abandoned(world.ledger, TENANT, "kb"))
    assert world.texts("kept") == ["kept safe"]


def test_deleting_and_adding_again_leaves_only_the_last_text(world):
    for turn in range(10):
        world.send(delete("a"), upsert("a", f"turn {turn}"))
        world.embed()
        if turn == 5:
            world.compact()
    assert world.texts("turn", max_per_document=50) == ["turn 9"]
    assert (world.status().passages, world.replica.reconcile(TENANT)) == (1, 0)


def test_only_new_text_is_embedded(world):
    first, second = "About pears.\fAbout plums.", "About pears.\fOr figs."
    world.send(upsert("a", first))
    assert world.embed() == 2
    world.send(upsert("a", second))
    assert world.embed() == 1
    world.send(upsert("a", first, uri="moved"), access("a", ["hr"]), upsert("copy", second))
    assert (world.embed(), world.status().passages_embedded) == (0, 3)


def prepared(world, change, id=None):
    return [prepare(world.ledger, TENANT, Request("kb", Analysis("en"), [change], id, [0]), lambda: world.extractor)]


def test_a_repeated_request_is_not_applied_twice(world):
    writer, write = Writer(world.ledger, TENANT, SHARED), Change("upsert", "a", 1, content=Content("text"))
    (first,) = writer.apply(prepared(world, write, "once"))
    writer.apply(prepared(world, Change("delete", "a", 2), "other"))
    resharded = Writer(world.ledger, TENANT, Shard("kb", 1, 2))
    assert resharded.apply(prepared(world, write, "once"))[0].results == first.results
    assert world.ids(filters={}) == []


def test_a_paused_owner_is_fenced_by_a_newer_one(world):
    paused = Writer(world.ledger, TENANT, SHARED)
    paused.apply(prepared(world, Change("upsert", "a", 1, content=Content("one"))))
    stale = prepared(world, Change("upsert", "a", 2, content=Content("stale")))
    world.send(delete("a"))
    with pytest.raises(Fenced):
        paused.apply(stale)
    assert world.ids(filters={}) == []


def test_commit_times_rise_when_the_clock_steps_back(world):
    world.send(upsert("a", "one"))
    before = world.ledger.tip(TENANT).time_us
    world.clock.advance(-3_600)
    world.send(upsert("a", "two"))
    assert world.ledger.tip(TENANT).time_us > before


def test_a_failed_commit_acknowledges_nothing(world, monkeypatch):
    def full(self):
        raise Unavailable("disk full")

    world.send(upsert("a", "one"))
    with monkeypatch.context() as patch:
        patch.setattr(Transaction, "flush", full)
        with pytest.raises(Unavailable):
            world.send(upsert("a", "two"))
    assert world.texts(filters={}) == ["one"]
