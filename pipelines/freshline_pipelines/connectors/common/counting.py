"""How far a listing has got. The count belongs to the scan's thread, so a look from another leaves it alone."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass
class Tally:
    done: int = 0
    total: int | None = None


_tally: ContextVar[Tally | None] = ContextVar("tally", default=None)


@contextmanager
def tallied(tally: Tally) -> Iterator[None]:
    token = _tally.set(tally)
    try:
        yield
    finally:
        _tally.reset(token)


def report(done: int, total: int | None = None) -> None:
    """So many files, rows or pages are listed, of the `total` known so far. Going over them again adds none."""
    if (tally := _tally.get()) and done >= tally.done:
        tally.done, tally.total = done, total


def counted(items: Iterable[T]) -> Iterator[T]:
    """Adds each to the count as it comes."""
    for item in items:
        if tally := _tally.get():
            tally.done += 1
        yield item
