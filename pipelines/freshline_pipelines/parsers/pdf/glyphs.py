"""A page's words, from PDFium. Each call to it costs microseconds, so only a word's two ends are measured."""

import cmath
import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import count, groupby
from typing import Any, NamedTuple
from unicodedata import combining

import pypdfium2
from pypdfium2 import raw

from freshline_pipelines.parsers.layout.lines import RIGHT_TO_LEFT
from freshline_pipelines.parsers.layout.printed_page import Word
from freshline_pipelines.parsers.layout.wrapping import english
from freshline_pipelines.parsers.pdf.coordinates import CoordinateFrame
from freshline_pipelines.parsers.pdf.drawings import address
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.text_style import from_private

_HYPHEN = "\ufffe"
"""PDFium's mark for a hyphen at the end of a line."""
_TOKEN = re.compile(rf"[^ \r\n\xa0\u3000{_HYPHEN}]+{_HYPHEN}?|{_HYPHEN}")
_NO_LETTER = re.compile(r"[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_LAM_ALEF = re.compile("\u0644[\u0622\u0623\u0625\u0627]")
_FIGURES = re.compile(r"[0-9.,%-]{2,}")
_BOLD = re.compile(rb"bold|black|heavy|demi|medi\b|cmbx|sfbx", re.IGNORECASE)
_MAX_TILT = 0.1
"""In right angles. Text that is tilted further is a watermark."""
_MIN_GARBLED_CHARS = 12
_PAPER = 0.97
_LAYER = "OC\0".encode("utf-16-le")


class Style(NamedTuple):
    size: float
    quarters: int | None
    font: int
    bold: bool
    is_painted: bool
    lightness: float
    drawn: int
    """The address of the text that it is part of."""
    is_optional: bool
    """It is on a layer, which may be switched off."""


class Glyphs(NamedTuple):
    frame: CoordinateFrame
    words: list[tuple[Word, Style]]
    sideways: list[tuple[Word, Style]]
    """Each in the coordinates in which it is upright."""
    is_garbled: bool
    """Some text has been left out, since its font does not say which letters it draws."""


class _Piece(NamedTuple):
    first: int
    last: int
    text: str
    style: Style
    glued: bool | None


@lru_cache(256)
def _is_bold(font_name: bytes) -> bool:
    return bool(_BOLD.search(font_name))


def _is_on_layer(drawn: Any) -> bool:
    for number in range(raw.FPDFPageObj_CountMarks(drawn)):
        name = (raw.FPDF_WCHAR * 3)()
        raw.FPDFPageObjMark_GetName(raw.FPDFPageObj_GetMark(drawn, number), name, len(_LAYER), ctypes.c_ulong())
        if bytes(name) == _LAYER:
            return True
    return False


def read_glyphs(page: pypdfium2.PdfPage) -> Glyphs:
    reader = _Reader(page.get_textpage())
    pieces = []
    for piece in reader.pieces():
        if piece.style.quarters is not None:
            pieces.append(piece)
        elif not piece.style.is_painted or piece.style.lightness > _PAPER or piece.style.is_optional:
            hidden.leave_out(piece.text)
    garbled = reader.garbled_fonts(pieces)
    turns = Counter(piece.style.quarters for piece in pieces)
    frames = {quarters: CoordinateFrame(page, quarters or 0) for quarters in turns}
    frame = frames[turns.most_common(1)[0][0]] if turns else CoordinateFrame(page, page.get_rotation() // 90)
    words: list[tuple[Word, Style]] = []
    sideways: list[tuple[Word, Style]] = []
    order = count()
    for piece in pieces:
        own = frames[piece.style.quarters]
        for word in reader.words(piece, own) if piece.style.font not in garbled else ():
            if own.bounds.holds(word):
                word.order = next(order)
                (words if own is frame else sideways).append((word, piece.style))
            else:
                hidden.leave_out(word.text)
    return Glyphs(frame, words, sideways, bool(garbled))


class _Reader:
    def __init__(self, characters: pypdfium2.PdfTextPage) -> None:
        self._owner, self._page = characters, characters.raw
        self._styles: dict[int, Style] = {}
        self._fonts: dict[int, bytes] = {}
        self._rectangle, self._x, self._y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
        self._matrix, self._colour = raw.FS_MATRIX(), [ctypes.c_uint() for _ in range(4)]

    def pieces(self) -> Iterator[_Piece]:
        """Words, cut where their style changes. Those of right-to-left scripts are cut into glyphs."""
        text = self._text()
        has_right_to_left = bool(RIGHT_TO_LEFT.search(text))
        for found in _TOKEN.finditer(text):
            first, last = found.start(), found.end() - 1
            style, glued = self._style(first), text[first - 1] != " "
            if has_right_to_left:
                yield from self._glyphs(first, found[0])
            elif last == first or (last - first < 12 and self._style(last) is style and found[0].isalpha()):
                yield _Piece(first, last, found[0], style, glued)
            else:
                for index in range(first + 1, last + 1):
                    if (other := self._style(index)) is not style:
                        yield _Piece(first, index - 1, text[first:index], style, glued)
                        first, style, glued = index, other, True
                yield _Piece(first, last, text[first : last + 1], style, glued)

    def _text(self) -> str:
        """With one character for each of PDFium's."""
        length = self._owner.count_chars()
        if len(text := self._owner.get_text_range()) == length:
            return str(text)
        codes = (raw.FPDFText_GetUnicode(self._page, index) for index in range(length))
        return "".join(chr(min(code, 0x10FFFF)) for code in codes).replace("\x02", _HYPHEN)

    def _glyphs(self, first: int, text: str) -> Iterator[_Piece]:
        """A ligature is several characters in one place, which PDFium reverses along with a right-to-left line."""
        for _, same in groupby(range(first, first + len(text)), self._origin):
            start, *rest = same
            letters = text[start - first : start - first + len(rest) + 1]
            if rest and RIGHT_TO_LEFT.search(letters) and not _LAM_ALEF.fullmatch(letters):
                letters = letters[::-1]
                letters = "".join(sorted(letters, key=combining))
            yield _Piece(start, start + len(rest), letters, self._style(start), glued=None)

    def _origin(self, index: int) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(self._page, index, self._x, self._y)
        return self._x.value, self._y.value

    def _style(self, index: int) -> Style:
        drawn = raw.FPDFText_GetTextObject(self._page, index)
        if (key := address(drawn)) not in self._styles:
            self._styles[key] = self._measure(index, drawn)
        return self._styles[key]

    def _measure(self, index: int, drawn: Any) -> Style:
        matrix, (red, green, blue, alpha) = self._matrix, self._colour
        raw.FPDFText_GetMatrix(self._page, index, matrix)
        raw.FPDFText_GetFillColor(self._page, index, red, green, blue, alpha)
        size, direction = raw.FPDFText_GetFontSize(self._page, index), complex(matrix.a, matrix.b)
        turn = cmath.phase(direction * math.copysign(1, size)) / (math.pi / 2)
        if (font := address(handle := raw.FPDFTextObj_GetFont(drawn))) not in self._fonts:
            raw.FPDFFont_GetBaseFontName(handle, name := ctypes.create_string_buffer(256), len(name))
            self._fonts[font] = name.value
        return Style(
            abs(size * (matrix.a * matrix.d - matrix.b * matrix.c)) / (abs(direction) or 1),
            round(turn) % 4 if abs(turn - round(turn)) < _MAX_TILT else None,
            font,
            _is_bold(self._fonts[font]),
            raw.FPDFTextObj_GetTextRenderMode(drawn) != raw.FPDF_TEXTRENDERMODE_INVISIBLE and alpha.value > 0,
            (red.value + green.value + blue.value) / 765,
            address(drawn),
            _is_on_layer(drawn),
        )

    def words(self, piece: _Piece, frame: CoordinateFrame) -> list[Word]:
        """Spreadsheets print neighbouring cells as one string, spaced out to reach from one column to the next."""
        word = self._word(piece, frame)
        if word and word.right - word.left > 0.8 * word.size * len(word.text) and _FIGURES.fullmatch(piece.text):
            return list(filter(None, (self._word(glyph, frame) for glyph in self._glyphs(piece.first, piece.text))))
        return [word] if word else []

    def _word(self, piece: _Piece, frame: CoordinateFrame) -> Word | None:
        start, edges = frame.point(*self._origin(piece.first)), self._rectangle
        raw.FPDFText_GetLooseCharBox(self._page, piece.last, edges)
        end = frame.box(edges.left, edges.bottom, edges.right, edges.top)
        # A font made of drawings may state any size.
        size = piece.style.size if piece.style.size > 0.2 * end.height else end.height
        text = piece.text.replace(_HYPHEN, "-")
        if not (text.isascii() and text.isprintable()):
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
            text = _NO_LETTER.sub("", from_private(text, self._fonts[piece.style.font].decode("latin-1")))
        if size < 1 or not text.strip():
            hidden.leave_out(text)
            return None
        return Word(text, start.real, max(end.right, start.real), start.imag, size, 0, piece.style.bold, piece.glued)

    def garbled_fonts(self, pieces: list[_Piece]) -> set[int]:
        """A font with no map may still use the usual codes, as old TeX's do. Its words are then real ones."""
        by_font: dict[int, list[_Piece]] = {}
        for piece in pieces:
            by_font.setdefault(piece.style.font, []).append(piece)
        return {font for font, own in by_font.items() if self._is_garbled(own[:200])}

    def _is_garbled(self, pieces: list[_Piece]) -> bool:
        text = "".join(piece.text if piece.glued else f" {piece.text}" for piece in pieces)
        words = [word for word in text.split(" ") if len(word) > 2]
        if len({*text}) < 6 or sum(map(len, words)) < _MIN_GARBLED_CHARS:  # Bullets, or the brackets of equations.
            return False
        if 4 * len(_NO_LETTER.findall(text)) > len(text):
            return True
        unmapped = sum(raw.FPDFText_HasUnicodeMapError(self._page, piece.first) == 1 for piece in pieces[:20])
        return 2 * unmapped > len(pieces[:20]) and 3 * sum(
            word.strip(".,").lower() in english() for word in words
        ) < len(words)
