"""Keeps each declared source scanned: on its interval, when it reports a change, and when asked. Follows its log."""

import threading
from collections.abc import Collection, Iterator, Mapping
from functools import partial

from freshline.api.ingest import ScanManifest
from freshline.retrying import Backoff
from freshline_cluster import priority
from freshline_cluster.jobs import lanes
from freshline_core.background import repeat
from freshline_core.clock import SECOND_US
from freshline_core.config import Config
from freshline_core.freshness import cursors
from freshline_core.query.refetching import Refetched
from freshline_pipelines.ingest import Ingest
from freshline_pipelines.scanning.follower import LogFollower
from freshline_pipelines.scanning.scan import Scanner

_SCANS_AT_ONCE = 3
_BACKOFF = Backoff(10, 600)
_MAX_TARGETED = 100


class Watcher:
    def __init__(self, config: Config, ingest: Ingest, name: str, slots: threading.Semaphore) -> None:
        self._scanner = Scanner(ingest, config, name, partial(lanes.by_size, config, ingest), lanes.spread(name))
        self._name, self._interval_s, self._clock = name, config.scan_interval_s(name), ingest.ledger.clock
        self._slots = slots
        self._scanning, self._confirming, self._wanted = threading.Lock(), threading.Lock(), threading.Event()
        self._resting_us = range(0)
        """From the last scan until the next is due, by the wall clock: the steady one stops while a machine sleeps."""
        self._failures = 0
        self._last: ScanManifest | None = None
        self.connector = self._scanner.connector
        self.follower = LogFollower(self._scanner, self._interval_s, self._wanted.set)

    def start(self, stop: threading.Event) -> None:
        self._scanner.stopped = stop
        repeat(f"scanning {self._name}", self._wait_and_scan, stop)
        repeat(f"watching {self._name}", partial(self._watch, stop), stop)
        if self.connector.has_log:
            repeat(f"following {self._name}", self._follow, stop, then=self.follower.close)

    def stop(self) -> None:
        """A scan that is under way ends at its next step."""
        self._scanner.stopped.set()

    def scan(self, force: bool = False, shown: int | None = None) -> ScanManifest:
        """A scan that starts after this call. If it has to wait for another, it reports what the two found."""
        before = self._last
        with self._scanning:
            awaited = None if self._last is before else self._last
            self._last = manifest = self._scanner.scan(force=force, shown=shown, after=awaited)
            self._rest_after(manifest)
        return manifest

    def scan_if_due(self) -> ScanManifest | None:
        is_wanted = self._wanted.is_set()
        if self._scanner.stopped.is_set() or (not is_wanted and self._clock() in self._resting_us):
            return None
        if not (is_wanted or self._is_scanned()):
            self._rest(self._interval_s)
            return None
        # The limit spreads the load of many sources that are due together; it does not let slow ones block others.
        has_slot = not is_wanted and self._slots.acquire(timeout=min(self._interval_s, 30))
        try:
            self._wanted.clear()
            return self.scan()
        finally:
            if has_slot:
                self._slots.release()

    def reconcile(self, sample: int) -> tuple[int, int]:
        with self._scanning:
            return self._scanner.reconcile(sample)

    def refetch(self, ids: Collection[str]) -> Refetched:
        """One at a time, so that a burst of stale queries does not become a burst of requests to the source."""
        if self._clock() < self._scanner.not_before_us or not self._confirming.acquire(timeout=0.25):
            return Refetched({})
        try:
            return self._scanner.refetch(ids)
        finally:
            self._confirming.release()
            if self.connector.LOG != "whole":
                self._wanted.set()  # Whatever else has changed, and the watermark, follow.

    def takes_a_turn(self, timeout_s: float) -> bool:
        """Whether it is free within the time, or its scan has moved on meanwhile. Nothing is read or written."""
        steps = self._scanner.steps
        if is_free := self._scanning.acquire(timeout=timeout_s):
            self._scanning.release()
        return is_free or self._scanner.steps > steps

    def _rest_after(self, manifest: ScanManifest) -> None:
        """A source that keeps failing is asked less and less often."""
        self._failures = 0 if manifest.complete else self._failures + 1
        self._rest(self._interval_s if manifest.complete else min(self._interval_s, _BACKOFF.after(self._failures)))

    def _is_scanned(self) -> bool:
        """A log that holds every change takes the place of scans, for as long as it can be followed."""
        scanner = self._scanner
        return self.connector.LOG != "whole" or cursors.needs_scan(scanner.ledger, scanner.tenant, self._name)

    def _follow(self) -> float:
        priority.lower(priority.LIVE_INGEST)
        return self.follower.step()

    def _rest(self, rest_s: float) -> None:
        now_us = self._clock()
        self._resting_us = range(now_us, max(now_us + int(rest_s * SECOND_US), self._scanner.not_before_us))

    def _wait_and_scan(self) -> float:
        priority.lower(priority.LIVE_INGEST)
        self._wanted.wait(min(max(self._resting_us.stop - self._clock(), 0) / SECOND_US, 1))
        self.scan_if_due()
        return 0

    def _watch(self, stop: threading.Event) -> float:
        for locators in self._scanner.connector.watch(stop):
            if locators is None or len(locators) > _MAX_TARGETED or not self._scanner.update(locators):
                self._wanted.set()
        return self._interval_s


class Watchers(Mapping[str, Watcher]):
    """By the source's name."""

    def __init__(self, ingest: Ingest) -> None:
        self._ingest, self._slots = ingest, threading.Semaphore(_SCANS_AT_ONCE)
        self._running: dict[str, tuple[object, Watcher]] = {}
        self._following = threading.Lock()

    def follow(self, config: Config) -> None:
        """Starts, replaces and stops watchers. One whose source has not changed goes on undisturbed."""
        with self._following:
            before, running = self._running, {}
            for name, source in config.sources.items():
                if source.kind != "push":
                    settings = (source, config.base, config.scan_interval_s(name))
                    is_same = name in before and before[name][0] == settings
                    running[name] = (
                        before[name] if is_same else (settings, Watcher(config, self._ingest, name, self._slots))
                    )
            self._replace(running)

    def stop(self) -> None:
        with self._following:
            self._replace({})

    def _replace(self, running: dict[str, tuple[object, Watcher]]) -> None:
        old, self._running = set(self.values()), running
        for watcher in old.difference(self.values()):
            watcher.stop()
        for watcher in set(self.values()) - old:
            watcher.start(threading.Event())

    def __getitem__(self, name: str) -> Watcher:
        return self._running[name][1]

    def __iter__(self) -> Iterator[str]:
        return iter(self._running)

    def __len__(self) -> int:
        return len(self._running)
