"""Reading: searches and answers."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr, model_validator

from freshline.api.common import Moment, Request, Response
from freshline.config import Name, Principals

Status = Literal[
    "evidence-ready", "stale-evidence", "no-authorized-evidence", "no-relevant-evidence", "budget-exceeded"
]
Scalar = StrictBool | StrictInt | StrictFloat | StrictStr
Bound = StrictInt | StrictFloat | StrictStr


class Range(Request):
    """Bounds are numbers, or ISO 8601 dates or times."""

    gte: Bound | None = None
    gt: Bound | None = None
    lte: Bound | None = None
    lt: Bound | None = None


Filters = dict[str, Scalar | Annotated[list[Scalar], Field(max_length=10_000)] | Range]


class SearchRequest(Request):
    query: str | None = Field(default=None, max_length=20_000)
    k: int = Field(default=8, ge=1, le=1_000)
    sources: list[Name] | None = Field(default=None, max_length=1_000)
    filters: Filters | None = Field(default=None, max_length=100)
    budget_ms: float | None = Field(
        default=None, gt=0, le=120_000, description="By default 250, or 10,000 with `as_of`."
    )
    rerank: bool = True
    max_per_document: int = Field(default=2, ge=1, le=1_000)
    min_relevance: float | None = Field(default=None, ge=0, le=1)
    max_staleness_s: float | None = Field(default=None, ge=0)
    valid_at: Moment | None = None
    principals: Principals | None = None
    as_of: Moment | None = None
    cursor: str | None = Field(default=None, pattern=r"^[0-9a-f]{32}$", description="The `next_cursor` of a listing.")

    @property
    def is_listing(self) -> bool:
        return not (self.query and self.query.strip())

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.is_listing and self.filters is None:
            raise ValueError("query: give a query, or `filters` to list what matches")
        if self.cursor and not self.is_listing:
            raise ValueError("cursor: only a listing (filters and no query) is paged")
        return self


class Location(Response):
    heading: str | None
    page: int | None


class Freshness(Response):
    state: Literal["fresh", "stale"]
    changed_at: str | None = Field(description="The source's own word: a time with its offset, or a date.")
    observed_at: datetime
    indexed_at: datetime
    confirmed_at: datetime
    staleness_s: float
    update_pending: bool


class Evidence(Response):
    source: str
    id: str
    revision: int
    revision_label: str | None
    digest: str
    passage_id: str
    title: str | None
    uri: str | None
    location: Location
    text: str
    score: float
    metadata: dict[str, Any]
    valid_from: datetime | None
    valid_until: datetime | None
    freshness: Freshness


class Withheld(Response):
    source: str
    id: str
    staleness_s: float
    confirmed_at: datetime
    reason: str


class SearchResult(Response):
    status: Status
    reason: str | None = None
    answer_id: str
    generated_at: datetime
    as_of: datetime | None = None
    evidence: list[Evidence] = []
    withheld: list[Withheld] = []
    watermarks: dict[str, datetime | None] = {}
    degraded: list[str] = Field(
        default=[], description="What was skipped or cut short: `rerank`, `dense`, `generation`."
    )
    timings_ms: dict[str, float] = {}
    next_cursor: str | None = None


class Citation(Response):
    number: int = Field(description="The `[n]` in the text: the evidence's place in the response, from 1.")
    source: str
    id: str
    revision: int
    passage_id: str
    confirmed_at: datetime


class Answer(Response):
    text: str
    citations: list[Citation]
    holds_as_of: datetime = Field(description="The earliest confirmation among the citations.")
    generator: str = Field(description="`extractive`, or the language model's name.")


class AnswerResult(SearchResult):
    answer: Answer | None = None
