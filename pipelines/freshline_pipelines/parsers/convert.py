"""One file from bytes to text. This is what runs in the sandbox."""

from freshline_pipelines.parsers.formats import format_of
from freshline_pipelines.parsers.parsed import Parsed, ParseError, one_line
from freshline_pipelines.parsers.scans.scanner import Mode, ScannedPages
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.writer import leading_heading, write

_TITLE_CHARS = 1_000
_STAMP_CHARS = 200
"""What a copier, a court or a mail room may have added to a scanned page."""


def convert(payload: bytes, filename: str, ocr: Mode, max_chars: int) -> Parsed | None:
    """`None` if the file must wait for OCR."""
    scanner = ScannedPages(ocr)
    with hidden.watching() as finding:
        document = format_of(filename).read(payload, scanner)
    text = write(document)
    if len(text) > max_chars:
        raise ParseError(f"too large: the text has more than {max_chars:,} characters; split the file")
    if scanner.unread and not _has_more_than_stamps(text, scanner.unread):
        if scanner.is_waiting:
            return None
        raise ParseError(f"no text: {scanner.cause}")
    title = one_line(leading_heading(text) if document.title is None else document.title)[:_TITLE_CHARS]
    return Parsed(
        title or None, text, document.metadata, scanner.read, scanner.unread, finding.shows_all, scanner.is_waiting
    )


def _has_more_than_stamps(text: str, unread: list[int]) -> bool:
    pages, scanned = enumerate(text.split("\f"), 1), set(unread)
    return any(len(page.strip()) > (_STAMP_CHARS if number in scanned else 0) for number, page in pages)
