"""What is written into a page's form or drawn over its text: values, ticks and strokes."""

import ctypes
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pypdfium2
from pypdfium2 import raw

from freshline_pipelines.parsers.layout.printed_page import Box, Word
from freshline_pipelines.parsers.parsed import one_line
from freshline_pipelines.parsers.pdf.coordinates import CoordinateFrame
from freshline_pipelines.parsers.pdf.drawings import Drawings
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.document import STRUCK, box

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_BLOTS = {raw.FPDF_ANNOT_SQUARE, raw.FPDF_ANNOT_CIRCLE, raw.FPDF_ANNOT_POLYGON, raw.FPDF_ANNOT_INK}
_BLOTS |= {raw.FPDF_ANNOT_LINE, raw.FPDF_ANNOT_HIGHLIGHT, raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_REDACT}
_NO_REMARKS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT)
_PASSWORD = 1 << 13
_USUAL_SIZE = 10.0
_MAX_FRACTION = 60
_TICKS = {*"xX✓✔✗✘×"}


def with_marks(words: list[Word], page: pypdfium2.PdfPage, frame: CoordinateFrame, drawings: Drawings) -> list[Word]:
    values, strokes = [], [rule for rule in drawings.rules if rule.width > rule.height]
    for kind, place, annotation in _annotations(page, frame):
        if kind == raw.FPDF_ANNOT_STRIKEOUT:
            _strike_within(words, _quads(annotation, frame) or [place])
        elif text := _value(kind, annotation, page.formenv):
            values.append((text, place))
    _strike_through(words, strokes)
    for stroke in [stroke for stroke in strokes if stroke.width < _MAX_FRACTION][:200]:
        words = _with_fraction(words, stroke)
    for place in _drawn_boxes(words, drawings, [place for _, place in values]):
        crossed = any(_overlap(place, slant) and slant.width < 2 * place.width for slant in drawings.slants)
        values.append((box(crossed or any(map(place.holds, words))), place))
        words = [word for word in words if not place.holds(word)]
    return [*words, *(_beside_label(text, place, words) for text, place in values)]


def stickers(page: pypdfium2.PdfPage, frame: CoordinateFrame) -> list[Box]:
    """Where an annotation could cover the page."""
    return [place for kind, place, _ in _annotations(page, frame) if kind in (*_BLOTS, raw.FPDF_ANNOT_FREETEXT)]


def is_blotted(page: pypdfium2.PdfPage, frame: CoordinateFrame) -> bool:
    return not {kind for kind, _, _ in _annotations(page, frame)}.isdisjoint(_BLOTS)


def _annotations(page: pypdfium2.PdfPage, frame: CoordinateFrame) -> Iterator[tuple[int, Box, Any]]:
    """Those that are shown. A comment is not, until its mark is opened."""
    edges = raw.FS_RECTF()
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        hidden.notice(kind in (raw.FPDF_ANNOT_FILEATTACHMENT, raw.FPDF_ANNOT_REDACT))
        if kind not in _NO_REMARKS:
            hidden.leave_out(_string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"))
        if not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN and raw.FPDFAnnot_GetRect(annotation, edges):
            yield kind, frame.box(edges.left, edges.bottom, edges.right, edges.top), annotation
        else:
            hidden.leave_out(_value(kind, annotation, page.formenv))
        raw.FPDFPage_CloseAnnot(annotation)


def _value(kind: int, annotation: Any, form: Any) -> str:
    if kind == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if kind != raw.FPDF_ANNOT_WIDGET:
        return ""
    state, value = (_string(raw.FPDFAnnot_GetStringValue, annotation, key) for key in (b"AS", b"V"))
    field = raw.FPDFAnnot_GetFormFieldType(form, annotation) if form else -1
    if (state and field < 0) or field in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return box(bool({state, value} - {"", "Off"}))
    if field < 0:  # As when a tool has copied the page without its form.
        return value
    if field == raw.FPDF_FORMFIELD_PUSHBUTTON or raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & _PASSWORD:
        return hidden.leave_out(value)
    options = range(raw.FPDFAnnot_GetOptionCount(form, annotation))
    chosen = (number for number in options if raw.FPDFAnnot_IsOptionSelected(form, annotation, number))
    labels = ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, annotation, number) for number in chosen)
    return labels or _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)


