"""Codes: words and numbers that mean something only together, such as `ERR_4012`, `v2.3.1`, `--dry-run` and `PEP 8`.

Each becomes one term beside its parts, spelled the same way however it was joined: `PEP 8`, `pep-0008` and `PEP8`.
A day is one too: `3 April 2026`, `April 3rd, 2026` and `2026-04-03` are all `2026 04 03`.
"""

import re
from functools import lru_cache

from freshline_core.text.dates import Mention, days_in_question, is_background, is_bound, mentions, without_days
from freshline_core.text.languages import ENGLISH_FUNCTION_WORDS, guess_language

_JOINED = re.compile(r"(?<![a-z0-9])(?=[a-z]{0,40}+(?:[0-9_]|[.-][a-z0-9]))[a-z0-9]++(?:(?:_++|[.-])[a-z0-9]++)*+")
_SEGMENT = re.compile(r"(?<![a-z0-9])(?:\d++(?:\.\d++)++|[a-z][a-z0-9]*+(?:(?:_++|-)[a-z0-9]++(?!\.\d))++)")
_NUMBERED = re.compile(r"(?<![a-z0-9_])([a-z]{2,}+)\s#?(\d++(?:\.\d++)*+)(?![a-z_])")
_DIGIT = re.compile(r"[0-9]")
_MARK = re.compile(r"[0-9_]|[.-][a-z]")
_PART = re.compile(r"[a-z]+|[0-9]+")
_IDENTIFIER = re.compile(
    r"""(?<![A-Za-z0-9_.-])(?:
        [A-Za-z0-9]++(?:[.-][A-Za-z0-9]++)*+(?:_++[A-Za-z0-9]++(?:[.-][A-Za-z0-9]++)*+)++  # ERR_4012, max_retries
      | (?:[vV]\d++|\d++\.\d++)(?:\.\d++)++(?:-[A-Za-z0-9]++(?:\.\d++)?)?                  # v2.3, 2.3.1-rc1
      | [A-Z]{2,}+\ \#?\d++(?:[.-]\d++)*+(?![A-Za-z%])                                     # PEP 8
      | (?:[A-Z]++|[a-z]++)-?\d{3,}+(?:[.-]?[A-Za-z0-9]++)*+                               # CVE-2024-3094, E0502
      | --[a-z0-9]++(?:-[a-z0-9]++)*+                                                      # --dry-run
      | [A-Za-z]{2,}+(?:\.[A-Za-z][A-Za-z0-9-]++){2,}+                                     # server.http.read-timeout
    )""",
    re.VERBOSE,
)
_NAME = re.compile(r"(?<=[\w,] )[A-Z][A-Za-z]++(?![\w-])")
_ADDRESS = re.compile(
    r"\A(?i:hi|hello|hey|dear),? (?:[A-Z]\w*+ ?){1,2}[,!.:]|\b(?i:thanks|regards|cheers),? (?:[A-Z]\w*+ ?){1,2}[.!]?\Z"
)
"""A greeting or a signature, whose name is not what is asked about."""
CALENDAR = frozenset(
    """Monday Tuesday Wednesday Thursday Friday Saturday Sunday January February March April May June July August
    September October November December""".split()  # noqa: SIM905
)
_HYPHENATED = re.compile(r"[a-z]++-[a-z]++")
_MAX_BARE_WORDS = 2


def codes(text: str) -> list[str]:
    """The codes of a text in lower case. A dotted name also gives its segments, as `self.max_size` does `max_size`."""
    if not _MARK.search(text):
        return []
    spelled: list[str] = []
    for joined in _JOINED.findall(text):
        spelled += _spellings(joined)
    if _DIGIT.search(text):
        numbered = _NUMBERED.findall(text)
        spelled += (_spell(f"{word} {number}") for word, number in numbered if word not in ENGLISH_FUNCTION_WORDS)
        spelled += day_codes(text)
    return spelled


def day_codes(text: str) -> list[str]:
    """Each day's own codes, and the one by which a query without a year finds it."""
    days = list(mentions(text))
    in_any_year = (f"any {month:02} {day:02}" for each in days for _, month, day in each.readings)
    return [*(code for each in days for code in _as_written(each)), *in_any_year]


def wanted_for(day: Mention) -> tuple[list[str], list[str]]:
    """For a day in a query: the codes that stand for it, and those that also speak for a passage."""
    if not day.readings[0][0]:
        return [f"any {month:02} {of_month:02}" for _, month, of_month in day.readings], []
    own, without_year = _as_written(day), (f"0 {month:02} {of_month:02}" for _, month, of_month in day.readings)
    return own[: len(day.readings)], [*own[len(day.readings) :], *without_year]


def _as_written(day: Mention) -> list[str]:
    """A code for each reading. A third tells `03/04/2026` from `04/03/2026`, which have the same two."""
    readings = [f"{year} {month:02} {of_month:02}" for year, month, of_month in day.readings]
    return [*readings, " or ".join(readings)] if len(readings) > 1 else readings


def written_identifiers(query: str) -> list[str]:
    """The stretches of a query that are shaped like identifiers."""
    return _IDENTIFIER.findall(without_days(query))


def proper_names(query: str) -> list[str]:
    """The words with a capital inside an English sentence, but for days and months, unless most words have one."""
    names = _NAME.findall(_ADDRESS.sub("", query)) if guess_language(query) == "en" else []
    return [name for name in names if name not in CALENDAR] if 2 * len(names) < len(query.split()) else []


def identifiers(query: str) -> set[str]:
    """The codes that a query asks for exactly: the day that it is about, those shaped like identifiers, or any code
    if it says little else.

    `IL-6` or `in 1984` inside a sentence is an ordinary word, which a good passage may well put another way.
    """
    days = (day for day in days_in_question(query) if not (is_bound(query, day) or is_background(query, day)))
    found = {code for day in days for group in wanted_for(day) for code in group}
    if len(query.split()) <= _MAX_BARE_WORDS:
        words = without_days(query).casefold().split()
        return found.union(codes(" ".join(word for word in words if not _HYPHENATED.fullmatch(word))))
    return found.union(*(_spellings(identifier.lower()) for identifier in written_identifiers(query)))


@lru_cache(maxsize=1 << 15)
def _spellings(joined: str) -> tuple[str, ...]:
    spelled = map(_spell, [joined, *_SEGMENT.findall(joined)] if "." in joined else [joined])
    return tuple(code for code in dict.fromkeys(spelled) if " " in code)


def _spell(code: str) -> str:
    parts = _PART.findall(code)
    if len(parts) > 2 and parts[0] == "v":
        del parts[0]
    if len(parts) == 2 and parts[0].isalpha():
        parts[1] = parts[1].lstrip("0") or "0"
    return " ".join(parts)
