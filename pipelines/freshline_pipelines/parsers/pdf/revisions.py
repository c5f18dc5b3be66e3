"""Editors often save a PDF by adding to it, which keeps all that it said before."""

import re

import pypdfium2

from freshline_pipelines.parsers.isolation import child

_END = re.compile(rb"startxref\s+0*[1-9]\d*\s+%%EOF")
_MAX_REVISIONS = 12
_PAGES_PER_TIME_LIMIT = 200


def keeps_removed_words(payload: bytes, document: pypdfium2.PdfDocument) -> bool:
    """With too many revisions to look at, it may."""
    last_object = payload.rfind(b"endobj")
    ends = [found.end() for found in _END.finditer(payload, 0, max(last_object, 0))]
    if not ends or len(ends) > _MAX_REVISIONS:
        return bool(ends)
    words = _words(document)
    for end in ends:
        try:
            with pypdfium2.PdfDocument(payload[:end]) as earlier:
                if _words(earlier) - words:
                    return True
        except pypdfium2.PdfiumError:  # The end of a file within this one, or of its index of the first page.
            continue
    return False


def _words(document: pypdfium2.PdfDocument) -> set[str]:
    words: set[str] = set()
    for number, page in enumerate(document):
        if number % _PAGES_PER_TIME_LIMIT == 0:
            child.allow()
        words.update(page.get_textpage().get_text_range().split())
        page.close()
    return words
