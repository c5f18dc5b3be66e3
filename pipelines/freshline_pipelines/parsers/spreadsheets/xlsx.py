"""Excel workbooks. Rows are streamed: openpyxl knows merges and hidden rows only if it holds every cell."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from lxml import etree
from xlrd.formatting import std_format_strings

from freshline_pipelines.parsers.archives.hidden_parts import look_for_hidden_parts
from freshline_pipelines.parsers.archives.package import Element, Package, attribute, each, is_on, local, related_id
from freshline_pipelines.parsers.archives.themes import Palette
from freshline_pipelines.parsers.spreadsheets.number_formats import format_numbers
from freshline_pipelines.parsers.spreadsheets.sheets import (
    LOCAL_FORMATS,
    Worksheet,
    in_cell,
    takes_fonts_colour,
    workbook,
)
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.colours import BLACK, WHITE, Colour, blends
from freshline_pipelines.parsers.structure.document import Document, box
from freshline_pipelines.parsers.structure.grid import Span
from freshline_pipelines.parsers.structure.text_style import PLAIN, SCRIPTS, TextStyle

_TRUE = ("1", "true")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_MAX_ROWS, _MAX_COLUMNS = 2**20, 2**14


class _Style(NamedTuple):
    format: str = "General"
    look: TextStyle = PLAIN
    ink: Colour | None = None
    ground: Colour | None = WHITE
    """`None` if the fill is a pattern, or the number format chooses the text's colour."""
    is_unseen: bool = False


_Runs = list[tuple[str, Colour | None]]
"""Text in several colours. `None` is the cell's own."""


def read(payload: bytes) -> Document:
    look_for_hidden_parts(package := Package(payload))
    return workbook(_Book(package).sheets())


class _Book:
    def __init__(self, package: Package) -> None:
        self._package, self._main = package, package.main
        self._root = package.xml(self._main)
        self._date1904 = attribute(self._root.find("{*}workbookPr"), "date1904") in _TRUE
        styles = next(self._parts(self._main, "styles"), None)
        self._palette = Palette(package, styles)
        self._styles = {} if styles is None else {str(n): each for n, each in enumerate(_styles(styles, self._palette))}
        self._strings = [self._rich_text(item) for part in self._parts(self._main, "sharedStrings") for item in part]

    def sheets(self) -> Iterator[Worksheet]:
        """Hidden sheets are left out: whoever shared the file may not know that they are there."""
        parts = self._package.related(self._main, "worksheet")
        for entry in each(self._root, "sheet"):
            if entry.get("state", "visible") != "visible":
                hidden.notice()
            elif part := parts.get(related_id(entry)):
                sheet = Worksheet(entry.get("name", ""), self._date1904)
                self._fill(sheet, part)
                sheet.flush_numbers()
                sheet.restyled += self._styled_areas(part) if sheet.blended else ()
                self._add_drawings(sheet, part)
                yield sheet

    def _parts(self, name: str, kind: str) -> Iterator[Element]:
        return map(self._package.xml, self._package.related(name, kind).values())

    def _fill(self, sheet: Worksheet, part: str) -> None:
        """Rows that a filter or an outline has folded away are there to be unfolded, and so count as shown."""
        tags, y = ("{*}row", "{*}col", "{*}mergeCell", "{*}filterColumn", "{*}conditionalFormatting"), -1
        for _, element in etree.iterparse(self._package.archive.open(part), tag=tags, resolve_entities=False):
            is_flat = float(element.get("ht") or 9) < 1 or float(element.get("width") or 9) < 0.1
            is_hidden = (is_flat or element.get("hidden") in _TRUE) and element.get("outlineLevel", "0") == "0"
            match local(element):
                case "row":
                    y = int(element.get("r", y + 2)) - 1
                    self._add_row(element, sheet, y)
                    if is_hidden:
                        sheet.hidden_rows.add(y)
                    element.clear()
                case "col" if is_hidden:
                    sheet.hidden_columns.update(
                        range(int(element.get("min")) - 1, min(int(element.get("max")), _MAX_COLUMNS))
                    )
                case "mergeCell":
                    sheet.merged.append(_span(element.get("ref")))
                case "conditionalFormatting":
                    areas = element.get("sqref") or element.findtext("{*}sqref") or ""
                    sheet.restyled += map(_span, areas.split())
                case "filterColumn" if len(element):
                    filtered = _span(element.getparent().get("ref", "A1")).rows
                    sheet.hidden_rows = {y for y in sheet.hidden_rows if y not in filtered}

    def _styled_areas(self, part: str) -> Iterator[Span]:
        """The body of a light table keeps a light ground."""
        if self._package.related(part, "image"):  # The sheet's background.
            yield Span(range(_MAX_ROWS), range(_MAX_COLUMNS))
        for pivot in self._parts(part, "pivotTable"):
            yield _span(attribute(pivot.find("{*}location"), "ref"))
        for table in self._parts(part, "table"):
            (rows, columns), style = _span(table.get("ref", "")), table.find("{*}tableStyleInfo")
            has_edges = any(attribute(style, name) in _TRUE for name in ("showFirstColumn", "showLastColumn"))
            if name := attribute(style, "name"):
                is_light = name.startswith(("TableStyleLight", "TableStyleMedium")) and not has_edges
                yield Span(rows[: int(table.get("headerRowCount", 1))] if is_light else rows, columns)
                yield Span(rows[len(rows) - int(table.get("totalsRowCount", 0)) :], columns)

    def _add_row(self, row: Element, sheet: Worksheet, y: int) -> None:
        x = -1
        for cell in row:
            x = _column(place.rstrip("0123456789")) if (place := cell.get("r")) else x + 1
            if not len(cell):
                continue
            style = self._styles.get(cell.get("s", "0")) or _Style()
            value = self._value(cell, style.format)
            if isinstance(value, list):
                seen = [text for text, ink in value if not blends(ink or style.ink, style.ground)]
                if len(seen) < len(value):
                    sheet.blended[y, x] = style.look("".join(seen).strip())
                value = in_cell("".join(text for text, _ in value), style.format)
            elif style.is_unseen:
                sheet.blended[y, x] = ""
            if isinstance(value, float):
                sheet.add_number(y, x, value, style.format, style.look)
            elif value:
                sheet.cells[y][x] = style.look(value)

    def _rich_text(self, item: Element) -> str | _Runs:
        """Without the phonetic guide that Japanese text carries."""
        runs: _Runs = []
        for part in item:
            if (name := local(part)) == "t":
                runs.append((_unescaped(part.text), None))
            elif name == "r":
                font = part.find("{*}rPr")
                ink = None if font is None else self._palette.colour(font.find("{*}color")) or BLACK
                runs.append((_look(font)(_unescaped(part.findtext("{*}t"))), ink))
        return runs if any(ink is not None for _, ink in runs) else "".join(text for text, _ in runs)

    def _value(self, cell: Element, code: str) -> float | str | _Runs:
        last, kind = cell[-1], cell.get("t", "n")
        value = last.text if str(last.tag).endswith("}v") else cell.findtext("{*}v")
        if kind == "inlineStr" or (kind == "s" and value):
            text = self._rich_text(last) if kind == "inlineStr" else self._strings[int(value or 0)]
            return in_cell(text, code) if isinstance(text, str) else text
        if not value:  # A program that wrote the formula may have left it to the spreadsheet to work out.
            return f"={formula}" if kind == "n" and (formula := cell.findtext("{*}f")) else ""
        match kind:
            case "n":
                return float(value)
            case "b":
                return "TRUE" if value in _TRUE else "FALSE"
            case "d" if "-" in value and code != "General":
                days = (
                    datetime.fromisoformat(value).replace(tzinfo=None) - datetime.fromisoformat("1899-12-30")
                ) / timedelta(1)
                return format_numbers([days], code)[0] or hidden.leave_out(value)
        return value.strip()

    def _add_drawings(self, sheet: Worksheet, part: str) -> None:
        """Text boxes and the titles of charts, whose data is in the cells; and check boxes."""
        for name in self._package.related(part, "drawing").values():
            for root in (self._package.xml(name), *self._parts(name, "chart")):
                etree.strip_elements(root, "{*}AlternateContent")
                for properties in each(root, "cNvPr"):
                    if properties.get("hidden") in _TRUE:
                        shape = list(properties.iterancestors())[1]
                        hidden.notice(next(each(shape, "t", "pic"), None) is not None)
                        shape.clear()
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


