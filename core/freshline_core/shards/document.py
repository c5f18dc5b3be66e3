"""A document's three registers, and the rule by which an event wins one. Nothing here touches storage.

Content, access and tombstone are each won by their highest revision, so any order of the same events ends the same.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from freshline.api.ingest import Outcome
from freshline_core.shards.changes import Change

NONE = -1


@dataclass
class Document:
    key: str
    source: str
    id: str
    secret: bytes
    number: int
    first_position: int
    numbered: bool | None = None
    """Whether its events carry revisions; otherwise arrival orders them."""
    content_ticket: int | None = None
    access_ticket: int | None = None
    """Of the last upsert or delete to arrive, and the last word on access, whether or not they changed anything."""
    seen_revision: int = NONE
    """The latest scan that read it, changed or not."""
    locator: str | None = None
    located: str | None = None
    """An opaque name for the locator, by which the document can be found."""
    fingerprint: str | None = None
    doubt: int | None = None
    doubted_by: int | None = None
    """What scans have been unable to confirm of it (see `freshness.standing`), and the first that was."""

    content_revision: int = NONE
    content_position: int | None = None
    digest: str | None = None
    body_hash: str | None = None
    filename: str | None = None
    given_title: str | None = None
    rejected: bool = False
    """The newest content stands for a rejected event, under a revision of its own that may be sent again."""
    state: Literal["absent", "pending", "indexed", "failed"] = "absent"
    """Of the newest content."""

    access_revision: int = NONE
    allow: list[str] | None = None
    """`None` follows the source's default."""
    hidden_until_revision: int = NONE
    """An access event could not be applied; no one sees the document until one at least this new is."""

    tombstone_revision: int = NONE

    served_revision: int = NONE
    """The newest content that was indexed, which lags while newer content is pending or has failed."""
    served_position: int | None = None
    served_digest: str | None = None
    served_allow: list[str] | None = None
    """The access that the served content had when newer content was observed."""
    version: int | None = None
    passages: int = 0
    parser: str | None = None
    pipeline: str | None = None
    partly_read: bool = False

    @property
    def is_outdated(self) -> bool:
        return self.served_position is not None and self.served_position != self.content_position

    def note_ticket(self, change: Change) -> None:
        if change.ticket is None or change.revision is not None:
            return
        if change.op != "access":
            self.content_ticket = max(self.content_ticket or 0, change.ticket)
        if change.op == "access" or change.allow is not None:
            self.access_ticket = max(self.access_ticket or 0, change.ticket)

    def forget_revisions(self) -> None:
        """Any event is then news. Its access goes too, or an old grant would outrank the next source's `allow`."""
        self.numbered, self.rejected, self.allow = None, False, None
        self.content_revision = self.access_revision = self.tombstone_revision = self.hidden_until_revision = NONE


class Ruling(NamedTuple):
    """An event's outcome, and the registers that it wins."""

    outcome: Outcome
    revision: int | None
    reason: str | None = None
    content: bool = False
    access: bool = False
    tombstone: bool = False
    hides: bool = False
    withholds: bool = False
    """No one sees the text that is served until newer content is."""


def judge(document: Document, change: Change, digest: str | None, floor: int) -> Ruling:
    """`floor` is the generation of the source's last complete scan."""
    verdict = _judge(document, change, digest, floor)
    return verdict if change.ticket is None or change.revision is not None else _in_order(document, change, verdict)


def _in_order(document: Document, change: Change, verdict: Ruling) -> Ruling:
    """An event without a revision wins no register that one which arrived after it has reached first."""
    assert change.ticket
    is_late = change.op != "access" and change.ticket < (document.content_ticket or 0)
    if is_late:
        # A delete still ends the text that waits for its successor to be parsed.
        withholds = verdict.withholds or change.op == "delete"
        verdict = verdict._replace(content=False, tombstone=False, withholds=withholds)
    if change.ticket < (document.access_ticket or 0):
        verdict, is_late = verdict._replace(access=False, hides=False), is_late or change.op == "access"
    if verdict.outcome == "rejected":
        return verdict
    if is_late:
        return verdict._replace(outcome="superseded", revision=verdict.revision if verdict.access else None)
    if verdict.outcome == "applied" and not (verdict.content or verdict.access or verdict.tombstone):
        return Ruling("duplicate", document.content_revision)
    return verdict


def _judge(document: Document, change: Change, digest: str | None, floor: int) -> Ruling:
    if reason := rejection(document, change):
        return _judge_rejected(document, change, digest, floor, reason)
    if change.revision is None:
        return _judge_state(document, change, digest, _next_revision(document))
    if change.sighting:
        if is_overtaken(document, change.revision, floor):
            return Ruling("superseded", change.revision)
        return _judge_state(document, change, digest, change.revision)
    if change.op == "delete":
        return _judge_delete(document, change.revision)
    if change.op == "access":
        return _judge_access(document, change, change.revision)
    return _judge_upsert(document, change, digest, change.revision)


