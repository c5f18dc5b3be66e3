"""One partition of a source's log: which offsets have arrived, and up to what time it is complete."""

import bisect
from dataclasses import dataclass, field

from freshline_core.clock import SECOND_US
from freshline_core.freshness.standing import believed

_MAX_RUNS = 10_000
_MAX_WAITING = 100


@dataclass
class Partition:
    since_us: int
    """When it was first heard of."""
    watermark_us: int | None
    is_confirmed: bool = False
    """Until it is, it keeps the watermark that its source had when it was first heard of."""
    runs: list[list[int]] = field(default_factory=list)
    """The offsets received, as sorted inclusive runs. A log may begin anywhere, so none is missing below the lowest."""
    waiting: list[list[int]] = field(default_factory=list)
    """The heartbeats that wait for a gap to fill, as [offset, complete_through_us] pairs."""
    is_closed: bool = False
    """It ends once no heartbeat waits."""
    cause: str | None = None
    """Why its follower cannot confirm it."""

    def receive(self, offset: int) -> None:
        at = bisect.bisect_right(self.runs, offset, key=lambda run: run[0])
        self.runs.insert(at, [offset, offset])
        for index in (at, at - 1):
            if 0 <= index < len(self.runs) - 1 and self.runs[index][1] + 1 >= self.runs[index + 1][0]:
                self.runs[index][1] = max(self.runs[index][1], self.runs.pop(index + 1)[1])
        del self.runs[_MAX_RUNS:]  # Forgetting a run can only hold the watermark back.

    def wait(self, offset: int | None, time_us: int) -> None:
        highest = self.runs[-1][1] if self.runs else -1
        self.waiting = [*self.waiting[: _MAX_WAITING - 1], [highest if offset is None else offset, time_us]]

    def release(self, now_us: int) -> bool:
        """Takes the word of the heartbeats whose offsets have all arrived. False if there is none."""
        ready = [entry for entry in self.waiting if entry[0] < self._first_missing]
        self.waiting = [entry for entry in self.waiting if entry not in ready]
        for _, time_us in ready:
            self.confirm(time_us, now_us)
        return bool(ready)

    def confirm(self, time_us: int, now_us: int) -> None:
        """A true time replaces one from a clock that was wrong."""
        times_us = (time_us, self.watermark_us or 0) if self.is_confirmed else (time_us,)
        self.watermark_us, self.is_confirmed = max(believed(each, now_us) for each in times_us) or None, True

    def reopen(self, watermark_us: int | None) -> None:
        if self.has_ended:
            self.watermark_us, self.is_confirmed = watermark_us, False
        self.is_closed = False

    @property
    def has_ended(self) -> bool:
        """It is kept, so that what is sent again does not bring it back."""
        return self.is_closed and not self.waiting

    @property
    def offset(self) -> int | None:
        return self.runs[0][1] if self.runs else None

    @property
    def held(self) -> str | None:
        if not self.waiting:
            return self.cause
        return f"the event at offset {self._first_missing or self.waiting[0][0]} has not arrived; send it"

    def is_stalled(self, now_us: int, max_staleness_s: float | None) -> bool:
        heard_us = believed(self.watermark_us or self.since_us, now_us)
        return max_staleness_s is not None and now_us - heard_us > max_staleness_s * SECOND_US

    @property
    def _first_missing(self) -> int:
        return 0 if self.offset is None else self.offset + 1
