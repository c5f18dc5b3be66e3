"""A document while a change is applied to it: its registers, its next version, and the events that it appends."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from freshline_core.clock import NEVER, SECOND_US, to_us
from freshline_core.freshness.standing import believed_watermark
from freshline_core.layout import slot_of
from freshline_core.ledger.chain import proof
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.sources.policies import Source, created_us
from freshline_core.ledger.writes.buffer import Buffers
from freshline_core.shards import versions
from freshline_core.shards.changes import Change
from freshline_core.shards.document import Document
from freshline_core.shards.passages import PassageWriter


@dataclass
class Workspace:
    """What the drafts of one batch share."""

    ledger: Ledger
    transaction: Transaction
    source: Source
    floor: int
    buffers: Buffers
    passages: PassageWriter

    def is_credible(self, change: Change, changed_us: int) -> bool:
        """A scan that finds a file dated before the last scan (copied in, renamed, or there from the start) has not
        been slow to notice it. Nor is a first load late that brings what was changed before its source existed."""
        since_us = self.source.watermark_us if change.sighting else self._created_us
        return since_us is not None and changed_us >= since_us - self.source.policy.freshness.clock_skew * SECOND_US

    @cached_property
    def watermark_us(self) -> int:
        return believed_watermark(self.source, self.ledger.clock()) or 0

    @cached_property
    def _created_us(self) -> int:
        return created_us(self.transaction.connection, self.transaction.tenant, self.source.name)


class Draft:
    def __init__(self, space: Workspace, document: Document) -> None:
        self.space, self.document = space, document
        self._before = space.buffers.versions.rows.get(document.version)
        self.version: versions.Version | None = self._before and dict(self._before)
        """The one that the document will have, or `None` if it will not be served."""

    def append(self, kind: str, **body: Any) -> int:
        return self.space.transaction.append(kind, self.document.source, self.document.key, **body)

    def record(self, kind: str, change: Change, revision: int, **body: Any) -> int:
        """Appends the event for a change that is applied, and starts its clocks."""
        document, claims, changed_at = self.document, change.claims, change.changed_at
        body |= {
            "revision": revision,
            "observed_us": change.observed_us,
            "claims": proof.claims_digest(document.secret, claims),
        }
        position = self.append(kind, **body)
        self.space.buffers.changes.add(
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
                "timed": isinstance(changed_at, datetime) and self.space.is_credible(change, to_us(changed_at)),
                "observed_us": change.observed_us,
                "confirmed_us": confirmed_us(change),
                "ended_us": self.space.transaction.time_us if change.is_passed_over else None,
            }
        )
        return position

    def indexed(self, position: int) -> dict[str, Any]:
        return {"state": "indexed", "indexed_position": position, "indexed_us": self.space.transaction.time_us}

    def publish(self) -> None:
        document, before = self.document, self._before
        version = self.version and self.version | versions.access_of(document)
        if version == before:
            return
        position, digest = self.space.transaction.position, None
        if before:
            self.space.buffers.versions.update(document.version, until=position)
        document.version = position if version else None
        if version:
            place = {"document": document.number, "source": self.space.source.number, "slot": slot_of(document.key)}
            added = self.space.buffers.versions.add(
                version, **place, since=position, until=NEVER, secret=document.secret
            )
            digest = proof.version_digest(added)
        self.space.transaction.vouch(version=digest)


def confirmed_us(change: Change) -> int:
    return change.sighting.confirmed_us if change.sighting else change.logged_us or change.observed_us
