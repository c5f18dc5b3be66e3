"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from freshline_pipelines.parsers.parsed import MAX_FILE_BYTES, ParseError
from freshline_pipelines.parsers.structure.document import Document
from freshline_pipelines.parsers.structure.grid import stacked
from freshline_pipelines.parsers.text import decode

_SEPARATORS = "\t,;|"
_EXCEL_HINT = re.compile(r"sep=(.)(?=[\r\n])", re.IGNORECASE)
_SAMPLE_CHARS = 2**16

csv.field_size_limit(MAX_FILE_BYTES)


def read(payload: bytes) -> Document:
    return Document(list(stacked([[cell.strip() for cell in cells] for _, cells in read_rows(decode(payload))])))


def read_rows(text: str, separator: str | None = None) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of the line on which it starts."""
    if hint := _EXCEL_HINT.match(text):
        text, separator = text[hint.end() :], hint[1]
    separator = separator or max(_SEPARATORS, key=lambda candidate: _fit(text[:_SAMPLE_CHARS], candidate))
    return _rows(text, separator)


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline=None).readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    done = width = 0
    while done < len(lines):
        try:
            cells = next(reader)
        except csv.Error:
            cells = None
        own = lines[done : reader.line_num]
        if cells is not None and not _swallows_rows(own, separator, width):
            yield done + 1, cells
            width = max(width, len(cells))
        elif separator == "\t":  # Most programs that write tabs do not quote, so a quote is part of the text.
            yield from enumerate((line.rstrip("\n").split("\t") for line in own), done + 1)
        else:
            raise ParseError(f"corrupt: line {done + 1} has a quote that is not closed, or text after a closing one")
        done += len(own)


def _swallows_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether a row's lines are each a whole row, as between a stray quote and the next one."""
    is_long = len(lines) > 2 or (len(lines) == 2 and width > 2)
    if not is_long or width < 2 or any(line.count(separator) != width - 1 for line in lines):
        return False
    # In prose a space follows a comma.
    return separator == "\t" or not any(f"{separator} " in line for line in lines[1:])


def _fit(sample: str, separator: str) -> tuple[int, int]:
    """How many rows agree on a width, and that width. `csv.Sniffer` is misled by title rows and by lists in cells."""
    widths: Counter[int] = Counter()
    with suppress(ParseError):  # The sample may end inside a quote.
        for _, cells in _rows(sample, separator):
            widths[len(cells)] += 1
    return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, separator == ","))
