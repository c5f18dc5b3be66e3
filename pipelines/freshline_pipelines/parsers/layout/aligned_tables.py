"""Tables that have no ruled grid, only cells that line up."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from freshline_pipelines.parsers.layout import wrapping
from freshline_pipelines.parsers.layout.lines import CHECK_BOX, is_item
from freshline_pipelines.parsers.layout.printed_page import Line
from freshline_pipelines.parsers.structure import grid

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


def leading_table(rows: Sequence[Row], joiner: wrapping.LineJoiner) -> tuple[Line, int] | None:
    """The table that starts at the first of these rows, if one does, and how many rows it takes."""
    if len(rows) < 2 or (len(rows[0]) == 1 and (len(rows[1]) == 1 or rows[0][0].left < rows[1][0].right)):
        return None
    rows = rows[: _extent(rows)]
    split = [row for row in rows if len(row) > 1]
    columns = _columns(split)
    if len(split) < 2 or len(columns) < 2 or any(line.blocks for row in rows for line in row):
        return None
    widest = max(right[0] - left[1] for left, right in pairwise(columns))
    is_list = all(is_item(row) or (len(row) == 2 and _LABEL.fullmatch(row[0].text)) for row in split)
    if is_list or (len(split) == 2 and widest < _WIDE_GUTTER * rows[0][0].size):
        return None
    cells, merged = cells_of(rows, columns, joiner)
    first, left, right = rows[0][0], columns[0][0], columns[-1][1]
    table = replace(first, left=left, right=right, blocks=grid.from_rows(cells, merged), depth=rows[-1][0].y - first.y)
    return table, len(rows)


def _extent(rows: Sequence[Row]) -> int:
    """A table ends before a heading, a line of prose, another table, or a gap much wider than those of its rows."""
    second_column = min((row[1].left for row in rows[:3] if len(row) > 1), default=0)
    end, widest_gap = 1, 0.0
    for number, (above, row) in enumerate(pairwise(rows), 1):
        line, gap = row[0], row[0].y - above[0].y
        is_alone = len(row) == 1 and line.left < second_column - line.size
        if is_alone:
            is_foreign = line.right > second_column + line.size or line.size > 1.12 * above[0].size
        else:
            is_foreign = len(row) > 1 and not _is_in_line(row, [rows[0], *rows[max(number - 3, 1) : number]])
        limit = max((widest_gap or gap) * (1.45 if is_alone else 1.9), (2 if is_alone else 3) * line.size)
        if is_foreign or gap > limit or any(each.blocks for each in row):
            break
        if not is_alone or (wrapping.starts_midway(line) and gap < wrapping.LEADING * line.size):
            end = number + 1
        widest_gap = max(widest_gap, gap)
    return end


def _is_in_line(row: Row, above: Sequence[Row]) -> bool:
    """Just under the headings, which may be set otherwise than their columns, cells need only be near."""
    earlier = [(line.left, line.right) for recent in above for line in recent]
    if sum(len(recent) > 1 for recent in above) < 3:
        return row[0].left < max(right for _, right in earlier)
    return any(line.left < right and left < line.right for line in row for left, right in earlier)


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
    head = next((n for n, row in enumerate(rows[:4]) if any(is_figure(line.text) for line in row[1:]) and n), 1)
    for number in reversed(range(len(columns))):
        free = [n for n in (number + 1, number - 1) if 0 < n < len(columns) and not users[n] & users[number]]
        if max(users[number]) >= head or not free:
            continue
        if head - 1 in users[number]:
            first = min(free[0], number)
            columns[first : first + 2] = [(columns[first][0], columns[first + 1][1])]
            users[first : first + 2] = [users[first] | users[first + 1]]
        else:  # It heads a group of columns.
            del columns[number], users[number]
    return columns


def cells_of(
    rows: Sequence[Row], columns: Sequence[Interval], joiner: wrapping.LineJoiner
) -> tuple[list[list[str]], list[grid.Span]]:
    """The text by row and column, with the lines of a wrapped cell joined, and the cells that span columns."""
    gaps = [below[0].y - row[0].y for row, below in pairwise(rows)]
    leading = _leading(gaps, rows[0][0].size)
    table: list[list[str]] = []
    merged: list[grid.Span] = []
    for row, gap in zip(rows, [0, *gaps], strict=True):
        spans = [_columns_of(line, columns) for line in row]
        if not table and _has_repeated_labels(rows[1:3]):
            spans = _shared_out(row, spans, columns)
        cells = [""] * len(columns)
        for line, span in zip(row, spans, strict=True):
            for number in span if not table else span[:1]:
                cells[number] = f"{cells[number]} {line.text}".lstrip()
        is_close = gap < wrapping.LEADING * row[0].size
        if table and is_close and _is_wrapped(table[-1], cells, gap <= leading, len(table) == 1):
            table[-1] = [joiner.join(filter(None, pair)) for pair in zip(table[-1], cells, strict=True)]
            merged = [span for span in merged if span.rows.stop < len(table)]
        else:
            merged += [grid.Span(range(len(table), len(table) + 1), span) for span in spans if len(span) > 1]
            table.append(cells)
    return table, merged


def _leading(gaps: Sequence[float], size: float) -> float:
    """The most by which the lines of one cell are apart, if rows are further apart than that."""
    limit = 1.12 * min((gap for gap in gaps if size < gap < 1.45 * size), default=0.8 * size)
    return limit if sum(gap > limit for gap in gaps) >= min(2, len(gaps) - 1) and max(gaps, default=0) > limit else 0


def _columns_of(line: Line, columns: Sequence[Interval]) -> range:
    """A line that stands in a gutter is centred over the columns on either side."""
    first = bisect_right(columns, line.left, key=lambda column: column[1])
    end = bisect_left(columns, line.right, key=lambda column: column[0])
    return range(first, end) if first < end else range(max(end - 1, 0), min(first + 1, len(columns)))


def _has_repeated_labels(rows: Sequence[Row]) -> bool:
    labels = ([line.text for line in row if not is_figure(line.text)] for row in rows)
    return any(len(own) > 3 and len(own) >= 2 * len({*own[1:]}) for own in labels)


def _shared_out(row: Row, spans: list[range], columns: Sequence[Interval]) -> list[range]:
    """Headings over groups of columns each take as many."""
    groups = [span for span in spans if span.start > 0]
    width, rest = divmod(len(columns) - 1, len(groups) or 1)
    if rest or len(groups) < 2:
        return spans
    return [*spans[: len(row) - len(groups)], *(range(x, x + width) for x in range(1, len(columns), width))]


def _is_wrapped(above: Sequence[str], cells: Sequence[str], is_tight: bool, in_header: bool) -> bool:
    under = [cell for upper, cell in zip(above, cells, strict=True) if upper and cell]
    if any(is_figure(cell) and is_figure(upper) for upper, cell in zip(above, cells, strict=True)):
        return False
    midway = [cell[0].islower() or cell[0] == "(" for cell in cells if cell]
    if is_tight:
        return (
            len(under) < 2
            or any(midway)
            or (in_header and not any(map(is_figure, cells)) and not (above[0] and cells[0]))
        )
    is_partial = bool(under) and len(midway) < sum(map(bool, above))
    is_only_one = len(midway) == len(under) == 1 and not cells[0] and " " in above[cells.index(under[0])]
    return (is_partial and all(midway)) or is_only_one or (not any(above[1:]) and cells[0][:1].islower())
