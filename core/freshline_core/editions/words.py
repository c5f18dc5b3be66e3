"""The tables of `words.yaml`, as patterns."""

import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import regex
import yaml

from freshline_core.text.dates import MONTHS

GAP = r"[\W_]+"
_START, _END = "(?<![a-z])", "(?![a-z])"
"""Unlike a word boundary, these hold beside digits, underscores and Chinese."""
_ACCENTS = re.compile("[\u0300-\u036f]")
_LETTERS = re.compile(r"[^\W\d_]+")
_PROPER = re.compile(r"(?<=[a-z,:|] )[A-Z]\w+")
_WORD = re.compile(r"\d+|[^\W\d_]+")


@cache
def tables() -> list[dict[str, list[str]]]:
    languages = yaml.safe_load(Path(__file__).with_name("words.yaml").read_bytes())
    listed = [{kind: line.split(", ") for kind, line in table.items()} for table in languages.values()]
    return [*listed, {"months": [*MONTHS]}]


def any_of(*kinds: str) -> str:
    """A pattern without groups of its own, in which the longest entries are tried first."""
    return f"{_START}(?:{'|'.join(_entries(*kinds))}){_END}"


def _entries(*kinds: str) -> list[str]:
    entries = dict.fromkeys(entry for table in tables() for kind in kinds for entry in table.get(kind, ()))
    written = (re.sub(r"\((?!\?)", "(?:", fold(each)) for each in sorted(entries, key=len)[::-1])
    # An underscore that could be both a gap and a letter would take exponential time on a form's blank line.
    return [each.replace(r"\w", r"[^\W_]").replace(" ", GAP) for each in written]


@cache
def pattern(*kinds: str) -> re.Pattern[str]:
    return re.compile(any_of(*kinds))


@lru_cache(256)
def kinds_in(folded: str) -> frozenset[str]:
    """The tables that may have an entry in the text. It spares most texts nearly all of the patterns."""
    return frozenset().union(*map(_kinds_begun_by, _LETTERS.findall(folded)))


def has(folded: str, *kinds: str) -> bool:
    return not kinds_in(folded).isdisjoint(kinds) and pattern(*kinds).search(folded) is not None


def ends_in(folded: str, *kinds: str) -> bool:
    """But for spaces and punctuation."""
    return any(not _WORD.search(folded, each.end()) for each in pattern(*kinds).finditer(folded, len(folded) - 40))


@lru_cache(65_536)
def _kinds_begun_by(word: str) -> frozenset[str]:
    if not word.isascii():  # Chinese has no spaces.
        return frozenset(kind for kind in _kinds() if pattern(kind).search(word))
    return frozenset(kind for kind, entry in _entries_after(word[:3]) if entry.match(f"{word} ", partial=True))


@cache
def _entries_after(letters: str) -> list[tuple[str, Any]]:
    """Those that may begin so, each with its table. Every letter narrows what the one before it left."""
    if not letters:
        return [(kind, regex.compile(f"(?:{each}){_END}")) for kind in _kinds() for each in _entries(kind)]
    return [each for each in _entries_after(letters[:-1]) if each[1].match(letters, partial=True)]


def _kinds() -> list[str]:
    return [*tables()[0], "months"]


def fold(text: str) -> str:
    return text.lower() if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()


def words(folded: str) -> list[str]:
    return [word.lstrip("0") or "0" for word in _WORD.findall(folded)]


def proper_names(text: str) -> list[str]:
    return sorted(it for it in set(_PROPER.findall(text)) if not pattern("months", "weekdays").fullmatch(it.lower()))


def without_occasion(name: str) -> str:
    """ "Rates after the review" are rates, and no review."""
    return (has(name, "occasions") and pattern("occasions").split(name)[0]) or name


def gist(folded: str) -> str:
    """A name as it is compared: its words, without the small ones."""
    every = words(folded)
    # A letter at the end tells two things apart, as in "Block A".
    return " ".join(word for word in every if word not in _small() or (len(word) == 1 and word == every[-1]))


@cache
def _small() -> frozenset[str]:
    return frozenset(word for table in tables() for word in table.get("small", ()))