def rejection(document: Document, change: Change) -> str | None:
    return change.malformed or _mixes_orders(document, change)


def _next_revision(document: Document) -> int:
    return max(document.content_revision, document.access_revision, document.tombstone_revision, 0) + 1


def is_overtaken(document: Document, generation: int, floor: int) -> bool:
    """A later scan has read the source since, so whatever this one read may be out of date."""
    return generation <= floor or generation < document.seen_revision


def _judge_rejected(document: Document, change: Change, digest: str | None, floor: int, reason: str) -> Ruling:
    """Unless it is known to be old, it hides its document if it is about access, and is a failed revision if not."""
    revision = change.revision if document.numbered is not False else _next_revision(document)
    if change.op == "access":
        is_old = document.numbered and revision is not None and revision < document.access_revision
        return Ruling("rejected", change.revision, reason, hides=not is_old)
    is_deleted = document.state == "absent" and (change.op == "delete" or document.tombstone_revision != NONE)
    is_news = digest != document.digest or document.state == "absent"
    if revision is None:  # It has no place in the order, so it takes none from the events that do.
        access = change.allow is not None and document.numbered is None
        withholds = change.doubts_access or change.allow is not None
        content, revision = is_news and not is_deleted, max(document.content_revision, 0)
        return Ruling("rejected", revision, reason, content=content, access=access, withholds=withholds)
    is_news |= document.numbered is not False and not change.sighting and revision > document.content_revision
    if change.sighting and is_overtaken(document, revision, floor):
        return Ruling("rejected", revision, reason)
    wins_tie = change.op == "delete" or document.rejected
    is_newest = revision > document.tombstone_revision and revision + wins_tie > document.content_revision
    content = is_newest and not (is_deleted and change.op == "delete")
    verdict = Ruling(
        "rejected", revision, reason, content=content and is_news, withholds=content and change.doubts_access
    )
    if change.sighting:
        return verdict._replace(access=change.claims["allow"] != document.allow)
    of_access = verdict if change.allow is None else _judge_access(document, change, revision)
    return verdict._replace(access=of_access.access, hides=of_access.hides)


def _mixes_orders(document: Document, change: Change) -> str | None:
    if document.numbered in (None, change.revision is not None):
        return None
    had = "carried a revision" if document.numbered else "carried no revision"
    return f"revision: this document's earlier events {had}, and one document cannot mix the two"


def _judge_state(document: Document, change: Change, digest: str | None, revision: int) -> Ruling:
    """For events that are known to be the newest: each wins just the registers that it would alter."""
    if change.op == "delete":
        if document.tombstone_revision > document.content_revision:
            return Ruling("duplicate", document.tombstone_revision)
        return Ruling("applied", revision, tombstone=True)
    differs = change.claims["allow"] != document.allow or document.hidden_until_revision != NONE
    access = differs and (change.allow is not None or change.sighting is not None)
    is_new = digest != document.digest or document.state == "absent"
    content = change.op == "upsert" and (is_new or _retries(document, change))
    if content or access:
        return Ruling("applied", revision, content=content, access=access)
    return Ruling("duplicate", document.content_revision if change.op == "upsert" else document.access_revision)


def _retries(document: Document, change: Change) -> bool:
    return document.state == "failed" and change.content is not None and not change.content.unreadable


def _judge_delete(document: Document, revision: int) -> Ruling:
    if revision <= document.tombstone_revision:
        return Ruling("duplicate" if revision == document.tombstone_revision else "superseded", revision)
    # A tombstone wins a tie with content: "delete revision 18" must not leave revision 18 in place.
    return Ruling("applied" if revision >= document.content_revision else "superseded", revision, tombstone=True)


def _judge_access(document: Document, change: Change, revision: int) -> Ruling:
    if revision != document.access_revision:
        wins = revision > document.access_revision
        return Ruling("applied" if wins else "superseded", revision, access=wins)
    if change.claims["allow"] == document.allow:
        return Ruling("duplicate", revision)
    if document.rejected and revision == document.content_revision and change.op == "upsert":
        return Ruling("applied", revision, access=True)
    return Ruling("conflict", revision, "this revision was sent before with another `allow`", hides=True)


def _judge_upsert(document: Document, change: Change, digest: str | None, revision: int) -> Ruling:
    repeats = revision == document.content_revision and not document.rejected
    is_served = (revision, digest) == (document.served_revision, document.served_digest)
    if repeats and digest != document.digest and not is_served:
        differs = change.allow is not None and change.claims["allow"] != document.allow
        hides = differs and revision >= document.access_revision
        return Ruling("conflict", revision, "this revision was sent before with other content", hides=hides)
    access = False
    if change.allow is not None:
        verdict = _judge_access(document, change, revision)
        if verdict.outcome == "conflict":
            return verdict
        access = verdict.access
    if revision < document.content_revision or revision <= document.tombstone_revision:
        return Ruling("superseded", revision, access=access)
    content = not repeats or (digest == document.digest and _retries(document, change))
    return Ruling("applied" if content or access else "duplicate", revision, content=content, access=access)
