"""A passage's sentences as what they are about, and the amounts that they give for it."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from freshline_core.editions import labels
from freshline_core.editions.labels import Day
from freshline_core.editions.words import any_of, fold, has, pattern
from freshline_core.text.terms import word_sequence

_SPELLED = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_BREAK = re.compile(r"(?<=[.!?])(?<![ap]\.m\.)[*_]*\s+(?![a-z])|(?<=[。！？])|\n(?![a-z])")
_NUMBERING = re.compile(r"^\W*\d+(?:\.\d+)*[.)]? (?=[A-Z])")
_AMOUNT = re.compile(
    rf"""(?<![\w.:/#-])(?P<money>[$£€¥]\ ?|(?:eur|usd|gbp|chf)\ ?)?
    (?P<figure>\d+(?:[.,:]\d+)*|(?:{"|".join(_SPELLED)})\b)
    (?:[ -]?(?:(?P<share>%|per\ ?cent)|(?P<clock>[ap]\.?m\b)|(?P<coins>€|(?:p|pence|cents?|euros?|pounds?|dollars?)\b)
             |(?:\w+\ ){{0,2}}?(?P<time>{any_of("spans")})|(?P<thing>[^\W\d]+)))?""",
    re.VERBOSE,
)
_PLACE = re.compile(r"\b(?:[Ii]n|[Aa]t|[Ff]or) ([A-Z][a-z]+)")
_IN_SMALLER_UNIT = {
    "wee": (7, "day"),
    "mon": (30, "day"),
    "yea": (365, "day"),
    "hou": (3600, "sec"),
    "min": (60, "sec"),
}
"""Days are not turned into hours, since they may be working days."""
_DECIMAL = re.compile(r"\d{1,8}(?:[.,]\d{1,8})?")
_THOUSANDS = re.compile(r"[.,](?=\d{3}\b)|[.:]00$")
_LONGEST_HEADING = 40

Amount = frozenset[str]
"""The ways to read it. Two amounts are the same if they share one."""


class Statement(NamedTuple):
    terms: frozenset[int]
    subject: frozenset[int]
    """The same, with those of the heading or the question above it."""
    amounts: dict[str, set[Amount]]
    """By what they measure: money, a share, a time of day, a length of time, or the thing that is counted."""
    is_change: bool
    """It has a word such as "rises" or "now"."""
    is_hearsay: bool
    """It tells of what was asked for, refused or supposed."""
    day: Day | None
    scope: frozenset[int]
    """The terms of the places and the groups that it is for."""

    def contradicts(self, other: "Statement") -> bool:
        shared = self.amounts.keys() & other.amounts.keys()
        return any(all(map(each.isdisjoint, other.amounts[kind])) for kind in shared for each in self.amounts[kind])


@lru_cache(1_024)
def statements(text: str, heading: str | None) -> list[Statement]:
    found, above = [], terms_in(heading or "")
    for sentence in filter(str.strip, _BREAK.split(text)):
        is_heading = len(sentence) < _LONGEST_HEADING and sentence[-1].isalpha() and not re.search(r"\d|\|", sentence)
        if is_heading or sentence.startswith("#") or sentence.rstrip("*_").endswith("?"):
            above = terms_in(sentence)
            continue
        terms, amounts = terms_in(sentence), dict[str, set[Amount]]()
        for kind, amount in _amounts(folded := fold(_NUMBERING.sub("", sentence))):
            amounts.setdefault(kind, set()).add(amount)
        told = folded if amounts else ""  # The rest is asked only of those that have an amount.
        places = pattern("months", "weekdays").sub("", fold(" ".join(_PLACE.findall(sentence))))
        scope = terms_in(" ".join([places, *pattern("groups").findall(told)]))
        manner = has(told, "changes") and not has(told, "allowing"), has(told, "hearsay"), labels.first_day(told)
        found.append(Statement(terms, terms | above, amounts, *manner, scope))
    return found


def terms_in(text: str) -> frozenset[int]:
    """Without its figures and single letters."""
    return frozenset(word_sequence(re.sub(r"\d+|(?<![^\W\d])[A-Za-z](?![^\W\d])", " ", text), "en"))


def _length_of_time(figure: str, span: str) -> Amount:
    """In each unit that it is commonly given in. Thirteen weeks are 91 days, but also three months, and so 90 days."""
    unit = span[:3]
    if not _DECIMAL.fullmatch(figure):
        return frozenset([f"{figure} {unit}"])
    counts = {unit: Fraction(figure.replace(",", "."))}
    if unit == "wee" and counts[unit] % 13 == 0:
        counts["mon"] = counts[unit] / 13 * 3
    if unit == "yea":
        counts["mon"] = counts.pop(unit) * 12
    if "mon" in counts and counts["mon"] % 12 == 0:
        counts["yea"] = counts.pop("mon") / 12
    smallest = ((count, *_IN_SMALLER_UNIT.get(each, (1, each))) for each, count in counts.items())
    return frozenset(f"{count * times} {each}" for count, times, each in smallest)


def _amounts(folded: str) -> Iterator[tuple[str, Amount]]:
    for found in _AMOUNT.finditer(labels.dates().sub(" ", folded) if labels.first_date(folded) else folded):
        written = found["figure"]
        figure = str(_SPELLED.index(written) + 2) if written in _SPELLED else _THOUSANDS.sub("", written)
        if found["money"] or found["coins"]:
            yield "money", frozenset([figure])
        elif found["clock"] or ":" in written:
            yield "clock", frozenset([figure.replace(".", ":").lstrip("0")])
        elif found["time"]:
            yield "time", _length_of_time(figure, found["time"])
        else:
            yield "share" if found["share"] else (found["thing"] or "")[:4].removesuffix("s"), frozenset([figure])
