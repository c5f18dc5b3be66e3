"""Writing: events, heartbeats and scans."""

import re
from datetime import date, datetime
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from freshline.api.common import (
    MAX_BATCH_EVENTS,
    MAX_TEXT_CHARS,
    Counter,
    DocumentId,
    Head,
    Metadata,
    Moment,
    Principals,
    Request,
    Response,
)

Wait = Literal["accepted", "searchable", "embedded"]
Op = Literal["upsert", "delete", "access"]
DeclaredStatus = Literal["current", "draft", "superseded", "withdrawn", "archived"]
Outcome = Literal["applied", "duplicate", "superseded", "conflict", "rejected"]
PartitionName = Annotated[str, Field(max_length=128, pattern=r"^[^\x00-\x1f\x7f]*$")]
MAX_PARTITIONS = 4_096


class Attributes(Request):
    """What an event may say about a document, beside its text."""

    id: DocumentId
    revision: Counter | None = None
    revision_label: str | None = Field(default=None, max_length=256)
    title: str | None = Field(default=None, max_length=2_048)
    uri: str | None = Field(default=None, max_length=8_192)
    changed_at: Moment | date | None = None
    allow: Principals | None = None
    metadata: Metadata | None = None
    valid_from: Moment | None = None
    valid_until: Moment | None = None
    status: DeclaredStatus | None = None
    supersedes: DocumentId | Annotated[list[DocumentId], Field(max_length=8)] | None = None
    superseded_by: DocumentId | None = Field(default=None, description="These three join the `metadata`.")
    offset: Counter | None = None
    partition: PartitionName | None = Field(default=None, description="Offsets count within it.")

    @field_validator("changed_at", mode="before")
    @classmethod
    def _day_or_moment(cls, value: object) -> object:
        """Left to itself, the union would read a midnight without an offset, or a number, as a day."""
        if value is None or type(value) is date:
            return value
        if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value):
            return date.fromisoformat(value)
        try:
            moment = datetime.fromisoformat(value.upper()) if isinstance(value, str) else value
        except ValueError:
            moment = None
        if not isinstance(moment, datetime) or moment.tzinfo is None:
            raise ValueError("expected a date, or an RFC 3339 time with an offset")
        return moment

    @model_validator(mode="after")
    def _window_is_ordered(self) -> Self:
        if self.valid_from and self.valid_until and self.valid_until < self.valid_from:
            raise ValueError("valid_until: is before valid_from")
        return self

    @model_validator(mode="after")
    def _declares_once(self) -> Self:
        for name, value in self.declared.items():
            if (self.metadata or {}).get(name, value) != value:
                raise ValueError(f"{name}: it joins `metadata`, which has another; rename that one")
        return self

    @property
    def declared(self) -> dict[str, str | list[str]]:
        return {name: value for name in ("status", "supersedes", "superseded_by") if (value := getattr(self, name))}


class Event(Attributes):
    op: Op
    text: str | None = Field(default=None, max_length=MAX_TEXT_CHARS)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.op == "upsert" and self.text is None:
            raise ValueError("text: an upsert needs it")
        if self.op == "access" and self.allow is None:
            raise ValueError("allow: an access event needs it")
        return self


class EventBatch(Request):
    events: Annotated[list[Event], Field(max_length=MAX_BATCH_EVENTS)]


class EventResult(Response):
    id: str | None
    revision: int | None
    outcome: Outcome
    reason: str | None = None
    quarantined: str | None = Field(
        default=None, description="Why the revision, though recorded, could not be indexed."
    )


class Acknowledgement(Response):
    results: list[EventResult]
    ledger: Head


class Heartbeat(Request):
    complete_through: Moment | None = None
    offset: Counter | None = None
    partition: PartitionName | None = Field(default=None, description="The one that it speaks for.")
    closed: bool = Field(default=False, description="That partition has ended, and holds the source back no longer.")


class HeartbeatResult(Response):
    watermark: datetime | None
    held: str | None = Field(default=None, description="Why the watermark has not reached `complete_through` yet.")
    ledger: Head


class ScanManifest(Response):
    source: str
    generation: int
    started_at: datetime
    ended_at: datetime | None = None
    complete: bool = False
    reason: str | None = None
    listed: int = 0
    added: int = 0
    changed: int = 0
    removed: int = 0
    held: int = Field(default=0, description="Gone from the source, and stale until someone confirms their removal.")
    unreached: int = Field(default=0, description="Neither confirmed nor removed: the scan could say nothing of them.")
    unchanged: int = 0
    skipped: int = 0
    quarantined: int = 0
    rejected: int = 0
    checksum: str | None = None
    page_tokens: list[str] = []
    duplicate_keys: list[str] = []
    warnings: list[str] = []
    rekeyed: list[tuple[str, str]] = []
    watermark: datetime | None = None
    ledger: Head | None = None


class Retry(Request):
    ids: list[DocumentId] | None = Field(
        default=None, max_length=MAX_BATCH_EVENTS, fail_fast=True, description="By default, all of them."
    )


class RetryResult(Response):
    retried: int
    quarantined: int
