"""Dates and version numbers, as they are written in names, heads and questions. All text here is folded."""

import re
from datetime import date
from functools import cache

from dateutil.relativedelta import relativedelta

from freshline.editions.words import any_of, tables

Day = tuple[int, ...]
"""A year, with its month and day where they are given."""
Number = tuple[int, ...]
"""A version's parts. A letter counts as its place in the alphabet, less 100, since letters come before numbers."""

_YEAR = r"(?:19[5-9]|20\d)\d"
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")


@cache
def dates() -> re.Pattern[str]:
    month, gap = any_of("months"), r"(?:[ ,._-]{0,2}(?:of|de)?[ ._-]?)"
    return re.compile(
        rf"""(?<!\d)(?<!\d\.)(?:
          (?P<y1>{_YEAR})(?:[-_./]?(?P<m1>0[1-9]|1[0-2])[-_./]?(?P<d1>[0-3]\d)
                          |\ ?年\ ?(?P<m2>\d\d?)月(?:(?P<d2>\d\d?)日)?)
        | (?P<a>[0-3]?\d)(?P<cut>[-_./])(?P<b>[0-3]?\d)(?P=cut)(?P<y2>{_YEAR})
        | (?P<m4>0[1-9]|1[0-2])[-/.](?P<y6>{_YEAR})
        | (?P<a2>[0-3]\d)(?P<cut2>[-./])(?P<b2>[0-3]\d)(?P=cut2)(?P<short>\d\d)
        | (?:(?P<d3>[0-3]?\d)(?:st|nd|rd|th|er)?{gap})?(?P<name>{month}){gap}(?:(?P<d4>[0-3]?\d)(?:st|nd|rd|th)?,?\ )?
          (?P<y3>{_YEAR})
        | (?P<d5>[0-3]\d)?(?P<name2>{month})['_-]?(?P<short2>[12]\d)
        | (?<![a-z])q(?P<q1>[1-4])[ _-]?(?:fy)?(?P<y4>{_YEAR})
        | (?<![a-z])fy[ _-]?(?P<fiscal>(?:20)?\d\d)(?:[-_/](?:20)?\d\d)?
        | (?P<y5>{_YEAR})(?:[-_./](?P<m3>0[1-9]|1[0-2])|[ _-]?q(?P<q2>[1-4])|[-_/–](?:20)?\d\d|年度?)?
        )(?!\d)""",
        re.VERBOSE,
    )


def day_of(found: re.Match[str]) -> Day:
    """Where a date could be read either way the day comes first, which seldom changes an order."""

    def number(*names: str) -> int:
        return next((int(found[name]) for name in names if found[name]), 0)

    year = number("y1", "y2", "y3", "y4", "y5", "y6") or 2000 + number("short", "short2", "fiscal") % 100
    month, day = number("m1", "m2", "m3", "m4", "b", "b2"), number("d1", "d2", "d3", "d4", "d5", "a", "a2")
    if name := found["name"] or found["name2"]:
        month = _month(name)
    elif quarter := number("q1", "q2"):
        month = 3 * quarter - 2
    elif month > 12:
        month, day = day, month
    return tuple(filter(None, (year, month, month and day)))


def first_day(text: str) -> Day | None:
    found = dates().search(text)
    return found and day_of(found)


def first_day_of(day: Day, *, after: bool = False) -> date:
    """Of that year, month or day, or else of the one after it. A day that its month lacks is the last."""
    year, month, of_month = (*day, 1, 1)[:3]
    first = date(year, 1, 1) + relativedelta(month=min(month, 12), day=of_month)
    return first + relativedelta(**{("years", "months", "days")[len(day) - 1]: after})  # type: ignore[arg-type]


def compare(one: Day, other: Day) -> int:
    """As far as both go, so that 2025 is neither before nor after March 2025."""
    size = min(len(one), len(other))
    return (one[:size] > other[:size]) - (one[:size] < other[:size])


@cache
def _month(name: str) -> int:
    lists = (table["months"] for table in tables() if "months" in table)
    return next(number for names in lists for number, each in enumerate(names, 1) if re.fullmatch(each, name))


@cache
def versions() -> re.Pattern[str]:
    """With the word that says it is one."""
    word, parts = (
        any_of("version"),
        rf"(?!{_YEAR}(?![.\d]))\d{{1,4}}(?:[._]\d{{1,3}}(?!\d)){{0,3}}(?:\.x|[a-z](?![a-z]))?",
    )
    return re.compile(
        rf"""{word}(?:[ ._-]*(?:no|nr|number)(?![a-z]))?[ .:_\#-]*(?P<parts>{parts})(?!\d)
        | {word}(?<=[a-z]{{3}})[.:]?[ _-](?P<letter>[b-h]|a(?=\ (?:of|and|to)\ |(?!\ [a-z])))(?![a-z\d])
        | (?<![a-z\d])(?:r(?=\d)|rev(?=[a-h]))(?P<short>\d{{1,2}}|[a-h])(?![a-z\d])
        | (?<!\d)(?P<ordinal>\d{{1,2}})(?:st|nd|rd|th|e|\.[ao]?)[ _-]?{word}
        | (?P<spelled>{"|".join(_ORDINALS)})[ _-](?:edition|version)
        | 第(?P<chinese>\d+)版""",
        re.VERBOSE,
    )


def number_of(written: str | re.Match[str]) -> Number:
    if not isinstance(written, str):
        written = next(filter(None, written.groups()))
    if written in _ORDINALS:
        return (_ORDINALS.index(written) + 1,)
    parts = [int(part) if part.isdigit() else ord(part) - ord("a") - 99 for part in re.findall(r"\d+|[a-h]", written)]
    while len(parts) > 1 and not parts[-1]:
        parts.pop()
    return tuple(parts)
