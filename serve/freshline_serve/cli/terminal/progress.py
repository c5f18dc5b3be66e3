"""Long work as it goes: its stage, how much is done, the rate and the time left."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from freshline.api.admin import Job
from freshline.api.status import Progress
from freshline.client import Client
from freshline.errors import FreshlineError
from freshline_core.background import repeat
from freshline_serve.cli.terminal.output import console, note, one_line, span

Advance = Callable[[str, Job | Progress | None], None]
"""Takes the stage, and how far that is if there is anything to count."""

_POLL_S = 1
_LINE_EVERY_S = 2


def pace(done: int, total: int | None, per_second: float | None, left_s: float | None) -> str:
    parts = [
        f"{done:,}" if total is None else f"{done:,} of {total:,}",
        f"{per_second:,.{(per_second < 10) + (per_second < 1)}f} a second" if per_second else "",
        f"{span(max(round(left_s), 1))} left" if left_s is not None else "",
    ]
    return ", ".join(filter(None, parts))


def _pace_of(work: Job | Progress | None) -> str:
    return pace(work.done, work.total, work.per_second, work.eta_s) if work else ""


@contextmanager
def progress_bar(stage: str) -> Iterator[Advance]:
    """Shown only if a person is watching."""
    from rich import progress  # Slow to load, and every other command would pay for it.

    errors = console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[pace]}", markup=False),
    )
    with progress.Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        bar.add_task(one_line(stage), total=None, pace="")

        def advance(stage: str, work: Job | Progress | None) -> None:
            bar.remove_task(bar.tasks[0].id)  # A task that has had a total cannot lose it.
            done, total = (work.done, work.total) if work else (0, None)
            bar.add_task(one_line(stage), total=total, completed=done, pace=_pace_of(work))

        yield advance


class ProgressLines:
    """For a log or a pipe: a line on standard error for each stage, and more while that moves."""

    def __init__(self) -> None:
        self._stage, self._line, self._shown_at = "", "", 0.0

    def __call__(self, stage: str, work: Job | Progress | None) -> None:
        line, now = f"{stage}: {_pace_of(work)}" if work else stage, time.monotonic()
        if stage != self._stage or (line != self._line and now - self._shown_at >= _LINE_EVERY_S):
            self._stage, self._line, self._shown_at = stage, line, now
            note(line)


@contextmanager
def following(client: Client, source: str) -> Iterator[None]:
    """Shows the source's progress while the block runs, if the token may see the status."""

    def follow() -> float:
        try:
            if (status := client.status().sources.get(source)) and (work := status.progress):
                advance(f"{source}: {work.stage}", work)
        except FreshlineError:
            ended.set()
        return _POLL_S

    ended = threading.Event()
    with progress_bar(f"Scanning {source}") as advance:
        if sys.stderr.isatty():
            repeat("showing progress", follow, ended, delay_s=_POLL_S)
        try:
            yield
        finally:
            ended.set()
