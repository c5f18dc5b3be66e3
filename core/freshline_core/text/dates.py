"""Dates, as they are written in names, texts and questions."""

import re
from calendar import monthrange
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from text_to_num import alpha2digit

from freshline_core.text.languages import ENGLISH_FUNCTION_WORDS

Day = tuple[int, ...]
"""A year, with its month and day where they are given. The year is 0 for a day that is written without one."""

MONTHS = (
    "jan|january|januar|jänner|janner|janv|janvier|ene|enero|januari|gennaio|janeiro",
    "feb|february|februar|fév|fev|févr|fevr|février|fevrier|febrero|februari|febbraio|fevereiro",
    "mar|march|märz|marz|maerz|mär|mrz|mars|marzo|maart|março|marco",
    "apr|april|avr|avril|abr|abril|aprile",
    "may|mai|mayo|mei|maggio|maio",
    "jun|june|juni|juin|junio|giugno|junho",
    "jul|july|juli|juil|juillet|julio|luglio|julho",
    "aug|august|août|aout|agosto|augustus",
    "sep|sept|september|septembre|septiembre|setiembre|settembre|setembro",
    "oct|october|okt|oktober|octobre|octubre|ottobre|outubro",
    "nov|november|novembre|noviembre|novembro",
    "dec|december|dez|dezember|déc|décembre|decembre|dic|diciembre|dicembre|dezembro",
)
"""In English, German, French, Spanish, Dutch, Italian and Portuguese, with and without accents."""
YEAR = r"(?:19[5-9]|20\d)\d"

_LAST_CENTURY = 69
"""From here on a year of two digits is of the 1900s, as in POSIX."""
_SEASONS = {"spring": 4, "summer": 7, "autumn": 10, "fall": 10}
_MONTH = rf"(?<![a-z])(?:{'|'.join(MONTHS)})(?![a-z])"
_TH = r"(?:st|nd|rd|th|er|\.?[oº°])?"
_GAP = r"(?:[ ,._/-]{0,2}(?:of|del?)?[ ._-]?)"
_DATE = rf"""
    (?P<y1>{YEAR})(?:[-_./]?(?P<m1>0[1-9]|1[0-2])[-_./]?(?P<d1>[0-3]\d)
                   |(?P<cut3>[-./])(?P<m5>1[0-2]|0?[1-9])(?P=cut3)(?P<d6>[0-3]?\d)
                   |[-_./](?P<name3>{_MONTH})[-_./](?P<d7>[0-3]?\d)
                   |\ ?[年년]\ ?(?P<m2>\d\d?)\ ?[月월](?:\ ?(?P<d2>\d\d?)\ ?[日号號일])?)
  | (?P<a>[0-3]?\d)(?P<cut>[-_/]|\.\ ?)(?P<b>[0-3]?\d)(?P=cut)(?P<y2>{YEAR})
  | (?P<m4>0[1-9]|1[0-2])[-/.](?P<y6>{YEAR})
  | (?P<a2>[0-3]\d|\d(?=[-/]))(?P<cut2>[-./])(?P<b2>[0-3]\d|\d(?=[-/]))(?P=cut2)(?P<short>\d\d)
  | (?:(?P<d3>[0-3]?\d){_TH}{_GAP})?(?P<name>{_MONTH}){_GAP}(?:(?P<d4>[0-3]?\d){_TH}(?:,\ ?|[ _-]))?(?P<y3>{YEAR})
  | (?:(?P<d5>[0-3]\d|\d(?=-))-?)?(?P<name2>{_MONTH})['_-]?(?P<short2>[12]\d)
  | (?<![a-z])q(?P<q1>[1-4])[ _-]?(?:fy)?(?P<y4>{YEAR})
  | (?<![a-z])(?P<season>{"|".join(_SEASONS)})(?:[/ _-](?:summer|winter))?[ _-]?(?P<y8>{YEAR})
  | (?<![a-z])fy[ _-]?(?P<fiscal>(?:20)?\d\d)(?:[-_/](?:20)?\d\d)?
  | (?P<y5>{YEAR})(?:[-_./](?P<m3>0[1-9]|1[0-2])|[ _-]?q(?P<q2>[1-4])|[-_/–](?:20)?\d\d|年度?)?
"""
_DAY_OF_ANY_YEAR = rf"""
    (?: (?<!\d[:,])(?P<d8>[0-3]?\d){_TH}(?:[ ._-]{{0,2}}|\ (?:of|de)\ )(?P<name4>{_MONTH})
      | (?P<name5>{_MONTH})\.?[ _-]?(?:the\ )?(?P<d9>[0-3]?\d){_TH}(?![a-z%]|[.,:]\d)
    )(?:(?:,|\ de)?\ (?P<y7>(?:1\d|20)\d\d))?
  | (?P<m6>\d\d?)\ ?[月월]\ ?(?P<d10>\d\d?)\ ?[日号號일]
"""
_MONTH_END = "|".join(sorted({name[-3:] for names in MONTHS for name in names.split("|")}))
_NEAR_DAY = re.compile(
    rf"""[0-9](?i:
    [-_./]\ ?\d\d?[-_./]\ ?\d | \d{{3}}[-_./]?\d\d[-_./]?\d\d | \ ?[月월] | {_TH}{_GAP}{_MONTH}
  | (?<=[a-z]\d)(?<=(?:{_MONTH_END})\d) | (?<=[a-z][ ._/-]\d)(?<=(?:{_MONTH_END})..)
  | (?<=[a-z][.,]\ \d)(?<=(?:{_MONTH_END})...) | (?<=\ the\ \d)(?<=(?:{_MONTH_END}).{{6}})
)""",
    re.VERBOSE,
)
"""Some digit of every day matches this, which is far quicker to look for."""
_REACH = 20
"""A day begins at most this many characters before that digit."""
_FLAGS = re.VERBOSE | re.IGNORECASE

