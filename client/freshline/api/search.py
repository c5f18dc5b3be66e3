"""Reading: searches and answers."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from freshline.api.common import Moment, Name, Principals, Request, Response
from freshline.api.filters import FieldName, Filters

Status = Literal[
    "evidence-ready", "stale-evidence", "no-authorized-evidence", "no-relevant-evidence", "budget-exceeded"
]
EditionState = Literal["current", "superseded", "withdrawn", "draft", "future", "behind"]
MAX_FACET_VALUES = 1_000
MAX_BUDGET_MS = 120_000
MAX_QUERY_CHARS = 20_000
MAX_TURNS = 1_000


class Turn(Request):
    role: Literal["user", "assistant", "system"]
    content: str = Field(max_length=MAX_QUERY_CHARS)


class SearchRequest(Request):
    query: str | None = Field(default=None, max_length=MAX_QUERY_CHARS)
    history: list[Turn] | None = Field(
        default=None, max_length=MAX_TURNS, fail_fast=True, description="The turns before the query, the oldest first."
    )
    k: int = Field(default=8, ge=1, le=1_000)
    sources: list[Name] | None = Field(default=None, max_length=1_000, fail_fast=True)
    filters: Filters | None = None
    budget_ms: float | None = Field(
        default=None,
        gt=0,
        le=MAX_BUDGET_MS,
        description="By default 250; 2,000 with a hosted model; 3,000 for an answer; 10,000 with `as_of`.",
    )
    rerank: bool = True
    max_per_document: int = Field(default=1_000, ge=1, le=1_000)
    min_relevance: float | None = Field(default=None, ge=0, le=1)
    max_staleness_s: float | None = Field(default=None, ge=0)
    valid_at: Moment | None = None
    editions: Literal["in-force", "all"] = Field(
        default="in-force", description="Whether to leave out those that give way to another. A listing shows all."
    )
    principals: Principals | None = None
    as_of: Moment | None = None
    cursor: str | None = Field(default=None, pattern=r"^[0-9a-f]{32}$", description="The `next_cursor` of a listing.")
    context: int = Field(default=0, ge=0, le=10, description="How many passages to add on either side of each.")
    group_by: FieldName | None = Field(default=None, description="At most one document for each value of this field.")
    sort: list[FieldName] = Field(
        default=[], max_length=8, fail_fast=True, description="The fields that order a listing; descending after a `-`."
    )
    count: bool = Field(default=False, description="Gives a listing its `total`.")
    facets: list[FieldName] = Field(
        default=[], max_length=20, fail_fast=True, description="The fields whose values a listing counts."
    )

    @property
    def is_listing(self) -> bool:
        return not (self.query and self.query.strip())

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        for_listing = [name for name in ("cursor", "sort", "count", "facets") if getattr(self, name)]
        if self.is_listing and self.filters is None and not (for_listing or self.group_by):
            raise ValueError("query: give a query, or `filters` to list what matches")
        if for_listing and not self.is_listing:
            raise ValueError(f"{for_listing[0]}: only a listing (filters and no query) takes it")
        if self.history and self.is_listing:
            raise ValueError("history: only a query takes it")
        if "-" in self.sort:
            raise ValueError("sort: expected a field's name after the `-`")
        return self


class AnswerRequest(SearchRequest):
    stream: bool = Field(default=False, description="Gives the response as server-sent events.")


class Location(Response):
    heading: str | None
    page: int | None
    start: int | None = Field(default=None, description="Where the passage starts in the document's text.")
    end: int | None = Field(default=None, description="Where it ends. Both count code points.")


class Freshness(Response):
    state: Literal["fresh", "stale"]
    changed_at: str | None = Field(description="The source's own word: a time with its offset, or a date.")
    observed_at: datetime
    indexed_at: datetime
    confirmed_at: datetime
    staleness_s: float
    update_pending: bool
    corrected_at: datetime | None = Field(default=None, description="When this passage last replaced another.")


class DocumentName(Response):
    source: str
    id: str


class Edition(Response):
    state: EditionState = "current"
    label: str | None = Field(default=None, description="Its version or date, as its name or head has it.")
    in_force: DocumentName | None = Field(default=None, description="The other document that is, if there is one.")
    because: str | None = Field(default=None, description="The sign that it is not current, or may not be.")


class Evidence(Response):
    source: str
    id: str
    revision: int
    revision_label: str | None
    digest: str
    passage_id: str
    title: str | None
    uri: str | None
    path: str | None = Field(default=None, description="Where its file is. One that has moved keeps its `id`.")
    location: Location
    text: str
    context: str | None = Field(default=None, description="The text with the passages around it, if asked for.")
    ocr: bool = Field(default=False, description="The text was recognised in a scan, and may have errors.")
    score: float
    metadata: dict[str, Any]
    valid_from: datetime | None
    valid_until: datetime | None
    freshness: Freshness
    edition: Edition = Edition()
    copies: list[DocumentName] = Field(
        default=[], description="Other documents in which the search found this passage."
    )


class Party(DocumentName):
    """To a disagreement."""

    number: int = Field(description="The evidence's place in the response, from 1.")
    passage_id: str


class Withheld(Response):
    source: str
    id: str
    staleness_s: float
    confirmed_at: datetime
    reason: str
    title: str | None = Field(default=None, description="Only a listing gives this, and `path`.")
    path: str | None = None


class FacetValue(Response):
    value: bool | int | float | str
    count: int


class Recorded(Response):
    """What every response that has a record in the answer log says."""

    status: Status
    reason: str | None = None
    answer_id: str
    generated_at: datetime
    as_of: datetime | None = None


class SearchResult(Recorded):
    evidence: list[Evidence] = []
    withheld: list[Withheld] = []
    disagreements: list[tuple[Party, Party]] = Field(
        default=[], description="Evidence that says different things, where neither is known to be in force."
    )
    watermarks: dict[str, datetime | None] = {}
    degraded: list[str] = Field(
        default=[],
        description="What was skipped or cut short: `rerank`, `dense`, `generation`, `support`, `k`, `context`.",
    )
    timings_ms: dict[str, float] = {}
    next_cursor: str | None = None
    corrected_query: str | None = Field(default=None, description="What was searched, if a spelling was corrected.")
    searched: list[str] = Field(
        default=[], description="The queries that were run, once a follow-up was resolved or a question split."
    )
    total: int | None = Field(default=None, description="With `count`: how many documents all the pages serve.")
    facets: dict[str, list[FacetValue]] | None = Field(
        default=None, description=f"Each field's {MAX_FACET_VALUES:,} most frequent values among those documents."
    )


class Citation(Response):
    number: int = Field(description="The `[n]` in the text: the evidence's place in the response, from 1.")
    source: str
    id: str
    revision: int
    passage_id: str
    confirmed_at: datetime
    changed_at: str | None = None


class Answer(Response):
    text: str
    citations: list[Citation]
    holds_as_of: datetime = Field(description="The earliest confirmation among the citations.")
    generator: str = Field(description="`extractive`, or the language model's name.")
    confidence: float | None = Field(
        default=None, ge=0, le=1, description="How often such an answer is right. Null only in an older record."
    )


DropReason = Literal["uncited", "figure", "name", "unsupported", "unchecked"]


class Dropped(Response):
    """A sentence that the language model wrote, and that was kept out of the answer. It may be false."""

    text: str
    passages: list[int] = Field(description="The places in `evidence` that it cited, from 1.")
    reason: DropReason


class AnswerResult(SearchResult):
    answer: Answer | None = None
    dropped: list[Dropped] = []


class VisibleSource(Response):
    name: str
    kind: str
    watermark: datetime | None
    fields: list[str] = Field(description="Those of the documents that the caller may see, to filter on.")


class VisibleSources(Response):
    sources: list[VisibleSource]
