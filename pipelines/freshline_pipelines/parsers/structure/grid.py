"""From the cells of any format to tables: what is merged, what is a title, which rows are the header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from freshline_pipelines.parsers.parsed import ParseError
from freshline_pipelines.parsers.structure.document import Block, Heading, Paragraph, Table, flatten

MAX_CELLS = 10_000_000

_MAX_HEADER_ROWS, _MAX_TITLE_ROWS = 3, 20
_VALUE = re.compile(r"\[[ x]\]|[£$€¥] ?\d[\d,.]*|\d[\d,]*[.,]\d\d(?: ?€)?")
_MAX_LAYOUT_ROWS, _LABEL_WORDS = 6, 5


class Span(NamedTuple):
    """The rows and columns that one cell covers."""

    rows: range
    columns: range


class Cell(NamedTuple):
    blocks: Sequence[Block]
    span: Span


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise ParseError(f"too large: a table may have {MAX_CELLS:,} cells")


def from_cells(cells: Sequence[Cell], header_rows: int | None = None) -> list[Block]:
    """A table that only arranges the page gives its cells' own blocks."""
    filled = [cell for cell in cells if cell.blocks]
    if _is_layout(filled, bool(header_rows)):
        return [block for cell in filled for block in cell.blocks]
    height, width = max(cell.span.rows.stop for cell in filled), max(cell.span.columns.stop for cell in filled)
    check_cells(height * width)
    rows = [[""] * width for _ in range(height)]
    for blocks, span in filled:
        rows[span.rows.start][span.columns.start] = flatten(blocks)
    return from_rows(rows, [span for _, span in filled if len(span.rows) * len(span.columns) > 1], header_rows)


def from_rows(rows: list[list[str]], merged: Iterable[Span] = (), header_rows: int | None = None) -> list[Block]:
    """Leading rows with one cell are titles. A merged cell is repeated wherever it reaches, so each row stands alone.

    `header_rows` is what the file says, if it does.
    """
    counts = [len(row) - row.count("") for row in rows]
    if not any(counts):
        return []
    width = max(map(len, rows))
    check_cells(len(rows) * width)
    for row in rows:
        row += [""] * (width - len(row))
    merged = [span for span in merged if span.rows.start < len(rows) and span.columns.start < width]
    start = _table_start(rows, counts, merged)
    used = [column for column, cells in enumerate(zip(*rows[start:], strict=True)) if any(cells)]
    if start and _names_columns(rows[start - 1], rows[start], used):
        start -= 1
    titles = [Paragraph(" ".join(row)) for row in rows[:start]]
    for span in merged:
        is_banner = counts[span.rows.start] == 1 and len(used) > 2 and {used[0], used[-1]} <= {*span.columns}
        if span.rows.start >= start and not is_banner:
            _repeat(rows, span)
    is_headless = header_rows == 0 or (not header_rows and _is_data(rows[start], used))
    end = start if is_headless else max(_header_end(rows, start, merged), header_rows or 0)
    if end - start > _MAX_HEADER_ROWS or end >= len(rows):
        end = min(end, start + 1)
    header = [" ".join(dict.fromkeys(filter(None, (row[column] for row in rows[start:end])))) for column in used]
    body = [row if len(used) == width else [row[column] for column in used] for row in rows[end:] if any(row)]
    return [*titles, Table(header, body)]


def _table_start(rows: Sequence[Sequence[str]], counts: Sequence[int], merged: Sequence[Span]) -> int:
    """Above a full row of names, sparse rows are remarks too, such as who exported the file and when."""
    first = next((number for number, count in enumerate(counts) if count > 1), 0)
    fullest = max(counts[: first + _MAX_TITLE_ROWS])
    names = next((number for number in range(first, len(rows)) if 2 * counts[number] > fullest), first)
    is_grouped = any(first <= span.rows.start < names for span in merged)
    return first if names == first or is_grouped or any(map(_is_figure, rows[names])) else names


def _is_data(row: Sequence[str], used: Sequence[int]) -> bool:
    """A column may be named by a year or a size, but hardly by a price or a tick."""
    return len(used) > 1 and bool(row[used[0]]) and any(map(_VALUE.fullmatch, row))


