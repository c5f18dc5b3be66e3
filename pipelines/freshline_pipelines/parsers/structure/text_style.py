"""How text is set, as far as that changes what it says."""

import re
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

from freshline_pipelines.parsers.structure.document import LOWERED, RAISED, STRUCK, Mark
from freshline_pipelines.parsers.structure.hidden import leave_out

_PRIVATE = 0xF000
"""Office programs store a symbol font's characters this far up."""


def _font(codes: str, symbols: str) -> dict[int, str]:
    return {ord(code) + shift: symbol for code, symbol in zip(codes, symbols, strict=True) for shift in (0, _PRIVATE)}


_WINGDINGS = _font("ûüýþ¨opqr§nlØàèßJL", "✗✓☒☑☐☐☐☐☐•■•➢→→←☺☹")
_SYMBOL = _font(
    f"{ascii_lowercase}{ascii_uppercase}£³¹±´¸°¥»®¬·Öå-",
    "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ≤≥≠±×÷°∞≈→←•√∑−",
)
_FONTS = {
    "symbol": {code + _PRIVATE: chr(code) for code in range(32, 64)} | _SYMBOL,
    "wingdings": _WINGDINGS | _font("x", "☒"),
    "wingdings 2": _font("OPQRST£*", "✗✓☒☑☒☒☐☐"),
    "webdings": _font("arc", "✓✗☐"),
    "marlett": _font("abr", "✓✓✗"),
}
_ANY_FONT = {code: symbol for code, symbol in (_WINGDINGS | _SYMBOL).items() if code >= _PRIVATE + 0xA0}
_PRIVATE_CHARACTERS = re.compile("[\uf020-\uf0ff]+")

_ROMAN = [(1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"), (40, "xl")]
_ROMAN += [(10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")]


class TextStyle(NamedTuple):
    script: Mark | None = None
    struck: bool = False
    hidden: bool = False
    font: str = ""

    def __call__(self, text: str) -> str:
        if self.hidden:
            return leave_out(text)
        if symbols := _FONTS.get(self.font.lower()):
            text = text.translate(symbols)
        if self.script:
            text = self.script(text)
        return STRUCK(text) if self.struck else text


PLAIN = TextStyle()
SCRIPTS = {"superscript": RAISED, "super": RAISED, "subscript": LOWERED, "sub": LOWERED}


def from_private(text: str, font: str = "") -> str:
    """Symbols that were stored as private characters. The bullets and boxes in use do not clash between fonts."""
    name = "wingdings 2" if re.search("wingdings.?2", font.lower()) else "wingdings" if "dings" in font else "symbol"
    symbols = _FONTS[name] if font else _ANY_FONT
    return _PRIVATE_CHARACTERS.sub(lambda found: found[0].translate(symbols).translate(_ANY_FONT), text)


def shifted(offset: float) -> Mark | None:
    return RAISED if offset > 0 else LOWERED if offset < 0 else None


def numeral(number: int, style: str) -> str:
    """`style` is how the first would be written: `1`, `a`, `A`, `i` or `I`."""
    text = ""
    if style not in ("a", "A", "i", "I") or not 0 < number < 4_000:
        return str(number)
    if style in "aA":
        while number:
            number, letter = divmod(number - 1, 26)
            text = ascii_lowercase[letter] + text
    for value, letters in _ROMAN:
        count, number = divmod(number, value)
        text += letters * count
    return text.upper() if style.isupper() else text
