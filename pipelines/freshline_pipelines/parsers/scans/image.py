"""Picture files. One that shows no print, such as a logo or a photograph, is a document without text."""

from freshline_pipelines.parsers.layout import read_sheets
from freshline_pipelines.parsers.layout.sheet import Sheet
from freshline_pipelines.parsers.scans.pictures import frames
from freshline_pipelines.parsers.scans.scanner import ScannedPages
from freshline_pipelines.parsers.structure.document import Document


def read(payload: bytes, scanner: ScannedPages) -> Document:
    scanned = (scanner.scan_pictures(number, [frame]) for number, frame in enumerate(frames(payload), 1))
    pages = read_sheets(sheets[0] if sheets else Sheet(1) for sheets in scanned)
    return Document(pages=pages if any(pages) else ())