def _string(function: Any, *arguments: Any) -> str:
    size = function(*arguments, None, 0)
    function(*arguments, buffer := (raw.FPDF_WCHAR * (size // 2))(), ctypes.sizeof(buffer))
    return one_line(bytes(buffer).decode("utf-16-le", "ignore"))


def _quads(annotation: Any, frame: CoordinateFrame) -> list[Box]:
    quad, count = raw.FS_QUADPOINTSF(), raw.FPDFAnnot_CountAttachmentPoints(annotation)
    read = (number for number in range(count) if raw.FPDFAnnot_GetAttachmentPoints(annotation, number, quad))
    return [frame.box(quad.x1, min(quad.y1, quad.y3), quad.x2, max(quad.y1, quad.y3)) for _ in read]


def _strike_within(words: Sequence[Word], places: Sequence[Box]) -> None:
    for word in words:
        if any(place.holds(word) for place in places):
            word.text = STRUCK(word.text)


def _strike_through(words: Sequence[Word], strokes: Sequence[Box]) -> None:
    """A stroke through the middle of some words, that ends where they do. A chart's grid line runs on."""
    by_height = sorted(words, key=lambda word: word.y) if strokes else []
    heights = [word.y for word in by_height]
    for stroke in strokes:
        middle = (stroke.top + stroke.bottom) / 2
        near = by_height[bisect_left(heights, middle) : bisect_left(heights, middle + 12)]
        hit = [
            w
            for w in near
            if 0.15 < (w.y - middle) / w.size < 0.5 and stroke.left < (w.left + w.right) / 2 < stroke.right
        ]
        if hit and stroke.width < max(w.right for w in hit) - min(w.left for w in hit) + 2 * hit[0].size:
            for word in hit:
                word.text = STRUCK(word.text.strip(STRUCK.start + STRUCK.end))


def _with_fraction(words: list[Word], bar: Box) -> list[Word]:
    """A short stroke in the middle of a line of text, with something over it and something under it."""
    near = [
        w
        for w in words
        if -w.size < w.y - bar.top < 1.5 * w.size and bar.left - w.size < w.right and w.left < bar.right + w.size
    ]
    within = [w for w in near if bar.left - 1 < w.left and w.right < bar.right + 1]
    host = next((w for w in near if w not in within and 0.1 < (w.y - bar.top) / w.size < 0.45), None)
    parts = ["".join(w.text for w in within if (w.y < bar.top) == is_over) for is_over in (True, False)]
    if host is None or not all(parts):
        return words
    text = "/".join(part if part.isalnum() else f"({part})" for part in parts)
    return [
        *(w for w in words if w not in within),
        Word(f"({text})", bar.left, bar.right, host.y, host.size, host.order),
    ]


def _drawn_boxes(words: Sequence[Word], drawings: Drawings, taken: Sequence[Box]) -> list[Box]:
    """Small squares, empty or with a tick in them, that have a label beside them."""
    coloured = {place for place, lightness in drawings.fills if lightness < 0.9}
    squares = {place for place in drawings.outlines if 6 < place.width < 20 and abs(place.width - place.height) < 1.5}
    return [
        place
        for place in sorted(squares - coloured)[:200]
        if not any(_overlap(place, other) for other in taken)
        and all(word.text in _TICKS for word in words if place.holds(word))
        and _has_label(place, words, squares)
        and not any(other.width > place.width + 0.5 and _overlap(place, other) for other in squares)
    ]


def _has_label(place: Box, words: Sequence[Word], squares: Iterable[Box]) -> bool:
    """Just after it; or anywhere before it, unless it is one of a grid's cells or of a row of boxes to write in."""
    level = [word for word in words if place.top < word.y - word.size / 3 < place.bottom]
    if any(0 < word.left - place.right < 2 * word.size for word in level):
        return True
    around = Box(place.left - 4, place.top - 1, place.right + 4, place.bottom + 1)
    return any(word.right < place.left for word in level) and sum(_overlap(around, other) for other in squares) == 1


def _overlap(one: Box, other: Box) -> bool:
    return one.left < other.right and other.left < one.right and one.top < other.bottom and other.top < one.bottom


def _beside_label(text: str, place: Box, words: Sequence[Word]) -> Word:
    """On the baseline of the nearest text beside it, if there is any."""
    beside = (word for word in words if place.top - 2 < word.y - word.size / 3 < place.bottom + 2)
    label = min(beside, key=lambda word: min(abs(word.right - place.left), abs(word.left - place.right)), default=None)
    y, size = (label.y, label.size) if label else (min(place.top + _USUAL_SIZE, place.bottom), _USUAL_SIZE)
    right = min(place.right, place.left + 2 + len(text) * size / 2)
    return Word(text, place.left + 2, right - 2, y, size, label.order if label else 0)
