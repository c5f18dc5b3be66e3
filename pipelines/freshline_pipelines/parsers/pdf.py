"""PDFium gives lines in reading order. Paragraphs and headings are inferred from their spacing and size."""

import re
from collections.abc import Iterator
from statistics import median_low
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from freshline_pipelines.parsers.markdown import first_heading
from freshline_pipelines.parsers.parsed import Parsed, ParseError, one_line, paged

_HEADING_SCALE = 1.18
_HEADING_CHARS = 100
_PARAGRAPH_GAP = 1.6
_SPLIT_WORD = "\ufffe"
"""PDFium's mark for a hyphen at the end of a line, which it has joined to the next."""
_WRAPPED = re.compile(r"(?<=.{40}[a-z,ß-ÿа-я])\n(?=[^\n•-])|(?<=[^\n])\n(?=[a-zß-ÿа-я])")
_WRAPPED_CJK = re.compile(r"(?<=[\u3040-\u9fff])\n(?=[\u3040-\u9fff])")


class _Line(NamedTuple):
    text: str
    size: float
    first_baseline: float
    last_baseline: float


def parse(payload: bytes) -> Parsed:
    with _open(payload) as document:
        pages = [_read_page(page) for page in document]
    sizes = [line.size for lines in pages for line in lines for _ in line.text.split()]
    if not sizes:
        raise ParseError("no text: the PDF is probably scanned; run OCR on it first")
    body_size = median_low(sizes)
    texts = ["\n\n".join(_markdown(block, body_size) for block in _blocks(lines)) for lines in pages]
    # Not the title in the file's properties, which is often a template's, or the name that the file once had.
    return Parsed(first_heading(texts[0]), paged(texts))


def _open(payload: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(payload)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise ParseError("encrypted: the PDF needs a password") from None
        raise


def _read_page(page: pypdfium2.PdfPage) -> list[_Line]:
    characters = page.get_textpage()
    lines = []
    for found in re.finditer(r"\S(?:[^\r\n]*\S)?", characters.get_text_range()):
        first_size, first_baseline = _measure(characters, found.start())
        last_size, last_baseline = _measure(characters, found.end() - 1)
        text = one_line(found[0].replace(_SPLIT_WORD, ""))
        lines.append(_Line(text, min(first_size, last_size), first_baseline, last_baseline))
    page.close()
    return lines


def _measure(characters: pypdfium2.PdfTextPage, text_index: int) -> tuple[float, float]:
    """A character's size and baseline, in points."""
    index = raw.FPDFText_GetCharIndexFromTextIndex(characters, text_index)
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(characters, index, matrix)
    return raw.FPDFText_GetFontSize(characters, index) * abs(complex(matrix.c, matrix.d)), matrix.f


def _blocks(lines: list[_Line]) -> Iterator[list[_Line]]:
    block: list[_Line] = []
    for line in lines:
        if block and not _continues(block[-1], line):
            yield block
            block = []
        block.append(line)
    if block:
        yield block


def _continues(above: _Line, line: _Line) -> bool:
    close = abs(above.last_baseline - line.first_baseline) < _PARAGRAPH_GAP * line.size
    alike = max(above.size, line.size) < _HEADING_SCALE * min(above.size, line.size)
    return (close and alike) or line.text[:1].islower()


def _markdown(block: list[_Line], body_size: float) -> str:
    text = "\n".join(line.text for line in block)
    large = min(line.size for line in block) > _HEADING_SCALE * body_size
    if large and len(text) <= _HEADING_CHARS and sum(map(str.isalpha, text)) > 1:
        return f"# {one_line(text)}"
    # Lines of prose are joined; the others, such as the rows of a table, stay apart.
    return _WRAPPED.sub(" ", _WRAPPED_CJK.sub("", text))
