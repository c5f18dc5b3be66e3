from python_calamine import CalamineWorkbook, SheetVisibleEnum

from freshline_pipelines.parsers.office import checked_archive
from freshline_pipelines.parsers.parsed import Parsed, one_line, table


def parse(payload: bytes) -> Parsed:
    tables = {name: table(rows) for name, rows in read_sheets(payload, from_first_cell=False).items()}
    return Parsed(None, "\n\n".join(f"# {one_line(name)}\n\n{text}" for name, text in tables.items() if text))


def read_sheets(payload: bytes, from_first_cell: bool = True) -> dict[str, list[list[str]]]:
    """Hidden sheets are left out: whoever shared the file may not know that they are there."""
    book = CalamineWorkbook.from_filelike(checked_archive(payload))
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=not from_first_cell) for name in names}
    return {name: [[_text(cell) for cell in row] for row in rows] for name, rows in sheets.items()}


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    # Excel stores whole numbers as floats, and shows 15 digits.
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)
