"""Language codes, their stemmers and function words, and a cheap guess at the language of a query."""

from collections import Counter
from functools import cache, lru_cache

import regex

from freshline.errors import Invalid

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

COMPOUNDING = frozenset({"af", "da", "de", "et", "fi", "hu", "nb", "nl", "no", "sv"})
"""These write a compound as one word."""

ENGLISH_FUNCTION_WORDS = frozenset(
    """a about also am an and any are as at be because been being but by can could d did do does doing for from had
    has have having he her hers him his how i if in into is it its ll m many me much my of on onto or our ours re s
    shall she should so some such t than that the their theirs them then there these they this those to ve was we were
    what when where whether which while who whom whose why will with would you your yours""".split()  # noqa: SIM905
)

_WORD = regex.compile(r"[\p{L}\p{M}]+")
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


def check_language(language: str) -> None:
    if language != "none" and language not in STEMMERS and language not in _stop_words():
        known = ", ".join(sorted({*STEMMERS, *_stop_words()}))
        raise Invalid(f"language: {language!r} is not known; choose `none` or one of {known}")


def stop_words(language: str) -> frozenset[str]:
    """A broad list, which holds some words that matter as well."""
    return _stop_words().get(language, frozenset())


def guess_language(text: str, default: str = "en") -> str:
    """By script, then by function words; `default` for Latin text that gives nothing away, and `und` if unknown."""
    return _guess(text.lower(), default)


@lru_cache(maxsize=64)  # Each stage of a search asks.
def _guess(text: str, default: str) -> str:
    foreign = 0
    if not text.isascii():
        text = _GREEK_SYMBOL.sub(" ", text)  # As in TNF-α or 5 μg.
        foreign = len(_NOT_LATIN.findall(text))
    words = {word for word in _WORD.findall(text) if len(word) > 1 or not word.isascii()}
    english = words & ENGLISH_FUNCTION_WORDS
    # One foreign name does not change the language of an English sentence, but a CJK character is half a word.
    if foreign and (not english or 3 * foreign >= sum(map(str.isalpha, text))):
        return next((language for language, script in _SCRIPTS.items() if script.search(text)), "und")
    accented = not all(map(str.isascii, words))
    if votes := Counter(language for word in words for language in _voters().get(word, ())):
        language = min(votes, key=lambda code: (-votes[code], code not in (default, "de", "es", "fr"), code))
        if votes[language] + accented >= max(2, 2 * len(english - stop_words(language)) + 1, len(words) / 5):
            return language
    if english:
        return "en"
    return "und" if accented and default == "en" else default


@cache
def _stop_words() -> dict[str, frozenset[str]]:
    import stopwordsiso

    return {language: frozenset(stopwordsiso.stopwords(language)) for language in sorted(stopwordsiso.langs())}


@cache
def _voters() -> dict[str, list[str]]:
    """For each function word that is not also an English one, the languages that have it."""
    voters: dict[str, list[str]] = {}
    for language, words in _stop_words().items():
        if language != "en":
            for word in words - ENGLISH_FUNCTION_WORDS:
                if len(word) > 1:
                    voters.setdefault(word, []).append(language)
    return voters
