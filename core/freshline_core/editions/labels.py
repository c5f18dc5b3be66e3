"""Dates and version numbers, as they are written in names, heads and questions. All text here is folded."""

import re
from datetime import date
from functools import cache

from dateutil.relativedelta import relativedelta

from freshline_core.editions.words import any_of
from freshline_core.text.dates import YEAR
from freshline_core.text.dates import Day as Day
from freshline_core.text.dates import dates as dates
from freshline_core.text.dates import day_of as day_of
from freshline_core.text.dates import month_of as month_of

Number = tuple[int, ...]
"""A version's parts. A letter counts as its place in the alphabet, less 100, since letters come before numbers."""

_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN = {"x" * (number // 10) + _UNITS[number % 10]: number for number in range(39, 1, -1)}
"""I is read as a letter, which comes before them all, and so also holds between H and J."""
REVISION = re.compile(rf"v?\d{{1,8}}(?:\.\d{{1,8}}){{0,5}}|{'|'.join(_ROMAN)}|[a-w]|[pc]\d\d")
"""Where its place says that it is one. A drawing goes through P01 and P02, and is then issued as C01."""
_HALF_YEAR = re.compile(r"(?<![a-z\d])(ss|aw|fw)(?:20)?([12]\d)(?![a-z\d])")
_ANY_YEAR = re.compile(
    r"[0-9](?:(?<=1)9\d\d|(?<=2)0\d\d|[-./]\d\d?[-./]\d\d|(?:(?<=[a-z]\d)|(?<=[a-z]['_-]\d)|(?<=fy \d))\d(?!\d))"
)
"""Every date has a year that matches this, which is far quicker to look for."""
_MONTH = r"(?:0?[1-9]|1[0-2])"
_ORDER_CHARS = 3_000
_EITHER_WAY = re.compile(rf"(?<![\d/])({_MONTH})/({_MONTH})/(?=\d\d)")
_STAMP = re.compile(r"(rev\w*\.? |(?<![\w/.])(?=\d/20\d\d))(\d\d?)/(?:20)?(?=\d\d(?![\d/]))")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")


def first_date(text: str) -> re.Match[str] | None:
    return _ANY_YEAR.search(text) and dates().search(text)


def with_days_first(text: str) -> str:
    """03/01/2027 is in January, unless the text's other dates all begin with their months. It need not be folded."""
    if not _EITHER_WAY.search(text):
        return text
    month_first, day_first = _orders()
    ends = f"{text[:_ORDER_CHARS]}\n{text[_ORDER_CHARS:][-_ORDER_CHARS:]}"
    is_american = month_first.search(ends) and not day_first.search(ends)
    return _EITHER_WAY.sub(r"\2/\1/", text) if is_american else text


@cache
def _orders() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """A date in a sentence may be quoted from abroad, and 10/20/50 may be sizes, so those count only in a field."""
    month, late, day = any_of("months"), r"(?:1[3-9]|2\d|3[01])", r"\d\d?(?:st|nd|rd|th)?"
    field = rf"(?:^|[|:]|{any_of('issued', 'written', 'effective', 'until', 'due', 'approval')}(?: on)?)[ *]{{0,4}}"
    month_first = rf"\b{_MONTH}/{late}/{YEAR}|{field}(?:{_MONTH}/{late}/\d\d|{month}\.? {day}, {YEAR})"
    day_first = rf"\b{late}[/.-]{_MONTH}[/.-]\d\d|\b{day} {month},? {YEAR}"
    return re.compile(month_first, re.I | re.M), re.compile(day_first, re.I)


def first_day(text: str) -> Day | None:
    found = first_date(text)
    return found and day_of(found)


def first_day_of(day: Day, *, after: bool = False) -> date:
    """Of that year, month or day, or else of the one after it. A day that its month lacks is the last."""
    year, month, of_month = (*day, 1, 1)[:3]
    first = date(year, 1, 1) + relativedelta(month=min(month, 12), day=of_month)
    return first + relativedelta(**{("years", "months", "days")[len(day) - 1]: after})  # type: ignore[arg-type]


def is_two_years(day: Day, written: str) -> bool:
    """As 2026/27 is."""
    return len(day) == 1 and bool(re.search(r"\d[-_/–]\d", written))


def last_day(dated: re.Match[str]) -> Day:
    """2029/30 ends in 2030."""
    day = day_of(dated)
    return (day[0] + 1,) if is_two_years(day, dated[0]) or (len(day) == 1 and "fy" in dated[0]) else day


def end_of_period(start: re.Match[str]) -> re.Match[str] | None:
    through = _through().match(start.string, start.end())
    return through and dates().match(start.string, through.end())


@cache
def _through() -> re.Pattern[str]:
    return re.compile(rf" ?(?:[-–—]|{any_of('through')}) ?(?:{any_of('weekdays')} )?")


def with_seasons(text: str) -> str:
    """Trades that have two collections a year write SS26 and AW26."""
    return _HALF_YEAR.sub(lambda it: f"{'spring' if it[1] == 'ss' else 'autumn'} 20{it[2]}", text)


def with_full_stamps(text: str) -> str:
    """A form's "Rev. 3/26" and a history's "9/2025" are months."""
    return _STAMP.sub(lambda it: f"{it[1]}{it[2]:0>2}/20", text) if "/" in text else text


def compare(one: Day, other: Day) -> int:
    """As far as both go, so that 2025 is neither before nor after March 2025."""
    size = min(len(one), len(other))
    return (one[:size] > other[:size]) - (one[:size] < other[:size])


@cache
def versions() -> re.Pattern[str]:
    """With the word that says it is one."""
    word, parts = (
        any_of("version"),
        rf"(?!{YEAR}(?![.\d]))\d{{1,4}}(?:[._]\d{{1,3}}(?!\d)){{0,3}}(?:\.x|[a-z](?![a-z]))?",
    )
    return re.compile(
        rf"""{word}(?:[ ._-]*(?:no|nr|number)(?![a-z]))?[ .:_\#-]*(?:v[ .]?)?(?P<parts>{parts})(?!\d|/\d)
        | {word}(?<=[a-z]{{3}})[.:]?[ _-]
          (?P<letter>(?:{"|".join(_ROMAN)})(?!\.[a-z]\b)|[pc]\d\d|[b-hj-np-wyz]
            |[ai](?=\ (?:of|and|to)\ |(?!\ [a-z]|['’])))(?![a-z\d])
        | (?<![a-z\d])(?:r(?=\d)|rev(?=[a-h]))(?P<short>\d{{1,2}}|[a-h])(?![a-z\d])
        | (?<!\d)(?P<ordinal>\d{{1,2}})(?:st|nd|rd|th|e|\.[ao]?)[ _-]?{word}
        | (?P<spelled>{"|".join(_ORDINALS)})[ _-](?:edition|version)
        | 第(?P<chinese>\d+)版""",
        re.VERBOSE,
    )


def in_one_series(one: Number, other: Number) -> tuple[Number, Number]:
    """Beside a letter from the end of the alphabet, V and X are letters too. I may be 1, so neither is the later."""
    if {one, other} == {number_of("i"), (1,)}:
        return one, one
    letters: dict[Number, Number] = {number_of("v"): (number_of("w")[0] - 1,), number_of("x"): (number_of("w")[0] + 1,)}
    is_lettered = number_of("w") <= min(one, other) <= number_of("z")
    return (letters.get(one, one), letters.get(other, other)) if is_lettered else (one, other)


def number_of(written: str | re.Match[str]) -> Number:
    if not isinstance(written, str):
        written = next(filter(None, written.groups()))
    if written in _ORDINALS:
        return (_ORDINALS.index(written) + 1,)
    if written in _ROMAN:
        return (_ROMAN[written],)
    written = re.sub(r"^p(?=\d)", "0.", re.sub(r"^[cv](?=\d)", "", written))
    parts = [int(part) if part.isdigit() else ord(part) - ord("a") - 99 for part in re.findall(r"\d+|[a-wyz]", written)]
    while len(parts) > 1 and not parts[-1]:
        parts.pop()
    return tuple(parts)
