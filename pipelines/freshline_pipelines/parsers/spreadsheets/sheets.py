"""A spreadsheet's sheet as it is displayed, whatever the file's format."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator

from freshline_pipelines.parsers.spreadsheets.number_formats import format_numbers, format_text
from freshline_pipelines.parsers.structure import grid, hidden
from freshline_pipelines.parsers.structure.document import Block, Document, Heading, Paragraph
from freshline_pipelines.parsers.structure.text_style import TextStyle

LOCAL_FORMATS = {14: "yyyy-mm-dd", 22: "yyyy-mm-dd hh:mm"} | dict.fromkeys(
    (*range(27, 32), 36, *range(50, 59)), "yyyy-mm-dd"
)
"""The built-in dates that each reader's computer shows in its own way."""
_COLOUR = re.compile(r"\[(?:black|blue|cyan|green|magenta|red|yellow|color ?\d+)\]", re.IGNORECASE)
_BATCH = 2_000


class Worksheet:
    """Rows and columns count from 0."""

    def __init__(self, name: str, date1904: bool = False) -> None:
        self.name, self._date1904 = name, date1904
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
        self._numbers: defaultdict[str, list[tuple[int, int, float, TextStyle]]] = defaultdict(list)

    def add_number(self, y: int, x: int, value: float, code: str, look: TextStyle) -> None:
        """Numbers are formatted in batches, which is many times faster. Call `flush_numbers` after the last."""
        self._numbers[code].append((y, x, value, look))
        if len(self._numbers[code]) == _BATCH:
            self._flush(code)

    def flush_numbers(self) -> None:
        for code in list(self._numbers):
            self._flush(code)

    def _flush(self, code: str) -> None:
        """A format can show nothing at all, which is usual only for a zero."""
        batch = self._numbers.pop(code)
        texts = format_numbers([value for _, _, value, _ in batch], code, self._date1904)
        for (y, x, value, look), text in zip(batch, texts, strict=True):
            if text:
                self.cells[y][x] = look(text)
            else:
                hidden.notice(value)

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


def in_cell(text: str, code: str) -> str:
    """A format can show nothing at all."""
    return format_text(text, code) or hidden.leave_out(text)


def takes_fonts_colour(code: str) -> bool:
    """Whether a number format leaves the colour alone."""
    return not _COLOUR.search(code)
