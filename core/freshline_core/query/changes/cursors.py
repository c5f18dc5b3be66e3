"""A cursor is sealed, since its positions would tell how much else has been written."""

from typing import NamedTuple

from freshline.errors import Invalid
from freshline_core.ledger.ledger import Ledger
from freshline_core.query.messages import Query


class Cursor(NamedTuple):
    """The edit after which a page starts."""

    position: int
    place: int
    newest: int = 0
    """With a query, the position of the newest edit that the first page ranked."""


def sealed(ledger: Ledger, query: Query, cursor: Cursor) -> str:
    plain = "".join(f"{each:016x}" for each in cursor)
    tag = ledger.opaque("changes", query.tenant, query.text or "", plain)[:16]
    return tag + _masked(ledger, tag, plain)


def opened(ledger: Ledger, query: Query) -> Cursor | None:
    if query.cursor is None:
        return None
    plain = _masked(ledger, query.cursor[:16], query.cursor[16:])
    cursor = Cursor(*(int(plain[start : start + 16], 16) for start in (0, 16, 32)))
    if sealed(ledger, query, cursor) != query.cursor:
        raise Invalid("cursor: expected the `next_cursor` of a request with the same query")
    return cursor


def _masked(ledger: Ledger, tag: str, digits: str) -> str:
    pad = "".join(ledger.opaque("changes pad", tag, part)[:16] for part in "123")
    return f"{int(digits, 16) ^ int(pad, 16):048x}"
