"""Refuses searches that could only miss their deadline, so that overload leaves time for the others."""

import time

from freshline.errors import Overloaded
from freshline.query.stopwatch import Cost

_ALWAYS_ADMITTED = 4


class Admission:
    """Estimates the wait from how fast answers have come back while others were waiting, whatever the replica count."""

    def __init__(self) -> None:
        self._waiting, self._busy_since = 0, 0.0
        self._interval = Cost(5)

    def enter(self, left_ms: float) -> None:
        if self._waiting >= _ALWAYS_ADMITTED and (self._waiting + 2) * self._interval.ms > left_ms:
            raise Overloaded("more searches are waiting than can be answered within the budget")
        if not self._waiting:
            self._busy_since = time.perf_counter()
        self._waiting += 1

    def leave(self, answered: bool) -> None:
        now = time.perf_counter()
        if answered:
            # One stall, as for a large catch-up, says little about the pace after it.
            self._interval.observe(min((now - self._busy_since) * 1_000, 3 * self._interval.ms))
            self._busy_since = now
        self._waiting -= 1
