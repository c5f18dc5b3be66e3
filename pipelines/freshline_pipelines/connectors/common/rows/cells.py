"""Cells as people write them. Every format's cells become text first, so that all are read by the same rules."""

import json
import math
import re
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Literal
from unicodedata import normalize
from zoneinfo import ZoneInfo

from dateutil import parser

Cell = str | tuple[str, ...]
DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal[".", ","]

_PLAIN_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,14})(\.[0-9]+(?:[eE][-+]?[0-9]{1,2})?|[eE][-+][0-9]{1,2})?")
_GROUPED_NUMBER = {
    mark: re.compile(rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{groups}' ]\d{{3}})+|\d+)(?:[{mark}]\d+)?")
    for mark, groups in (".,", ",.")
}
_NO_VALUE = re.compile(r"NaN|[nN]/[aA]|#N/A|#NAME\?|#(?:DIV/0|VALUE|REF|NUM|NULL)!")
_UNIX_TIME = re.compile(r"([0-9]{10})(?:(?:[0-9]{3}){1,3}|\.[0-9]+)?")
_YEAR_FIRST = re.compile(r"\d{4}[-/.]|\d{8}")
_ZONE_HOURS = {
    **dict.fromkeys(["UTC", "UT", "GMT", "Z", "z", "WET"], 0),
    **{"BST": 1, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11},
    **{"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
}
_ZONE_BEFORE_OFFSET = re.compile(rf"(?<![A-Z])(?:{'|'.join(_ZONE_HOURS)}) ?(?=[-+]\d)", re.IGNORECASE)
_ZONE_AFTER_OFFSET = re.compile(r"([-+]\d\d:?\d\d) ?\([^()]*\)$")


def to_cell(value: object, decimal: DecimalMark | None = None) -> Cell:
    """A number is written with the mark by which it will be read."""
    match value:
        case str():
            return value.strip().replace("\r\n", "\n").replace("\0", "")
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() | Decimal():
            digits = repr(float(value)).removesuffix(".0") if isinstance(value, float) else f"{value:f}"
            return digits.replace(".", "." if "e" in digits else decimal or ".") if math.isfinite(value) else ""
        case list() | tuple():
            return tuple(filter(None, (as_text(to_cell(part, decimal)) for part in value)))
        case dict():
            return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
        case bytes():
            return to_cell(value.decode(errors="replace"))
        case date():
            return value.isoformat()
    return str(value)


def as_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else ", ".join(cell)


def to_scalar(text: str, decimal: DecimalMark | Literal["?"] | None) -> str | int | float | bool | None:
    """Codes with a leading zero, or too long for a float to hold, stay text. Raises `ValueError` on a guess.

    Without `decimal`, `1.234` is a little over one. With `?`, there is cause to doubt that.
    """
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _NO_VALUE.fullmatch(text):
        return None
    digits = _digits(text)
    if decimal or not _PLAIN_NUMBER.fullmatch(digits):
        found = {*readings(digits, decimal.replace("?", ".,") if decimal else ".,").values()} or {digits}
        if len(found) > 1:
            raise ValueError('could have a decimal or a thousands mark; set decimal to "," or ".", or use strings')
        digits = found.pop()
    if number := _PLAIN_NUMBER.fullmatch(digits):
        return float(digits) if number[1] else int(digits)
    return text


def readings(text: str, marks: str = ".,") -> dict[str, str]:
    """For each decimal mark under which the text is a number, that number, written plainly."""
    digits = _digits(text)
    fitting = [mark for mark in marks if _GROUPED_NUMBER[mark].fullmatch(digits)]
    return {mark: re.sub(rf"[^-\d{mark}]", "", digits).replace(",", ".") for mark in fitting}


def _digits(text: str) -> str:
    return normalize("NFKC", text).replace("−", "-").strip("$€£¥ ")


@lru_cache(maxsize=4096)
def to_moment(text: str, zone: str | None = None, order: DateOrder | None = None) -> datetime | date:
    """A date, or a time with its offset. Raises `ValueError`, with the remedy, where that would take a guess."""
    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]), ZoneInfo("UTC"))
    # dateutil reads UTC+2 as POSIX does, two hours behind, which is not what anyone who writes it means.
    text = _ZONE_AFTER_OFFSET.sub(r"\1", _ZONE_BEFORE_OFFSET.sub(" ", text.replace("−", "-")))
    if order or _YEAR_FIRST.match(text):
        moment = _read(text, day_first=order == "dmy" and not _YEAR_FIRST.match(text))
    elif (moment := _read(text, day_first=True)) != _read(text, day_first=False):
        raise ValueError("could be day first or month first; set date_order to dmy or mdy")
    if isinstance(moment, datetime) and moment.tzinfo is None:
        if zone is None:
            raise ValueError("has no offset; add one or set timezone")
        return moment.replace(tzinfo=ZoneInfo(zone))
    return moment


def _read(text: str, day_first: bool) -> datetime | date:
    """dateutil fills in what is missing, so two readings with different defaults show what was really there."""
    try:
        one, other = (
            parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone_offset_s)
            for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 1))  # noqa: DTZ001
        )
        one.utcoffset()
    except (ValueError, ArithmeticError, KeyError):
        raise ValueError("is not a date; write it as 2026-09-30 or 2026-09-30T18:00:00+02:00") from None
    if one.date() != other.date():
        raise ValueError("lacks a day, month or year")
    return one if one.hour == other.hour else one.date()


def _zone_offset_s(name: str | None, offset_s: int | None) -> int | None:
    return offset_s if offset_s is not None or name is None else _ZONE_HOURS[name] * 3600
