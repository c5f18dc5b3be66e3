"""Tables whose cells are drawn."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product
from statistics import median_low
from typing import NamedTuple

from freshline_pipelines.parsers.layout import aligned_tables
from freshline_pipelines.parsers.layout.lines import joined, lines_of, rows_of
from freshline_pipelines.parsers.layout.printed_page import Box, Line, Word
from freshline_pipelines.parsers.layout.wrapping import LineJoiner, starts_midway
from freshline_pipelines.parsers.structure import grid
from freshline_pipelines.parsers.structure.document import Block, Paragraph

_SLACK = 3.0
"""In points."""
_MAX_CROSSINGS = 100_000
"""More make a drawing."""
_MIN_FILLED = 0.25


class _Rule(NamedTuple):
    at: float
    start: float
    end: float

    def reaches(self, place: float) -> bool:
        return self.start - _SLACK <= place <= self.end + _SLACK


class _Axis:
    """The rules of one direction in one table."""

    def __init__(self, rules: Sequence[_Rule], across: Sequence[_Rule]) -> None:
        self._rules: defaultdict[float, list[_Rule]] = defaultdict(list)
        for rule in rules:
            self._rules[rule.at].append(rule)
        # A table may be open at its sides, and a rule across it may stop where there is none along.
        self.places = sorted(self._rules)
        for end in sorted({end for rule in across for end in (rule.start, rule.end)}):
            near = bisect(self.places, end)
            if all(abs(end - place) > 2 * _SLACK for place in self.places[max(near - 1, 0) : near + 1]):
                self.places.insert(near, end)
        self.middles = [(one + other) / 2 for one, other in pairwise(self.places)]

    def cell_at(self, place: float) -> int:
        return min(max(bisect(self.places, place) - 1, 0), len(self.middles) - 1)

    def is_ruled(self, cell: int, along: float) -> bool:
        """Whether a rule is drawn before a cell, at that point along it."""
        return any(rule.start <= along <= rule.end for rule in self._rules[self.places[cell]])


def take_tables(
    words: list[Word], boxes: Sequence[Box], joiner: LineJoiner, is_mirrored: bool
) -> tuple[list[Line], list[Word]]:
    """The tables, and the words that are in none."""
    level = _merged(_Rule(box.top, box.left, box.right) for box in boxes if box.width > box.height)
    upright = _merged(_Rule(box.left, box.top, box.bottom) for box in boxes if box.width <= box.height)
    tables = []
    for own_level, own_upright in _grids(level, upright) if len(level) * len(upright) < _MAX_CROSSINGS else ():
        rows, columns = _Axis(own_level, own_upright), _Axis(own_upright, own_level)
        frame = Box(columns.places[0], rows.places[0], columns.places[-1], rows.places[-1])
        inside = [word for word in words if frame.holds(word)]
        if len(rows.middles) > 1 and len(columns.middles) > 1 and (cells := _cells(inside, rows, columns, joiner)):
            if is_mirrored:
                cells = [_mirrored(cell, len(columns.middles)) for cell in cells]
            size, blocks = median_low(word.size for word in inside), grid.from_cells(cells)
            text = " ".join(word.text for word in inside)
            tables.append(
                Line(
                    text,
                    frame.left,
                    frame.right,
                    frame.top + size,
                    size,
                    inside[0].order,
                    blocks=blocks,
                    depth=frame.height - size,
                )
            )
            words = [word for word in words if not frame.holds(word)]
    return tables, words


def _mirrored(cell: grid.Cell, width: int) -> grid.Cell:
    return grid.Cell(
        cell.blocks, grid.Span(cell.span.rows, range(width - cell.span.columns.stop, width - cell.span.columns.start))
    )


def _merged(rules: Iterable[_Rule]) -> list[_Rule]:
    """A rule may be drawn in pieces, or double."""
    by_place: dict[float, list[tuple[float, float]]] = {}
    at = float("-inf")
    for rule in sorted(rules):
        at = at if rule.at - at <= _SLACK else rule.at
        by_place.setdefault(at, []).append((rule.start, rule.end))
    whole = (_Rule(at, *stretch) for at, pieces in by_place.items() for stretch in aligned_tables.union(pieces, _SLACK))
    return [rule for rule in whole if rule.end - rule.start > 2 * _SLACK]


def _grids(level: list[_Rule], upright: list[_Rule]) -> Iterator[tuple[list[_Rule], list[_Rule]]]:
    """The sets of rules that cross one another, smallest first, so that a frame does not swallow a table within it."""
    groups: list[tuple[list[_Rule], set[_Rule]]] = []
    for rule in level:
        if crossed := {other for other in upright if rule.reaches(other.at) and other.reaches(rule.at)}:
            linked = [group for group in groups if group[1] & crossed]
            groups = [group for group in groups if not group[1] & crossed]
            groups.append(
                (
                    [rule, *(each for group in linked for each in group[0])],
                    crossed.union(*(group[1] for group in linked)),
                )
            )
    for own, crossed in sorted(groups, key=lambda group: max(rule.end - rule.start for rule in group[1])):
        yield own, list(crossed)


def _spans(rows: _Axis, columns: _Axis) -> dict[tuple[int, int], grid.Span]:
    """For each square of the grid, the rectangle around it that no rule cuts."""
    spans: dict[tuple[int, int], grid.Span] = {}
    for y, x in product(range(len(rows.middles)), range(len(columns.middles))):
        if (y, x) in spans:
            continue
        right, bottom = x + 1, y + 1
        while right < len(columns.middles) and (y, right) not in spans and not columns.is_ruled(right, rows.middles[y]):
            right += 1
        while bottom < len(rows.middles) and not (
            any(rows.is_ruled(bottom, centre) for centre in columns.middles[x:right])
            or any(columns.is_ruled(inner, rows.middles[bottom]) for inner in range(x + 1, right))
        ):
            bottom += 1
        span = grid.Span(range(y, bottom), range(x, right))
        spans |= dict.fromkeys(product(*span), span)
    return spans


def _cells(words: Sequence[Word], rows: _Axis, columns: _Axis, joiner: LineJoiner) -> list[grid.Cell]:
    """None if the grid is mostly empty, as a chart's is."""
    spans = _spans(rows, columns)
    held: defaultdict[grid.Span, list[Word]] = defaultdict(list)
    for word in words:
        held[spans[rows.cell_at(word.y - word.size / 3), columns.cell_at((word.left + word.right) / 2)]].append(word)
    if len(held) < max(3, _MIN_FILLED * len({*spans.values()})):
        return []
    by_row: defaultdict[int, dict[grid.Span, list[Line]]] = defaultdict(dict)
    for span, own in held.items():
        by_row[span.rows.start][span] = [joined(row) for row in rows_of(lines_of(own))]
    cells: list[grid.Cell] = []
    added = 0
    for y in sorted(by_row):
        if _holds_several_rows(by_row[y], is_the_body=y == 1 and len(by_row) <= 3):
            lines = rows_of(line for own in by_row[y].values() for line in own)
            texts, _ = aligned_tables.cells_of(lines, list(pairwise(columns.places)), joiner)
            for number, row in enumerate(texts, y + added):
                cells += (
                    _cell([text], range(number, number + 1), range(x, x + 1), joiner)
                    for x, text in enumerate(row)
                    if text
                )
            added += len(texts) - 1
            continue
        for span, own_lines in sorted(by_row[y].items(), key=lambda pair: pair[0].columns.start):
            down = range(span.rows.start + added, span.rows.stop + added)
            cells.append(_cell([line.text for line in own_lines], down, span.columns, joiner))
    return cells


def _cell(lines: Sequence[str], rows: range, columns: range, joiner: LineJoiner) -> grid.Cell:
    blocks: list[Block] = [Paragraph(joiner.join(lines))]
    return grid.Cell(blocks, grid.Span(rows, columns))


def _holds_several_rows(cells: dict[grid.Span, list[Line]], is_the_body: bool) -> bool:
    """Statements and long tables rule only some of their rows. Figures, unlike words, are not wrapped."""
    stacks = [lines for span, lines in cells.items() if len(lines) > 1 and len(span.rows) == 1]
    if len(stacks) < 2:
        return False
    has_only_starts = not any(map(starts_midway, min(stacks, key=lambda lines: lines[0].left)))
    return (is_the_body and has_only_starts and len(stacks) == len(cells)) or any(
        all(aligned_tables.is_figure(line.text) for line in lines) for lines in stacks
    )
