"""Puts a page's lines in reading order. Where a strip of white runs down it, they are columns of text or a table."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import mean

from freshline_pipelines.parsers.layout import aligned_tables, wrapping
from freshline_pipelines.parsers.layout.aligned_tables import Interval, Row, union
from freshline_pipelines.parsers.layout.lines import BULLET, GUTTER, joined, rows_of
from freshline_pipelines.parsers.layout.printed_page import Line

_MAX_GAP = 5
"""In ems. More white than this across the whole page ends columns and tables."""


def in_order(lines: Iterable[Line], joiner: wrapping.LineJoiner) -> list[Line]:
    rows = rows_of(lines)
    done: list[Line] = []
    start = plain_since = 0
    while start < len(rows):
        end, covered = _band(rows, start)
        if gutter := _gutter_between_texts(rows[start:end], covered):
            while start > plain_since and _leads_into(rows[start - 1], rows[start], gutter):
                start -= 1
                done.pop()
            band = [line for row in rows[start:end] for line in row]
            done += in_order((line for line in band if line.right <= gutter[0]), joiner)
            done += in_order((line for line in band if line.right > gutter[0]), joiner)
            start = plain_since = end
        elif table := aligned_tables.leading_table(rows[start:end], joiner):
            done.append(table[0])
            start = plain_since = start + table[1]
        elif any(line.blocks for line in rows[start]):
            done += rows[start]
            start = plain_since = start + 1
        else:
            done.append(joined(rows[start]))
            start += 1
    return done


def _band(rows: Sequence[Row], start: int) -> tuple[int, list[Interval]]:
    """How far down from a row some strip stays white, and the stretches between the strips."""
    width = GUTTER * min(line.size for line in rows[start])
    covered = union(((line.left, line.right) for line in rows[start]), width)
    bottom = max(line.y + line.depth for line in rows[start])
    for end in range(start + 1, len(rows)):
        row = rows[end]
        wider = union([*covered, *((line.left, line.right) for line in row)], width)
        if len(wider) < 2 or row[0].y - bottom > _MAX_GAP * row[0].size:
            return end, covered
        covered, bottom = wider, max(bottom, *(line.y + line.depth for line in row))
    return len(rows), covered


def _leads_into(row: Row, below: Row, gutter: Interval) -> bool:
    """One column may start higher than the other."""
    middle = sum(gutter) / 2
    is_clear = all(line.right < middle or line.left > gutter[1] - line.size for line in row)
    return is_clear and below[0].y - row[0].y < 2.2 * row[0].size


def _gutter_between_texts(rows: Sequence[Row], covered: Sequence[Interval]) -> Interval | None:
    if len(covered) < 2 or len(rows) < 2:
        return None
    columns = [
        [joined(own) for row in rows if (own := [line for line in row if left <= line.left <= right])]
        for left, right in covered
    ]
    for number, (left, right) in enumerate(pairwise(columns)):
        if _are_separate_texts(left, right):
            return covered[number][1], covered[number + 1][0]
    return None


def _are_separate_texts(left: list[Line], right: list[Line]) -> bool:
    """A table's cells start level with each other and are drawn row by row. Columns of text are independent."""
    if any(line.blocks for line in (*left, *right)):
        return all(_is_prose(side) or any(line.blocks for line in side) for side in (left, right))
    drawn = [side for _, side in sorted([*((line.order, 0) for line in left), *((line.order, 1) for line in right)])]
    is_drawn_apart = sum(one != other for one, other in pairwise(drawn)) <= (1 if len(drawn) < 12 else 3)
    if min(_mean_length(left), _mean_length(right)) < 8:
        return False
    prose = _is_prose(left) + _is_prose(right)
    if is_drawn_apart and min(len(left), len(right)) > 1 and min(_mean_length(left), _mean_length(right)) > 22:
        return True
    if not prose and all(map(_is_sentences, (left, right))):
        return True
    if not prose:
        return all(
            BULLET.match(side[0].text) and BULLET.match(side[-1].text) and len(side) > 1 for side in (left, right)
        )
    if is_drawn_apart:
        return True
    starts = [_starts(left), _starts(right)]
    shared = sum(any(abs(y - other) < 2 for other in starts[1]) for y in starts[0])
    fewest = min(map(len, starts))
    if prose == 2:
        return shared < 3 or shared < 0.6 * fewest
    return min(_mean_length(left), _mean_length(right)) > 22 and shared < 2


def _mean_length(column: Sequence[Line]) -> float:
    """In half ems, which is about in letters."""
    return mean(2 * (line.right - line.left) / line.size for line in column)


def _is_prose(column: Sequence[Line]) -> bool:
    edge = max(line.right for line in column)
    running = sum(wrapping.runs_on(line, following, edge) for line, following in pairwise(column))
    return _mean_length(column) > 14 and running >= max(1, 0.3 * (len(column) - 1))


def _is_sentences(column: Sequence[Line]) -> bool:
    """From the very top, where a table would have a name."""
    return len(column) > 1 and all(line.text.endswith(".") and line.text.count(" ") > 2 for line in column)


def _starts(column: Sequence[Line]) -> list[float]:
    """The heights at which something new begins."""
    edge = max(line.right for line in column)
    return [column[0].y, *(below.y for line, below in pairwise(column) if not wrapping.runs_on(line, below, edge))]
