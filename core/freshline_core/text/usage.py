"""How common a word is in each language that is written in Latin letters, from the lists of `wordfreq`.

Usage is on the Zipf scale: the logarithm of a word's occurrences in a billion words, so 3 for one in a million.
"""

import threading
from collections.abc import Sequence
from functools import cache

import mmh3
import numpy as np
from numpy.typing import NDArray

MAJOR = ("en", "de", "es", "fr", "it", "nl", "pt")
"""These are known down to a usage of 2, and the others down to 3."""
LANGUAGES = (
    *MAJOR,
    "ca",
    "cs",
    "da",
    "fi",
    "hr",
    "hu",
    "id",
    "lt",
    "lv",
    "nb",
    "pl",
    "ro",
    "sk",
    "sl",
    "sv",
    "tr",
    "vi",
)

_LISTED_AS = {"hr": "sh"}
_loading = threading.Lock()


def usage(words: Sequence[str]) -> NDArray[np.float64]:
    """By word, in folded case, and language. It is 0 where a language lacks the word."""
    with _loading:
        table = _table()
    keys = _keys(words)
    entries = table.take(table.searchsorted(keys)[:, None] + np.arange(len(LANGUAGES)), mode="clip")
    rows, columns = np.nonzero(entries >> 16 == keys[:, None] >> 16)
    entries, found = entries[rows, columns], np.zeros((len(words), len(LANGUAGES)))
    found[rows, entries >> 8 & 0xFF] = (entries & 0xFF) / 10
    return found


def _keys(words: Sequence[str]) -> NDArray[np.int64]:
    return np.array([mmh3.hash64(word)[0] for word in words], np.int64) & ~0xFFFF


@cache
def _table() -> NDArray[np.int64]:
    """`hash << 16 | language << 8 | tenths of usage`, sorted. As strings, these words would take ten times the room."""
    import wordfreq

    parts = []
    for number, language in enumerate(LANGUAGES):
        size, rarest = ("large", 700) if language in MAJOR else ("small", 600)
        # The words in place `n` make up 10 ** (-n / 100) of a text each.
        places = wordfreq.read_cBpack(wordfreq.available_languages(size)[_LISTED_AS.get(language, language)])
        parts += [_keys(words) | number << 8 | (900 - place) // 10 for place, words in enumerate(places[:rarest])]
    return np.sort(np.concatenate(parts))
