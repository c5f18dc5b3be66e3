"""Looking back: history, answer records, replay, outdated answers and erasure."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from freshline.api.changes import PassageDifference
from freshline.api.common import DocumentId, Head, Name, Request, Response
from freshline.api.search import Answer, Dropped, Edition, Evidence, Freshness, Party, Status, Turn, Withheld

ChangeKind = Literal["edited", "withdrawn", "expired", "superseded", "outranked", "answerable"]
Fate = Literal["current", "corrected", "access-changed", "expired", "deleted", "erased"]


class Conflicting(Response):
    source: str
    id: str
    path: str | None = None
    label: str | None
    cited: int = Field(
        description="How many of the searches and answers that are kept have cited it, but for looks back."
    )


class Conflict(Response):
    kind: Literal["unordered", "behind"] = Field(
        description="Two editions that differ, and that nothing orders; or a copy, and the document that has moved on."
    )
    documents: list[Conflicting]

    @property
    def cited(self) -> int:
        return sum(each.cited for each in self.documents[: 1 if self.kind == "behind" else None])


class Conflicts(Response):
    conflicts: list[Conflict]
    total: int


class Clocks(Response):
    changed_at: str | None
    changed_precision: Literal["time", "day"] | None
    observed_at: datetime
    extracted_at: datetime | None
    split_at: datetime | None
    indexed_at: datetime | None
    embedded_at: datetime | None
    served_at: datetime | None
    detection_s: float | None
    processing_s: float | None
    visibility_s: float | None
    negative_delay: bool = Field(description="A delay is below zero by more than the class's clock skew.")


class HistoryEvent(Response):
    position: int
    hash: str
    at: datetime
    kind: str
    revision: int | None = None
    revision_label: str | None = None
    digest: str | None = None
    previous_digest: str | None = Field(default=None, description="What a correction corrects, or a tombstone removes.")
    correction: bool = Field(default=False, description="It changed more of what was served than white space.")
    state: str | None = Field(default=None, description="`pending`, `indexed`, `failed` or `superseded`.")
    reason: str | None = None
    title: str | None = None
    uri: str | None = None
    filename: str | None = None
    allow: list[str] | None = None
    parser: str | None = None
    clocks: Clocks | None = None
    diff: str | None = Field(
        default=None, description="Unified, against the revision served before, while both are kept."
    )


class KnownDocument(Response):
    source: str
    id: str
    path: str | None = Field(description="Where its source has it, or last had it.")
    title: str | None
    state: Literal["indexed", "pending", "quarantined", "deleted"] = Field(description="Of its newest revision.")


class KnownDocuments(Response):
    documents: list[KnownDocument]
    next_cursor: str | None = Field(default=None, description="Goes on looking. A page before the last may be empty.")


class History(Response):
    source: str
    id: str
    document: KnownDocument | None = Field(default=None, description="As it stands. Null once it is erased.")
    events: list[HistoryEvent]
    next_cursor: int | None = Field(default=None, description="Pass as `before` for the page of earlier events.")


class LaterEvent(Response):
    kind: str
    at: datetime
    revision: int | None


class CitationFate(Response):
    """A cited revision, and what has become of the cited part since. Names are null once it is erased."""

    source: str
    id: str | None
    path: str | None = Field(default=None, description="Where its file is now.")
    passage_id: str | None = None
    revision: int
    fate: Fate
    later: list[LaterEvent] = Field(description="The document's first events, whichever part they concern.")


class AnswerSummary(Response):
    answer_id: str
    generated_at: datetime
    as_of: datetime | None = Field(
        default=None, description="The moment that it looked back to, from which its citations' `later` events count."
    )
    kind: Literal["search", "answer", "listing", "document", "changes"] = "search"
    query: str | None
    status: Status
    token_id: str
    token_name: str | None = None
    person: str | None = Field(default=None, description="Who had signed in, if an identity provider gave the token.")
    principals: list[str]
    citations: list[CitationFate] = Field(
        description="The passages that an answer cited; for a search, each document with its best passage."
    )


class AnswerPage(Response):
    answers: list[AnswerSummary]
    next_cursor: int | None = None


class CandidateScores(Response):
    source: str | None
    id: str | None
    passage_id: str | None
    lexical: float
    dense: float | None
    fused: float
    rerank: float | None


class AnswerRecord(AnswerSummary):
    answer: Answer | None = Field(default=None, description="As it was given, until a document shown is erased.")
    dropped: list[Dropped] = Field(default=[], description="Kept for as long as the answer is.")
    history: list[Turn] = Field(
        default=[], description="The turns that counted. The assistant's keep only what the evidence holds."
    )
    resolved_query: str | None = Field(default=None, description="What a follow-up was taken to ask.")
    normalised_query: str | None
    request: dict[str, Any]
    request_id: str | None
    trace_id: str | None
    ledger: Head | None = Field(description="What the search saw; null if the budget ran out before it began.")
    shards: dict[str, int] = Field(default={}, description="The version of each shard that the search read.")
    now: datetime
    policies: dict[str, Any]
    versions: dict[str, str | None]
    watermarks: dict[str, datetime | None]
    stages: list[str]
    degraded: list[str]
    timings_ms: dict[str, float]
    reason: str | None
    candidates: list[CandidateScores] = Field(description="The leading ones, in fused order.")
    evidence: list[Evidence]
    withheld: list[Withheld]
    disagreements: list[tuple[Party, Party]] = []


class Replay(Response):
    identical: bool | None = Field(description="In evidence and freshness. Null if an input is gone; see `missing`.")
    missing: list[str] = []
    excused: list[str] = Field(
        default=[], description="What has changed the scoring since. The evidence is then compared in any order."
    )
    status: Status | None = None
    evidence: list[Evidence] = []


class CitationChange(Response):
    """What became of a cited document; for `outranked` and `answerable`, the document that has the better evidence."""

    source: str
    id: str | None = Field(description="Null once it is erased.")
    change: ChangeKind


class AnswerCheck(Response):
    state: Literal["current", "unconfirmed", "outdated"]
    changes: list[CitationChange] = []


class FieldChange(Response):
    name: str
    before: Any
    after: Any = Field(description="Null if the document has it no longer.")


class ComparedPassage(PassageDifference):
    cited: bool = Field(description="Whether it is the cited text, or has taken its place.")


class ComparedDocument(CitationChange):
    """All but the change is of the document now, and is left out where whoever asked may no longer read it."""

    title: str | None = None
    path: str | None = None
    freshness: Freshness | None = None
    edition: Edition | None = None
    fields: list[FieldChange] = []
    passages: list[ComparedPassage] = Field(default=[], description="From the cited revision to the present one.")
    more_passages: int = 0


class AskedAgain(Response):
    status: Status
    reason: str | None
    answer: Answer | None
    evidence: list[Evidence]


class Comparison(Response):
    state: Literal["current", "unconfirmed", "outdated"]
    changes: list[ComparedDocument] = []
    today: AskedAgain | None = Field(
        default=None, description="What an outdated question gets now, with the access of whoever asked it."
    )


class OutdatedAnswer(Response):
    answer_id: str
    at: datetime = Field(description="When these citations changed.")
    changes: list[CitationChange]


class OutdatedPage(Response):
    answers: list[OutdatedAnswer]
    next_cursor: str = Field(description="Always there, to poll with.")


class WebhookStatus(Response):
    receiver: str = Field(description="Its scheme, host and port: the rest of an address may be a secret.")
    pending: int = Field(description="The outdated answers that it has not acknowledged.")
    delivered_at: datetime | None = Field(description="When it last acknowledged one.")
    failing_since: datetime | None
    last_error: str | None


class ErasureRequest(Request):
    source: Name
    id: DocumentId = Field(description="Or a moved file's present path. One that names two documents is refused.")
    exact: bool = Field(default=False, description="The `id` is no path, so it names just one.")
    dry_run: bool = False


class Erasure(Response):
    """The receipt. It names no document."""

    erasure_id: str | None
    state: Literal["dry-run", "hidden", "purged", "lifted"]
    source: str
    counts: dict[str, int] = Field(description="The revisions, passages, payloads and citing answers affected.")
    hidden_at: datetime | None = None
    purged_at: datetime | None = None
    ledger: Head | None = None


class ErasurePage(Response):
    erasures: list[Erasure]
    next_cursor: int | None = None
