"""A passage's sentences as what they are about, and the amounts that they give for it."""

import re
from collections.abc import Iterator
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
_IN_SMALLER_UNIT = {"week": (7, "day"), "mont": (30, "day"), "year": (365, "day"), "hour": (60, "min")}
_THOUSANDS = re.compile(r"[.,](?=\d{3}\b)|[.:]00$")
_LONGEST_HEADING = 40


class Statement(NamedTuple):
    terms: frozenset[int]
    subject: frozenset[int]
    """The same, with those of the heading or the question above it."""
    amounts: dict[str, set[str]]
    """By what they measure: money, a share, a time of day, a length of time, or the thing that is counted."""
    is_change: bool
    """It has a word such as "rises" or "now"."""
    is_hearsay: bool
    """It tells of what was asked for, refused or supposed."""
    day: Day | None
    scope: frozenset[int]
    """The terms of the places and the groups that it is for."""

    def contradicts(self, other: "Statement") -> bool:
        return any(kind in other.amounts and not its <= other.amounts[kind] for kind, its in self.amounts.items())


@lru_cache(1_024)
def statements(text: str, heading: str | None) -> list[Statement]:
    found, above = [], terms_in(heading or "")
    for sentence in filter(str.strip, _BREAK.split(text)):
        is_heading = len(sentence) < _LONGEST_HEADING and sentence[-1].isalpha() and not re.search(r"\d|\|", sentence)
        if is_heading or sentence.startswith("#") or sentence.rstrip("*_").endswith("?"):
            above = terms_in(sentence)
            continue
        terms, amounts = terms_in(sentence), dict[str, set[str]]()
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


def _length_of_time(figure: str, span: str) -> str:
    """In its smallest unit. Thirteen weeks are three months, and twelve months a year."""
    if not (figure.isdecimal() and len(figure) < 9):
        return f"{figure} {span[:4].removesuffix('s')}"
    count, unit = int(figure), span[:4]
    if unit == "week" and count % 13 == 0:
        count, unit = count // 13 * 3, "mont"
    if unit == "mont" and count % 12 == 0:
        count, unit = count // 12, "year"
    times, unit = _IN_SMALLER_UNIT.get(unit, (1, span[:3]))
    return f"{count * times} {unit}"


def _amounts(folded: str) -> Iterator[tuple[str, str]]:
    for found in _AMOUNT.finditer(labels.dates().sub(" ", folded) if labels.first_date(folded) else folded):
        written = found["figure"]
        figure = str(_SPELLED.index(written) + 2) if written in _SPELLED else _THOUSANDS.sub("", written)
        if found["money"] or found["coins"]:
            yield "money", figure
        elif found["clock"] or ":" in written:
            yield "clock", figure.replace(".", ":").lstrip("0")
        elif found["time"]:
            yield "time", _length_of_time(figure, found["time"])
        else:
            yield "share" if found["share"] else (found["thing"] or "")[:4].removesuffix("s"), figure
