"""The lines in a job's log that say how far it is."""

from freshline.clock import SECOND_US, Clock, spell

_EVERY_S = 2


class Progress:
    def __init__(self, stage: str, clock: Clock) -> None:
        self._stage, self._clock = stage, clock
        self._started_us = self._shown_us = clock()

    def show(self, done: int, total: int) -> None:
        now_us = self._clock()
        if done and (done >= total or now_us - self._shown_us >= _EVERY_S * SECOND_US):
            self._shown_us, per_second = now_us, done * SECOND_US / max(now_us - self._started_us, 1)
            left = spell(max(total - done, 0) / per_second)
            print(f"{self._stage}: {done:,} of {total:,}, {per_second:,.1f} a second, {left} left", flush=True)
