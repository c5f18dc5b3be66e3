"""The lines in a job's log that say how far it is."""

from freshline_core.clock import SECOND_US, Clock, spell
from freshline_core.freshness.pace import Mark, marked, per_second

_EVERY_S = 2


class ProgressLog:
    def __init__(self, stage: str, clock: Clock) -> None:
        self._stage, self._clock, self._shown_us = stage, clock, clock()
        self._marks: list[Mark] = []

    def show(self, done: int, total: int) -> None:
        now_us = self._clock()
        self._marks = marked(self._marks, now_us, done)
        if done and (done >= total or now_us - self._shown_us >= _EVERY_S * SECOND_US):
            self._shown_us, rate = now_us, per_second(self._marks, now_us)
            pace = f", {rate:,.1f} a second, {spell(max(total - done, 0) / rate)} left" if rate else ""
            print(f"{self._stage}: {done:,} of {total:,}{pace}", flush=True)
