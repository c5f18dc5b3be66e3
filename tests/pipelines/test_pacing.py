"""When sources are asked, and as of when their answers count. The clock is the test's."""

import threading

import pytest

from freshline_cluster.jobs import lanes
from freshline_cluster.scheduling.watcher import Watcher, Watchers
from freshline_core.clock import SECOND_US, to_us
from freshline_pipelines.scanning.scan import Scanner
from tests.pipelines.scanning import eventually

ROWS = [{"id": 1, "title": "Ferries"}]
HOUR = 3_600


@pytest.fixture
def world(world, server):
    world.declare("api", {"max_staleness": 12 * HOUR}, kind="http", url=server.url, key="id", interval="6h")
    server.answer = lambda _: ROWS
    return world


def watcher_of(world):
    return Watcher(world.config, world.ingest, "api", threading.Semaphore())


def scans_after(world, watcher, *seconds):
    """For each wait in turn, whether a scan was then due."""
    return [world.clock.advance(wait_s) or watcher.scan_if_due() is not None for wait_s in seconds]


def test_a_source_is_scanned_on_its_interval_and_when_the_clock_is_set_back(world):
    assert scans_after(world, watcher_of(world), 0, 6 * HOUR - 1, 2, 60, -HOUR) == [True, False, True, False, True]


def test_a_failing_source_is_asked_less_and_less_often_until_it_recovers(world, server):
    server.answer, watcher = lambda _: (403, {}, b""), watcher_of(world)
    assert scans_after(world, watcher, 0, 9, 2, 19, 2, 39, 2) == [True, False, True, False, True, False, True]
    assert all(scans_after(world, watcher, *[601] * 8))
    server.answer = lambda _: ROWS
    assert scans_after(world, watcher, 601, 601) == [True, False]


def test_retry_after_holds_for_every_way_of_asking_and_across_a_restart(world, server):
    watcher = watcher_of(world)
    watcher.scan()
    server.answer = lambda _: (429, {"Retry-After": HOUR}, b"")
    assert scans_after(world, watcher, 7 * HOUR, 11, 1_800) == [True, False, False]
    for each in (watcher, watcher_of(world)):
        assert "left alone" in each.scan(force=True).reason
        assert (each.refetch(["1"]), each.reconcile(5)) == (({}, False), (0, 0))
    assert len(server.requests) == 2
    server.answer = lambda _: ROWS
    world.clock.advance(1_800)
    assert watcher.scan_if_due().complete


@pytest.mark.parametrize("status", [200, 304])
def test_a_listing_from_a_cache_confirms_the_source_as_of_its_age(world, server, status):
    scanner = Scanner(world.ingest, world.config, "api")
    server.answer = lambda _: (200, {"ETag": '"1"', "Age": 100_000}, ROWS)
    scanner.scan()
    server.answer = lambda _: (status, {"ETag": '"1"', "Age": 86_400}, ROWS if status == 200 else b"")
    manifest = scanner.scan()
    assert to_us(manifest.started_at) - to_us(manifest.watermark) == 86_400 * SECOND_US
    assert world.search("ferries").status == "stale-evidence"


def test_a_reload_replaces_only_the_watchers_whose_sources_changed(world, server):
    world.declare("other", kind="http", url=server.url, key="id", interval="6h")
    watchers = Watchers(world.ingest)
    try:
        watchers.follow(world.config)
        assert eventually(lambda: len(server.requests) == 2)
        before = dict(watchers)
        world.declare("other", kind="http", url=f"{server.url}?all=1", key="id", interval="6h")
        watchers.follow(world.config)
        assert eventually(lambda: server.requests[-1].query == {"all": "1"})
        assert (watchers["api"] is before["api"], len(server.requests)) == (True, 3)
        assert "given up" in before["other"].scan().reason
    finally:
        running = list(watchers.values())
        watchers.stop()
    assert all(watcher.takes_a_turn(5) for watcher in running)
    assert not watchers


def test_a_watcher_that_is_stopped_leaves_its_listing_at_once(world, server):
    watcher = watcher_of(world)
    server.answer = lambda _: watcher.stop() or (200, {"Link": "<?more>; rel=next"}, ROWS)
    assert ("given up" in watcher.scan().reason, len(server.requests), watcher.scan_if_due()) == (True, 1, None)


def test_a_scan_that_is_stuck_takes_no_turn(world, server):
    watcher, release = watcher_of(world), threading.Event()
    server.answer = lambda _: release.wait(10) and ROWS
    (scanning := threading.Thread(target=watcher.scan)).start()
    assert eventually(lambda: server.requests)
    assert not watcher.takes_a_turn(0.01)
    release.set()
    scanning.join()
    assert watcher.takes_a_turn(0.01)


def test_a_large_scan_never_starts_ray_by_itself(world, monkeypatch):
    monkeypatch.setattr(lanes, "LARGE_ITEMS", 1)
    monkeypatch.setattr(lanes, "_streaming_task", None)  # So that this starts nothing, even if it fails.
    assert "only the launcher may start" in watcher_of(world).scan().reason
