"""How fast some work is going now. Time in which it had not begun, or stood idle, does not count against it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median

from freshline_core.clock import SECOND_US

Mark = Sequence[int]
"""A time, and how much had been done by then."""

_MARKS = 10
_SHORTEST_STEP_US = SECOND_US * 3 // 4
"""Workers finish in bursts, within which there is no rate to speak of."""
_STALLED_AFTER_US, _STALLED_AFTER_STEPS = 15 * SECOND_US, 4


def marked(marks: Sequence[Mark], time_us: int, done: int) -> list[Mark]:
    """The last few marks, with this one if the work has moved on."""
    if done <= (marks[-1][1] if marks else 0):
        return [*marks]
    is_burst = len(marks) > 1 and marks[-1][0] - marks[-2][0] < _SHORTEST_STEP_US
    return [*(marks[:-1] if is_burst else marks), (time_us, done)][-_MARKS:]


def marks_of(commits: Iterable[tuple[int, int]]) -> list[Mark]:
    """From the time and the size of each."""
    marks: list[Mark] = []
    for time_us, size in sorted(commits):
        marks = marked(marks, time_us, size + (marks[-1][1] if marks else 0))
    return marks


def per_second(marks: Sequence[Mark], now_us: int) -> float | None:
    """That of the middling step, so that one pause or spurt changes nothing. `None` if it is new, or has stalled."""
    steps = [(after[0] - before[0], after[1] - before[1]) for before, after in pairwise(marks)]
    if not (steps := [step for step in steps if step[0] >= _SHORTEST_STEP_US]):
        return None
    usual_us = median(took_us for took_us, _ in steps)
    if now_us - marks[-1][0] > max(_STALLED_AFTER_US, _STALLED_AFTER_STEPS * usual_us):
        return None
    return median(size * SECOND_US / took_us for took_us, size in steps)
