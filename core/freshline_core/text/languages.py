"""Language codes, their stemmers and function words, and which language a text is in."""

import re
import unicodedata
from functools import cache, lru_cache

import numpy as np
import regex
from numpy.typing import NDArray

from freshline.errors import Invalid
from freshline_core.text.usage import LANGUAGES, MAJOR, usage

AUTO = "auto"
"""As a source's language: each document's is detected."""

STEMMERS = {
    "ar": "arabic", "ca": "catalan", "da": "danish", "de": "german", "el": "greek", "en": "english",
    "eo": "esperanto", "es": "spanish", "et": "estonian", "eu": "basque", "fi": "finnish", "fr": "french",
    "ga": "irish", "hi": "hindi", "hu": "hungarian", "hy": "armenian", "id": "indonesian", "it": "italian",
    "lt": "lithuanian", "nb": "norwegian", "ne": "nepali", "nl": "dutch", "no": "norwegian", "pt": "portuguese",
    "ro": "romanian", "ru": "russian", "sr": "serbian", "sv": "swedish", "ta": "tamil", "tr": "turkish",
    "yi": "yiddish",
    # The Latin words inside these languages are mostly English.
    "ja": "english", "ko": "english", "th": "english", "zh": "english",
}  # fmt: skip

DETECTED = (*LANGUAGES, "ar", "el", "hi", "ru")
"""Other scripts have nothing to stem but the English words among them."""

COMPOUNDING = frozenset({"af", "da", "de", "et", "fi", "hu", "nb", "nl", "no", "sv"})
"""These write a compound as one word."""

ENGLISH_FUNCTION_WORDS = frozenset(
    """a about also am an and any are as at be because been being but by can could d did do does doing for from had
    has have having he her hers him his how i if in into is it its ll m many me much my of on onto or our ours re s
    shall she should so some such t than that the their theirs them then there these they this those to ve was we were
    what when where whether which while who whom whose why will with would you your yours""".split()  # noqa: SIM905
)

CHINESE_ASKS = "多[少久长]|什么|怎么|如何|哪|谁|几|[吗呢]"
"""Its question words, which may stand anywhere in a clause."""

_WORD = re.compile(r"(?<![\w./@\\=<$#])(?<!--)[^\W\d_]++(?![\w/@\\(=]|[.:]\w)")
"""One that is no part of a code, a path or an address."""
_NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}--\p{Common}]", regex.V1)
_SCRIPTS = {
    "ja": regex.compile(r"[\p{Hiragana}\p{Katakana}]"),
    "ko": regex.compile(r"\p{Hangul}"),
    "zh": regex.compile(r"\p{Han}"),
    "ru": regex.compile(r"\p{Cyrillic}"),
    "ar": regex.compile(r"\p{Arabic}"),
    "el": regex.compile(r"\p{Greek}"),
    "he": regex.compile(r"\p{Hebrew}"),
    "hi": regex.compile(r"\p{Devanagari}"),
    "th": regex.compile(r"\p{Thai}"),
}
"""Each script stands for its most written language."""
_GREEK_SYMBOL = regex.compile(r"(?<!\p{Greek})\p{Greek}{1,2}(?!\p{Greek})")

# Odds and usage are powers of ten.
_UNLISTED = 1.5
"""The usage of a word that a language's list lacks."""
_BORROWED = 2.5
"""Any text may hold an English word, and an English text any other, this much less often than in its own language."""
_AS_LAST_PART = 0.8
"""A compound is this much rarer than the word that it ends in."""
_MIN_PART = 4
_MAX_COMPOUND = 40
_NAME_WEIGHT = 0.3
_AGAINST = np.array([1.2 if language in MAJOR else 3.5 for language in LANGUAGES])
"""The odds against a language other than the expected one, before a word is read."""
_AGAINST_KEYWORDS = 2
"""The further odds where each word is an everyday one in English, as in `per diem` or `ls -la`."""
_EVERYDAY = 2.8
_SURE = 4
"""The further odds that it takes to store a text in that language."""
_COMPOUNDS = np.array([language in COMPOUNDING or language == "en" for language in LANGUAGES])
_WORDS_READ = 60
_SAMPLE_CHARACTERS = 200
_CHARACTERS_PER_TELLTALE = 200


def check_language(language: str) -> None:
    if language not in (AUTO, "none") and language not in STEMMERS and language not in _stop_words():
        known = ", ".join(sorted({*STEMMERS, *_stop_words()}))
        raise Invalid(f"language: {language!r} is not known; choose `auto`, `none` or one of {known}")


def stop_words(language: str) -> frozenset[str]:
    """A broad list, which holds some words that matter as well."""
    return _stop_words().get(language, frozenset())


def function_words(language: str) -> frozenset[str]:
    return ENGLISH_FUNCTION_WORDS if language == "en" else stop_words(language)


@lru_cache(maxsize=256)  # Each stage of a search asks.
def guess_language(text: str, default: str = "en") -> str:
    """By script, then by how common its words are. `default` if it gives nothing away, and `und` if it is unknown."""
    return _guess(text, default, 0)


