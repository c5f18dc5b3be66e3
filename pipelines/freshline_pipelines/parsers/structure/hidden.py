"""Keeps account of whether a file holds something that a person who opens it would not see.

Readers nest, as a workbook does in a mail, so each tells whoever is watching and none has to pass the finding up.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

_FOR_A_TOOL = re.compile(
    r"\s*(?:(?:markdown)?lint[ -](?:dis|en)able[\w -]*|prettier-ignore[\w-]*"
    r"|vale o(?:n|ff)|/?toc|tocstop|more|truncate)\s*",
    re.IGNORECASE,
)


@dataclass
class Finding:
    shows_all: bool = True


_finding: ContextVar[Finding | None] = ContextVar("finding", default=None)


@contextmanager
def watching() -> Iterator[Finding]:
    token = _finding.set(finding := Finding())
    try:
        yield finding
    finally:
        _finding.reset(token)


def is_in_question() -> bool:
    """Whether it is still worth looking."""
    finding = _finding.get()
    return finding is not None and finding.shows_all


def notice(is_there: object = True) -> None:
    """Something is hidden, or cannot be looked into."""
    if is_there and (finding := _finding.get()):
        finding.shows_all = False


def leave_out(text: str | None) -> str:
    """What stands in the place of hidden text. Spaces and signs alone hide nothing."""
    notice(text and any(map(str.isalnum, text)))
    return ""


def leave_out_comment(text: str) -> str:
    return "" if _FOR_A_TOOL.fullmatch(text) else leave_out(text)
