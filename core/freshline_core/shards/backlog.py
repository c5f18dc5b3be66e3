"""Revisions that the ledger holds and that still need parsing, or need it again."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from freshline_core.clock import SECOND_US
from freshline_core.ledger.documents import current, readings
from freshline_core.ledger.encryption.sealed import Fields
from freshline_core.ledger.ledger import Ledger
from freshline_core.shards.changes import Content

_ABANDONED_AFTER_US = 10 * SECOND_US


class Unfinished(NamedTuple):
    id: str
    position: int

    @classmethod
    def of(cls, document: Fields) -> "Unfinished":
        return cls(document["id"], document["content_position"])


def abandoned(ledger: Ledger, tenant: str, source: str, before_us: int | None = None) -> list[Unfinished]:
    """Pending for so long that whoever observed them has probably died. Doing them twice is harmless."""
    found = current.pending_documents(ledger, tenant, source, before_us or ledger.clock() - _ABANDONED_AFTER_US)
    return [*map(Unfinished.of, found)]


def awaiting_ocr(ledger: Ledger, tenant: str, source: str) -> list[Unfinished]:
    """Served, but for their scanned pages."""
    return [*map(Unfinished.of, readings.documents_awaiting_ocr(ledger, tenant, source))]


def quarantined(ledger: Ledger, tenant: str, source: str, ids: Collection[str] | None = None) -> list[Unfinished]:
    wanted = None if ids is None else set(ids)
    found = current.failed_documents(ledger, tenant, source)
    return [Unfinished.of(each) for each in found if wanted is None or each["id"] in wanted]


def outmoded(
    ledger: Ledger, tenant: str, source: str, pipeline: str, parser_of: Callable[[str], str]
) -> list[Unfinished]:
    """Indexed, or quarantined, by another version of the parser, splitter or analyser than today's."""
    return [
        Unfinished.of(each)
        for each in current.processed_otherwise(ledger, tenant, source, pipeline)
        if (each["state"] == "indexed" and each["pipeline"] != pipeline)
        or (each["filename"] and each["parser"] != parser_of(each["filename"]))
    ]


def stored_content(ledger: Ledger, tenant: str, position: int) -> Content | None:
    """What parsing needs. `None` if the revision could not be read in the first place, or has been erased."""
    match current.stored_body(ledger, tenant, position):
        case content, bytes(payload):
            return Content(payload=payload, filename=content["filename"], title=content["title"])
        case content, str(text):
            return Content(text=text, title=content["title"])
    return None
