"""The terms that BM25 counts: stemmed words, characters and their pairs in unspaced scripts, and whole codes.

A passage keeps its function words, so that a query made of nothing else still finds it; other queries drop them.
"""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache
from itertools import filterfalse
from operator import add
from typing import Any, NamedTuple
from urllib.parse import unquote

import mmh3
import numpy as np
import regex
import Stemmer
from numpy.typing import NDArray

from freshline_core.text.codes import codes, identifiers, wanted_for
from freshline_core.text.dates import days_in_question, without_days
from freshline_core.text.languages import (
    COMPOUNDING,
    DETECTED,
    ENGLISH_FUNCTION_WORDS,
    STEMMERS,
    guess_language,
    stop_words,
)

VERSION = f"3-snowball{Stemmer.version()}"

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = regex.compile(rf"[[{_UNSPACED}]&&[\p{{L}}\p{{M}}\p{{N}}]]+", regex.V1)
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*")
_ASCII_SEPARATORS = {code: " " for code in range(128) if not chr(code).isalnum()}
_HAN = re.compile("[\u3400-\u9fff]")
_INVISIBLE = re.compile("[\u00ad\u200c-\u200f\u2060\ufeff\ufe00-\ufe0f\ud800-\udfff]")
_ACRONYM = re.compile(r"\b[A-Z]{2,}\b")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_HUMPED = re.compile(r"(?<![A-Za-z])[A-Z]*+[a-z]++[A-Z][A-Za-z]*+|(?<![A-Za-z])[A-Z]{3,}+[a-z]{3}[A-Za-z]*+")
_HAS_HUMP = re.compile(r"[A-Z](?<=[A-Za-z][A-Z])")
_HYPHENATED = re.compile(r"(?<![\w-])([^\W\d_]++)-([^\W\d_]++)(?![\w-])")
_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,4}\Z")
_ACCENT = re.compile("[\u0300-\u036f]")

_MAX_COUNT = 0xFFFF
_MAX_STEMMED = 40
_MIN_PART = 4
"""The letters in the shortest part of a compound that can be searched for."""
_NAMED_FOLDERS = 8
"""A manual may have its product's name as high up as in `tool/site/content/docs/2.1/guides`."""
_MINOR_WEIGHT = 0.2
"""For words on the broad stop lists of other languages than English, which are too broad to drop outright."""
_PARTICLES = frozenset("的了是在有吗呢什么哪谁几怎何")
"""A pair of characters that holds one of these mostly straddles two words, or only asks the question."""
_GRAM_WEIGHT = 1 / 3
"""A word of two characters makes three terms, which together should weigh as much as one spaced word."""
_FADE = 0.5
"""These languages put the topic first and the question last, so weights fall by this share along the query."""
_CODE_WEIGHT = 0.5
"""A code's parts are terms too, so it would otherwise count twice."""

_stemming = threading.Lock()  # A stemmer keeps the word that it is working on.


class QueryTerms(NamedTuple):
    hashes: NDArray[np.uint64]
    weights: NDArray[np.float32]
    identifiers: NDArray[np.bool_]
    words: NDArray[np.intp]
    """Terms with the same number are one word as different languages stem it. A code, which repeats words, has -1."""
    days: Sequence[NDArray[np.bool_]] = ()
    """The first words are days. For each, which terms are the words that it is written in."""

    @property
    def telling(self) -> NDArray[np.bool_]:
        """Which are not those of minor words."""
        return np.asarray(self.weights > 2 * _MINOR_WEIGHT * self.weights.max(initial=0))

    def ideal(self, worth: NDArray[Any], frequency: NDArray[Any]) -> float:
        """The worth of a passage that has each word in its commonest stem, and each code that occurs at all."""
        counted = self.words >= 0
        firsts = np.flatnonzero(np.diff(self.words[counted], prepend=-1))
        return float(np.minimum.reduceat(worth[counted], firsts).sum() + worth[~counted & (frequency > 0)].sum())

    def coverage(self, idf: NDArray[Any], held: NDArray[np.bool_]) -> NDArray[np.float32]:
        """The idf-weighted share of the query's words in each text, from `held[term, text]`. Any one stem will do."""
        counted = self.words >= 0
        if not counted.any():
            return np.zeros(held.shape[1], np.float32)
        firsts = np.flatnonzero(np.diff(self.words[counted], prepend=-1))
        worth = np.minimum.reduceat((self.weights * idf)[counted], firsts)
        found = np.logical_or.reduceat(held[counted], firsts)
        for day, written in zip(found, self.days, strict=False):
            day |= held[written].all(axis=0)
        return np.asarray(worth @ found / worth.sum(), np.float32)


