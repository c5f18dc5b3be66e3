"""Workbooks of Excel 97 to 2003."""

import io
import struct
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import xlrd

from freshline_pipelines.parsers.archives.package import COMPOUND_FILE
from freshline_pipelines.parsers.parsed import ParseError
from freshline_pipelines.parsers.spreadsheets import delimited, xlsx
from freshline_pipelines.parsers.spreadsheets.sheets import (
    LOCAL_FORMATS,
    Worksheet,
    in_cell,
    takes_fonts_colour,
    workbook,
)
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.colours import WHITE, blends
from freshline_pipelines.parsers.structure.document import LOWERED, RAISED, Document
from freshline_pipelines.parsers.structure.grid import Span
from freshline_pipelines.parsers.structure.text_style import TextStyle
from freshline_pipelines.parsers.text import decode
from freshline_pipelines.parsers.web import html

_RESTYLING = {0x01B0, 0x00E9, 0x00B0, 0x0872, 0x0878}
"""The records of conditional formats, a background picture, pivot tables and tables, which xlrd passes over."""
_KEPT_DATA = {0x001C, 0x00D5, 0x005A, 0x0196}
"""Those of comments, a pivot table's data, another workbook's cells, and tracked changes."""


def read(payload: bytes) -> Document:
    """Many programs export a web page or plain rows under this suffix, since Excel opens those too."""
    if payload.startswith(b"PK"):
        return xlsx.read(payload)
    if not payload.startswith(COMPOUND_FILE):
        text = decode(payload).lstrip()
        if "<Workbook" in text[:2_000]:
            raise ParseError("corrupt: the file is Excel 2003's XML; save it again as .xlsx")
        return html.read(payload) if text.startswith("<") else delimited.read(payload)
    try:
        book = xlrd.open_workbook(file_contents=payload, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise ParseError("encrypted: the file needs a password") from None
        raise
    looks = [
        TextStyle({1: RAISED, 2: LOWERED}.get(font.escapement), font.struck_out, font=font.name)
        for font in book.font_list
    ]
    records = set(_records(payload))
    hidden.notice(records & _KEPT_DATA or any(source.visibility for source in book.sheets()))
    is_restyled = bool(records & _RESTYLING)
    return workbook(_sheet(source, looks, is_restyled) for source in book.sheets() if not source.visibility)


def _records(payload: bytes) -> Iterator[int]:
    file = xlrd.compdoc.CompDoc(payload, logfile=io.StringIO())
    stream, start = file.get_named_stream("Workbook") or file.get_named_stream("Book") or b"", 0
    while start + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, start)
        start += 4 + size
        yield kind


def _sheet(source: Any, looks: list[TextStyle], is_restyled: bool) -> Worksheet:
    sheet = Worksheet(source.name, bool(source.book.datemode))
    sheet.merged = [Span(range(top, bottom), range(left, right)) for top, bottom, left, right in source.merged_cells]
    sheet.hidden_rows = {y for y, row in source.rowinfo_map.items() if row.hidden and not row.outline_level}
    sheet.hidden_columns = {x for x, column in source.colinfo_map.items() if column.hidden and not column.outline_level}
    for y in range(source.nrows):
        for x, cell in enumerate(source.row(y)):
            if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                style = source.book.xf_list[cell.xf_index]
                sheet.add_number(y, x, cell.value, _code(style, source.book), looks[style.font_index])
                if not is_restyled and _blends_in(cell, style.font_index, source.book):
                    sheet.blended[y, x] = ""
            elif cell.value != "":
                runs = _runs(cell, source.rich_text_runlist_map.get((y, x)), source.book)
                unseen = {font for _, font in runs if not is_restyled and _blends_in(cell, font, source.book)}
                if text := "".join((hidden.leave_out if font in unseen else looks[font])(part) for part, font in runs):
                    sheet.cells[y][x] = text
    sheet.flush_numbers()
    return sheet


def _blends_in(cell: Any, font: int, book: Any) -> bool:
    style = book.xf_list[cell.xf_index]
    fill = style.background
    ground = {0: WHITE, 1: book.colour_map.get(fill.pattern_colour_index)}.get(fill.fill_pattern)
    return blends(book.colour_map.get(book.font_list[font].colour_index), ground) and takes_fonts_colour(
        _code(style, book)
    )


def _runs(cell: Any, starts: list[tuple[int, int]] | None, book: Any) -> list[tuple[str, int]]:
    """Each part of its text, with the number of its font."""
    style = book.xf_list[cell.xf_index]
    if starts:
        bounds = pairwise([(0, style.font_index), *starts, (len(cell.value), 0)])
        return [(cell.value[start:end], font) for (start, font), (end, _) in bounds]
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        text = "TRUE" if cell.value else "FALSE"
    elif cell.ctype == xlrd.XL_CELL_ERROR:
        text = xlrd.error_text_from_code.get(cell.value, "#N/A")
    else:
        text = in_cell(cell.value, _code(style, book))
    return [(text, style.font_index)]


def _code(style: Any, book: Any) -> str:
    return str(LOCAL_FORMATS.get(style.format_key) or book.format_map[style.format_key].format_str or "General")
