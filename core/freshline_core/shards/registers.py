"""Writes what a change has won into its document: content, access, a tombstone or a doubt."""

import os
from dataclasses import replace

from freshline_core.clock import NEVER
from freshline_core.freshness.standing import MISSING, UNREACHED
from freshline_core.ledger.chain import proof
from freshline_core.ledger.documents.current import located
from freshline_core.shards import versions
from freshline_core.shards.changes import Change, Content, Extraction, Result
from freshline_core.shards.document import NONE, Document, Ruling, is_overtaken, judge, rejection
from freshline_core.shards.draft import Draft, confirmed_us
from freshline_core.shards.serving import commit, commit_moved

_DOUBTS = {UNREACHED: "unreached", MISSING: "missing", None: "found"}


def observe(draft: Draft, change: Change) -> Result:
    document, space = draft.document, draft.space
    if reason := rejection(document, change):
        change = _as_failure(change, reason)
    digest = proof.content_digest(document.secret, document.id, change.content.row) if change.content else None
    verdict = judge(document, change, digest, space.floor)
    document.note_ticket(change)
    if verdict.hides:
        document.hidden_until_revision = max(document.hidden_until_revision, change.revision or 0)
        draft.append("hidden", revision=change.revision)
    is_refused = verdict.outcome in ("rejected", "conflict")
    if not is_refused:
        _note_arrival(draft, change, verdict)
    quarantined = _take(draft, change, verdict, digest)
    if change.sighting and change.op != "access" and not is_overtaken(document, change.revision or 0, space.floor):
        _settle_doubt(draft, change.revision)
    if is_refused:
        hidden = "; the document is hidden until its access is set" if verdict.hides else ""
        return Result(verdict.outcome, change.revision, f"{verdict.reason}{hidden}")
    is_awaited = change.op == "upsert" and document.state == "pending" and verdict.outcome != "superseded"
    return Result(
        verdict.outcome, verdict.revision, None, quarantined, document.content_position if is_awaited else None
    )


def _note_arrival(draft: Draft, change: Change, verdict: Ruling) -> None:
    document, space = draft.document, draft.space
    document.numbered = change.revision is not None
    if verdict.outcome == "superseded":
        draft.append("superseded", revision=verdict.revision, op=change.op)
    elif change.sighting and change.revision:
        _, locator, document.fingerprint = change.sighting
        document.seen_revision, document.locator = change.revision, locator
        document.located = locator and located(space.ledger, space.transaction.tenant, document.source, locator)


def forget(draft: Draft, change: Change) -> Result:
    document = draft.document
    policy = draft.space.source.policy
    if not (policy.is_deleted or policy.suspended):  # Someone else has finished, and the source is in use again.
        return Result("superseded")
    if is_live := document.state != "absent":
        _take_tombstone(draft, change, max(document.content_revision, 0))
    else:
        draft.append("source-deleted")
    document.forget_revisions()
    if policy.kind != "push":  # A log that is read again gives the same tickets.
        document.content_ticket = document.access_ticket = None
    _settle_doubt(draft, None)
    return Result("applied" if is_live else "duplicate")


def observe_logged(draft: Draft, change: Change) -> Result:
    """A log's event, whose ticket is its place there. A delete without a revision ends whatever came before it."""
    document, ticket, is_numbered = draft.document, change.ticket or 0, change.revision is not None
    is_absent, is_late = document.state == "absent", ticket < (document.content_ticket or 0)
    if is_late and (is_absent or (document.numbered and not is_numbered)):
        return Result("superseded", change.revision)
    if is_numbered and document.numbered is False and document.content_revision == NONE:
        document.forget_revisions()  # A tombstone is all that there has been of it.
    if document.numbered and not is_numbered and change.op == "delete" and not change.malformed:
        change = replace(change, revision=max(document.content_revision, document.tombstone_revision, 0))
    result = observe(draft, change)
    if change.op != "access":
        document.content_ticket = max(ticket, document.content_ticket or 0)
    return result


def put_in_doubt(draft: Draft, change: Change) -> Result:
    document = draft.document
    assert change.revision
    if document.state == "absent" or is_overtaken(document, change.revision, draft.space.floor):
        return Result("superseded")
    document.seen_revision = change.revision
    _take_doubt(draft, change.doubt, change.revision)
    return Result("applied")


def _take_doubt(draft: Draft, doubt: int | None, generation: int | None) -> None:
    document, space = draft.document, draft.space
    if doubt == document.doubt:
        return
    document.doubt, document.doubted_by = doubt, generation if doubt else None
    draft.append(_DOUBTS[doubt], revision=generation)
    if version := draft.version:
        if doubt and not version["doubt"]:
            versions.freeze(version, space.watermark_us)
            version["access_us"] = max(version["access_us"], space.watermark_us)
        version["doubt"] = doubt


def _settle_doubt(draft: Draft, generation: int | None) -> None:
    """A scan has read the document, or deleted it."""
    document = draft.document
    if document.state == "absent":
        document.doubt = document.doubted_by = None
    _take_doubt(draft, None, generation)


