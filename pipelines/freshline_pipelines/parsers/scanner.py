"""Decides what becomes of a page that is only a picture, and keeps account of those pages."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal

from freshline_pipelines.parsers.parsed import NeedsOcr

if TYPE_CHECKING:
    from PIL.Image import Image

    from freshline_pipelines.parsers.layout.sheet import Sheet

Mode = Literal["now", "later", "missing", "off"]

_CAUSES = {
    "missing": "the file is scanned, or its fonts hide their letters; install Tesseract for OCR "
    "(apt install tesseract-ocr, or brew install tesseract) and restart",
    "off": "the file is scanned, or its fonts hide their letters, and OCR is off; set ocr: auto and install Tesseract",
    "now": "the file is scanned, or its fonts hide their letters, and OCR could not read it; if it is legible, "
    "install Tesseract's data for its language (such as tesseract-ocr-rus) and restart",
}


class Scanner:
    def __init__(self, mode: Mode) -> None:
        self._mode = mode
        self.read: list[int] = []
        self.unread: list[int] = []

    @property
    def cause(self) -> str:
        """Why pages are unread."""
        return _CAUSES[self._mode]

    def scan(self, page: int, picture: Callable[[], "Image"], has_print: bool = True) -> "Sheet | None":
        """Without `has_print` the picture may well be a logo, and it is no loss if nothing is read."""
        if self._mode == "later":
            raise NeedsOcr
        sheet = None
        if self._mode == "now":
            from freshline_pipelines.parsers.ocr import recognise

            sheet = recognise(picture(), may_be_turned=has_print)
        if (sheet or has_print) and page not in (account := self.read if sheet else self.unread):
            account.append(page)
        return sheet

    def scan_pictures(self, page: int, pictures: Iterable["Image"]) -> list["Sheet"]:
        """Reads those that look like print, and passes over photographs and icons."""
        from freshline_pipelines.parsers.pictures import Print, print_in

        sheets = (
            self.scan(page, picture.copy, amount is Print.LINES)
            for picture in pictures
            if (amount := print_in(picture)) is not Print.NONE
        )
        return list(filter(None, sheets))
