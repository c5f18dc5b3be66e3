"""A clock that is wrong for a while confirms nothing and deletes nothing."""

from contextlib import contextmanager

import pytest

from freshline.api.ingest import Heartbeat
from freshline.errors import NotFound
from freshline_core.audit.answers.log import load_answer
from freshline_core.audit.erasure.retention import expire
from freshline_core.audit.integrity.verify import verify
from freshline_core.clock import SECOND_US
from freshline_core.config import RetentionConfig
from freshline_core.freshness.watermarks import heartbeat
from freshline_core.ledger.removal.steady_time import LASTED_US
from freshline_core.shards.clock_watch import ClockWatch
from tests.core.world import TENANT, upsert

HOUR_S, DAY_S = 3_600, 86_400


@contextmanager
def off_by(world, seconds):
    world.clock.jump(seconds)
    yield
    world.clock.advance(25)
    world.clock.jump(-seconds)


@pytest.fixture(params=["heartbeat", "scan"])
def confirm(request, world, config):
    """Confirms a source whose limit is a minute, after it has gained the documents named."""
    (config.base / "docs").mkdir()
    if request.param == "heartbeat":
        world.source("docs", rules={"max_staleness": 60})
        return lambda *ids: (world.send(*(upsert(id, id) for id in ids), source="docs"), world.beat("docs"))
    scanner = world.declare("docs", {"max_staleness": 60}, kind="folder", path="docs")
    return lambda *ids: ([(config.base / "docs" / id).write_text(id) for id in ids], scanner.scan())


def fresh(world):
    found = world.search(filters={}, count=True)
    assert all(each.freshness.confirmed_at <= found.generated_at for each in found.evidence)
    assert found.total == len(found.evidence)
    return sorted(each.id for each in found.evidence)


def test_a_time_in_the_future_confirms_nothing_and_the_next_true_one_counts(world, confirm):
    confirm("old.md")
    with off_by(world, 2 * HOUR_S):
        confirm("new.md")
    world.clock.advance(61)
    assert (fresh(world), world.status("docs").stale) == ([], True)
    confirm()
    assert fresh(world) == ["new.md", "old.md"]
    world.clock.advance(61)
    assert fresh(world) == []


def test_it_is_not_believed_when_that_future_arrives(world, confirm):
    confirm("old.md")
    with off_by(world, 2 * HOUR_S):
        confirm("new.md")
    world.clock_watch.step()
    assert fresh(world) == ["new.md", "old.md"], "by what was confirmed before"
    world.clock.advance(2 * HOUR_S)
    assert (fresh(world), verify(world.ledger, world.store).damage) == ([], [])


def test_nor_is_it_for_a_tenant_whose_first_event_had_that_time(world):
    with off_by(world, 2 * HOUR_S):
        world.source(tenant="new", rules={"max_staleness": 60})
        world.send(upsert("a", "Text."), tenant="new")
        heartbeat(world.ledger, "new", "kb", Heartbeat(), world.clock())
    world.clock_watch.step()
    assert world.ledger.tip("new").time_us < world.clock()
    world.clock.advance(2 * HOUR_S)
    assert (world.ids(filters={}, tenant="new"), verify(world.ledger, world.store).damage) == ([], [])


def test_a_start_with_a_clock_from_before_the_ledger_takes_nothing_back(world, confirm):
    world.clock.advance(DAY_S)
    confirm("a.md")
    with off_by(world, -1_000 * DAY_S):
        ClockWatch(world.ledger, world, world.clock.steady).step()
    assert fresh(world) == ["a.md"]


@pytest.mark.parametrize("seconds", [400 * DAY_S, -HOUR_S])
def test_looking_back_is_right_on_both_sides_of_a_jump(world, seconds):
    moments = {}

    def write(text):
        world.send(upsert("a", text))
        world.clock.advance(HOUR_S / 2)
        moments[text] = world.clock.moment()

    for text in ("one", "two", "three", "four"):
        write(text)
    with off_by(world, seconds):
        world.send(upsert("a", "meanwhile"))
        world.clock_watch.step()
    world.clock_watch.step()
    write("five")
    write("six")
    del moments["four"]  # When a clock is behind, what it commits is dated just after what came before.
    assert {text: world.texts(filters={}, as_of=at) for text, at in moments.items()} == {t: [t] for t in moments}
    assert world.search(filters={}).evidence[0].freshness.indexed_at <= world.clock.moment()


def test_expiry_believes_a_leap_only_once_it_has_lasted(world):
    def run():
        expire(world.ledger, world.store, RetentionConfig(), TENANT)

    world.send(upsert("a", "old"))
    then, answer = world.clock.moment(), world.search("old")
    world.send(upsert("a", "new"))
    with off_by(world, 400 * DAY_S):
        run()
        world.clock.advance(25)
        run()
    run()
    assert (world.texts(filters={}, as_of=then), world.replay(answer).identical) == (["old"], True)

    world.clock.advance(400 * DAY_S)
    for _ in range(LASTED_US // SECOND_US // HOUR_S):
        run()
        assert load_answer(world.ledger, TENANT, answer.answer_id)
        world.clock.advance(HOUR_S)
    run()
    with pytest.raises(NotFound):
        load_answer(world.ledger, TENANT, answer.answer_id)