def _names_columns(above: Sequence[str], row: Sequence[str], used: Sequence[int]) -> bool:
    """A lone cell beside an empty corner, as over a column of figures."""
    return any(above[column] for column in used[1:]) and (len(used) == 2 or not row[used[0]])


def _repeat(rows: list[list[str]], span: Span) -> None:
    """Where spans overlap, as HTML lets them, no cell loses its own text."""
    text, columns = rows[span.rows.start][span.columns.start], slice(span.columns.start, span.columns.stop)
    for row in rows[span.rows.start : span.rows.stop]:
        row[columns] = [cell or text for cell in row[columns]]


def _header_end(rows: Sequence[Sequence[str]], start: int, merged: Sequence[Span]) -> int:
    """A header goes on below a cell that groups columns, such as a year over its quarters."""
    groups = [span for span in merged if len(span.columns) > 1 and span.rows.stop < len(rows) - 1]

    def is_grouping(number: int) -> bool:
        beneath = (rows[number + 1][s.columns.start : s.columns.stop] for s in groups if s.rows.stop == number + 1)
        heads_the_first_column = rows[number + 1][0] in ("", rows[number][0]) or not rows[number][0]
        return any(len({*cells} - {""}) > 1 for cells in beneath) and heads_the_first_column

    candidates = range(start, min(start + _MAX_HEADER_ROWS, len(rows)) - 1)
    return start + 1 + len(list(takewhile(is_grouping, candidates)))


def _is_layout(cells: Sequence[Cell], has_header: bool) -> bool:
    columns, rows = {cell.span.columns.start for cell in cells}, {cell.span.rows.start for cell in cells}
    if len(columns) < 2:
        return True
    if has_header or len(rows) > _MAX_LAYOUT_ROWS:
        return False
    beside = [cell for cell in cells if not {min(columns), max(columns)} <= {*cell.span.columns}]
    if len({cell.span.rows.start for cell in beside}) == 1:  # Perhaps between a banner and a footer.
        return any(not _is_label(cell.blocks) for cell in beside) or any(map(_has_heading, cells))
    # Sections, or paragraphs where a header would have names.
    top = [cell for cell in cells if cell.span.rows.start == min(rows)]
    return any(map(_has_heading, cells)) or any(map(_has_paragraphs, top if len(top) > 1 else cells))


def _is_label(blocks: Sequence[Block]) -> bool:
    return len(blocks) == 1 and isinstance(blocks[0], Paragraph) and len(blocks[0].text.split()) <= _LABEL_WORDS


def _has_heading(cell: Cell) -> bool:
    return len(cell.blocks) > 1 and any(isinstance(block, Heading) for block in cell.blocks)


def _has_paragraphs(cell: Cell) -> bool:
    return sum(isinstance(block, Paragraph) and block.text.rstrip().endswith(".") for block in cell.blocks) > 1


def stacked(rows: list[list[str]], merged: Sequence[Span] = ()) -> Iterator[Block]:
    """A sheet may hold several tables, one below the other. A new one has a gap above it, and starts with labels."""
    starts = [0]
    inside = {number for span in merged for number in span.rows[1 : len(rows)]}
    for number in range(2, len(rows) - 1):
        if not any(rows[number - 1]) and any(rows[number]) and number not in inside and _starts_anew(rows, number):
            starts.append(number)
    spans = sorted(merged, key=lambda span: -span.rows.start)
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
        own = []
        while spans and spans[-1].rows.start < end:
            span = spans.pop()
            own.append(Span(range(span.rows.start - start, span.rows.stop - start), span.columns))
        yield from from_rows(rows[start:end], own)


def _starts_anew(rows: Sequence[Sequence[str]], number: int) -> bool:
    """Words stand in a column that has figures both above the gap and below them, perhaps under a title."""
    is_title = sum(map(bool, rows[number])) == 1
    above = next(filter(any, reversed(rows[max(number - 5, 0) : number])), ())
    labels, below = [*rows[number + is_title : number + is_title + 2], []][:2]
    is_labels = not any(cell[:1].isdigit() for cell in labels) and sum(map(bool, labels)) > 1
    has_figures = any(label and _is_figure(cell) for label, cell in zip(labels, below, strict=False))
    return is_labels and has_figures and any(map(_is_figure, above))


def _is_figure(cell: str) -> bool:
    return any(map(str.isdigit, cell[:2]))
