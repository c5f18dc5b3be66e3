"""A spreadsheet's sheet as it is displayed, whatever the file's format."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from xlfmt import format_value

from freshline_pipelines.parsers.structure import grid, hidden
from freshline_pipelines.parsers.structure.document import Block, Document, Heading, Paragraph

LOCAL_FORMATS = {14: "yyyy-mm-dd", 22: "yyyy-mm-dd hh:mm"} | dict.fromkeys(
    (*range(27, 32), 36, *range(50, 59)), "yyyy-mm-dd"
)
"""The built-in dates that each reader's computer shows in its own way."""
_COLOUR = re.compile(r"\[(?:black|blue|cyan|green|magenta|red|yellow|color ?\d+)\]", re.IGNORECASE)


class Worksheet:
    """Rows and columns count from 0."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.cells: defaultdict[int, dict[int, str]] = defaultdict(dict)
        self.merged: list[grid.Span] = []
        self.hidden_rows: set[int] = set()
        self.hidden_columns: set[int] = set()
        self.notes: list[str] = []
        """Text that floats over the cells."""
        self.blended: dict[tuple[int, int], str] = {}
        """By row and column, what is left of a cell without the text that has the colour of its fill."""
        self.restyled: list[grid.Span] = []
        """Where a table's style or a rule may change those colours."""

    def blocks(self) -> Iterator[Block]:
        """Only the rows and columns in use are laid out, with one empty row for each gap."""
        self._drop_blended()
        filled = {y for y, row in self.cells.items() if row} - self.hidden_rows
        ys = sorted((filled | {y + 1 for y in filled}) - self.hidden_rows)
        xs = sorted({x for y in filled for x in self.cells[y]} - self.hidden_columns)
        grid.check_cells(len(ys) * len(xs))
        rows = [[row.get(x, "") for x in xs] for row in map(self.cells.__getitem__, ys)]
        spans = []
        for merged in self.merged:
            span = grid.Span(_within(ys, merged.rows), _within(xs, merged.columns))
            if span.rows and span.columns:  # The cell that holds the text may itself be hidden.
                rows[span.rows.start][span.columns.start] = self.cells[merged.rows.start].get(merged.columns.start, "")
                spans.append(grid.Span(_without_gap(span.rows, rows), span.columns))
        if hidden.is_in_question():
            self._look_for_hidden(ys, xs)
        yield from grid.stacked(rows, spans)
        yield from map(Paragraph, self.notes)

    def _drop_blended(self) -> None:
        for (y, x), rest in self.blended.items():
            if not any(y in span.rows and x in span.columns for span in self.restyled):
                hidden.leave_out(self.cells[y].pop(x, ""))
                if rest:
                    self.cells[y][x] = rest

    def _look_for_hidden(self, ys: list[int], xs: list[int]) -> None:
        """In hidden rows and columns, and under merged cells."""
        for y, row in self.cells.items() if self.hidden_rows or self.hidden_columns else ():
            hidden.leave_out("".join(row[x] for x in row if y in self.hidden_rows or x in self.hidden_columns))
        for down, across in self.merged:
            covered = (self.cells[ys[y]].get(xs[x]) for y in _within(ys, down) for x in _within(xs, across))
            hidden.leave_out("".join({*filter(None, covered)} - {self.cells[down.start].get(across.start)}))


def _within(numbers: list[int], span: range) -> range:
    return range(bisect_left(numbers, span.start), bisect_left(numbers, span.stop))


def _without_gap(span: range, rows: list[list[str]]) -> range:
    return span if any(rows[span[-1]]) else span[:-1]


def workbook(sheets: Iterable[Worksheet]) -> Document:
    """A sheet's name is a heading, but no title: it is too often `Sheet1`."""
    filled = ((sheet.name, blocks) for sheet in sheets if (blocks := list(sheet.blocks())))
    return Document([block for name, blocks in filled for block in (Heading(1, name), *blocks)], title="")


def in_cell(value: float | str, code: str, date1904: bool) -> str:
    """A format can show nothing at all, which is usual only for a zero."""
    return displayed(value, code, date1904) or hidden.leave_out(str(value or ""))


def takes_fonts_colour(code: str) -> bool:
    """Whether a number format leaves the colour alone."""
    return not _COLOUR.search(code)


@lru_cache(4_096, typed=True)
def displayed(value: float | str, code: str, date1904: bool) -> str:
    """Without a format a number keeps its 15 digits, since how many fit depends on the column's width."""
    if code.lower() not in ("general", "@", ""):
        try:
            return str(format_value(value, code, date1904)).strip()
        except (ValueError, ArithmeticError):  # Excel fills such a cell with #.
            pass
    return value.strip() if isinstance(value, str) else f"{value:.15g}"