def backdate(draft: Draft, change: Change) -> Result:
    document, space = draft.document, draft.space
    if draft.version:
        versions.backdate(draft.version, space.ledger.clock(), change.observed_us)
        if draft.version != space.buffers.versions.rows[document.version]:
            draft.append("backdated", to_us=change.observed_us)
    return Result("applied")


def _take(draft: Draft, change: Change, verdict: Ruling, digest: str | None) -> str | None:
    """The registers that the verdict gives. Returns why the content is quarantined, if it is."""
    document = draft.document
    content, revision = change.content if verdict.content else None, verdict.revision or 0
    is_moved = content is not None and _is_moved(document, content)
    # In this order, so that the outdated text remembers the access it had, and is committed under the new one.
    if content:
        _take_content(draft, change, content, digest, revision)
    if verdict.withholds and document.is_outdated and document.served_allow != []:
        document.served_allow = []
        draft.append("hidden", revision=change.revision)
    if verdict.access:
        _take_access(draft, change, verdict, revision)
    if verdict.tombstone:
        _take_tombstone(draft, change, revision)
    if content and change.extraction:
        return commit(draft, change.extraction)
    if is_moved:
        commit_moved(draft)
    return None


def _take_content(draft: Draft, change: Change, content: Content, digest: str | None, revision: int) -> None:
    document, space = draft.document, draft.space
    position = draft.record("observed", change, revision, digest=digest)
    _abandon_awaited(draft, position)
    if not document.is_outdated:
        document.served_allow = document.allow
    document.rejected = bool(change.malformed) and (document.rejected or revision > document.content_revision)
    document.content_revision, document.content_position, document.digest = revision, position, digest
    document.state, document.partly_read = "pending", False
    document.body_hash, document.filename = content.row["body_hash"], content.row["filename"]
    document.given_title = content.row["title"]
    if change.malformed:
        document.fingerprint = None  # So that the next scan reads it again.
    place = {"position": position, "document": document.number, "secret": document.secret}
    space.buffers.contents.add(content.row, **place, until=NEVER, digest=digest)
    if content.body:
        (space.buffers.payloads if content.text is None else space.buffers.texts).add(content.body._asdict(), **place)
    if draft.version:
        versions.outdate(draft.version, content.row, change.observed_us, space.watermark_us)


def _take_access(draft: Draft, change: Change, verdict: Ruling, revision: int) -> None:
    document = draft.document
    document.access_revision, document.allow = revision, change.claims["allow"]
    if revision >= document.hidden_until_revision or document.numbered is False:
        document.hidden_until_revision = NONE
    if not verdict.content:  # Otherwise it is part of the upsert's own record.
        position = draft.record("access-changed", change, revision)
        draft.space.buffers.changes.update(position, op="access", **draft.indexed(position))
    if draft.version:
        draft.version["access_us"] = confirmed_us(change)


def _take_tombstone(draft: Draft, change: Change, revision: int) -> None:
    document, space = draft.document, draft.space
    document.tombstone_revision = revision
    is_deleted = revision >= document.content_revision
    ends_served = document.served_position is not None and revision >= document.served_revision
    if not (is_deleted or ends_served):
        return
    last_digest = document.served_digest or document.digest
    position = draft.record("tombstone", change, revision, previous_digest=last_digest)
    space.buffers.changes.update(position, **draft.indexed(position))
    if is_deleted:
        _abandon_awaited(draft, position)
        document.state, document.partly_read = "absent", False
    if document.served_position is not None:
        space.buffers.contents.update(document.served_position, until=position)
        space.passages.end(document, position)
        document.served_revision, document.served_position, document.served_digest = NONE, None, None
        document.passages, draft.version = 0, None


def _abandon_awaited(draft: Draft, position: int) -> None:
    document, space = draft.document, draft.space
    if document.state in ("pending", "failed"):
        space.buffers.changes.update(document.content_position, ended_us=space.transaction.time_us)
        space.buffers.contents.update(document.content_position, until=position)


def _as_failure(change: Change, reason: str) -> Change:
    """A rejected upsert or delete, as the revision that could not be indexed."""
    if change.op == "access":
        return change
    content = Content(unreadable=reason, uri=change.content.uri if change.content else None)
    extraction = Extraction("", change.observed_us, failure=f"rejected: {reason}")
    return replace(change, content=content, extraction=extraction, malformed=reason)


def _is_moved(document: Document, content: Content) -> bool:
    """Whether a parser would find in this file just what is served."""
    if document.state != "indexed" or content.payload is None or not (document.filename and content.filename):
        return False
    kinds = {os.path.splitext(name)[1] for name in (document.filename, content.filename)}  # noqa: PTH122
    is_same = (document.body_hash, document.given_title) == (content.row["body_hash"], content.row["title"])
    return is_same and len(kinds) == 1 and not document.partly_read
