"""Corrects the words of a query that are neither in the caller's documents nor in a dictionary.

The index holds hashes, so it cannot be asked for words like this one. Each near spelling is hashed instead, and the
index says which of them the caller may see. A hidden document can therefore never suggest a word.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from itertools import filterfalse, islice
from string import ascii_lowercase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from freshline.text.languages import COMPOUNDING
from freshline.text.terms import word_terms

Frequency = Callable[[NDArray[np.uint64]], NDArray[Any]]
"""How often the caller's documents hold each of these terms."""

_WORD = re.compile(r"(?<![^\s(\"“‘])[^\W\d_\u2e80-\uffff]{5,30}+(?![^\s)\"”,;:?!.]|[.:]\w)")
"""One that stands alone: part of a code, an address or a contraction is left as it is."""
_MAX_CORRECTED = 4
_LONG_WORD = 8
"""From this many letters, a word may have two slips, or be a name, and still be recognised."""
_MIN_PART = 3
_VOWELS = "aeiou"


def correct(query: str, languages: Collection[str], is_known: Callable[[str], bool], frequency: Frequency) -> str:
    """`is_known` tells whether the caller's documents hold a word of the query."""

    def is_open(match: re.Match[str]) -> bool:
        """A short name that differs by a letter is more likely another name than a slip."""
        typed, word = match[0], match[0].lower()
        may_be_name = typed != word and (typed != typed.capitalize() or (match.start() > 0 and len(word) < _LONG_WORD))
        return not may_be_name or query.isupper()

    def corrected(match: re.Match[str]) -> str:
        typed, word = match[0], match[0].lower()
        if not is_open(match):
            return typed
        return _cased((_respelling(word, languages) if is_known(word) else corrections.get(word)) or typed, typed)

    words = dict.fromkeys(match[0].lower() for match in _WORD.finditer(query) if is_open(match))
    unknown = islice(filterfalse(is_known, words), _MAX_CORRECTED)
    corrections = {word: _correction(word, languages, frequency) for word in unknown}
    return _WORD.sub(corrected, query) if any(corrections.values()) else query


@cache
def dictionary(language: str) -> Mapping[str, int]:
    """Words with how common they are. Empty for a language that has none."""
    from spellchecker import SpellChecker

    language = "en" if language in ("ja", "ko", "th", "zh", "none") else language
    return SpellChecker(language).word_frequency.dictionary if language in SpellChecker.languages() else {}


def _cased(word: str, typed: str) -> str:
    return word.upper() if typed.isupper() else word.capitalize() if typed.istitle() else word


def _respelling(word: str, languages: Collection[str]) -> str | None:
    """For a slip that stemming forgives, as in `submiting`. It is mended only along with one that it does not."""
    for language in sorted(languages):
        if (words := dictionary(language)) and word not in words:
            real = sorted({slip for slip in _slips(word) if slip in words}, key=lambda slip: (-words[slip], slip))
            own, *terms = word_terms([word, *real], language)
            if own in terms:
                return real[terms.index(own)]
    return None


def _correction(word: str, languages: Collection[str], frequency: Frequency) -> str | None:
    dictionaries = [dictionary(language) for language in sorted(languages)]

    def usage(spelling: str) -> int:
        return sum(words.get(spelling, 0) for words in dictionaries)

    def seen(spellings: Collection[str]) -> dict[str, int]:
        listed = list(spellings)
        hashes = np.concatenate([word_terms(listed, language) for language in sorted(languages)])
        distinct, places = np.unique(hashes, return_inverse=True)
        counts = frequency(distinct)[places].reshape(len(languages), -1).max(axis=0)
        return {spelling: int(count) for spelling, count in zip(listed, counts, strict=True) if count}

    seams = range(_MIN_PART, len(word) - _MIN_PART + 1)
    near, slips = set[str](), set(_slips(word))
    if not usage(word):
        near = slips | set(_edits(word))
    elif COMPOUNDING.isdisjoint(languages):
        return None
    twice = {again for once in slips for again in _slips(once)} if near and len(word) >= _LONG_WORD else set()
    far = {each for words in dictionaries for each in twice if each in words}
    counts = seen({*near, *far, *(word[:seam] for seam in seams), *(word[seam:] for seam in seams)})
    for spellings in (near, far):
        # Many spellings share a stem. A real word comes first, then a likely slip, then what the documents say most.
        if known := [each for each in spellings if each in counts]:
            return max(known, key=lambda each: (usage(each) > 0, each in slips, counts[each], usage(each), each))
    parted = [(min(counts.get(word[:seam], 0), counts.get(word[seam:], 0)), seam) for seam in seams]
    count, seam = max(parted, default=(0, 0))
    return f"{word[:seam]} {word[seam:]}" if count else None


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
