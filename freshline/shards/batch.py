"""Applies work to distinct documents inside one transaction: each verdict becomes events and rows."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from freshline.clock import NEVER, SECOND_US, to_us
from freshline.embedding.queue import lane_for
from freshline.freshness.standing import MISSING, UNREACHED, believed
from freshline.layout import slot_of
from freshline.ledger import proof
from freshline.ledger.buffer import Buffers
from freshline.ledger.documents import located
from freshline.ledger.ledger import Ledger, Transaction
from freshline.ledger.readings import BEFORE_OCR
from freshline.ledger.sealing import new_secret
from freshline.ledger.sources import Source, created_us
from freshline.shards import versions
from freshline.shards.changes import Change, Content, Extracted, Extraction, Result, Work
from freshline.shards.document import NONE, Document, Verdict, is_overtaken, judge, rejection
from freshline.shards.extractor import MARKS, name_terms
from freshline.shards.gate import Gate
from freshline.shards.passages import PassageWriter
from freshline.text.terms import marked_language

_FIELDS = [field.name for field in fields(Document)]
_MAX_PAGES_NAMED = 50
_DOUBTS = {UNREACHED: "unreached", MISSING: "missing", None: "found"}


class Batch:
    def __init__(
        self, ledger: Ledger, transaction: Transaction, source: Source, floor: int, work: Mapping[str, Work]
    ) -> None:
        """`work` goes by the documents' keys."""
        self._ledger, self._transaction, self._source, self._floor = ledger, transaction, source, floor
        self._work, self._gate = work, Gate(ledger, transaction, source, work)
        self._buffers = buffers = Buffers(transaction)
        self._changes, self._contents, self._versions = buffers.changes, buffers.contents, buffers.versions

        buffers.documents.load(work)
        known = buffers.documents.rows.values()
        self._versions.load(row["version"] for row in known if row["version"])
        awaited = [item.position for item in work.values() if isinstance(item, Extracted)]
        self._changes.load(awaited)
        self._contents.load(awaited)
        live = buffers.live_passages(row["number"] for row in known if row["passages"])
        self._passages = PassageWriter(transaction, source, buffers.passages, live)
        self._version: versions.Version | None = None
        """The version that the document in hand will have, or `None` if it will not be served."""

    def apply(self) -> list[Result]:
        results = [self._apply(key, item) for key, item in self._work.items()]
        self._buffers.save()
        self._passages.enqueue(lane_for(len(results), len(self._buffers.passages.added)))
        return results

    def will_serve(self, key: str) -> bool:
        """Whether a scan's upsert is news, and nothing stands in its way. It writes nothing."""
        row, change = self._buffers.documents.rows.get(key), self._work[key]
        assert isinstance(change, Change) and change.sighting and change.revision
        # A twin of erased content is let in only while the document holds it, which an earlier revision would end.
        if self._gate.admit(key, change, row) is not change or self._gate.has_erased_content(key, change):
            return False
        if row is None:
            return change.revision > self._floor
        document = Document(*(row[name] for name in _FIELDS))
        is_barred = rejection(document, change) or is_overtaken(document, change.revision, self._floor)
        return not is_barred and document.fingerprint != change.sighting.fingerprint

    def _apply(self, key: str, offered: Work) -> Result:
        documents, start = self._buffers.documents, self._transaction.position
        row = documents.rows.get(key)
        item = self._gate.admit(key, offered, row)
        if isinstance(item, Result):
            return item
        if row is None:
            document = Document(
                key, self._source.name, item.id, new_secret(), self._transaction.documents + 1, start + 1
            )
        else:
            document = Document(*(row[name] for name in _FIELDS))
        before = self._versions.rows.get(document.version)
        self._version = before and dict(before)

        if isinstance(item, Extracted):
            result = self._finish(document, item)
        elif item.forgets:
            result = self._forget(document, item)
        elif item.op == "doubt":
            result = self._doubt(document, item)
        elif item.op == "backdate":
            result = self._backdate(document, item)
        else:
            result = self._observe(document, item)

        if self._transaction.position > start:
            self._publish(document, before)
            self._transaction.vouch(registers=proof.registers_digest(vars(document)))
        if row is not None:
            documents.update(key, **vars(document))
        elif self._transaction.position > start:
            self._transaction.documents += 1
            documents.add(vars(document))
        return result

    def _append(self, kind: str, document: Document, **body: Any) -> int:
        return self._transaction.append(kind, document.source, document.key, **body)

    def _observe(self, document: Document, change: Change) -> Result:
        if reason := rejection(document, change):
            change = _as_failure(change, reason)
        digest = proof.content_digest(document.secret, document.id, change.content.row) if change.content else None
        verdict = judge(document, change, digest, self._floor)
        document.note_ticket(change)
        if verdict.hides:
            document.hidden_until_revision = max(document.hidden_until_revision, change.revision or 0)
            self._append("hidden", document, revision=change.revision)
        is_refused = verdict.outcome in ("rejected", "conflict")
        if not is_refused:
            self._note_arrival(document, change, verdict)
        quarantined = self._take(document, change, verdict, digest)
        if change.sighting and change.op != "access" and not is_overtaken(document, change.revision or 0, self._floor):
            self._settle_doubt(document, change.revision)
        if is_refused:
            hidden = "; the document is hidden until its access is set" if verdict.hides else ""
            return Result(verdict.outcome, change.revision, f"{verdict.reason}{hidden}")
        is_awaited = change.op == "upsert" and document.state == "pending" and verdict.outcome != "superseded"
        return Result(
            verdict.outcome, verdict.revision, None, quarantined, document.content_position if is_awaited else None
        )

    def _note_arrival(self, document: Document, change: Change, verdict: Verdict) -> None:
        document.numbered = change.revision is not None
        if verdict.outcome == "superseded":
            self._append("superseded", document, revision=verdict.revision, op=change.op)
        elif change.sighting and change.revision:
            _, locator, document.fingerprint = change.sighting
            document.seen_revision, document.locator = change.revision, locator
            document.located = locator and located(self._ledger, self._transaction.tenant, document.source, locator)

    def _forget(self, document: Document, change: Change) -> Result:
        if not self._source.policy.is_deleted:  # Someone else finished the deletion, and made the source again.
            return Result("superseded")
        if is_live := document.state != "absent":
            self._take_tombstone(document, change, max(document.content_revision, 0))
        else:
            self._append("source-deleted", document)
        document.forget_revisions()
        self._settle_doubt(document, None)
        return Result("applied" if is_live else "duplicate")

    def _doubt(self, document: Document, change: Change) -> Result:
        assert change.revision
        if document.state == "absent" or is_overtaken(document, change.revision, self._floor):
            return Result("superseded")
        document.seen_revision = change.revision
        self._take_doubt(document, change.doubt, change.revision)
        return Result("applied")

    def _take_doubt(self, document: Document, doubt: int | None, generation: int | None) -> None:
        if doubt == document.doubt:
            return
        document.doubt, document.doubted_by = doubt, generation if doubt else None
        self._append(_DOUBTS[doubt], document, revision=generation)
        if version := self._version:
            if doubt and not version["doubt"]:
                versions.freeze(version, self._watermark_us)
                version["access_us"] = max(version["access_us"], self._watermark_us)
            version["doubt"] = doubt

    def _settle_doubt(self, document: Document, generation: int | None) -> None:
        """A scan has read the document, or deleted it."""
        if document.state == "absent":
            document.doubt = document.doubted_by = None
        self._take_doubt(document, None, generation)

    def _backdate(self, document: Document, change: Change) -> Result:
        if self._version:
            versions.backdate(self._version, self._ledger.clock(), change.observed_us)
            if self._version != self._versions.rows[document.version]:
                self._append("backdated", document, to_us=change.observed_us)
        return Result("applied")

    def _take(self, document: Document, change: Change, verdict: Verdict, digest: str | None) -> str | None:
        """The registers that the verdict gives. Returns why the content is quarantined, if it is."""
        content, revision = change.content if verdict.content else None, verdict.revision or 0
        is_moved = content is not None and _is_moved(document, content)
        # In this order, so that the outdated text remembers the access it had, and is committed under the new one.
        if content:
            self._take_content(document, change, content, digest, revision)
        if verdict.withholds and document.is_outdated and document.served_allow != []:
            document.served_allow = []
            self._append("hidden", document, revision=change.revision)
        if verdict.access:
            self._take_access(document, change, verdict, revision)
        if verdict.tombstone:
            self._take_tombstone(document, change, revision)
        if content and change.extraction:
            return self._commit(document, change.extraction)
        if is_moved:
            self._commit_moved(document)
        return None

    def _take_content(
        self, document: Document, change: Change, content: Content, digest: str | None, revision: int
    ) -> None:
        position = self._record("observed", document, change, revision, digest=digest)
        self._abandon_awaited(document, position)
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
        self._contents.add(content.row, **place, until=NEVER, digest=digest)
        if content.body:
            (self._buffers.payloads if content.text is None else self._buffers.texts).add(
                content.body._asdict(), **place
            )
        if self._version:
            versions.outdate(self._version, content.row, change.observed_us, self._watermark_us)

    def _take_access(self, document: Document, change: Change, verdict: Verdict, revision: int) -> None:
        document.access_revision, document.allow = revision, change.claims["allow"]
        if revision >= document.hidden_until_revision or document.numbered is False:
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
            document.state, document.partly_read = "absent", False
        if document.served_position is not None:
            self._contents.update(document.served_position, until=position)
            self._passages.end(document, position)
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
        observed, document.parser = document.content_position, extraction.parser
        if extraction.failure:
            kind = "quarantined" if extraction.parser else "failed"
            self._append(kind, document, revision=document.content_revision, of=observed)
            self._changes.update(observed, state="failed", reason=extraction.failure)
            document.state = "failed"
            if self._version:
                self._version["failed"] = True
            return extraction.failure

        earlier = self._version if document.state == "indexed" else None
        position = self._append_commit(document, extraction.extracted_us, extraction.split_us)
        self._changes.update(observed, reason=_unread(extraction))
        text = observed
        if earlier and earlier["text_hash"] == extraction.hashes["text_hash"]:
            text = earlier["text"]
        elif (
            earlier or extraction.parser
        ):  # A text that is read anew goes beside the old, which earlier versions still show.
            text = position if earlier else observed
            self._buffers.texts.add(
                extraction.body._asdict(), position=text, document=document.number, secret=document.secret
            )
        if (document.pipeline or "").partition(MARKS)[0] != extraction.pipeline.partition(MARKS)[0]:
            self._passages.end(document, position)
        reading = self._passages.replace(document, extraction, position) | extraction.hashes
        reading |= {"text": text, "title": extraction.title, "read_metadata": dict(extraction.metadata)}
        reading |= {"ocr_pages": list(extraction.ocr_pages), "shows_all": extraction.shows_all}
        assert extraction.edition
        now_us = None if earlier else self._transaction.time_us
        reading |= versions.inherited(self._version, extraction.edition, reading["layout"], now_us, self._source.policy)
        document.passages, document.pipeline = len(extraction.pieces), extraction.pipeline
        document.partly_read = bool(extraction.unread_pages)
        self._serve(document, reading, extraction.title_terms)
        return None

    def _commit_moved(self, document: Document) -> None:
        """The bytes are those already served, so what was read from them stands."""
        assert self._version
        now_us = self._transaction.time_us
        self._append_commit(document, now_us, now_us)
        self._serve(document, {name: self._version[name] for name in versions.READING})

    def _append_commit(self, document: Document, extracted_us: int, split_us: int | None) -> int:
        observed = document.content_position
        body = {
            "revision": document.content_revision,
            "of": observed,
            "digest": document.digest,
            "parser": document.parser,
        }
        if document.state == "indexed":
            return self._append("reprocessed", document, **body)
        corrects = {"previous_digest": document.served_digest, "replaces": document.served_position}
        position = self._append("committed", document, **body, **corrects)
        self._changes.update(observed, extracted_us=extracted_us, split_us=split_us, **self._indexed(position))
        if document.served_position is not None:
            self._contents.update(document.served_position, until=position)
        return position

    def _serve(self, document: Document, reading: dict[str, Any], terms_by_id: bytes = b"") -> None:
        observed, path = document.content_position, versions.path_of(document)
        change = self._changes.rows[observed]
        access_us = max(change["confirmed_us"], self._version["access_us"] if self._version else 0)
        named = terms_by_id or (self._version["name_terms"] if self._version else b"")
        self._version = versions.of_content(document, self._contents.rows[observed], change, reading)
        versions.name_edition(self._version, self._transaction.time_us, is_named=bool(terms_by_id))
        if path not in (None, document.id) or not terms_by_id:
            detected = marked_language(named)
            terms_by_id = name_terms(reading["title"], path or document.id, self._source.policy.language, detected)
        self._version |= {"access_us": access_us, "name_terms": terms_by_id}
        document.state, document.served_position = "indexed", observed
        document.served_revision, document.served_digest = document.content_revision, document.digest

    def _publish(self, document: Document, before: Mapping[str, Any] | None) -> None:
        version = self._version and self._version | versions.access_of(document)
        if version == before:
            return
        position, digest = self._transaction.position, None
        if before:
            self._versions.update(document.version, until=position)
        document.version = position if version else None
        if version:
            place = {"document": document.number, "source": self._source.number, "slot": slot_of(document.key)}
            added = self._versions.add(version, **place, since=position, until=NEVER, secret=document.secret)
            digest = proof.version_digest(added)
        self._transaction.vouch(version=digest)

    def _indexed(self, position: int) -> dict[str, Any]:
        return {"state": "indexed", "indexed_position": position, "indexed_us": self._transaction.time_us}

    def _record(self, kind: str, document: Document, change: Change, revision: int, **body: Any) -> int:
        """Appends the event for a change that is applied, and starts its clocks."""
        claims, changed_at = change.claims, change.changed_at
        body |= {
            "revision": revision,
            "observed_us": change.observed_us,
            "claims": proof.claims_digest(document.secret, claims),
        }
        position = self._append(kind, document, **body)
        self._changes.add(
            {
                **claims,
                "position": position,
                "source": document.source,
                "document": document.number,
                "secret": document.secret,
                "op": "upsert" if kind == "observed" else change.op,
                "revision": revision,
                "state": "pending",
                "changed_us": changed_at and to_us(changed_at),
                "exact": isinstance(changed_at, datetime),
                "timed": isinstance(changed_at, datetime) and self._is_credible(change, to_us(changed_at)),
                "observed_us": change.observed_us,
                "confirmed_us": _confirmed_us(change),
                "ended_us": self._transaction.time_us if change.is_passed_over else None,
            }
        )
        return position

    def _is_credible(self, change: Change, changed_us: int) -> bool:
        """A scan that finds a file dated before the last scan (copied in, renamed, or there from the start) has not
        been slow to notice it. Nor is a first load late that brings what was changed before its source existed."""
        since_us = self._source.watermark_us if change.sighting else self._created_us
        return since_us is not None and changed_us >= since_us - self._source.policy.freshness.clock_skew * SECOND_US

    @cached_property
    def _watermark_us(self) -> int:
        return int(believed(self._source.watermark_us or 0, self._ledger.clock()))

    @cached_property
    def _created_us(self) -> int:
        return created_us(self._transaction.connection, self._transaction.tenant, self._source.name)


def _confirmed_us(change: Change) -> int:
    return change.sighting.confirmed_us if change.sighting else change.observed_us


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


def _unread(extraction: Extraction) -> str | None:
    pages = extraction.unread_pages
    named = ", ".join(map(str, pages[:_MAX_PAGES_NAMED])) + (" and more" if len(pages) > _MAX_PAGES_NAMED else "")
    fate = "will be read by OCR" if (extraction.parser or "").endswith(BEFORE_OCR) else "could not be read"
    return f"{'pages' if len(pages) > 1 else 'page'} {named} {fate}" if pages else None
