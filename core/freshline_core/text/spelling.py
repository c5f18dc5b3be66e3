"""Corrects the words of a query that are neither in the caller's documents nor words of any language.

The index holds hashes, so it cannot be asked for words like this one. Each near spelling is hashed instead, and the
index says which of them the caller may see. A hidden document can therefore never suggest a word.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from itertools import compress, filterfalse, islice
from string import ascii_lowercase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from freshline_core.text.languages import COMPOUNDING, DETECTED, ENGLISH_FUNCTION_WORDS, guess_language
from freshline_core.text.terms import word_terms
from freshline_core.text.usage import LANGUAGES, MAJOR, usage

Frequency = Callable[[NDArray[np.uint64]], NDArray[Any]]
"""How often the caller's documents hold each of these terms."""

_WORD = re.compile(r"(?<![^\s(\"“‘])[^\W\d_\u2e80-\uffff]{5,30}+(?![^\s)\"”,;:?!.]|[.:]\w)")
"""One that stands alone: part of a code, an address or a contraction is left as it is."""
_MAX_CORRECTED = 4
_LONG_WORD = 8
"""From this many letters, a word may have two slips, or be a name, and still be recognised."""
_MIN_PART = 3
_VOWELS = "aeiou"
_AS_ENGLISH = ("ja", "ko", "th", "zh", "none")
_REAL = np.array([3 if language == "en" else 2.3 for language in LANGUAGES])
"""From this usage, a word is real though a dictionary lacks it. English has the best one, and the most listed slips."""
_COMMON = 4
_FOREIGN_LEAD = 0.5
"""A word that has this much more usage in another language belongs to that one."""
_ENDINGS = ("", "s", "e", "y", "ed", "ing", "ion", "ate", "ity", "al", "a", "o", "en", "er", "ar", "ir")


def correct(query: str, languages: Collection[str], is_known: Callable[[str], bool], frequency: Frequency) -> str:
    """`is_known` tells whether the caller's documents hold a word of the query."""

    def is_open(match: re.Match[str]) -> bool:
        """A short name that differs by a letter is more likely another name than a slip."""
        typed, word = match[0], match[0].lower()
        may_be_name = typed != word and (typed != typed.capitalize() or (match.start() > 0 and len(word) < _LONG_WORD))
        return not may_be_name or query.isupper()

    def corrected(match: re.Match[str]) -> str:
        typed, word = match[0], match[0].lower()
        if not is_open(match) or word in foreign:
            return typed
        return _cased((_respelling(word, languages) if is_known(word) else corrections.get(word)) or typed, typed)

    words = dict.fromkeys(match[0].lower() for match in _WORD.finditer(query) if is_open(match))
    unknown = [*islice(filterfalse(is_known, words), _MAX_CORRECTED)]
    spoken = {"en" if language in _AS_ENGLISH else language for language in languages}
    if COMPOUNDING.isdisjoint(languages):
        unknown = [word for word in unknown if not any(word in dictionary(language) for language in spoken)]
    if not unknown or _is_foreign(query, spoken):
        return query
    foreign = _foreign_words(query, [*words], spoken)
    corrections = {word: _correction(word, languages, frequency) for word in unknown if word not in foreign}
    return _WORD.sub(corrected, query) if any(corrections.values()) else query


@cache
def dictionary(language: str) -> Mapping[str, int]:
    """Words with how common they are. Empty for a language that has none."""
    from spellchecker import SpellChecker

    language = "en" if language in _AS_ENGLISH else language
    return SpellChecker(language).word_frequency.dictionary if language in SpellChecker.languages() else {}


def _is_foreign(query: str, spoken: set[str]) -> bool:
    """Whether it is in a language that no document is in. Of some languages that cannot be told."""
    if not spoken.issubset(DETECTED):
        return False
    language = guess_language(query, "en" if "en" in spoken else min(spoken))
    if language == "und":
        return spoken == {"en"}
    return ("en" if language in _AS_ENGLISH else language) not in spoken


def _foreign_words(query: str, words: list[str], spoken: set[str]) -> set[str]:
    """Good words of other languages. But in an English sentence, a long one such as `profesional` is a slip."""
    is_sentence = not ENGLISH_FUNCTION_WORDS.isdisjoint(query.lower().split()) and guess_language(query) == "en"
    found = usage([word.casefold() for word in words])
    if is_sentence or (usage(query.casefold().split())[:, 0] >= _COMMON).any():  # `email adress` is not Swedish.
        found[:, len(MAJOR) :] = 0
    leads = found.max(axis=1) - found[:, _places(spoken)].max(axis=1, initial=0)
    return {
        word
        for word, lead in zip(words, leads, strict=True)
        if (lead > _FOREIGN_LEAD and not (is_sentence and len(word) >= _LONG_WORD))
        or (spoken == {"en"} and not word.isascii())
    }


def _listed(words: Collection[str], languages: Collection[str], least: NDArray[Any] = _REAL) -> set[str]:
    """Those that a dictionary of these languages has, or that have this usage in one of them."""
    is_common = (usage([word.casefold() for word in words]) >= least)[:, _places(languages)]
    in_dictionaries = (word for language in languages for word in filter(dictionary(language).__contains__, words))
    return {*compress(words, map(any, is_common)), *in_dictionaries}


