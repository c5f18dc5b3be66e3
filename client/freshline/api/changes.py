"""What changed, passage by passage."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from freshline.api.common import Moment, Name, Principals, Request, Response
from freshline.api.filters import Filters
from freshline.api.search import MAX_BUDGET_MS, Edition, Freshness, Recorded, Withheld

EditKind = Literal["added", "edited", "removed"]


class ChangesRequest(Request):
    since: Moment | None = Field(default=None, description="From this time on. By default, all that is kept.")
    until: Moment | None = Field(default=None, description="Before this time.")
    query: str | None = Field(default=None, max_length=20_000, description="Puts the most relevant first.")
    sources: list[Name] | None = Field(default=None, max_length=1_000, fail_fast=True)
    filters: Filters | None = Field(default=None, description="Tested against each document as it is now.")
    cursor: str | None = Field(default=None, pattern=r"^[0-9a-f]{64}$", description="The last page's `next_cursor`.")
    limit: int = Field(default=50, ge=1, le=500)
    principals: Principals | None = None
    valid_at: Moment | None = None
    max_staleness_s: float | None = Field(default=None, ge=0)
    budget_ms: float = Field(default=10_000, gt=0, le=MAX_BUDGET_MS)

    @model_validator(mode="after")
    def _is_a_period(self) -> Self:
        if self.since and self.until and self.until < self.since:
            raise ValueError("until: is earlier than `since`")
        return self


class PassageDifference(Response):
    kind: EditKind
    heading: str | None
    before: str | None = Field(description="Null if it was added, or the caller may not see earlier text.")
    after: str | None = Field(description="Null if it was removed, or is itself earlier text that they may not see.")
    lost: list[str] = Field(default=[], description="Where both are given: the sentences that only `before` has.")
    gained: list[str] = Field(default=[], description="Those that only `after` has.")


class PassageChange(PassageDifference):
    source: str
    id: str
    uri: str | None
    title: str | None
    path: str | None = None
    at: datetime = Field(description="When Freshline committed the change.")
    changed_at: str | None = Field(description="The source's own word for when it was made.")
    current: bool = Field(description="Whether the document still says `after`.")
    freshness: Freshness = Field(description="Of the document as it is now.")
    edition: Edition = Field(default=Edition(), description="Whether the document is the one in force.")


class ChangesResult(Recorded):
    changes: list[PassageChange] = []
    withheld: list[Withheld] = []
    watermarks: dict[str, datetime | None] = {}
    degraded: list[str] = Field(
        default=[], description="`time`: the budget ended the page early. `depth`: a query left older changes unread."
    )
    next_cursor: str | None = None
