"""Workbooks of Excel 97 to 2003."""

import io
from itertools import pairwise
from typing import Any

import xlrd

from freshline_pipelines.parsers import delimited, html, xlsx
from freshline_pipelines.parsers.document import LOWERED, RAISED, Document
from freshline_pipelines.parsers.grid import Span
from freshline_pipelines.parsers.looks import Look
from freshline_pipelines.parsers.office import COMPOUND_FILE
from freshline_pipelines.parsers.parsed import ParseError
from freshline_pipelines.parsers.sheets import LOCAL_FORMATS, Worksheet, displayed, workbook
from freshline_pipelines.parsers.text import decode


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
        Look({1: RAISED, 2: LOWERED}.get(font.escapement), font.struck_out, font=font.name) for font in book.font_list
    ]
    return workbook(_sheet(source, looks) for source in book.sheets() if not source.visibility)


def _sheet(source: Any, looks: list[Look]) -> Worksheet:
    sheet = Worksheet(source.name)
    sheet.merged = [Span(range(top, bottom), range(left, right)) for top, bottom, left, right in source.merged_cells]
    sheet.hidden_rows = {y for y, row in source.rowinfo_map.items() if row.hidden and not row.outline_level}
    sheet.hidden_columns = {x for x, column in source.colinfo_map.items() if column.hidden and not column.outline_level}
    for y in range(source.nrows):
        for x, cell in enumerate(source.row(y)):
            if cell.value != "" and (text := _text(cell, source.rich_text_runlist_map.get((y, x)), source.book, looks)):
                sheet.cells[y][x] = text
    return sheet


def _text(cell: Any, runs: list[tuple[int, int]] | None, book: Any, looks: list[Look]) -> str:
    style = book.xf_list[cell.xf_index]
    if runs:
        bounds = pairwise([(0, style.font_index), *runs, (len(cell.value), 0)])
        return "".join(looks[font](cell.value[start:end]) for (start, font), (end, _) in bounds)
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return "TRUE" if cell.value else "FALSE"
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(cell.value, "#N/A"))
    code = LOCAL_FORMATS.get(style.format_key) or book.format_map[style.format_key].format_str or "General"
    look: Look = looks[style.font_index]
    return look(displayed(cell.value, code, bool(book.datemode)))