def normalise(text: str) -> str:
    """Folds case, width, compatibility forms and Traditional Chinese, and collapses white space."""
    return " ".join(_fold(text).casefold().split())


def passage_terms(text: str, language: str) -> NDArray[np.uint64]:
    """`hash << 16 | count` for each distinct term."""
    text = _fold(text)
    if _HAS_HUMP.search(text):  # `AliasPath` is also `alias_path`.
        text = " ".join([text, *(_HUMP.sub("_", word) for word in _HUMPED.findall(text))])
    text = text.casefold()
    words, runs = _tokenise(text)
    hashes = [*map(_word_hasher(language), words + _closed(text)), *map(_hash, codes(text))]
    if language in COMPOUNDING:
        hashes += (term for word in words if len(word) >= 2 * _MIN_PART for term in _parts(word, language))
    for run in runs:
        hashes += map(_hash, _grams(run))
    counts = Counter(hashes)
    return np.array(
        [term << 16 | (count if count < _MAX_COUNT else _MAX_COUNT) for term, count in counts.items()], np.uint64
    )


def name_terms(title: str | None, path: str, language: str) -> NDArray[np.uint64]:
    """The same for what a document is called: its title, its file's name and the nearest folders."""
    return passage_terms("\n".join([title or "", "/".join(_names(path))]), language)


def marked(terms: NDArray[np.uint64], language: str) -> NDArray[np.uint64]:
    """With one more, which no query has and which says how the others were stemmed. English needs none."""
    return terms if language == "en" else np.append(terms, np.uint64(language_marks()[language] << 16 | 1))


def marked_language(terms: bytes) -> str:
    held = set((np.frombuffer(terms, np.uint64) >> np.uint64(16)).tolist())
    return next((language for language, mark in language_marks().items() if mark in held), "en")


@cache
def language_marks() -> dict[str, int]:
    return {language: _hash(f"\0{language}") for language in DETECTED if language != "en"}


def with_telling_names(text: str, path: str, query: str) -> str:
    """The text as a model should read it: after the names in its path that hold a word of the query which it lacks."""
    wanted = set(word_sequence(query, "en"))
    telling = {name: words for name in _names(path) if (words := wanted.intersection(word_sequence(name, "en")))}
    held = set(word_sequence(text, "en")) if telling else set()
    return "".join(f"{name}. " for name, words in telling.items() if not words <= held) + text


def _names(path: str) -> list[str]:
    return _SUFFIX.sub("", unquote(path)).split("/")[-1 - _NAMED_FOLDERS :]


def word_terms(words: Sequence[str], language: str) -> NDArray[np.uint64]:
    """The term of each word in lower case. For words that will seldom be seen again."""
    return np.fromiter(map(_word_hasher(language).__wrapped__, words), np.uint64, len(words))


def word_sequence(text: str, language: str) -> list[int]:
    """The terms of its words in order, without function words."""
    words = _tokenise(_fold(text).casefold())[0]
    return [*map(_word_hasher(language), filterfalse(ENGLISH_FUNCTION_WORDS.__contains__, words))]


def query_terms(text: str, languages: Collection[str]) -> QueryTerms:
    """The union of the query's terms in each of the languages."""
    cased = _fold(text)
    found: dict[int, tuple[float, bool, int]] = {}
    exact, days, rest = identifiers(cased), days_in_question(cased), without_days(cased)
    wanted = [*map(wanted_for, days)]
    for word, (readings, _) in enumerate(wanted):
        for code in readings:
            found.setdefault(_hash(code), (1 if code in exact else _MINOR_WEIGHT, code in exact, word))
    for word, (hashes, weight) in enumerate(_query_words(rest, languages), len(days)):
        for term in hashes:
            found.setdefault(term, (weight, False, word))
    # A day's own words find it in passages that were stored without its code. One that has the code needs none of them.
    written = [
        [term for hashes, _ in _query_words(cased[day[0] : day[1]], languages) for term in hashes] for day in days
    ]
    for day, its in zip(days, written, strict=True):
        is_minor = rest.strip() and not day.is_spelt  # No passage has a code for a day in words.
        for term in its:
            found.setdefault(term, (_MINOR_WEIGHT if is_minor else 1, False, -1))
    for closed in _closed(rest.casefold()):
        for language in sorted(languages):
            found.setdefault(_word_hasher(language)(closed), (_CODE_WEIGHT, False, -1))
    for code in (*codes(rest.casefold()), *(code for _, others in wanted for code in others)):
        found.setdefault(_hash(code), (_CODE_WEIGHT, code in exact, -1))
    weights, flags, words = zip(*found.values(), strict=True) if found else ((), (), ())
    terms = np.array(list(found), np.uint64)
    spelled = [np.isin(terms, np.array(each, np.uint64)) for each in written]
    return QueryTerms(terms, np.array(weights, np.float32), np.array(flags, bool), np.array(words, np.intp), spelled)


