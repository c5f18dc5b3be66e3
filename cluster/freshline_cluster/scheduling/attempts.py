"""Background work, tenant by tenant. What fails stays with its tenant, shows in its status, and is tried less often."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from freshline.errors import FreshlineError, Unavailable
from freshline.retrying import Backoff
from freshline_core.background import log_failure
from freshline_core.clock import SECOND_US
from freshline_core.ledger.failures import failing_anywhere, note_outcome
from freshline_core.ledger.ledger import Ledger

T = TypeVar("T")

_BACKOFF = Backoff(0.5, 60)


def cause_of(task: str, work: Callable[[], object]) -> str | None:
    """Does the work. If it fails, says why, in words that hold no document text."""
    try:
        work()
    except Exception as error:
        log_failure(task, error)
        return str(error) if isinstance(error, FreshlineError) else f"an unexpected {type(error).__name__}; see the log"
    return None


class Attempts:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._pauses: dict[tuple[str, str], range] | None = None
        """Of each task that is failing, by tenant."""
        self._failures = Counter[tuple[str, str]]()

    def run(self, tenant: str, task: str, work: Callable[[], T]) -> T | None:
        """`None` if it failed, now or a moment ago."""
        results: list[T] = []
        if self.may_run(tenant, task):
            self.note(tenant, task, cause_of(task, lambda: results.append(work())))
        return results[0] if results else None

    def may_run(self, tenant: str, task: str) -> bool:
        return self._ledger.clock() not in self._failing().get((tenant, task), ())

    def note(self, tenant: str, task: str, cause: str | None) -> None:
        failing = self._failing()
        if cause is None and (tenant, task) not in failing:
            return
        if cause:
            self._failures[tenant, task] += 1
            now_us, pause_s = self._ledger.clock(), _BACKOFF.after(self._failures[tenant, task])
            failing[tenant, task] = range(now_us, now_us + int(pause_s * SECOND_US))
        with suppress(Unavailable):
            note_outcome(self._ledger, tenant, task, cause)
            if cause is None:
                del failing[tenant, task], self._failures[tenant, task]

    def _failing(self) -> dict[tuple[str, str], range]:
        if self._pauses is None:  # What an earlier process noted is cleared by this one's success.
            self._pauses = dict.fromkeys(failing_anywhere(self._ledger), range(0))
        return self._pauses
