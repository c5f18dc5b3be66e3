"""What parsing gives, and the pieces of Markdown that several formats write."""

import re
from collections.abc import Iterable
from typing import NamedTuple

MAX_FILE_BYTES = 64 * 2**20

_CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\ud800-\udfff\ufeff]")
_LINE_ENDS = re.compile(r"\r+\n|[\r\v\f\x85\u2028\u2029]")


class Parsed(NamedTuple):
    title: str | None
    """From the content, never from the file's name: a rename must not change what is embedded."""
    text: str
    """Markdown. In a paged format every page ends with a form feed; no other text holds one."""


class ParseError(Exception):
    """The file cannot be read. The message is the cause, and holds none of the file's text."""


def check_size(size_bytes: int, limit_bytes: int = MAX_FILE_BYTES) -> None:
    if size_bytes > limit_bytes:
        raise ParseError(f"too large: the limit is {limit_bytes // 2**20} MiB")


def tidy(text: str) -> str:
    return _LINE_ENDS.sub("\n", _CONTROLS.sub("", text)).replace("\xa0", " ").rstrip().lstrip("\n")


def one_line(text: str | None) -> str:
    return " ".join(tidy(text or "").split())


def paged(pages: Iterable[str]) -> str:
    return "".join(f"{tidy(page)}\n\f" for page in pages)


def table(rows: Iterable[Iterable[str]]) -> str:
    """Empty rows are dropped. Leading rows with a single cell are captions, and the first of the rest is the header."""
    cleaned = ([one_line(cell).replace("|", r"\|") for cell in row] for row in rows)
    filled = [row for row in cleaned if any(row)]
    if not filled:
        return ""
    start = next((number for number, row in enumerate(filled) if sum(map(bool, row)) > 1), 0)
    header, *body = filled[start:]
    lines = (f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))
    return "\n\n".join([*map("".join, filled[:start]), "\n".join(lines)])
