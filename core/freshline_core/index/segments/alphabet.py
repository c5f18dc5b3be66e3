"""The order in which people look texts up, in no language in particular: by their letters, then accents, then case."""

import unicodedata

_SIGNS = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
"""In Unicode's default order. They all come before the digits."""
_ALIKE = {
    **{"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "ŧ": "t", "ŋ": "n", "ə": "e"},
    **{"й": "иӿ", "і": "иӽ", "ї": "иӾ", "є": "еӿ", "ґ": "гӿ"},  # Letters of their own, after another.
    **{"‘": "'", "’": "'"},
    **{chr(code): chr(code - 0x60) for code in range(0x30A1, 0x30F7)},  # Katakana goes with hiragana.
}
_ALIKE_BY_CATEGORY = {"Pd": "-", "Pi": '"', "Pf": '"', "Ps": "(", "Pe": ")"}


class _Letters(dict[int, str]):
    """What each character counts as at first. It fills as characters are met."""

    def __missing__(self, code: int) -> str:
        parts = unicodedata.normalize("NFKD", _ALIKE.get(chr(code), chr(code))).casefold()
        self[code] = "".join(_plain(letter) for part in parts for letter in _ALIKE.get(part, part))
        return self[code]


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if unicodedata.combining(character) or category == "Cf":
        return ""
    if category[0] in "PSZ":
        sign = _ALIKE_BY_CATEGORY.get(category, "$")
        return chr(1 + _SIGNS.index(character if character in _SIGNS else sign))
    return character


_LETTERS = _Letters()


def alphabetical(text: str) -> tuple[str, str, str]:
    folded = text.casefold()
    return folded.translate(_LETTERS), folded, text
