"""Refuses searches that could only miss their deadline, so that overload leaves time for the others."""

import time

from freshline.errors import Overloaded
from freshline_core.query.stopwatch import Cost

_ALWAYS_ADMITTED = 4
_BURST_SHARE = 1.5
"""Of the time left. Above 1, because a queue drains faster than usual once stages start to give way."""
_OVERLOAD_SHARE = 0.4
_OVERLOAD_LASTS_S = 0.25
_USUAL_LEFT_MS = 200


class Admission:
    """Estimates the wait from the pace of answers while others were waiting, whatever the number of replicas.

    A burst may fill the queue. Once that overflows it is kept short, or every search would end up at its deadline.
    """

    def __init__(self) -> None:
        self._waiting, self._busy_since, self._overloaded_until = 0, 0.0, 0.0
        self._interval = Cost(5)

    def shed(self) -> None:
        """For a search that has not been read yet: under overload, a refusal has to cost next to nothing."""
        if time.perf_counter() < self._overloaded_until:
            self._refuse_if_full(_USUAL_LEFT_MS)

    def enter(self, left_ms: float) -> None:
        self._refuse_if_full(left_ms)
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

    def _refuse_if_full(self, left_ms: float) -> None:
        now, wait_ms = time.perf_counter(), self._waiting * self._interval.ms
        share = _OVERLOAD_SHARE if now < self._overloaded_until else _BURST_SHARE
        if self._waiting >= _ALWAYS_ADMITTED and wait_ms > share * left_ms:
            if wait_ms > _OVERLOAD_SHARE * _USUAL_LEFT_MS:  # One caller's tiny budget is no sign of overload.
                self._overloaded_until = now + _OVERLOAD_LASTS_S
            raise Overloaded("more searches are waiting than can be answered within the budget")