def _places(languages: Collection[str]) -> list[int]:
    return [place for place, language in enumerate(LANGUAGES) if language in languages]


def _is_invented(spelling: str, languages: Collection[str]) -> bool:
    """Of one that is not a real word. The index knows only stems, so `viewe` seems to be held wherever `view` is,
    while nothing but `pydantic` accounts for its stem."""
    if spelling.endswith("s") and _listed([spelling[:-1]], languages):
        return False
    starts = (spelling[:size] for size in range(max(len(spelling) - 6, _MIN_PART), len(spelling) + 1))
    relatives = [*_listed([start + ending for start in starts for ending in _ENDINGS], languages)]
    terms = (word_terms([spelling, *relatives], language) for language in languages)
    return any(own in others for own, *others in terms)


def _cased(word: str, typed: str) -> str:
    return word.upper() if typed.isupper() else word.capitalize() if typed.istitle() else word


def _respelling(word: str, languages: Collection[str]) -> str | None:
    """For a slip that stemming forgives, as in `submiting`. It is mended only along with one that it does not."""
    for language in sorted(languages):
        if (words := dictionary(language)) and not _listed([word], languages):
            real = sorted({slip for slip in _slips(word) if slip in words}, key=lambda slip: (-words[slip], slip))
            own, *terms = word_terms([word, *real], language)
            if own in terms:
                return real[terms.index(own)]
    return None


def _correction(word: str, languages: Collection[str], frequency: Frequency) -> str | None:
    dictionaries = [dictionary(language) for language in sorted(languages)]

    def commonness(spelling: str) -> int:
        return sum(words.get(spelling, 0) for words in dictionaries)

    def seen(spellings: Collection[str]) -> dict[str, int]:
        listed = list(spellings)
        hashes = np.concatenate([word_terms(listed, language) for language in sorted(languages)])
        distinct, places = np.unique(hashes, return_inverse=True)
        counts = frequency(distinct)[places].reshape(len(languages), -1).max(axis=0)
        return {spelling: int(count) for spelling, count in zip(listed, counts, strict=True) if count}

    seams = range(_MIN_PART, len(word) - _MIN_PART + 1)
    near, slips = set[str](), set(_slips(word))
    if not _listed([word], languages):
        near = slips | set(_edits(word))
    elif COMPOUNDING.isdisjoint(languages) or word in dictionary("en"):
        return None
    twice = {again for once in slips for again in _slips(once)} if near and len(word) >= _LONG_WORD else set()
    far = {each for words in dictionaries for each in twice if each in words}
    counts = seen({*near, *far, *(word[:seam] for seam in seams), *(word[seam:] for seam in seams)})
    real, rare = _listed(counts, languages), _listed(counts, languages, np.array(1))

    def is_word(spelling: str) -> bool:
        return spelling in rare or (spelling in counts and not _is_invented(spelling, languages))

    def merit(spelling: str) -> tuple[bool, bool, bool, int, int, str]:
        """Many share a stem. A real word comes first, then a likely slip, then what the documents say most."""
        return spelling in real, spelling in rare, spelling in slips, counts[spelling], commonness(spelling), spelling

    for spellings in (near, far):
        if best := next(filter(is_word, sorted(spellings & counts.keys(), key=merit, reverse=True)), None):
            return best

    def is_part(part: str) -> bool:
        return part in rare or (len(part) >= _LONG_WORD and is_word(part))

    parted = (seam for seam in seams if is_part(word[:seam]) and is_part(word[seam:]))
    seam = max(parted, key=lambda seam: (min(counts[word[:seam]], counts[word[seam:]]), seam), default=0)
    return f"{word[:seam]} {word[seam:]}" if seam else None


def _slips(word: str) -> Iterator[str]:
    """The commonest mistakes undone: letters swapped, doubled or not, and a vowel wrong or left out."""
    for place, letter in enumerate(word):
        before, after = word[:place], word[place + 1 :]
        yield before + after[:1] + letter + after[1:]
        yield before + letter * 2 + after
        if letter in _VOWELS or after.startswith(letter):
            yield before + after
        for vowel in _VOWELS:
            yield before + letter + vowel + after
            if letter in _VOWELS:
                yield before + vowel + after


def _edits(word: str) -> Iterator[str]:
    """One letter added, dropped or changed."""
    letters = {*ascii_lowercase, *word} if min(word) <= "z" else set(_alphabet(word))
    for place in range(len(word) + 1):
        before, after = word[:place], word[place:]
        yield before + after[1:]
        for letter in letters:
            yield before + letter + after
            yield before + letter + after[1:]


def _alphabet(word: str) -> Iterator[str]:
    """The small letters of another script, which Unicode keeps close together."""
    nearby = map(chr, range(ord(min(word)) - 32, ord(min(word)) + 33))
    return (letter for letter in nearby if letter.isalpha() and not letter.isupper())
