"""Searches, answers and the state of sources."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, TypedDict, Unpack

from freshline.api.search import AnswerResult, SearchResult
from freshline.api.status import ServiceStatus
from freshline.client.flow import Call, Flow, encode, fetch, given


class SearchOptions(TypedDict, total=False):
    """The fields of a search request. None leaves one at its default."""

    k: int | None
    sources: Sequence[str] | None
    filters: Mapping[str, Any] | None
    budget_ms: float | None
    rerank: bool | None
    max_per_document: int | None
    min_relevance: float | None
    max_staleness_s: float | None
    valid_at: datetime | str | None
    principals: Sequence[str] | None
    as_of: datetime | str | None
    cursor: str | None


def search(query: str | None = None, **options: Unpack[SearchOptions]) -> Flow[SearchResult]:
    """Find evidence. An abstention is a result, not an error: it has a `status`, a `reason` and no `evidence`.

    With `filters` and no query, list what matches, a page at a time.
    """
    return fetch(SearchResult, Call("POST", "/v1/search", encode(given(query=query, **options))))


def answer(query: str, **options: Unpack[SearchOptions]) -> Flow[AnswerResult]:
    """A search, plus text with citations. `answer` is None when the search abstains."""
    return fetch(AnswerResult, Call("POST", "/v1/answer", encode(given(query=query, **options))))


def status() -> Flow[ServiceStatus]:
    """Each source's size, watermark, delays and health."""
    return fetch(ServiceStatus, Call("GET", "/v1/status"))


def check_ready() -> Flow[None]:
    """Raise `Unavailable`, with the cause, unless searches can be answered now."""
    yield Call("GET", "/readyz", repeatable=False)


def metrics() -> Flow[str]:
    """The service's metrics, as Prometheus text."""
    response = yield Call("GET", "/metrics")
    return str(response.text)
