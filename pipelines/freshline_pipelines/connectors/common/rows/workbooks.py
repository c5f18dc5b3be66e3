"""A workbook's stored values, read in the sandbox. A filter needs 0.045 where a reader sees 4.5%."""

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from freshline_pipelines.parsers.archives.package import checked_archive


def read_sheets(payload: bytes) -> dict[str, list[list[object]]]:
    """Hidden sheets are left out: whoever shared the file may not know that they are there."""
    book = CalamineWorkbook.from_filelike(checked_archive(payload))
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    return {name: [[_value(cell) for cell in row] for row in rows] for name, rows in sheets.items()}


def _value(cell: object) -> object:
    if isinstance(cell, float):
        return float(f"{cell:.15g}")  # Excel keeps 17 digits, and means 15.
    return cell if isinstance(cell, bool) else str(cell)