def detect_language(text: str, default: str = "en") -> str:
    """One of `DETECTED`, to store a text in. A text with no sign of another language than English costs little."""
    if len(text) > 3 * _SAMPLE_CHARACTERS:
        starts = (0, (len(text) - _SAMPLE_CHARACTERS) // 2, len(text) - _SAMPLE_CHARACTERS)
        text = " ".join(text[start : start + _SAMPLE_CHARACTERS] for start in starts)
    if default == "en" and _is_plainly_english(text):
        return default
    language = _guess(text, default, _SURE)
    return language if language in DETECTED else default if language == "und" else "en"


def language_of_passage(text: str) -> str:
    """As `detect_language`, but also one that has a script of its own and needs no stemmer, such as Chinese."""
    script, is_mostly = _script(text[: 3 * _SAMPLE_CHARACTERS])
    return script if script and is_mostly else detect_language(text)


def _is_plainly_english(text: str) -> bool:
    if _CHARACTERS_PER_TELLTALE * (text.count(" the ") + text.count(" and ") - 1) > len(text):
        return True
    words = set(text.lower().split())
    foreign, english = len(words & _foreign_function_words()), len(words & ENGLISH_FUNCTION_WORDS)
    return foreign < english + text.isascii()


def _guess(text: str, default: str, margin: float) -> str:
    script, is_mostly = _script(text)
    if script and is_mostly:
        return script
    words = _words(text)
    expected = LANGUAGES.index(default if default in LANGUAGES else "en")
    listed = usage([word.casefold() for word in words])
    are_english_keywords = not expected and "?" not in text and (listed[:, 0] >= _EVERYDAY).all()
    against = _AGAINST + margin + _AGAINST_KEYWORDS * are_english_keywords
    against[0] = min(against[0], margin)  # English is never a surprise.
    against[expected] = -1e-6
    language = LANGUAGES[int((_fit(words, listed) - against).argmax())]
    # One foreign name does not change the language of a sentence, but a few keywords go with the script.
    is_sentence = any(len(word) > 1 and word.lower() in function_words(language) for word in words)
    if script and not is_sentence:
        return script
    if language != LANGUAGES[expected] or (is_sentence and language == "en"):
        return language
    is_strange = any(not (word.isascii() or english) for word, english in zip(words, listed[:, 0], strict=True))
    return "und" if default == "en" and is_strange else default


def _script(text: str) -> tuple[str | None, bool]:
    """The language of its letters that are not Latin, and whether it has many. A CJK character is half a word."""
    if text.isascii():
        return None, False
    text = _GREEK_SYMBOL.sub(" ", text)  # As in TNF-α or 5 μg.
    if not (letters := len(_NOT_LATIN.findall(text))):
        return None, False
    language = next((language for language, script in _SCRIPTS.items() if script.search(text)), "und")
    return language, 3 * letters >= sum(map(str.isalpha, text))


def _words(text: str) -> list[str]:
    text = text[: 20 * _WORDS_READ]
    words = _WORD.findall(text if text.isascii() else _NOT_LATIN.sub(" ", unicodedata.normalize("NFC", text)))
    return list(dict.fromkeys(words))[:_WORDS_READ]


def _fit(words: list[str], listed: NDArray[np.float64]) -> NDArray[np.float64]:
    """The likelihood of these words in each language. Names and acronyms count less."""
    folded = [word.casefold() for word in words]
    found = listed.copy()
    for place in np.flatnonzero(~found.any(axis=1)).tolist():
        found[place] = _as_compound(folded[place])
    found = np.maximum(found, _UNLISTED)
    found[:, 0] = np.maximum(found[:, 0], found[:, : len(MAJOR)].max(axis=1, initial=0) - _BORROWED)
    is_lent = np.array([word not in ENGLISH_FUNCTION_WORDS for word in folded], bool)
    found = np.maximum(found, ((found[:, 0] - _BORROWED) * is_lent)[:, None])
    has_small = any(map(str.islower, words))
    weights = [
        _NAME_WEIGHT if has_small and not word[int(not place) :].islower() else 1 for place, word in enumerate(words)
    ]
    return np.asarray(np.array(weights) @ found)


def _as_compound(word: str) -> NDArray[np.float64] | float:
    """Its usage in each language that has both of its parts, which an `s` may join."""
    seams = range(_MIN_PART, len(word) - _MIN_PART + 1) if len(word) <= _MAX_COMPOUND else ()
    if not seams:
        return 0
    parts = [part for seam in seams for part in (word[:seam], word[:seam].removesuffix("s"), word[seam:])]
    first, unjoined, last = usage(parts).reshape(len(seams), 3, -1).transpose(1, 0, 2)
    return np.asarray(((last * (first + unjoined > 0)).max(axis=0) - _AS_LAST_PART) * _COMPOUNDS)


@cache
def _stop_words() -> dict[str, frozenset[str]]:
    import stopwordsiso

    return {language: frozenset(stopwordsiso.stopwords(language)) for language in sorted(stopwordsiso.langs())}


@cache
def _foreign_function_words() -> frozenset[str]:
    return frozenset().union(*map(stop_words, LANGUAGES[1:])) - ENGLISH_FUNCTION_WORDS
