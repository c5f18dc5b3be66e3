"""Whether a text could tell of someone or something in particular, as "Resolved." cannot."""

import regex

from freshline_core.text.languages import ENGLISH_FUNCTION_WORDS

_TELLING_WORDS = 12
"""So many different ones are hardly written twice by chance."""
_LONGEST_STOCK_BYTES = 2_000

_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{1,4}|\w+")
_WHEN = regex.compile(r"\d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?|\b\d\d?[./]\d\d?[./]\d{2,4}\b|\b\d\d?:\d\d(?::\d\d)?")
_HANDLE = regex.compile(r"@\w|://|(?:\d[ ,./()-]{0,2}){5}|[A-Za-z]\d+[A-Za-z]|\d[A-Za-z]+\d|[A-Za-z]-?\d{3}")
"""An address, a long number or a code."""
_CAPITALS = regex.compile(r"\b(\p{Lu}\p{Ll}+) (\p{Lu}\p{Ll}+)\b")
_LOWER = regex.compile(r"(?<![\w'’])\p{Ll}")


def identifies(body: str | bytes) -> bool:
    """Bytes that are not text do."""
    if len(body) > _LONGEST_STOCK_BYTES:
        return True
    try:
        text = _WHEN.sub(" ", body if isinstance(body, str) else body.decode())
    except UnicodeDecodeError:
        return True
    return len(set(_WORD.findall(text.casefold()))) >= _TELLING_WORDS or bool(_HANDLE.search(text)) or _has_name(text)


def _has_name(text: str) -> bool:
    """Two words with capitals, in a text that does not give one to every word."""
    pairs = _CAPITALS.findall(text, overlapped=True) if _LOWER.search(text) else []
    return any(ENGLISH_FUNCTION_WORDS.isdisjoint(map(str.casefold, pair)) for pair in pairs)
