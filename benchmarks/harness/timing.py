"""Stopwatches."""

import time
from collections.abc import Callable, Iterable
from statistics import median
from typing import Any, TypeVar

T = TypeVar("T")


def timed(work: Callable[..., T], *args: Any, **kwargs: Any) -> tuple[T, float]:
    """The result, and the seconds that it took."""
    started = time.perf_counter()
    result = work(*args, **kwargs)
    return result, time.perf_counter() - started


def elapsed_ms(work: Callable[..., object], *args: Any, **kwargs: Any) -> float:
    return timed(work, *args, **kwargs)[1] * 1_000


def median_ms(work: Callable[[T], object], inputs: Iterable[T]) -> float:
    return median(elapsed_ms(work, each) for each in inputs)


def wait_until(condition: Callable[[], object], what: str, timeout_s: float = 120, poll_s: float = 0.05) -> None:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s:g} s for {what}")
        time.sleep(poll_s)