_HAN_NUMBERS = [tens + units for tens in ("", "十", "二十", "三十") for units in ("", *"一二三四五六七八九")]
_ORDINAL = r"(?:(?:twenty|thirty)[ -])?[a-z]{2,9}(?:st|nd|rd|th)"
_SPELT_DAY = rf"""
    \b(?: (?P<en>{_ORDINAL})\ of
        | (?P<de>[a-zäöüß]{{2,18}}te[nrm]?)
        | (?P<es>(?:treinta\ y\ )?[a-zéó]{{3,12}})\ de
        | (?<=\b(?:le|du)\ )(?P<fr>(?:(?:vingt|trente)[ -]et[ -])?[a-z-]{{2,12}})
      )\ (?P<month>{_MONTH})(?!-[a-z])
  | (?!may\ the\ \w+\ [a-z])(?P<month_first>{_MONTH})(?P<the>\ the)?\ (?P<en_last>{_ORDINAL})\b
    (?(the)(?!-)|(?![ -][a-z]))
  | (?:(?P<year>{YEAR})年)?(?P<han_month>{"|".join(_HAN_NUMBERS[1:13])})月
    (?P<han>{"|".join(_HAN_NUMBERS[1:32])})[日号號]
  | (?:(?<=\bam\ )|(?<=\b(?:vom|den|dem|zum)\ ))(?P<dotted>[0-3]?\d)\.(?P<dotted_month>[01]?\d)\.(?!\ ?\d)
"""
"""A day in words, and the German `am 8.4.`, which elsewhere would be a version at the end of a sentence."""
_DOUBTFUL = re.compile(r"\d+\.\d+\.\d\d?|\d+ may")
_BEFORE_A_DAY = ENGLISH_FUNCTION_WORDS | {"am", "vom", "den", "el", "del", "le", "du", "il", "op", "van", "em", "de"}
_GLUED = re.compile(r"[A-Za-z0-9][-_.]?\Z")
_BOUND = re.compile(
    r"""(?:\b(?:before|after|since|until|till|by|between|prior\ to|up\ to|as\ of|as\ at|vor|nach|seit|bis|ab|zwischen
      |avant|apr[eè]s|depuis|jusqu.au|entre|antes|despu[eé]s|desde|hasta|prima|dopo|fino|tra|sinds|na|tot|tussen
      |depois|at[eé])(?:\ (?:the|dem|zum|le|el|del?|il|al|o))?\ )\Z""",
    _FLAGS,
)
_BOUND_AFTER = re.compile(r"[之以]?[前后後]|以来|起")
_CLAUSE_END = re.compile(r"[,;.?!](?:\s|\Z)|[，；。？！¿\n]|\b(?=(?:if|wenn|falls)\ )", re.IGNORECASE)
_STATEMENT = re.compile(
    r"""\W*(?:(?:i|we|my|our|he|she|they|if|ich|wir|meine?|wenn|falls|je|j|nous|mon|ma|si|yo|mi|io|ho|sono|se|ik|wij
      |mijn|als|eu|meu|minha|\w{2,}(?:ed|é|í|ei))\b|[A-Za-z]+\ [a-z]+ed\b|我|如果)""",
    _FLAGS,
)


class Mention(NamedTuple):
    """A day in a text."""

    start: int
    end: int
    readings: tuple[Day, ...]
    """Two for `03/04/2026`, with the day first and with the month first."""
    is_spelt: bool = False

    def may_be(self, other: "Mention") -> bool:
        """A day without a year may be in any."""
        pairs = ((ours, theirs) for ours in self.readings for theirs in other.readings)
        return any(a == b or (a[1:] == b[1:] and 0 in (a[0], b[0])) for a, b in pairs)


@cache
def dates() -> re.Pattern[str]:
    """Years, quarters, months and days, each with its year."""
    return re.compile(rf"(?<!\d)(?<!\d\.)(?:{_DATE})(?!\d)", _FLAGS)


