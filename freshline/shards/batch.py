"""Applies work to distinct documents inside one transaction: each verdict becomes events and rows."""

import secrets
from collections.abc import Mapping
from dataclasses import fields
from datetime import datetime
from typing import Any

from freshline.audit.marks import erased_marks, marks_of
from freshline.clock import NEVER, SECOND_US, to_us
from freshline.embedding.queue import Lane
from freshline.layout import slot_of
from freshline.ledger import schema
from freshline.ledger.bodies import pack
from freshline.ledger.ledger import Ledger, Transaction
from freshline.ledger.sources import Source
from freshline.shards import versions
from freshline.shards.buffer import Buffer
from freshline.shards.changes import (
    Change,
    Content,
    Extracted,
    Extraction,
    Result,
    Work,
    claims_digest,
    clean,
    content_digest,
)
from freshline.shards.document import NONE, Document, Verdict, judge
from freshline.shards.passages import PassageWriter

_COLUMNS = [field.name for field in fields(Document)]
_LIVE_LANE_DOCUMENTS = 32
_ERASED = "this document was erased; an admin can lift the erasure"


class Batch:
    def __init__(self, ledger: Ledger, transaction: Transaction, source: Source, floor: int, work: list[Work]) -> None:
        self._ledger, self._transaction, self._source, self._floor = ledger, transaction, source, floor
        self._work = {ledger.document_key(transaction.tenant, source.name, item.id): item for item in work}
        tables = (schema.documents, schema.changes, schema.contents, schema.texts, schema.payloads, schema.versions)
        self._buffers = [Buffer(transaction, table) for table in tables]
        self._documents, self._changes, self._contents, self._texts, self._payloads, self._versions = self._buffers

        self._documents.load(self._work)
        known = self._documents.rows
        self._versions.load(row["version"] for row in known.values() if row["version"])
        awaited = [item.position for item in work if isinstance(item, Extracted)]
        for buffer in (self._changes, self._contents, self._texts):
            buffer.load(awaited)
        self._passages = PassageWriter(transaction, [row["number"] for row in known.values() if row["passages"]])
        self._marks = {key: self._marks_of(item, key not in known) for key, item in self._work.items()}
        self._erased = erased_marks(transaction, [mark for marks in self._marks.values() for mark in marks])
        self._version: versions.Version | None = None
        """The version that the document in hand will have, or `None` if it will not be served."""

    def apply(self) -> list[Result]:
        results = [self._apply(key, item) for key, item in self._work.items()]
        for buffer in self._buffers:
            buffer.save()
        self._passages.save(self._source.name, Lane.LIVE if len(results) <= _LIVE_LANE_DOCUMENTS else Lane.BACKFILL)
        return results

    def _marks_of(self, item: Work, is_new: bool) -> list[str]:
        locator = body_hash = None
        if is_new and isinstance(item, Change):
            locator = item.sighting.locator if item.sighting else None
            body_hash = item.content.row["body_hash"] if item.content and item.content.payload else None
        return marks_of(self._ledger, self._transaction.tenant, self._source.name, item.id, locator, body_hash)

    def _apply(self, key: str, item: Work) -> Result:
        if not self._erased.isdisjoint(self._marks[key]):
            return Result("rejected", reason=_ERASED)
        row = self._documents.rows.get(key)
        if row is None and isinstance(item, Extracted):
            return Result("superseded")
        document = self._new_document(key, item.id) if row is None else Document(**{n: row[n] for n in _COLUMNS})
        before = self._versions.rows.get(document.version)
        self._version = before and dict(before)
        start = self._transaction.position

        result = self._observe(document, item) if isinstance(item, Change) else self._finish(document, item)

        if self._transaction.position > start:
            self._publish(document, before)
        if row is not None:
            self._documents.update(key, **vars(document))
        elif self._transaction.position > start:
            self._transaction.documents += 1
            self._documents.add(vars(document))
        return result

    def _new_document(self, key: str, id: str) -> Document:
        number, position = self._transaction.documents + 1, self._transaction.position + 1
        return Document(key, self._source.name, id, secrets.token_hex(16), number, position)

    def _append(self, kind: str, document: Document, **body: Any) -> int:
        return self._transaction.append(kind, document.source, document.key, **body)

    def _observe(self, document: Document, change: Change) -> Result:
        content = change.content
        digest = content_digest(document.salt, document.id, content.row) if content else None
        verdict = judge(document, change, digest, self._floor)
        if verdict.hides:
            document.hidden_until_revision = max(document.hidden_until_revision, change.revision or 0)
            self._append("hidden", document, revision=change.revision)
        if verdict.outcome in ("rejected", "conflict"):
            reason = f"{verdict.reason}; the document is hidden until its access is set" if verdict.hides else None
            return Result(verdict.outcome, verdict.revision, reason or verdict.reason)
        assert verdict.revision is not None
        document.numbered = change.revision is not None
        if verdict.outcome == "superseded":
            self._append("superseded", document, revision=verdict.revision, op=change.op)
        elif change.sighting and change.revision:
            document.seen_revision = change.revision
            document.locator, document.fingerprint = change.sighting.locator, change.sighting.fingerprint

        # In this order, so that the outdated text remembers the access it had, and is committed under the new one.
        if verdict.content and content:
            self._take_content(document, change, content, digest, verdict.revision)
        if verdict.access:
            self._take_access(document, change, verdict, verdict.revision)
        if verdict.tombstone:
            self._take_tombstone(document, change, verdict.revision)
        quarantined = None
        if verdict.content and change.extraction:
            quarantined = self._commit(document, change.extraction)
        awaits = document.content_position if change.op == "upsert" and document.state == "pending" else None
        is_current = verdict.outcome != "superseded"
        return Result(verdict.outcome, verdict.revision, None, quarantined, awaits if is_current else None)

    def _take_content(
        self, document: Document, change: Change, content: Content, digest: str | None, revision: int
    ) -> None:
        position = self._record("observed", document, change, revision, digest=digest)
        self._abandon_awaited(document, position)
        if not document.is_outdated:
            document.served_allow = document.allow
        document.content_revision, document.content_position, document.digest = revision, position, digest
        document.state, document.filename = "pending", content.row["filename"]
        place = {"position": position, "document": document.number, "until": NEVER, "digest": digest}
        self._contents.add(content.row | place)
        if content.payload is not None:
            self._payloads.add({"position": position, "data": pack(content.payload)})
        if content.text is not None:
            self._texts.add({"position": position, "data": pack(clean(content.text).encode())})
        if self._version:
            versions.outdate(self._version, content.row, change.observed_us, self._source.watermark_us)

    def _take_access(self, document: Document, change: Change, verdict: Verdict, revision: int) -> None:
        document.access_revision, document.allow = revision, change.claims["allow"]
        if revision >= document.hidden_until_revision or not document.numbered:
            document.hidden_until_revision = NONE
        if not verdict.content:  # Otherwise it is part of the upsert's own record.
            position = self._record("access-changed", document, change, revision)
            self._changes.update(position, op="access", **self._indexed(position))
        if self._version:
            self._version["access_us"] = _confirmed_us(change)

    def _take_tombstone(self, document: Document, change: Change, revision: int) -> None:
        document.tombstone_revision = revision
        is_deleted = revision >= document.content_revision
        ends_served = document.served_position is not None and revision >= document.served_revision
        if not (is_deleted or ends_served):
            return
        last_digest = document.served_digest or document.digest
        position = self._record("tombstone", document, change, revision, previous_digest=last_digest)
        self._changes.update(position, **self._indexed(position))
        if is_deleted:
            self._abandon_awaited(document, position)
            document.state = "absent"
        if document.served_position is not None:
            self._contents.update(document.served_position, until=position)
            self._passages.end(document.number, position)
            document.served_revision, document.served_position, document.served_digest = NONE, None, None
            document.passages, self._version = 0, None

    def _abandon_awaited(self, document: Document, position: int) -> None:
        if document.state in ("pending", "failed"):
            self._changes.update(document.content_position, ended_us=self._transaction.time_us)
            self._contents.update(document.content_position, until=position)

    def _finish(self, document: Document, extracted: Extracted) -> Result:
        extraction = extracted.extraction
        if extracted.position != document.content_position or document.state == "absent":
            return Result("superseded")
        if document.state == "indexed":
            is_same = (document.parser, document.pipeline) == (extraction.parser, extraction.pipeline)
            if is_same or extraction.failure:  # A new parser that fails does not take away text that is right.
                return Result("duplicate", document.content_revision)
        return Result("applied", document.content_revision, quarantined=self._commit(document, extraction))

    def _commit(self, document: Document, extraction: Extraction) -> str | None:
        """Serves the newest content, or quarantines it and returns the cause."""
        observed, revision = document.content_position, document.content_revision
        is_analysed_alike = document.pipeline == extraction.pipeline
        if extraction.failure:
            self._append("quarantined" if extraction.parser else "failed", document, revision=revision, of=observed)
            self._changes.update(observed, state="failed", reason=extraction.failure)
            document.state = "failed"
            if self._version:
                self._version["failed"] = True
            return extraction.failure

        body = {"revision": revision, "of": observed, "digest": document.digest, "parser": extraction.parser}
        if document.state == "indexed":
            position = self._append("reprocessed", document, **body)
        else:
            corrects = {"previous_digest": document.served_digest, "replaces": document.served_position}
            position = self._append("committed", document, **body, **corrects)
            milestones = {"extracted_us": extraction.extracted_us, "split_us": extraction.split_us, "reason": None}
            self._changes.update(observed, **milestones, **self._indexed(position))
            if document.served_position is not None:
                self._contents.update(document.served_position, until=position)
        if extraction.parser:
            self._store_parsed_text(observed, extraction.text)
        if not is_analysed_alike:
            self._passages.end(document.number, position)
        lead = self._passages.replace(document.number, extraction, position, self._source.number, slot_of(document.key))
        change = self._changes.rows[observed]
        access_us = max(change["confirmed_us"], self._version["access_us"] if self._version else 0)
        self._version = versions.of_content(self._contents.rows[observed], change, lead, extraction.title_terms)
        self._version["access_us"] = access_us
        document.state, document.passages = "indexed", len(extraction.pieces)
        document.served_revision, document.served_position, document.served_digest = revision, observed, document.digest
        document.parser, document.pipeline = extraction.parser, extraction.pipeline
        return None

    def _store_parsed_text(self, position: int | None, text: str) -> None:
        if position in self._texts.rows:
            self._texts.update(position, data=pack(text.encode()))
        else:
            self._texts.add({"position": position, "data": pack(text.encode())})

    def _publish(self, document: Document, before: Mapping[str, Any] | None) -> None:
        version = self._version and self._version | versions.access_of(document)
        if version == before:
            return
        position = self._transaction.position
        if before:
            self._versions.update(document.version, until=position)
        document.version = position if version else None
        if version:
            place = {"since": position, "until": NEVER, "document": document.number, "source": self._source.number}
            self._versions.add(version | place | {"slot": slot_of(document.key)})

    def _indexed(self, position: int) -> dict[str, Any]:
        return {"state": "indexed", "indexed_position": position, "indexed_us": self._transaction.time_us}

    def _record(self, kind: str, document: Document, change: Change, revision: int, **body: Any) -> int:
        """Appends the event for a change that is applied, and starts its clocks."""
        claims, changed_at = change.claims, change.changed_at
        body |= {
            "revision": revision,
            "observed_us": change.observed_us,
            "claims": claims_digest(document.salt, claims),
        }
        position = self._append(kind, document, **body)
        self._changes.add(
            {
                **claims,
                "position": position,
                "source": document.source,
                "document": document.number,
                "op": change.op,
                "revision": revision,
                "state": "pending",
                "changed_us": changed_at and to_us(changed_at),
                "timed": isinstance(changed_at, datetime) and self._is_credible(change, to_us(changed_at)),
                "observed_us": change.observed_us,
                "confirmed_us": _confirmed_us(change),
            }
        )
        return position

    def _is_credible(self, change: Change, changed_us: int) -> bool:
        """A scan that finds a file dated before the last scan (copied in, renamed, or there from the start) has not
        been slow to notice it: that date is not when the source changed."""
        if not change.sighting:
            return True
        watermark_us, skew_us = self._source.watermark_us, self._source.policy.freshness.clock_skew * SECOND_US
        return watermark_us is not None and changed_us >= watermark_us - skew_us


def _confirmed_us(change: Change) -> int:
    return change.sighting.confirmed_us if change.sighting else change.observed_us
