"""What parsing gives, and how it fails."""

import re
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

MAX_FILE_BYTES = 64 * 2**20

_CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\xad\u200b\ud800-\udfff\ufeff]")
_LINE_ENDS = re.compile(r"\r\r?\n|[\r\v\f\x85\u2028\u2029]")


class Parsed(NamedTuple):
    title: str | None
    """From the content, never from the file's name: a rename must not change what is embedded."""
    text: str
    """Markdown. In a paged format every page ends with a form feed; no other text holds one."""
    metadata: Mapping[str, Any]
    ocr_pages: Sequence[int]
    unread_pages: Sequence[int]
    shows_all: bool
    """Nothing hidden was left out of the text."""
    awaits_ocr: bool
    """The unread pages have not been tried."""


class PrintAmount(Enum):
    """How much print a picture seems to show."""

    NONE = auto()
    WORDS = auto()
    """No more than a logo has. It is worth a try, and no loss if nothing is read."""
    LINES = auto()


class ParseError(Exception):
    """The file cannot be read. The message is the cause, and holds none of the file's text."""


class NeedsOcr(Exception):
    """The file has nothing but scanned pages, and the caller asked not to wait for OCR."""


def tidy(text: str) -> str:
    return _LINE_ENDS.sub("\n", _CONTROLS.sub("", text)).replace("\xa0", " ").rstrip().lstrip("\n")


def one_line(text: str | None) -> str:
    return " ".join(_CONTROLS.sub("", text or "").split())
