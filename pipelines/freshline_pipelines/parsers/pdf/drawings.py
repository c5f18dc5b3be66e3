"""What a page draws besides text: rules, filled areas, pictures and boxes to tick."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pypdfium2
from pypdfium2 import raw

from freshline_pipelines.parsers.layout.printed_page import Box
from freshline_pipelines.parsers.pdf.coordinates import CoordinateFrame

_THIN = 2.5
_MAX_SEGMENTS = 2_000
_MAX_LAYERS = 20
_MAX_PATHS = 20_000
"""On a page. The rest of a map or a plot is passed over."""


@dataclass
class Drawings:
    rules: list[Box] = field(default_factory=list)
    fills: list[tuple[Box, float]] = field(default_factory=list)
    """Each with its lightness."""
    pictures: list[Box] = field(default_factory=list)
    outlines: list[Box] = field(default_factory=list)
    slants: list[Box] = field(default_factory=list)
    curves: int = 0
    covers: list[tuple[Box, int]] = field(default_factory=list)
    """Opaque rectangles that come after some text, each with how many texts were drawn before it."""
    overlays: list[tuple[Box, int]] = field(default_factory=list)
    """Likewise, all else that could hide text: pictures, filled shapes and thick strokes."""
    patches: list[Box] = field(default_factory=list)
    """Those of both that are drawn on a picture, and are smaller."""
    texts: dict[int, int] = field(default_factory=dict)
    """By its address, how many texts were drawn before each."""


def read_drawings(page: pypdfium2.PdfPage, frame: CoordinateFrame) -> Drawings:
    found, paths = Drawings(), 0
    left, bottom, right, top = edges = [ctypes.c_float() for _ in range(4)]
    unmoved = pypdfium2.PdfMatrix()
    for drawn, kind, outer in _objects(page.raw, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject, unmoved):
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            found.texts[address(drawn)] = len(found.texts)
            continue
        raw.FPDFPageObj_GetBounds(drawn, *edges)
        box = frame.box(*outer.on_rect(left.value, bottom.value, right.value, top.value))
        if (found.texts or found.pictures) and min(box.width, box.height) > 2 * _THIN and paths < _MAX_PATHS:
            _add_overlay(found, drawn, box, kind == raw.FPDF_PAGEOBJ_PATH, outer is unmoved)
        if kind != raw.FPDF_PAGEOBJ_PATH:
            found.pictures.append(box)
        elif (paths := paths + 1) <= _MAX_PATHS:
            _add_path(found, drawn, box, outer, frame)
    return found


def address(handle: Any) -> int:
    return int.from_bytes(handle, "little")


def _add_overlay(found: Drawings, drawn: Any, box: Box, is_path: bool, is_unmoved: bool) -> None:
    if is_path:
        raw.FPDFPath_GetDrawMode(drawn, filled := ctypes.c_int(), ctypes.c_int())
        raw.FPDFPageObj_GetStrokeWidth(drawn, width := ctypes.c_float())
        if not filled.value and width.value <= 2 * _THIN:
            return
    if found.texts:
        is_cover = is_path and is_unmoved and _is_opaque(drawn)
        (found.covers if is_cover else found.overlays).append((box, len(found.texts)))
    if (is_path or _is_one_tone(drawn)) and any(_is_inside(box, picture) for picture in found.pictures[-_MAX_LAYERS:]):
        found.patches.append(box)


def _is_one_tone(picture: Any) -> bool:
    """As far as its size tells. A scan is often itself made of several pictures, one on another."""
    width, height = ctypes.c_uint(), ctypes.c_uint()
    return bool(raw.FPDFImageObj_GetImagePixelSize(picture, width, height)) and width.value * height.value <= 256


def _is_inside(box: Box, other: Box) -> bool:
    return other.left < (box.left + box.right) / 2 < other.right and other.top < box.top and box.bottom < other.bottom


def _is_opaque(path: Any) -> bool:
    """Whether it is a rectangle that surely hides all that is under it."""
    raw.FPDFPath_GetDrawMode(path, filled := ctypes.c_int(), ctypes.c_int())
    if not filled.value or raw.FPDFPath_CountSegments(path) != 5 or raw.FPDFPageObj_HasTransparency(path):
        return False
    x, y, corners = ctypes.c_float(), ctypes.c_float(), set()
    for number in range(5):
        raw.FPDFPathSegment_GetPoint(raw.FPDFPath_GetPathSegment(path, number), x, y)
        corners.add((x.value, y.value))
    is_level = [len({*each}) for each in zip(*corners, strict=True)] == [2, 2]
    return is_level and raw.FPDFClipPath_CountPaths(raw.FPDFPageObj_GetClipPath(path)) < 1


def _objects(
    parent: Any, count: Any, get: Any, outer: pypdfium2.PdfMatrix
) -> Iterator[tuple[Any, int, pypdfium2.PdfMatrix]]:
    for number in range(count(parent)):
        kind = raw.FPDFPageObj_GetType(drawn := get(parent, number))
        if kind == raw.FPDF_PAGEOBJ_FORM:
            yield from _objects(drawn, raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject, _matrix(drawn, outer))
        else:
            yield drawn, kind, outer


def _matrix(drawn: Any, outer: pypdfium2.PdfMatrix) -> pypdfium2.PdfMatrix:
    raw.FPDFPageObj_GetMatrix(drawn, own := raw.FS_MATRIX())
    return pypdfium2.PdfMatrix.from_raw(own).multiply(outer)


def _add_path(found: Drawings, path: Any, box: Box, outer: pypdfium2.PdfMatrix, frame: CoordinateFrame) -> None:
    if min(box.width, box.height) <= _THIN:
        found.rules.append(box)
        return
    raw.FPDFPath_GetDrawMode(path, filled := ctypes.c_int(), stroked := ctypes.c_int())
    count = raw.FPDFPath_CountSegments(path)
    if filled.value:
        raw.FPDFPageObj_GetFillColor(path, *(colour := [ctypes.c_uint() for _ in range(4)]))
        found.fills.append((box, sum(part.value for part in colour[:3]) / 765))
    if stroked.value and 4 <= count <= 5:
        found.outlines.append(box)
    if (stroked.value or count > 5) and count <= _MAX_SEGMENTS:
        for segment in _segments(path, count, _matrix(path, outer), frame):
            if segment is None:
                found.curves += 1
                return
            (found.rules if min(segment.width, segment.height) < 1 else found.slants).append(segment)


def _segments(path: Any, count: int, matrix: pypdfium2.PdfMatrix, frame: CoordinateFrame) -> Iterator[Box | None]:
    """The bounds of each straight stroke, and `None` for a curve."""
    x, y, here = ctypes.c_float(), ctypes.c_float(), (0.0, 0.0)
    for number in range(count):
        raw.FPDFPathSegment_GetPoint(segment := raw.FPDFPath_GetPathSegment(path, number), x, y)
        there, kind = matrix.on_point(x.value, y.value), raw.FPDFPathSegment_GetType(segment)
        if kind != raw.FPDF_SEGMENT_MOVETO:
            yield frame.box(*here, *there) if kind == raw.FPDF_SEGMENT_LINETO else None
        here = there
