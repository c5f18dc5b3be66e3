"""Excel workbooks. Rows are streamed: openpyxl knows merges and hidden rows only if it holds every cell."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from lxml import etree
from xlrd.formatting import std_format_strings

from freshline_pipelines.parsers.document import Document, box
from freshline_pipelines.parsers.grid import Span
from freshline_pipelines.parsers.looks import PLAIN, SCRIPTS, Look
from freshline_pipelines.parsers.office import Element, Package, attribute, each, is_on, local, related_id
from freshline_pipelines.parsers.sheets import LOCAL_FORMATS, Worksheet, displayed, workbook

_TRUE = ("1", "true")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_MAX_COLUMNS = 2**14


class _Style(NamedTuple):
    format: str = "General"
    look: Look = PLAIN


def read(payload: bytes) -> Document:
    return workbook(_Book(Package(payload)).sheets())


class _Book:
    def __init__(self, package: Package) -> None:
        self._package, self._main = package, package.main
        self._root = package.xml(self._main)
        self._date1904 = attribute(self._root.find("{*}workbookPr"), "date1904") in _TRUE
        self._strings = [_rich_text(item) for part in self._parts(self._main, "sharedStrings") for item in part]
        self._styles = {
            str(n): style for part in self._parts(self._main, "styles") for n, style in enumerate(_styles(part))
        }

    def sheets(self) -> Iterator[Worksheet]:
        """Hidden sheets are left out: whoever shared the file may not know that they are there."""
        parts = self._package.related(self._main, "worksheet")
        for entry in each(self._root, "sheet"):
            if entry.get("state", "visible") == "visible" and (part := parts.get(related_id(entry))):
                sheet = Worksheet(entry.get("name", ""))
                self._fill(sheet, part)
                self._add_drawings(sheet, part)
                yield sheet

    def _parts(self, name: str, kind: str) -> Iterator[Element]:
        return map(self._package.xml, self._package.related(name, kind).values())

    def _fill(self, sheet: Worksheet, part: str) -> None:
        """Rows that a filter or an outline has folded away are there to be unfolded, and so count as shown."""
        tags, y = ("{*}row", "{*}col", "{*}mergeCell", "{*}filterColumn"), -1
        for _, element in etree.iterparse(self._package.archive.open(part), tag=tags, resolve_entities=False):
            is_hidden = element.get("hidden") in _TRUE and element.get("outlineLevel", "0") == "0"
            match local(element):
                case "row":
                    y = int(element.get("r", y + 2)) - 1
                    sheet.cells[y] = dict(self._row(element))
                    if is_hidden:
                        sheet.hidden_rows.add(y)
                    element.clear()
                case "col" if is_hidden:
                    sheet.hidden_columns.update(
                        range(int(element.get("min")) - 1, min(int(element.get("max")), _MAX_COLUMNS))
                    )
                case "mergeCell":
                    sheet.merged.append(_span(element.get("ref")))
                case "filterColumn" if len(element):
                    filtered = _span(element.getparent().get("ref", "A1")).rows
                    sheet.hidden_rows = {y for y in sheet.hidden_rows if y not in filtered}

    def _row(self, row: Element) -> Iterator[tuple[int, str]]:
        x = -1
        for cell in row:
            x = _column(place.rstrip("0123456789")) if (place := cell.get("r")) else x + 1
            if len(cell):
                style = self._styles.get(cell.get("s", "0")) or _Style()
                if text := self._value(cell, style.format):
                    yield x, style.look(text)

    def _value(self, cell: Element, code: str) -> str:
        last, kind = cell[-1], cell.get("t", "n")
        if kind == "inlineStr":
            return displayed(_rich_text(last), code, False)
        value = last.text if str(last.tag).endswith("}v") else cell.findtext("{*}v")
        if not value:  # A program that wrote the formula may have left it to the spreadsheet to work out.
            return f"={formula}" if kind == "n" and (formula := cell.findtext("{*}f")) else ""
        match kind:
            case "n":
                return displayed(float(value), code, self._date1904)
            case "s":
                return displayed(self._strings[int(value)], code, False)
            case "b":
                return "TRUE" if value in _TRUE else "FALSE"
            case "d" if "-" in value and code != "General":
                days = (
                    datetime.fromisoformat(value).replace(tzinfo=None) - datetime.fromisoformat("1899-12-30")
                ) / timedelta(1)
                return displayed(days, code, False)
        return value.strip()

    def _add_drawings(self, sheet: Worksheet, part: str) -> None:
        """Text boxes and the titles of charts, whose data is in the cells; and check boxes."""
        for name in self._package.related(part, "drawing").values():
            for root in (self._package.xml(name), *self._parts(name, "chart")):
                etree.strip_elements(root, "{*}AlternateContent")
                sheet.notes += ("".join(run.text or "" for run in each(line, "t")) for line in each(root, "p"))
        for name in self._package.related(part, "vmlDrawing").values():
            # Excel leaves the line breaks in these unclosed.
            root = etree.fromstring(
                self._package.archive.read(name), etree.XMLParser(recover=True, resolve_entities=False)
            )
            for shape in each(root, "shape"):
                data = shape.find("{*}ClientData")
                if data is not None and data.get("ObjectType") in ("Checkbox", "Radio"):
                    x, _, y, *_ = map(int, data.findtext("{*}Anchor", "0,0,0").split(","))
                    label = "".join(str(text) for part_ in each(shape, "textbox") for text in part_.itertext())
                    state = box(data.findtext("{*}Checked", "0").strip() == "1")
                    sheet.cells[y][x] = f"{state} {label.strip()} {sheet.cells[y].get(x, '')}".strip()


def _styles(root: Element) -> Iterator[_Style]:
    codes = std_format_strings | LOCAL_FORMATS
    codes |= {int(each.get("numFmtId", 0)): each.get("formatCode") for each in root.iterfind("{*}numFmts/*")}
    looks = dict(enumerate(map(_look, root.iterfind("{*}fonts/*"))))
    for style in root.iterfind("{*}cellXfs/*"):
        yield _Style(
            codes.get(int(style.get("numFmtId", 0))) or "General", looks.get(int(style.get("fontId", 0)), PLAIN)
        )


def _look(font: Element | None) -> Look:
    if font is None:
        return PLAIN
    name = attribute(font.find("{*}name"), "val") or attribute(font.find("{*}rFont"), "val")
    return Look(SCRIPTS.get(attribute(font.find("{*}vertAlign"), "val")), is_on(font.find("{*}strike")), font=name)


def _rich_text(item: Element) -> str:
    """Without the phonetic guide that Japanese text carries."""
    text = ""
    for part in item:
        if (name := local(part)) == "t":
            text += part.text or ""
        elif name == "r":
            text += _look(part.find("{*}rPr"))(part.findtext("{*}t") or "")
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper()))) - 1


def _span(reference: str) -> Span:
    corners = re.findall(r"([A-Za-z]+)\$?(\d+)", reference) or [("A", "1")]
    (left, top), (right, bottom) = corners[0], corners[-1]
    return Span(range(int(top) - 1, int(bottom)), range(_column(left), _column(right) + 1))
