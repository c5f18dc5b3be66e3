"""Tables that have no ruled grid, only cells that line up."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

from freshline_pipelines.parsers import grid
from freshline_pipelines.parsers.layout import wrapping
from freshline_pipelines.parsers.layout.lines import CHECK_BOX
from freshline_pipelines.parsers.layout.sheet import Line

Row = Sequence[Line]
Interval = tuple[float, float]

_LABEL = re.compile(
    rf".*:|\(?(?:\d{{1,3}}|[a-zA-Z]|[ivx]+)[.)]|\d{{1,2}}(?:\.\d{{1,2}})+\.?|\[\d+\]|[^\w]|{CHECK_BOX.pattern}"
)
_FIGURE = re.compile(r"[^\w]{0,2}\d[\d\s.,:/%)-]*")
_WIDE_GUTTER = 1.5
"""In ems. Two rows of justified text can leave a narrower one by chance."""


def union(intervals: Iterable[Interval], within: float = 0) -> list[Interval]:
    merged: list[Interval] = []
    for left, right in sorted(intervals):
        if merged and left - merged[-1][1] <= within:
            merged[-1] = merged[-1][0], max(merged[-1][1], right)
        else:
            merged.append((left, right))
    return merged


def is_figure(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text))


def leading_table(rows: Sequence[Row], joiner: wrapping.Joiner) -> tuple[Line, int] | None:
    """The table that starts at the first of these rows, if one does, and how many rows it takes."""
    if len(rows) < 2 or (len(rows[0]) == 1 and (len(rows[1]) == 1 or rows[0][0].left < rows[1][0].right)):
        return None
    rows = rows[: _extent(rows)]
    split = [row for row in rows if len(row) > 1]
    columns = _columns(split)
    if len(split) < 2 or len(columns) < 2 or any(line.blocks for row in rows for line in row):
        return None
    widest = max(right[0] - left[1] for left, right in pairwise(columns))
    is_list = all(len(row) == 2 and _LABEL.fullmatch(row[0].text) for row in split)
    if is_list or (len(split) == 2 and widest < _WIDE_GUTTER * rows[0][0].size):
        return None
    cells, merged = cells_of(rows, columns, joiner)
    first, left, right = rows[0][0], columns[0][0], columns[-1][1]
    table = replace(first, left=left, right=right, blocks=grid.from_rows(cells, merged), depth=rows[-1][0].y - first.y)
    return table, len(rows)


def _extent(rows: Sequence[Row]) -> int:
    """A table ends before a heading, a line of prose, or a gap much wider than those between its rows."""
    gaps = [below[0].y - row[0].y for row, below in pairwise(rows)]
    end, second_column = 1, min((row[1].left for row in rows[:3] if len(row) > 1), default=0)
    for number, row in enumerate(rows[1:], 1):
        line, gap = row[0], gaps[number - 1]
        usual = max(gaps[: number - 1], default=gap)
        is_alone = len(row) == 1 and line.left < second_column - line.size
        is_foreign = is_alone and (
            line.right > second_column + line.size or line.size > 1.12 * rows[number - 1][0].size
        )
        if is_foreign or gap > max(usual * (1.45 if is_alone else 1.9), (2 if is_alone else 3) * line.size):
            break
        if not is_alone or (wrapping.starts_midway(line) and gap < wrapping.LEADING * line.size):
            end = number + 1
    return end


def _columns(rows: Sequence[Row]) -> list[Interval]:
    """From the cells that do not reach over the gaps of other rows."""
    gaps = sorted((left.right, right.left) for row in rows for left, right in pairwise(row))
    enough = min(2, len(rows) - 1)

    def reaches_over(line: Line) -> bool:
        within = gaps[bisect_left(gaps, (line.left, 0)) : bisect_left(gaps, (line.right, 0))]
        return sum(end < line.right for _, end in within) >= max(enough, 1)

    columns = union((line.left, line.right) for row in rows for line in row if not reaches_over(line))
    # A heading need not stand over its figures: it may be set left or centred, and they right.
    users = [
        {n for n, row in enumerate(rows) if any(left <= line.left <= right for line in row)} for left, right in columns
    ]
    for number in reversed(range(len(columns))):
        free = [n for n in (number - 1, number + 1) if 0 < n < len(columns) and 0 not in users[n]]
        if users[number] == {0} and len(free) == 1:
            first = min(free[0], number)
            columns[first : first + 2] = [(columns[first][0], columns[first + 1][1])]
            users[first : first + 2] = [users[first] | users[first + 1]]
        elif users[number] == {0} and free:  # Between two columns that have no heading, it heads both.
            del columns[number], users[number]
    return columns


def cells_of(
    rows: Sequence[Row], columns: Sequence[Interval], joiner: wrapping.Joiner
) -> tuple[list[list[str]], list[grid.Span]]:
    """The text by row and column, with the lines of a wrapped cell joined, and the cells that span columns."""
    lefts, rights = [left for left, _ in columns], [right for _, right in columns]
    gaps = [below[0].y - row[0].y for row, below in pairwise(rows)]
    starts = [gap for gap, row in zip(gaps, rows[1:], strict=True) if len(row) > 1 and row[0].left < rights[0]]
    pitch = max(median(starts), sorted(starts)[len(starts) * 3 // 4]) if starts else 0
    table: list[list[str]] = []
    merged = []
    for row, gap in zip(rows, [0, *gaps], strict=True):
        cells, spans = [""] * len(columns), []
        for line in row:
            first, end = bisect_right(rights, line.left), bisect_left(lefts, line.right)
            if first >= end:  # It stands in a gutter.
                first, end = max(end - 1, 0), min(first + 1, len(columns))
            cells[first] = f"{cells[first]} {line.text}".lstrip()
            spans += [range(first, end)] if end - first > 1 else []
        if table and _is_wrapped(table[-1], cells, gap < 0.85 * pitch, gap < wrapping.LEADING * row[0].size):
            table[-1] = [joiner.join(filter(None, pair)) for pair in zip(table[-1], cells, strict=True)]
        else:
            merged += [grid.Span(range(len(table), len(table) + 1), span) for span in spans]
            table.append(cells)
    return table, merged


def _is_wrapped(above: Sequence[str], cells: Sequence[str], is_tighter: bool, is_close: bool) -> bool:
    both = [(upper, cell) for upper, cell in zip(above, cells, strict=True) if upper and cell]
    if not is_close or any(is_figure(cell) and is_figure(upper) for upper, cell in both):
        return False
    filled = list(filter(None, cells))
    goes_on = (
        bool(both)
        and len(filled) < sum(map(bool, above))
        and all(cell[0].islower() or cell[0] == "(" for cell in filled)
    )
    is_only_one = len(filled) == len(both) == 1 and not cells[0] and " " in both[0][0]
    return is_tighter or goes_on or is_only_one or (bool(above[0]) and not any(above[1:]) and cells[0][:1].islower())
