"""Keeps one declared source scanned: on its interval, when it reports a change, and when asked."""

import math
import threading
import time
from collections.abc import Collection
from functools import partial

from freshline.api.ingest import ScanManifest
from freshline.clock import SECOND_US
from freshline.config import Config
from freshline_cluster import lanes, priority
from freshline_cluster.loops import repeat
from freshline_pipelines.ingest import Ingest
from freshline_pipelines.scan import Scanner

_CLOCK_JUMP_S = 5
_RETRY_S = 10
_MAX_TARGETED = 100


class Watcher:
    def __init__(self, config: Config, ingest: Ingest, name: str, slots: threading.Semaphore) -> None:
        self._scanner = Scanner(ingest, config, name, partial(lanes.by_size, config, ingest), lanes.spread(name))
        self._name, self._interval_s, self._clock = name, config.scan_interval_s(name), ingest.ledger.clock
        self._slots = slots
        self._scanning, self._confirming, self._wanted = threading.Lock(), threading.Lock(), threading.Event()
        self._due = 0.0
        self._last: ScanManifest | None = None

    def start(self, stop: threading.Event) -> None:
        repeat(f"scanning {self._name}", self._scan_when_due, stop)
        repeat(f"watching {self._name}", partial(self._watch, stop), stop)

    def scan(self, force: bool = False) -> ScanManifest:
        """A scan that starts after this call. If it has to wait for another, it reports what the two found."""
        before = self._last
        with self._scanning:
            awaited = None if self._last is before else self._last
            self._last = manifest = self._scanner.scan(force=force, after=awaited)
            self._due = time.monotonic() + min(self._interval_s, math.inf if manifest.complete else _RETRY_S)
        return manifest

    def reconcile(self, sample: int) -> tuple[int, int]:
        with self._scanning:
            return self._scanner.reconcile(sample)

    def refetch(self, ids: Collection[str]) -> dict[int, int]:
        """One at a time, so that a burst of stale queries does not become a burst of requests to the source."""
        if not self._confirming.acquire(timeout=0.25):
            return {}
        try:
            return self._scanner.confirm(ids)
        finally:
            self._confirming.release()
            self._wanted.set()  # Whatever has changed, and the watermark, follow.

    def _scan_when_due(self) -> float:
        priority.lower(priority.LIVE_INGEST)
        wall_us, steady = self._clock(), time.monotonic()
        is_wanted = self._wanted.wait(min(max(self._due - steady, 0), 1))
        # The steady clock stands still while a machine sleeps, and ignores the wall clock being set.
        has_jumped = abs((self._clock() - wall_us) / SECOND_US - (time.monotonic() - steady)) > _CLOCK_JUMP_S
        if is_wanted or has_jumped or time.monotonic() >= self._due:
            # The limit spreads the load of many sources that are due together; it does not let slow ones block others.
            has_slot = not is_wanted and self._slots.acquire(timeout=min(self._interval_s, 30))
            try:
                self._wanted.clear()
                self.scan()
            finally:
                if has_slot:
                    self._slots.release()
        return 0

    def _watch(self, stop: threading.Event) -> float:
        for locators in self._scanner.connector.watch(stop):
            if locators is None or len(locators) > _MAX_TARGETED or not self._scanner.update(locators):
                self._wanted.set()
        return self._interval_s
