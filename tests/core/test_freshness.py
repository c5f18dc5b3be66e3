"""Watermarks, the freshness gate, delays and late stages."""

from datetime import timedelta

import pytest

from freshline.api.status import Canary
from freshline.errors import Invalid
from freshline_core.audit.history import history
from freshline_core.clock import to_us
from freshline_core.freshness import scans
from freshline_core.ledger.sources.policies import note
from freshline_core.shards.backlog import quarantined
from freshline_pipelines.parsers import ParseError
from tests.core.world import START, TENANT, access, upload, upsert

BINARY = bytes(range(256)) * 8
MINUTE = {"objective": 30, "max_staleness": 60}


def test_stale_does_not_mean_old(world):
    world.source(rules=MINUTE)
    world.send(upsert("a", "refund policy", changed_at="2020-01-01"))
    world.clock.advance(61)
    stale = world.search("refund")
    assert (stale.status, stale.evidence, stale.withheld[0].id) == ("stale-evidence", [], "a")
    assert "heartbeat" in stale.reason
    assert "refund policy" not in stale.model_dump_json()
    world.send(upsert("a", "refund policy", changed_at="2020-01-01"))
    assert world.search("refund").status == "stale-evidence", "a duplicate confirms nothing"
    world.beat()
    assert world.search("refund").evidence[0].freshness.state == "fresh"


def test_weaker_fresh_evidence_is_not_passed_off_and_other_queries_are_unaffected(world):
    world.source("slow", rules=MINUTE)
    world.send(upsert("best", "refund window length"), source="slow")
    world.send(upsert("weak", "a window on the garden"))
    world.clock.advance(61)
    assert world.search("refund window length").status == "stale-evidence"
    garden = world.search("garden window")
    assert ([each.id for each in garden.evidence], [each.id for each in garden.withheld]) == (["weak"], ["best"])


def test_a_labelling_class_serves_stale_evidence_as_stale(world):
    world.source(rules=MINUTE | {"on_stale": "label"})
    world.send(upsert("a", "refund policy"))
    world.clock.advance(61)
    assert world.search("refund").evidence[0].freshness.state == "stale"


def test_a_caller_can_only_tighten_the_limit(world):
    world.source(rules=MINUTE)
    world.send(upsert("a", "refund policy"))
    world.clock.advance(30)
    assert world.search("refund", max_staleness_s=10).status == "stale-evidence"
    world.clock.advance(40)
    assert world.search("refund", max_staleness_s=1_000).status == "stale-evidence"


def test_unconfirmed_permissions_fail_closed_whatever_the_action(world):
    world.source(rules={"max_access_staleness": 60, "on_stale": "label"})
    world.send(upsert("open", "memo 1"), upsert("restricted", "memo 2", allow=["hr"]))
    world.beat()
    assert len(world.ids("memo", ["hr"])) == 2
    world.clock.advance(61)
    found = world.search("memo", ["hr"])
    assert ([each.id for each in found.evidence], found.withheld) == (["open"], [])
    world.beat()
    assert len(world.ids("memo", ["hr"])) == 2


def test_as_of_uses_the_freshness_and_access_of_that_moment(world):
    world.source(rules=MINUTE)
    world.send(upsert("a", "memo", allow=["red"]))
    fresh = world.clock.moment()
    world.clock.advance(90)
    stale = world.clock.moment()
    world.beat()
    world.send(access("a", ["blue"]))
    assert (world.ids("memo", ["red"], as_of=fresh), world.ids("memo", ["blue"], as_of=fresh)) == (["a"], [])
    assert world.search("memo", ["red"], as_of=stale).status == "stale-evidence"
    with pytest.raises(Invalid, match="as_of"):
        world.search("memo", as_of=stale + timedelta(days=1))


def test_a_gap_in_offsets_holds_the_watermark_until_it_is_filled(world):
    world.send(*(upsert(str(n), "x", offset=n) for n in (7, 8, 10)), upsert("bad", None, offset=9))
    claimed = world.clock.moment()
    held = world.beat(complete_through=claimed, offset=10)
    assert (held.watermark, "offset 9" in held.held) == (None, True)
    assert world.beat().watermark is None
    assert world.beat(complete_through=START, offset=8).watermark == START
    world.send(upsert("9", "x", offset=9))
    assert world.status().watermark > claimed
    assert world.status().watermark_held is None


def test_a_watermark_neither_goes_back_nor_runs_ahead(world):
    now = world.beat().watermark
    assert world.beat(complete_through=now - timedelta(hours=1)).watermark == now
    assert world.beat(complete_through=now + timedelta(seconds=3)).watermark <= world.clock.moment()
    with pytest.raises(Invalid, match="future"):
        world.beat(complete_through=now + timedelta(minutes=1))


def test_a_pending_update_stops_confirmation_and_is_stale_once_late(world):
    world.source(rules=MINUTE, shards=2)
    upload(world, "a", b"old policy", 1)()
    upload(world, "a", b"new policy", 2)
    world.clock.advance(10)
    watermark = world.beat().watermark
    freshness = world.search("policy").evidence[0].freshness
    assert (freshness.update_pending, freshness.state, freshness.confirmed_at < watermark) == (True, "fresh", True)
    assert sorted(mark == watermark for mark in world.status().shard_watermarks) == [False, True]
    world.clock.advance(25)
    assert world.search("policy").status == "stale-evidence"


