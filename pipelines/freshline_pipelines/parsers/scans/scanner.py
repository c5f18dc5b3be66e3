"""Decides what becomes of a page that is only a picture, and keeps account of those pages."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal

from freshline_pipelines.parsers.parsed import PrintAmount

if TYPE_CHECKING:
    from PIL.Image import Image

    from freshline_pipelines.parsers.layout.printed_page import PrintedPage

Mode = Literal["now", "later", "missing", "off"]

_REMEDIES = {
    "missing": "install Tesseract for OCR (apt install tesseract-ocr, or brew install tesseract) and restart",
    "off": "OCR is off, so set ocr: auto and install Tesseract",
    "now": "OCR could not read it, so if it is legible, install Tesseract's data for its language "
    "(such as tesseract-ocr-rus) and restart",
}


class ScannedPages:
    def __init__(self, mode: Mode) -> None:
        self._mode = mode
        self.read: list[int] = []
        self.unread: list[int] = []

    @property
    def cause(self) -> str:
        """Why pages are unread."""
        return f"the file is scanned, or its fonts hide their letters; {_REMEDIES[self._mode]}"

    @property
    def is_waiting(self) -> bool:
        """A page has been put off. The file will be read again, so no more pictures need be looked at."""
        return self._mode == "later" and bool(self.unread)

    def scan(self, page: int, picture: Callable[[], "Image"], amount: PrintAmount) -> "PrintedPage | None":
        if amount is PrintAmount.NONE:
            return None
        printed = None
        if self._mode == "now":
            from freshline_pipelines.parsers.scans.ocr import recognise

            printed = recognise(picture(), may_be_turned=amount is PrintAmount.LINES)
        account = self.read if printed else self.unread
        if (printed or amount is PrintAmount.LINES or self._mode == "later") and page not in account:
            account.append(page)
        return printed

    def scan_pictures(self, page: int, pictures: Iterable["Image"]) -> list["PrintedPage"]:
        """Reads those that look like print, and passes over photographs and icons."""
        from freshline_pipelines.parsers.scans.pictures import print_in

        amounts = ((picture, PrintAmount.LINES if self.is_waiting else print_in(picture)) for picture in pictures)
        return list(filter(None, (self.scan(page, picture.copy, amount) for picture, amount in amounts)))
