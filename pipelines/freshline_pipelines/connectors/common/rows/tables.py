"""Table files to rows, each with its place in the file."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from io import BytesIO, StringIO
from itertools import islice
from typing import Any

import orjson

from freshline_pipelines.connectors.common.rows.cells import as_text, to_cell
from freshline_pipelines.connectors.common.rows.mapping import Row, RowMapper, RowSettings
from freshline_pipelines.connectors.contract import SourceError
from freshline_pipelines.parsers.isolation.sandbox import Sandbox

Rows = Iterator[tuple[str, Row]]
_Lines = Iterator[tuple[int, list[str]]]

_MAX_TITLE_ROWS = 50
_TOTAL = re.compile(r"(?:(?:grand |sub)?totals?|summe|gesamt|合计|合計):?", re.IGNORECASE)


def delimited_rows(payload: bytes, settings: RowSettings, separator: str | None, encoding: str | None) -> Rows:
    from freshline_pipelines.parsers.spreadsheets.delimited import read_rows

    text = _decode(payload, encoding).replace("\0", "")
    return _below_header(read_rows(text, separator), settings, "line", ends_cleanly=text.endswith(("\n", "\r")))


def sheet_rows(payload: bytes, settings: RowSettings, sheet: str | None) -> Rows:
    with closing(Sandbox()) as sandbox:
        values: dict[str, list[list[Any]]] = sandbox.call(f"{__package__}.workbooks:read_sheets", payload)
    cell = partial(to_cell, decimal=settings.decimal)
    sheets = {name: [[as_text(cell(value)) for value in row] for row in rows] for name, rows in values.items()}
    if sheet is None:
        mapper = RowMapper(settings)
        names = [name for name, rows in sheets.items() if _header(enumerate(rows), mapper, settings.key)]
        if len(names) > 1:
            raise SourceError(f"several sheets have the key column; set sheet to one of {', '.join(names)}")
        rows = sheets[names[0]] if names else []
    elif sheet in sheets:
        rows = sheets[sheet]
    else:
        raise SourceError(f"there is no visible sheet {sheet}; choose from {', '.join(sheets)}")
    return _below_header(enumerate(rows, 1), settings, "row", ends_cleanly=True)


def json_lines_rows(payload: bytes, settings: RowSettings, encoding: str | None) -> Rows:
    """Or one array of all the rows, as many programs export them."""
    if (text := _decode(payload, encoding)).lstrip().startswith("["):
        objects = ((f"item {number}", fields) for number, fields in enumerate(_json(text, "the array"), 1))
    else:
        lines = ((f"line {number}", line) for number, line in enumerate(StringIO(text, newline=None), 1))
        objects = ((place, _json(line, place)) for place, line in lines if line.strip())
    return object_rows(objects, settings)


def parquet_rows(payload: bytes, settings: RowSettings) -> Rows:
    import pyarrow.parquet

    with parquet_errors():
        file = pyarrow.parquet.ParquetFile(BytesIO(payload))
        objects = (fields for batch in file.iter_batches(4096) for fields in batch.to_pylist())
        yield from object_rows(((f"row {number}", fields) for number, fields in enumerate(objects, 1)), settings)


@contextmanager
def parquet_errors() -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError):
        raise SourceError("corrupt: the file is cut short, or is not Parquet") from None


def object_rows(objects: Iterable[tuple[str, Any]], settings: RowSettings) -> Rows:
    mapper = RowMapper(settings)
    seen: set[str] = set()
    for place, fields in objects:
        if not isinstance(fields, dict):
            raise SourceError(f"{place} is not a JSON object")
        row = mapper.row(fields)
        seen.update(row)
        yield place, row
    require_columns(settings, seen)


def require_columns(settings: RowSettings, seen: Collection[str]) -> None:
    """Objects have no header and often leave out what is blank, so the other columns may rightly be absent."""
    if seen:
        RowMapper(settings).require([*settings.key, *settings.columns.text], seen)


def _decode(payload: bytes, encoding: str | None) -> str:
    from freshline_pipelines.parsers.text import decode

    try:
        return payload.decode(encoding).removeprefix("\ufeff") if encoding else decode(payload)
    except (UnicodeError, LookupError):
        raise SourceError(f"encoding: the file cannot be read as {encoding}") from None


def _json(text: str, place: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        raise SourceError(f"{place} is cut short, or is not one JSON value (no NaN or comments)") from None


def _header(lines: _Lines, mapper: RowMapper, key: list[str]) -> list[str] | None:
    """The first row that names every key column. What stands above it is a title."""
    return next((cells for _, cells in islice(lines, _MAX_TITLE_ROWS) if {*key} <= {*map(mapper.name, cells)}), None)


def _column_names(header: list[str], mapper: RowMapper, settings: RowSettings) -> list[str]:
    names = [mapper.name(cell.strip() or f"column {number}") for number, cell in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1 and name not in settings.ignore]:
        raise SourceError(f"the header has the column {repeated[0]} twice; change one of them")
    mapper.require(settings.columns.named(), names)
    return names


def _is_footer(cells: list[str], width: int) -> bool:
    """A note without a separator, or the word Total with nothing but numbers and blanks beside it."""
    if len(cells) == 1:
        return width > 2
    return bool(_TOTAL.fullmatch(cells[0])) and "" in cells and not any(map(str.isalpha, "".join(cells[1:])))


def _below_header(lines: _Lines, settings: RowSettings, unit: str, ends_cleanly: bool) -> Rows:
    mapper, ignored = RowMapper(settings), set(settings.ignore)
    if (header := _header(lines, mapper, settings.key)) is None:
        raise SourceError(f"no header has the key column {', '.join(settings.key)}; correct key, or use rename")
    names = _column_names(header, mapper, settings)
    number, cells = 0, header
    for number, cells in lines:
        if any(map(str.strip, cells[len(names) :])):
            raise SourceError(f"{unit} {number} has more cells than the header; quote cells that hold the separator")
        pairs = zip(names, map(str.strip, cells), strict=False)
        if cells != header and (row := {name: cell for name, cell in pairs if cell and name not in ignored}):
            # A row without a key is counted as skipped.
            yield f"{unit} {number}", {} if _is_footer(cells, len(names)) else row
    if not ends_cleanly and len(cells) < len(names):
        raise SourceError(f"{unit} {number} is cut short: the file may still be being written")
