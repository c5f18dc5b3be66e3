"""What is sent to a shard, and what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

from freshline.api.ingest import Op, Outcome
from freshline_core.clock import to_us
from freshline_core.editions.stored import Stored
from freshline_core.ledger.chain import proof
from freshline_core.ledger.documents.bodies import Body
from freshline_core.ledger.passages.runs import Passage


def clean(text: str) -> str:
    """One spelling of line ends, and no NUL, which PostgreSQL cannot store."""
    return text.replace("\r\n", "\n").replace("\0", "\ufffd")


@dataclass(frozen=True)
class Content:
    """An upsert's substance: text, a file to parse, or the reason why neither could be read."""

    text: str | None = None
    payload: bytes | None = None
    filename: str | None = None
    unreadable: str | None = None
    title: str | None = None
    uri: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    valid_from: datetime | None = None
    valid_until: datetime | None = None

    @cached_property
    def row(self) -> dict[str, Any]:
        body = self.payload if self.text is None else clean(self.text)
        return {
            "body_hash": proof.hash_body(self.unreadable or "" if body is None else body),
            "title": self.title and clean(self.title),
            "uri": self.uri and clean(self.uri),
            "filename": self.filename and clean(self.filename),
            "metadata": dict(self.metadata),
            "valid_from_us": self.valid_from and to_us(self.valid_from),
            "valid_until_us": self.valid_until and to_us(self.valid_until),
        }

    @cached_property
    def body(self) -> Body | None:
        """The payload or the text, ready to store."""
        data = self.payload if self.text is None else clean(self.text).encode()
        return None if data is None else Body.of(data)


@dataclass(frozen=True)
class Extraction:
    """A revision parsed and split, or the `failure` to do so."""

    pipeline: str
    extracted_us: int
    split_us: int | None = None
    parser: str | None = None
    failure: str | None = None
    title: str | None = None
    text: str = ""
    passages: Sequence[Passage] = ()
    places: Sequence[tuple[int, int]] = ()
    """Of each passage in the text, in code points."""
    title_terms: bytes = b""
    """Those of its title and id."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """What a file says of itself. The source's own metadata comes first."""
    ocr_pages: Sequence[int] = ()
    unread_pages: Sequence[int] = ()
    edition: Stored | None = None
    """Under its id, and without what its metadata declares."""
    shows_all: bool | None = None
    """Whether the file is known to hold nothing hidden that its text leaves out. `None` for what is no file."""

    @cached_property
    def hashes(self) -> dict[str, bytes]:
        """What a version has to say of its text and passages."""
        return {
            "body": proof.body_hash(map(proof.passage_hash, self.passages)),
            "text_hash": proof.text_hash(self.text),
        }

    @cached_property
    def body(self) -> Body:
        """The text, ready to store."""
        return Body.of(self.text.encode())


class Sighting(NamedTuple):
    """What a scan adds to a change. The change's revision is the scan's generation."""

    confirmed_us: int
    locator: str | None = None
    fingerprint: str | None = None


@dataclass(frozen=True)
class Change:
    op: Op | Literal["doubt", "backdate"]
    """The last two alter only how far a document is confirmed: by its `doubt`, and by putting `observed_us` in the
    place of any time in the future."""
    id: str
    observed_us: int
    revision: int | None = None
    revision_label: str | None = None
    changed_at: datetime | date | None = None
    content: Content | None = None
    allow: Sequence[str] | None = None
    """`None` says nothing about access, except from a scan, where it means the source's default."""
    offset: int | None = None
    sighting: Sighting | None = None
    malformed: str | None = None
    """Why this event is rejected. It still tells that what is served is out of date."""
    doubts_access: bool = False
    """It is rejected, and may have meant to say who can see the document."""
    ticket: int | None = None
    """Its place in the order of arrival, which counts where there is no revision. `None` is after all others."""
    forgets: bool = False
    """A delete that also clears the document's revisions and access, since its source is being deleted or read anew."""
    doubt: int | None = None
    """See `freshness.standing`. `None` lifts it."""
    extraction: Extraction | None = None
    """With it the revision is observed and committed at once; without, it waits for `Extracted`."""
    earlier: Sequence["Change"] = ()
    """Revisions that it has overtaken at the source, oldest first. They are committed in its own transaction, so they
    are in its history and were never served. It and they all have an `extraction`."""
    is_passed_over: bool = False
    """It is among another's `earlier`."""
    partition: str | None = None
    logged_us: int | None = None
    """When it entered a log that is read later. It confirms its document only as of then."""
    rules: str | None = None
    """Those of its source's `Policy` that it was read under. It is dropped if they have changed since."""

    def as_op(self, op: Op, id: str, **fields: Any) -> "Change":
        return replace(self, op=op, id=id, **fields)

    @cached_property
    def claims(self) -> dict[str, Any]:
        return {
            "allow": None if self.allow is None else sorted(set(self.allow)),
            "changed_at": self.changed_at and self.changed_at.isoformat().replace("+00:00", "Z"),
            "revision_label": self.revision_label and clean(self.revision_label),
        }


@dataclass(frozen=True)
class Extracted:
    """The second half of an upsert that was observed at `position`."""

    id: str
    position: int
    extraction: Extraction


Work = Change | Extracted


class Result(NamedTuple):
    outcome: Outcome
    revision: int | None = None
    reason: str | None = None
    quarantined: str | None = None
    awaits: int | None = None
    """The position of content that now needs parsing."""


class Committer(Protocol):
    """Takes work to the shards that own it. It is durable on return, and safe to send again."""

    def submit(self, tenant: str, source: str, work: Sequence[Work]) -> list[Result]: ...