def _styles(root: Element, palette: Palette) -> Iterator[_Style]:
    codes = std_format_strings | LOCAL_FORMATS
    codes |= {int(each.get("numFmtId", 0)): each.get("formatCode") for each in root.iterfind("{*}numFmts/*")}
    looks = dict(enumerate(map(_look, root.iterfind("{*}fonts/*"))))
    inks = dict(enumerate(palette.colour(font.find("{*}color")) for font in root.iterfind("{*}fonts/*")))
    grounds = dict(enumerate(_ground(fill, palette) for fill in root.iterfind("{*}fills/*")))
    for style in root.iterfind("{*}cellXfs/*"):
        code, font = codes.get(int(style.get("numFmtId", 0))) or "General", int(style.get("fontId", 0))
        ground = grounds.get(int(style.get("fillId", 0)), WHITE) if takes_fonts_colour(code) else None
        yield _Style(code, looks.get(font, PLAIN), inks.get(font), ground, blends(inks.get(font), ground))


def _ground(fill: Element, palette: Palette) -> Colour | None:
    if (pattern := fill.find("{*}patternFill")) is None:
        return None if len(fill) else WHITE
    kind = pattern.get("patternType", "none")
    if kind == "solid":
        return BLACK if (colour := pattern.find("{*}fgColor")) is None else palette.colour(colour)
    return WHITE if kind == "none" else None


def _look(font: Element | None) -> TextStyle:
    if font is None:
        return PLAIN
    name = attribute(font.find("{*}name"), "val") or attribute(font.find("{*}rFont"), "val")
    return TextStyle(SCRIPTS.get(attribute(font.find("{*}vertAlign"), "val")), is_on(font.find("{*}strike")), font=name)


def _unescaped(text: str | None) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text or "")


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper()))) - 1


def _span(reference: str) -> Span:
    """`A:C` is whole columns, and `1:3` whole rows."""
    letters, numbers = re.findall("[A-Za-z]+", reference), [*map(int, re.findall(r"\d+", reference))]
    rows = range(numbers[0] - 1, numbers[-1]) if numbers else range(_MAX_ROWS)
    return Span(rows, range(_column(letters[0]), _column(letters[-1]) + 1) if letters else range(_MAX_COLUMNS))
