"""The one gate through which all work enters the ledger, whoever sends it. It keeps out what was erased."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from freshline_core.ledger import old_formats
from freshline_core.ledger.documents.current import located
from freshline_core.ledger.encryption.sealed import Fields
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.removal import erasures
from freshline_core.ledger.sources.policies import Source
from freshline_core.shards.changes import Change, Content, Extracted, Result, Work
from freshline_core.text.identifying import identifies

_ERASED = "this document was erased; an admin can lift the erasure"
_ERASED_CONTENT = "its content is that of a document which was erased; an admin can lift the erasure"


def body_mark(ledger: Ledger, tenant: str, body_hash: str) -> str:
    return ledger.opaque("body", tenant, body_hash)


class _Marks(NamedTuple):
    """The opaque names under which an erasure may have forbidden a change, beside its document's key."""

    place: tuple[str, ...] = ()
    body: tuple[str, ...] = ()


class Gate:
    def __init__(self, ledger: Ledger, transaction: Transaction, source: Source, work: Mapping[str, Work]) -> None:
        connection, tenant = transaction.connection, transaction.tenant
        self._source = source
        self._marks: dict[str, _Marks] = {}
        if erasures.has_marks(connection, tenant):
            self._marks = {key: _marks_of(ledger, tenant, source.name, item) for key, item in work.items()}
        offered = (mark for key, marks in self._marks.items() for mark in (key, *marks.place, *marks.body))
        self._erased = erasures.marked(connection, tenant, offered)

    def admit(self, key: str, item: Work, document: Fields | None) -> Work | Result:
        """The work to do, or the outcome of work that is to leave no trace."""
        place, _ = self._marks.get(key) or _Marks()
        if key in self._erased or (document is None and not self._erased.isdisjoint(place)):
            return Result("rejected", reason=_ERASED)
        if isinstance(item, Extracted):
            return item if document else Result("superseded")
        if item.rules and self._source.policy.rules not in (None, item.rules):
            return Result("superseded")
        if self._source.policy.is_deleted and item.op != "delete":
            return Result("rejected", reason=f"the source {self._source.name} was deleted")
        if item.content is None or not self.has_erased_content(key, item):
            return item
        if document is None or document["state"] == "absent":
            return Result("rejected", reason=_ERASED_CONTENT)
        # A twin that had those bytes before the erasure is a document of its own.
        return (
            item if document["body_hash"] == item.content.row["body_hash"] else replace(item, malformed=_ERASED_CONTENT)
        )

    def has_erased_content(self, key: str, change: Change) -> bool:
        _, body = self._marks.get(key) or _Marks()
        return change.content is not None and not self._erased.isdisjoint(body) and _identifies(change.content)


def _identifies(content: Content) -> bool:
    """Asked here, and not of the erased text, so that it holds for the marks of earlier releases too."""
    return identifies(content.text or content.payload or "")


def _marks_of(ledger: Ledger, tenant: str, source: str, item: Work) -> _Marks:
    if not isinstance(item, Change):
        return _Marks()
    locator = item.sighting and item.sighting.locator
    place = (located(ledger, tenant, source, locator),) if locator else ()
    if item.content is None:
        return _Marks(place)
    body_hash = item.content.row["body_hash"]
    old_mark = old_formats.body_mark(ledger.opaque, tenant, source, body_hash)
    return _Marks(place, (body_mark(ledger, tenant, body_hash), old_mark))
