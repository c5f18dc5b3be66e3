"""OpenDocument spreadsheets, which store each cell's text as it is displayed."""

from collections.abc import Iterable, Iterator

from freshline_pipelines.parsers.archives import opendocument
from freshline_pipelines.parsers.archives.package import Element, attribute, each, local
from freshline_pipelines.parsers.spreadsheets.sheets import Worksheet, workbook
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.document import Document
from freshline_pipelines.parsers.structure.grid import Span, check_cells

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_STYLE, _DEFAULT = f"{_TABLE}style-name", f"{_TABLE}default-cell-style-name"
_MAX_COLUMNS = 2**14


def read(payload: bytes) -> Document:
    package = opendocument.open_package(payload)
    content = package.xml("content.xml")
    styles = opendocument.Styles(package, content)
    tables = content.findall("{*}body/{*}spreadsheet/{*}table")
    for table in tables if styles.may_blend else ():
        _name_styles(table)
    opendocument.spell_out(content, styles)
    hidden.notice(not all(_is_shown(table, styles) for table in tables))
    return workbook(_sheet(table, styles) for table in tables if _is_shown(table, styles))


def _name_styles(table: Element) -> None:
    """A cell that names no style has its row's or its column's."""
    columns = [(xs.stop, one.get(_DEFAULT)) for xs, one in _repeated(each(table, "table-column"), "columns")]
    for row in each(table, "table-row"):
        for xs, cell in _repeated(row, "columns"):
            if len(cell) and not cell.get(_STYLE):
                cell.set(_STYLE, row.get(_DEFAULT) or next((name for end, name in columns if xs.start < end), "") or "")


def _is_shown(table: Element, styles: opendocument.Styles) -> bool:
    style = styles.by_name.get(attribute(table, "style-name"))
    return style is None or attribute(style.find("{*}table-properties"), "display") != "false"


def _sheet(table: Element, styles: opendocument.Styles) -> Worksheet:
    sheet, count = Worksheet(attribute(table, "name")), 0
    for xs, column in _repeated(each(table, "table-column"), "columns"):
        if _is_hidden(column):
            sheet.hidden_columns.update(xs[:_MAX_COLUMNS])
    for ys, row in _repeated(each(table, "table-row"), "rows"):
        cells: dict[int, str] = {}
        for xs, cell in _repeated(row, "columns"):
            if not (text := _text(cell, styles)):
                hidden.leave_out(attribute(cell, "value").strip("0") or attribute(cell, "date-value"))
            elif local(cell) != "table-cell":  # A merged cell lies over it.
                hidden.leave_out(text)
            else:
                cells |= dict.fromkeys(xs[:_MAX_COLUMNS], text)
                height, width = (int(cell.get(f"{_TABLE}number-{axis}-spanned", 1)) for axis in ("rows", "columns"))
                if height * width > 1:
                    sheet.merged.append(Span(range(ys.start, ys.start + height), range(xs.start, xs.start + width)))
        if cells:
            check_cells(count := count + len(ys) * len(cells))
            sheet.cells.update(dict.fromkeys(ys, cells))
            sheet.hidden_rows.update(ys if _is_hidden(row) else ())
    shapes = each(table, "text-box", "custom-shape")
    sheet.notes += (opendocument.text_of(line) for shape in shapes for line in each(shape, "p"))
    return sheet


def _repeated(elements: Iterable[Element], axis: str) -> Iterator[tuple[range, Element]]:
    """Each element with the rows or columns that it stands for."""
    start, name = 0, f"{_TABLE}number-{axis}-repeated"
    for element in elements:
        yield range(start, start := start + int(element.get(name, 1))), element


def _is_hidden(line: Element) -> bool:
    """Not merely filtered out, or folded into a group."""
    groups = line.iterancestors("{*}table-row-group", "{*}table-column-group")
    return line.get(f"{_TABLE}visibility") == "collapse" and next(groups, None) is None


def _text(cell: Element, styles: opendocument.Styles) -> str:
    if not len(cell):
        return attribute(cell, "value") or attribute(cell, "date-value") or attribute(cell, "string-value")
    text = " ".join([opendocument.text_of(line) for line in cell if local(line) == "p"])
    return styles.look(cell.get(_STYLE, ""))(text.strip())
