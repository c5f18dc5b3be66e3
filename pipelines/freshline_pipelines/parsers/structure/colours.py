"""Whether text can be told from what is behind it."""

import re

Colour = tuple[int, ...]
"""Red, green and blue, each up to 255."""

WHITE, BLACK = (255, 255, 255), (0, 0, 0)

_ALIKE = 8
_HEX = re.compile(r"#?(?:[0-9a-f]{2})?([0-9a-f]{6})", re.IGNORECASE)


def from_hex(text: str) -> Colour | None:
    return tuple(bytes.fromhex(found[1])) if (found := _HEX.fullmatch(text)) else None


def blends(ink: Colour | None, ground: Colour | None) -> bool:
    """A colour that is not known may be any."""
    return bool(ink and ground and all(abs(one - other) <= _ALIKE for one, other in zip(ink, ground, strict=True)))
