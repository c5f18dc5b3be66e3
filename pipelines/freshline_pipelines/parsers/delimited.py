"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from freshline_pipelines.parsers.parsed import MAX_FILE_BYTES, Parsed, ParseError, table
from freshline_pipelines.parsers.text import decode

_SEPARATORS = "\t,;|"
_EXCEL_HINT = re.compile(r"sep=(.)(?=[\r\n])", re.IGNORECASE)
_SAMPLE_CHARS = 2**16

csv.field_size_limit(MAX_FILE_BYTES)


def parse(payload: bytes) -> Parsed:
    return Parsed(None, table(cells for _, cells in read_rows(decode(payload))))


def read_rows(text: str, separator: str | None = None) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of the line on which it starts."""
    if hint := _EXCEL_HINT.match(text):
        text, separator = text[hint.end() :], hint[1]
    separator = separator or max(_SEPARATORS, key=lambda candidate: _fit(text[:_SAMPLE_CHARS], candidate))
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise ParseError(f"corrupt: line {line} has a quote that is not closed, or text after a closing one") from None


def _fit(sample: str, separator: str) -> tuple[int, int]:
    """How many rows agree on a width, and that width. `csv.Sniffer` is misled by title rows and by lists in cells."""
    widths: Counter[int] = Counter()
    with suppress(ParseError):  # The sample may end inside a quote.
        for _, cells in read_rows(sample, separator):
            widths[len(cells)] += 1
    return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, separator == ","))