def day_of(found: re.Match[str]) -> Day:
    """Where a date could be read either way the day comes first, which seldom changes an order."""
    parts = {name: text for name, text in found.groupdict().items() if text}

    def number(*names: str) -> int:
        return next((int(parts[name]) for name in names if name in parts), 0)

    year = number("y1", "y2", "y3", "y4", "y5", "y6", "y7", "y8")
    if not parts.keys().isdisjoint(("short", "short2", "fiscal")):
        year = 2000 + number("short", "short2", "fiscal") % 100
        year -= 100 * (number("short") >= _LAST_CENTURY)
    month = number("m1", "m2", "m3", "m4", "m5", "m6", "b", "b2")
    day = number("d1", "d2", "d4", "d3", "d5", "d6", "d7", "d8", "d9", "d10", "a", "a2")
    if name := next((text for group, text in parts.items() if group.startswith("name")), None):
        month = month_of(name)
    elif "season" in parts:
        month = _SEASONS[parts["season"].lower()]
    elif quarter := number("q1", "q2"):
        month = 3 * quarter - 2
    elif month > 12:
        month, day = day, month
    return (year, *filter(None, (month, month and day)))


def mentions(text: str) -> Iterator[Mention]:
    """Each day that the text names, with or without its year."""
    place = 0
    while hint := _NEAR_DAY.search(text, place):
        found = _any_date().search(text, max(place, hint.start() - _REACH))
        if not found:
            return
        if readings := _readings(found):
            yield Mention(*found.span(), readings)
        place = found.end()


def spelt_mentions(text: str) -> Iterator[Mention]:
    """Those that `mentions` lacks, such as "the third of April". Too slow to look for in all that is indexed."""
    for found in _spelt_day().finditer(text):
        figures = _in_figures(found)
        day = next(mentions(figures + text[found.end() : found.end() + _REACH]), None)
        if figures and day and not day.start:
            yield Mention(found.start(), found.end() + day.end - len(figures), day.readings, is_spelt=True)


def _in_figures(found: re.Match[str]) -> str:
    if found["han"]:
        month, day = map(_HAN_NUMBERS.index, found.group("han_month", "han"))
        return f"{found['year']}年" * bool(found["year"]) + f"{month}月{day}日"
    if found["dotted"]:
        return f"{found['dotted_month']}月{found['dotted']}日"
    group = next(name for name in ("en", "en_last", "de", "es", "fr") if found[name])
    number = re.match(r"\d+", alpha2digit(found[group], group[:2], 0))
    return f"{number[0]} {found['month'] or found['month_first']}" if number else ""


@lru_cache(maxsize=64)  # Each stage of a search asks.
def days_in_question(question: str) -> tuple[Mention, ...]:
    """Without those that are more likely something else: `INV-20260403`, `Docker 20.10.17` or `Python 3 may fail`."""

    def is_day(day: Mention) -> bool:
        before = question[: day.start]
        if _GLUED.search(before[-2:]):
            return False
        if not _DOUBTFUL.fullmatch(question, day.start, day.end) or not before.strip():
            return True
        return before.split()[-1].lower() in _BEFORE_A_DAY or before.endswith(("day ", ", "))

    days = [*filter(is_day, mentions(question))]
    spelt = [day for day in spelt_mentions(question) if all(day.end <= it.start or it.end <= day.start for it in days)]
    return tuple(sorted(days + spelt))


def without_days(question: str) -> str:
    """With spaces in their place."""
    for start, end, *_ in days_in_question(question):
        question = f"{question[:start]}{' ' * (end - start)}{question[end:]}"
    return question


def is_bound(question: str, day: Mention) -> bool:
    """Whether the question is about the time before or after that day."""
    return bool(_BOUND.search(question, 0, day.start) or _BOUND_AFTER.match(question, day.end))


def is_background(question: str, day: Mention) -> bool:
    """Whether the day is in a statement beside what is asked: "I joined on 3 April, how much leave do I get?"."""
    marked = f"{question[: day.start]}\0{question[day.end :]}"
    clauses = [clause for clause in _CLAUSE_END.split(marked) if clause.strip()]
    return len(clauses) > 1 and any("\0" in clause and _STATEMENT.match(clause) for clause in clauses)


@cache
def _any_date() -> re.Pattern[str]:
    return re.compile(rf"(?<!\d)(?<!\d\.)(?:{_DATE}|{_DAY_OF_ANY_YEAR})(?!\d)", _FLAGS)


@cache
def _spelt_day() -> re.Pattern[str]:
    return re.compile(_SPELT_DAY, _FLAGS)


def _readings(found: re.Match[str]) -> tuple[Day, ...]:
    """Those who write a date with dots put the day first."""
    if len(day := day_of(found)) < 3:
        return ()
    is_ambiguous = (found["cut"] or found["cut2"] or ".")[0] != "."
    readings = dict.fromkeys([day, (day[0], day[2], day[1])] if is_ambiguous else [day])
    return tuple((y, m, d) for y, m, d in readings if 1 <= m <= 12 and 1 <= d <= monthrange(y or 2000, m)[1])


@lru_cache(maxsize=1_024)
def month_of(name: str) -> int:
    return next(number for number, names in enumerate(MONTHS, 1) if re.fullmatch(names, name, re.IGNORECASE))
