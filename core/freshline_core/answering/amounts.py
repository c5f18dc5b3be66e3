"""The numbers in a text, however they are written, and which of them follow from others."""

import re
import unicodedata
from calendar import month_name
from collections.abc import Iterator, Set
from contextlib import suppress
from decimal import Decimal
from itertools import permutations
from typing import NamedTuple

from text_to_num import alpha2digit

from freshline_core.text.dates import mentions

_AMOUNT = re.compile(r"([$£€¥] ?)?(\d++(?:[.,:]\d++)*+)( ?[$£€¥%](?!\d))?")
_STYLE = re.compile(r"(?<!\A0)[.,](?=\d{3}(?!\d))|:00\Z")
_DECIMAL = re.compile(r"\d{1,20}(?:\.\d{1,20})?")
_SCALED = re.compile(r"\b(\d{1,3}(?:[.,]\d{1,3})?) (1(?:000){1,4})\b")
_SPACED = re.compile(r"(?<![\w.,:/-])(?<!\d )[1-9]\d{0,2}(?: \d{3})++(?! ?\d)")
_BARE_POINT = re.compile(r"(?<![^\s(~<>=$£€¥-])\.(?=\d)")
_ABBREVIATED = re.compile(r"([$£€¥] ?\d{1,3}(?:\.\d{1,3})?)(k|mn?|bn?)\b", re.IGNORECASE)
"""Only of money, since `5m` is a length."""
_SCALES = {"k": 10**3, "m": 10**6, "b": 10**9}
_DAY_IN_DIGITS = re.compile(r"\d{4}([-/])\d\d?\1\d\d?|\d\d?([-./])\d\d?\2\d{4}")
_BEFORE_HYPHEN = re.compile(r"\b[^\W\d]++(?:-[^\W\d]++){0,3}(?=-[^\W\d])")
"""As in `a three-day trip`."""
_HAN = re.compile(r"[一二两三四五六七八九十][零一二两三四五六七八九十百千万]{0,20}")
_ORDINAL_WORD = re.compile(r"\b(?:first|second|third)\b", re.IGNORECASE)


class Amount(NamedTuple):
    value: Decimal | str
    """A version or a time stays text."""
    sign: str
    """Of a currency, or per cent."""


def in_digits(text: str, language: str) -> str:
    """`seventy` is 70, `1.5 million` and `1 500 000` are 1500000, `.5` is 0.5, and 三十 is 30."""
    text = _BARE_POINT.sub("0.", unicodedata.normalize("NFKC", text))
    text = _SPACED.sub(lambda found: found[0].replace(" ", ""), text)
    text = _ABBREVIATED.sub(lambda found: f"{found[1]} {_SCALES[found[2][0].lower()]}", text)
    with suppress(ValueError):  # It does not know the language.
        text = alpha2digit(text, language, 0)
        text = _BEFORE_HYPHEN.sub(lambda found: alpha2digit(found[0], language, 0), text)
    text = _SCALED.sub(lambda found: f"{Decimal(found[1].replace(',', '.')) * int(found[2]):.0f}", text)
    return _HAN.sub(lambda found: str(_han_value(found[0])), text)


def with_named_months(text: str) -> str:
    """`2026-04-03` is 3 April 2026, so that its month is not taken for a day. One with two readings stays."""
    for start, end, ((year, month, day), *others), _ in reversed([*mentions(text)]):
        if not others and _DAY_IN_DIGITS.fullmatch(text, start, end):
            text = f"{text[:start]}{day} {month_name[month]} {year}{text[end:]}"
    return text


def _han_value(numeral: str) -> int:
    total = digit = 0
    for value in (int(unicodedata.numeric(each, 2)) for each in numeral):  # Unicode gives 两 no value.
        if value == 10_000:
            total, digit = (total + digit) * value, 0
        elif value >= 10:
            total, digit = total + (digit or 1) * value, 0
        else:
            digit = digit * 10 + value
    return total + digit


def amounts(text: str) -> set[Amount]:
    """Those in digits, without the marks that only style adds: 1,200.50 and 1.200,5 are the same."""
    return {Amount(_value(figure), (before or after).strip()) for before, figure, after in _AMOUNT.findall(text)}


def _value(figure: str) -> Decimal | str:
    plain = _STYLE.sub("", figure).replace(",", ".")
    return Decimal(plain) if _DECIMAL.fullmatch(plain) else plain.lstrip("0")


def values(text: str) -> set[Decimal | str]:
    return {each.value for each in amounts(text)}


def changes_sign(claim: str, text: str) -> bool:
    """Whether the claim has £50 where the text has only $50 or 50%."""
    stated = amounts(text)
    return any(
        sign and (signs := {each.sign for each in stated if each.value == value}) and signs.isdisjoint(("", sign))
        for value, sign in amounts(claim)
    )


def asserted(text: str, language: str) -> set[Decimal | str]:
    """The values that a text commits to. `one`, `ein` and `second` are mostly not numbers."""
    return values(in_digits(_ORDINAL_WORD.sub("", text), language)) - ({Decimal(1)} - values(text))


def results(operands: Set[Amount]) -> Iterator[tuple[Decimal, set[Decimal]]]:
    """Each sum, difference and product of two that makes sense, with those two. Money is not added to days."""
    for (first, sign), (second, other_sign) in permutations(operands, 2):
        if isinstance(first, Decimal) and isinstance(second, Decimal):
            found = [first + second, first - second] if sign == other_sign else []
            if other_sign in ("", "%"):
                found.append(first * second / (100 if other_sign else 1))
            yield from ((each, {first, second}) for each in found)
