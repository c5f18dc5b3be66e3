"""The time by which the feed lets validity windows lapse. What it reports is sent on, and cannot be called back.

So it follows the clock at once over a sleep, but through a leap of a month only once that has lasted a while.
"""

import threading
import time
from weakref import WeakKeyDictionary

from freshline_core.clock import SECOND_US
from freshline_core.ledger.ledger import Ledger

_LEAP_US = 30 * 86_400 * SECOND_US
_LASTED_US = 600 * SECOND_US


class _Reader:
    def __init__(self, now_us: int) -> None:
        self._offset_us = now_us - _steady_us()
        self._leapt_us: int | None = None

    def believed(self, now_us: int) -> int:
        expected_us = _steady_us() + self._offset_us
        if now_us - expected_us > _LEAP_US:
            self._leapt_us = self._leapt_us or now_us
            if abs(now_us - self._leapt_us) < _LASTED_US:
                return expected_us
        self._offset_us, self._leapt_us = now_us - _steady_us(), None
        return now_us


_readers: WeakKeyDictionary[Ledger, _Reader] = WeakKeyDictionary()
_lock = threading.Lock()


def feed_time(ledger: Ledger) -> int:
    with _lock:
        now_us = ledger.clock()
        return _readers.setdefault(ledger, _Reader(now_us)).believed(now_us)


def _steady_us() -> int:
    return time.monotonic_ns() // 1_000
