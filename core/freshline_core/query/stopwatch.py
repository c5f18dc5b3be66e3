"""Stage timings, and running estimates of what a stage costs."""

import time


class Stopwatch:
    def __init__(self, laps_ms: dict[str, float]) -> None:
        self.laps_ms = laps_ms
        self._last = time.perf_counter()

    def lap(self, stage: str) -> float:
        now, last = time.perf_counter(), self._last
        self._last = now
        self.laps_ms[stage] = round(self.laps_ms.get(stage, 0) + (now - last) * 1_000, 3)
        return (now - last) * 1_000


class Cost:
    """A moving average of milliseconds. It fades while the stage is skipped, so that the stage is tried again."""

    def __init__(self, initial_ms: float) -> None:
        self.ms = initial_ms

    def observe(self, elapsed_ms: float) -> None:
        self.ms += (elapsed_ms - self.ms) * 0.2

    def fits(self, left_ms: float) -> bool:
        if left_ms < self.ms:
            self.ms *= 0.95
            return False
        return True
