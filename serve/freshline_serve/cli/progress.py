"""Long work as it goes: its stage, how much is done, the rate and the time left."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from freshline.client import Client
from freshline.errors import FreshlineError
from freshline_serve.cli.output import console, one_line, span

Advance = Callable[[str, int, int | None], None]
"""Takes the stage, how much of it is done, and its total if that is known."""

_POLL_S = 1


def pace(done: int, total: int | None, per_second: float | None, left_s: float | None) -> str:
    parts = [
        f"{done:,}" if total is None else f"{done:,} of {total:,}",
        f"{per_second:,.{int(per_second < 10)}f} a second" if per_second else "",
        f"{span(max(round(left_s), 1))} left" if left_s is not None else "",
    ]
    return ", ".join(filter(None, parts))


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

        def advance(stage: str, done: int, total: int | None) -> None:
            if bar.tasks[0].description != one_line(stage):  # Each stage has a rate of its own.
                bar.remove_task(bar.tasks[0].id)
                bar.add_task(one_line(stage), total=total, completed=done, pace="")
            [task] = bar.tasks
            bar.update(task.id, completed=done, total=total)
            bar.update(task.id, pace=pace(done, total, task.speed, task.time_remaining))

        yield advance


@contextmanager
def following(client: Client, source: str) -> Iterator[None]:
    """Shows the source's progress while the block runs, if the token may see the status."""

    def follow() -> None:
        with suppress(FreshlineError):
            while not ended.wait(_POLL_S):
                if (status := client.status().sources.get(source)) and (work := status.progress):
                    advance(f"{source}: {work.stage}", work.done, work.total)

    ended = threading.Event()
    with progress_bar(f"Scanning {source}") as advance:
        if sys.stderr.isatty():
            threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            ended.set()