@lru_cache(maxsize=64)  # Each step of the ranking asks.
def query_length(text: str) -> int:
    """Its days and distinct content words, where two characters of an unspaced script count as one."""
    words, runs = _tokenise(normalise(without_days(text)))
    return len(days_in_question(text)) + len(set(words) - ENGLISH_FUNCTION_WORDS) + len(set("".join(runs))) // 2


def is_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_RUN.search(text))


def _query_words(cased: str, languages: Collection[str]) -> Iterator[tuple[list[int], float]]:
    """Each word's terms and its weight."""
    text = cased.casefold()
    words, runs = _tokenise(text)
    language = guess_language(cased) if len(words) > 1 or runs else "en"  # A word alone is kept in any language.
    minor = frozenset() if language == "en" else stop_words(language)
    if language == "en":
        acronyms = set() if cased.isupper() else set(map(str.lower, _ACRONYM.findall(cased)))
        words = [word for word in words if word not in ENGLISH_FUNCTION_WORDS or word in acronyms] or words
    hashers = [_word_hasher(code) for code in sorted(languages)]
    for word in words:
        yield [hasher(word) for hasher in hashers], _MINOR_WEIGHT if word in minor else 1
    start, length = 0, sum(map(len, runs))
    for run in runs:
        for number, gram in enumerate(_grams(run)):
            weight = _GRAM_WEIGHT * (1 - _FADE * (start + number % len(run)) / length)
            yield [_hash(gram)], weight * (_MINOR_WEIGHT if gram in minor or not _PARTICLES.isdisjoint(gram) else 1)
        start += len(run)


def _fold(text: str) -> str:
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    return _simplifier().convert(text.replace("\0", " ")) if _HAN.search(text) else text


@cache
def _simplifier() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


def _tokenise(text: str) -> tuple[list[str], list[str]]:
    """Words, and runs of the scripts that have no spaces between words."""
    if text.isascii():
        return text.translate(_ASCII_SEPARATORS).split(), []
    runs = _RUN.findall(text)
    return _WORD.findall(_RUN.sub(" ", text) if runs else text), runs


def _closed(text: str) -> list[str]:
    """`on-call` is also `oncall`."""
    return [*map("".join, _HYPHENATED.findall(text))] if "-" in text else []


@lru_cache(maxsize=1 << 15)
def _parts(word: str, language: str) -> tuple[int, ...]:
    """The terms of every start and end of a word. Without a dictionary, any of them may be a part of a compound."""
    seams = range(_MIN_PART, len(word) - _MIN_PART + 2) if len(word) <= _MAX_STEMMED and word.isalpha() else ()
    parts = [word, *(word[:seam] for seam in seams), *(word[seam - 1 :] for seam in seams)]
    return tuple(dict.fromkeys(word_terms(parts, language).tolist()))[1:]


def _grams(run: str) -> list[str]:
    """Its characters, and then its pairs."""
    return [*run, *map(add, run, run[1:])]


def _hash(term: str) -> int:
    return mmh3.hash128(term) & 0xFFFF_FFFF_FFFF


@cache
def _word_hasher(language: str) -> Any:
    stemmer = Stemmer.Stemmer(STEMMERS[language], 0) if language in STEMMERS else None

    @lru_cache(maxsize=1 << 17)
    def word_hash(word: str) -> int:
        if STEMMERS.get(language) == "english":  # The other stemmers need their accents.
            word = _unaccented(word)
        if stemmer and len(word) <= _MAX_STEMMED:
            with _stemming:
                word = stemmer.stemWord(word)
        return _hash(_unaccented(word))

    return word_hash


def _unaccented(word: str) -> str:
    return word if word.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", word))