def test_a_failed_revision_leaves_the_old_one_stale_and_counts_against_the_objective(world, monkeypatch):
    upload(world, "a", b"old policy", 1)()
    with monkeypatch.context() as patch:
        patch.setattr("freshline_pipelines.parsers.Parser.parse", lambda *_: broken())
        upload(world, "a", b"new policy", 2)()
    world.beat()
    world.serve()
    status, failed = world.status(), history(world.ledger, TENANT, "kb", "a").events[-1]
    assert world.search("policy").status == "stale-evidence"
    assert (status.coverage, status.slo.state, status.healthy) == (0, "breached", False)
    assert (failed.kind, failed.clocks.indexed_at, failed.clocks.served_at) == ("quarantined", None, None)

    for _ in range(2):
        world.ingest.stored(TENANT, "kb", quarantined(world.ledger, TENANT, "kb"))
    assert world.texts("policy") == ["new policy"]
    assert [each.kind for each in history(world.ledger, TENANT, "kb", "a").events].count("committed") == 2


def broken():
    raise ParseError("the parser crashed")


def test_a_class_may_make_the_watermark_wait_for_quarantine(world):
    world.source(rules={"on_quarantine": "block"})
    upload(world, "a", BINARY)()
    assert world.beat().watermark is None
    world.send({"op": "delete", "id": "a"})
    assert world.beat().watermark is not None


def test_the_worked_example(world):
    def at(minutes, seconds=0):
        world.clock.now_us = to_us(START + timedelta(minutes=minutes, seconds=seconds))

    at(8)
    finish = upload(world, "a", b"text", changed_at=START)
    at(11, 40)
    finish()
    at(12)
    world.serve()
    clocks, delays = history(world.ledger, TENANT, "kb", "a").events[-1].clocks, world.status().delays
    three = pytest.approx((480, 220, 20), abs=0.05)
    assert (clocks.detection_s, clocks.processing_s, clocks.visibility_s) == three
    assert (delays.detection.p99, delays.processing.p99, delays.visibility.p99) == three
    assert (world.status().slo.state, world.status().slo.p50) == ("met", pytest.approx(720, abs=0.05))


def test_a_first_load_of_old_documents_is_not_late(world):
    world.send(upsert("old", "memo", changed_at="2020-01-01T00:00:00Z"))
    world.serve()
    assert history(world.ledger, TENANT, "kb", "old").events[-1].clocks.detection_s is None
    assert world.status().slo.state != "breached"


def test_unknown_coarse_and_future_change_times(world):
    times = {"unknown": None, "day": "2030-02-01", "ahead": "2030-03-02T01:00:00+08:00"}
    world.send(*(upsert(id, f"memo {id}", changed_at=at) for id, at in times.items()))
    assert {each.id: each.freshness.changed_at for each in world.search("memo").evidence} == times
    clocks = {id: history(world.ledger, TENANT, "kb", id).events[-1].clocks for id in times}
    assert [(each.changed_precision, each.negative_delay) for each in clocks.values()] == [
        (None, False),
        ("day", False),
        ("time", True),
    ]
    delays = world.status().delays
    assert (delays.unknown_change_time, delays.day_precision, delays.negative, delays.detection.count) == (1, 1, 1, 1)
    assert delays.detection.p50 == pytest.approx(-8 * 3_600, abs=1)


def test_a_quiet_day_is_no_data_unless_a_canary_ran(world):
    assert world.status().slo.state == "no data"
    note_canary(world, ok=True)
    assert world.status().slo.state == "met"


def test_a_revision_that_is_never_served_counts_beyond_the_window(world):
    upload(world, "a", b"never parsed")
    world.clock.advance(3 * 86_400)
    assert (world.status().slo.state, world.status().slo.unserved) == ("breached", 1)


def note_canary(world, **fields):
    canary = Canary(at=world.clock.moment(), seconds={}, **fields)
    note(world.ledger, TENANT, "kb", canary=canary.model_dump(mode="json"))


@pytest.mark.parametrize(
    "broken_stage",
    [
        None,
        "undiscovered",
        "fetch backlog",
        "parse failure",
        "embedding backlog",
        "unpublished",
        "replica lag",
        "stale cache",
    ],
)
def test_the_stage_that_is_broken_is_the_one_named(world, broken_stage):
    world.source(rules={"objective": 5})
    world.beat()
    finish = upload(world, "a", BINARY if broken_stage == "parse failure" else b"some text")
    if broken_stage != "unpublished":
        finish()
    if broken_stage != "embedding backlog":
        world.embed()
    if broken_stage != "replica lag":
        world.serve()
    if broken_stage == "fetch backlog":
        generation = scans.begin_whole(world.ledger, TENANT, "kb")
        scans.renew(world.ledger, TENANT, "kb", generation.number, world.clock())
    if broken_stage == "stale cache":
        note_canary(world, ok=False, late_stage="stale cache")
    world.clock.advance(6)
    if broken_stage not in ("undiscovered", "fetch backlog"):
        world.beat()
    assert world.status().late_stage == broken_stage
