"""Picture files. One that shows no print, such as a logo or a photograph, is a document without text."""

from freshline_pipelines.parsers.layout import read_pages
from freshline_pipelines.parsers.layout.printed_page import PrintedPage
from freshline_pipelines.parsers.scans.pictures import frames
from freshline_pipelines.parsers.scans.scanner import ScannedPages
from freshline_pipelines.parsers.structure.document import Document


def read(payload: bytes, scanner: ScannedPages) -> Document:
    scanned = (scanner.scan_pictures(number, [frame]) for number, frame in enumerate(frames(payload), 1))
    pages = read_pages(printed_pages[0] if printed_pages else PrintedPage(1) for printed_pages in scanned)
    return Document(pages=pages if any(pages) else ())
