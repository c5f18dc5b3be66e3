"""PDF, through PDFium. It gives glyphs and their places, from which `layout` finds the structure."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

import pypdfium2
from pypdfium2 import raw

from freshline_pipelines.parsers.isolation import child
from freshline_pipelines.parsers.layout import read_pages
from freshline_pipelines.parsers.layout.lines import lines_of
from freshline_pipelines.parsers.layout.printed_page import Box, PrintedPage, Word
from freshline_pipelines.parsers.parsed import ParseError, PrintAmount
from freshline_pipelines.parsers.pdf.annotations import is_blotted, with_marks
from freshline_pipelines.parsers.pdf.coordinates import CoordinateFrame
from freshline_pipelines.parsers.pdf.glyphs import read_glyphs
from freshline_pipelines.parsers.pdf.revisions import keeps_removed_words
from freshline_pipelines.parsers.pdf.visibility import GLANCE_DPI, Visibility
from freshline_pipelines.parsers.scans.scanner import ScannedPages
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.document import Document

if TYPE_CHECKING:
    from PIL.Image import Image

_MAX_PAGES, _PAGES_PER_TIME_LIMIT = 20_000, 200
_OCR_DPI = 300
_SPARSE_CHARS, _OVERPRINTED_CHARS = 300, 1_000
"""A page with more text than this between its margins is not a scan. The second holds if a picture fills the page."""
_STAMP_CHARS = 30
_MIN_PICTURE, _FULL_PICTURE = 0.02, 0.7
"""Of the page's area."""
_MIN_OUTLINED_LETTERS = 12


def read(payload: bytes, scanner: ScannedPages) -> Document:
    with _open(payload) as document:
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            raise ParseError("no text: only Adobe Reader can show this XFA form; print it to a new PDF")
        document.init_forms()
        pages = read_pages(_printed_pages(document, scanner))
        if hidden.is_in_question():
            hidden.notice(document.count_attachments() or keeps_removed_words(payload, document))
    if not any(pages) and not scanner.unread:
        raise ParseError(f"no text: the pages are empty, or {scanner.cause}")
    # Not the title in the file's properties, which is often a template's, or the name that the file once had.
    return Document(pages=pages)


def _open(payload: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(payload)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise ParseError("encrypted: the PDF needs a password") from None
        raise


def _printed_pages(document: pypdfium2.PdfDocument, scanner: ScannedPages) -> Iterator[PrintedPage]:
    if len(document) > _MAX_PAGES:
        raise ParseError(f"too large: the PDF has more than {_MAX_PAGES:,} pages; split it")
    for number, page in enumerate(document, 1):
        if number % _PAGES_PER_TIME_LIMIT == 0:
            child.allow()
        yield _Page(page).printed(number, scanner)
        page.close()


class _Page:
    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self._page = page
        self._glyphs = read_glyphs(page)
        self._frame = self._glyphs.frame
        self._visibility = Visibility(page, self._frame)
        self._drawings = self._visibility.drawings

    def printed(self, number: int, scanner: ScannedPages) -> PrintedPage:
        words = [word for word, style in self._glyphs.words if self._visibility.shows(word, style)]
        amount = PrintAmount.LINES if self._glyphs.is_garbled else self._print_besides(words, scanner)
        if amount is not PrintAmount.NONE or self._has_ocr(words):  # The whole scan lies under what is drawn over it.
            hidden.notice(self._drawings.patches or is_blotted(self._page, self._frame))
        words = with_marks(words, self._page, self._frame, self._drawings)
        asides = [line.text for line in lines_of(self._sideways())]
        height = self._frame.bounds.height
        if scanned := scanner.scan(number, partial(self._without, words, _OCR_DPI), amount):
            if scanned.is_turned:  # The page's own words have no place among these.
                return replace(scanned, asides=[*asides, *(line.text for line in lines_of(words))])
            words += (word.scaled(height / scanned.height) for word in scanned.words)
        return PrintedPage(height, words, self._drawings.rules, asides)

    def _sideways(self) -> Iterator[Word]:
        visibility = cache(lambda quarters: Visibility(self._page, CoordinateFrame(self._page, quarters)))
        seen = ((word, style) for word, style in self._glyphs.sideways if visibility(style.quarters).shows(word, style))
        return (word for word, style in seen if style.is_painted)

    def _has_ocr(self, words: Sequence[Word]) -> bool:
        return 2 * sum(not style.is_painted for _, style in self._glyphs.words) > len(words) > 0

    def _print_besides(self, words: Sequence[Word], scanner: ScannedPages) -> PrintAmount:
        """What the page's pictures and outlines show, if it has so little text that they may be its content."""
        page, pictures = self._frame.bounds, self._drawings.pictures
        body = sum(len(word.text) for word in words if 0.1 < word.y / page.height < 0.9)
        share = sum(box.width * box.height for box in pictures) / (page.width * page.height)
        has_picture, most = share > _MIN_PICTURE, _OVERPRINTED_CHARS if share > _FULL_PICTURE else _SPARSE_CHARS
        has_outlines = self._drawings.curves >= _MIN_OUTLINED_LETTERS or (
            not words and bool(self._drawings.fills or pictures)
        )
        if body > most or self._has_ocr(words) or not (has_picture or has_outlines):
            return PrintAmount.NONE
        if scanner.is_waiting:
            return PrintAmount.WORDS
        from freshline_pipelines.parsers.scans.pictures import print_in

        glance = self._without(words, GLANCE_DPI)
        if has_picture:
            lefts, tops, rights, bottoms = zip(*pictures, strict=True)
            glance = self._visibility.crop(glance, Box(min(lefts), min(tops), max(rights), max(bottoms)))
        amount = print_in(glance)
        return PrintAmount.NONE if amount is PrintAmount.WORDS and body > _STAMP_CHARS else amount

    def _without(self, words: Sequence[Word], dpi: int) -> "Image":
        """The page with those words painted over, which need no reading."""
        from freshline_pipelines.parsers.scans.pictures import blot

        picture = self._visibility.picture(dpi)
        scale = picture.width / self._frame.bounds.width
        blot(
            picture,
            ([scale * edge for edge in (w.left - 1, w.y - w.size, w.right + 1, w.y + w.size / 3)] for w in words),
        )
        return picture
