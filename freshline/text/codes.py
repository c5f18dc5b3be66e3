"""Codes: words and numbers that mean something only together, such as `ERR_4012`, `v2.3.1` and `PEP 8`.

Each becomes one term beside its parts, spelled the same way however it was joined: `PEP 8`, `pep-0008` and `PEP8`.
"""

import re

from freshline.text.languages import ENGLISH_FUNCTION_WORDS

_JOINED = re.compile(r"(?<![a-z0-9])(?=[a-z.-]{0,40}[0-9_])[a-z0-9]++(?:(?:_++|[.-])[a-z0-9]++)*+")
_NUMBERED = re.compile(r"(?<![a-z0-9_])([a-z]{2,}+)\s#?(\d++(?:\.\d++)*+)(?![a-z_])")
_MARK = re.compile(r"[0-9_]")
_PART = re.compile(r"[a-z]+|[0-9]+")
_IDENTIFIER = re.compile(
    r"""(?<![A-Za-z0-9_.-])(?:
        [A-Za-z0-9]++(?:[.-][A-Za-z0-9]++)*+(?:_++[A-Za-z0-9]++(?:[.-][A-Za-z0-9]++)*+)++  # ERR_4012, max_retries
      | (?:[vV]\d++|\d++\.\d++)(?:\.\d++)++(?:-[A-Za-z0-9]++(?:\.\d++)?)?                  # v2.3, 2.3.1-rc1
      | [A-Z]{2,}+\ \#?\d++(?:\.\d++)*+(?![A-Za-z%])                                       # PEP 8
      | (?:[A-Z]++|[a-z]++)-?\d{3,}+(?:[.-]?[A-Za-z0-9]++)*+                               # CVE-2024-3094, E0502
    )""",
    re.VERBOSE,
)
_MAX_BARE_WORDS = 2


def codes(text: str) -> list[str]:
    """The codes of a text in lower case."""
    if not _MARK.search(text):
        return []
    spelled = [_spell(joined) for joined in _JOINED.findall(text)]
    spelled += (
        _spell(f"{word} {number}") for word, number in _NUMBERED.findall(text) if word not in ENGLISH_FUNCTION_WORDS
    )
    return [code for code in spelled if " " in code]


def identifiers(query: str) -> set[str]:
    """The codes that a query asks for exactly: those shaped like identifiers, or any code if it says little else.

    `IL-6` or `in 1984` inside a sentence is an ordinary word, which a good passage may well put another way.
    """
    if len(query.split()) <= _MAX_BARE_WORDS:
        return set(codes(query.casefold()))
    return {_spell(identifier.lower()) for identifier in _IDENTIFIER.findall(query)}


def _spell(code: str) -> str:
    parts = _PART.findall(code)
    if len(parts) > 2 and parts[0] == "v":
        del parts[0]
    if len(parts) == 2 and parts[0].isalpha():
        parts[1] = parts[1].lstrip("0") or "0"
    return " ".join(parts)
