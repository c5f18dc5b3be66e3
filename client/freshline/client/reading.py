"""Searches, answers, documents and the state of sources."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypedDict, Unpack

from freshline.api.changes import ChangesResult
from freshline.api.documents import DocumentResult
from freshline.api.search import AnswerResult, SearchResult, VisibleSource, VisibleSources
from freshline.api.status import ServiceStatus
from freshline.client.flow import Call, Flow, encode, fetch, given, path
from freshline.errors import Invalid


class SearchOptions(TypedDict, total=False):
    """The fields of a search request. None leaves one at its default."""

    history: Sequence[Mapping[str, str]] | None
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
    editions: Literal["in-force", "all"] | None
    context: int | None
    group_by: str | None
    cursor: str | None
    sort: Sequence[str] | None
    count: bool | None
    facets: Sequence[str] | None


def search(query: str | None = None, **options: Unpack[SearchOptions]) -> Flow[SearchResult]:
    """Find evidence. An abstention is a result, not an error: it has a `status`, a `reason` and no `evidence`.

    With `filters` and no query, list what matches, a page at a time; `sort`, `count` and `facets` apply then.
    """
    return fetch(SearchResult, Call("POST", "/v1/search", encode(given(query=query, **options))))


def answer(query: str, **options: Unpack[SearchOptions]) -> Flow[AnswerResult]:
    """A search, plus text with citations. `answer` is None when the search abstains."""
    return fetch(AnswerResult, Call("POST", "/v1/answer", encode(given(query=query, **options))))


class ChangesOptions(TypedDict, total=False):
    since: datetime | str | None
    until: datetime | str | None
    sources: Sequence[str] | None
    filters: Mapping[str, Any] | None
    cursor: str | None
    limit: int | None
    principals: Sequence[str] | None
    valid_at: datetime | str | None
    max_staleness_s: float | None
    budget_ms: float | None


def changes(query: str | None = None, **options: Unpack[ChangesOptions]) -> Flow[ChangesResult]:
    """A page of the passages that were added, edited or removed: the newest first, or the most relevant to a query."""
    return fetch(ChangesResult, Call("POST", "/v1/changes", encode(given(query=query, **options))))


class DocumentOptions(TypedDict, total=False):
    """As in a search."""

    as_of: datetime | str | None
    valid_at: datetime | str | None
    max_staleness_s: float | None
    principals: Sequence[str] | None


def sources() -> Flow[list[VisibleSource]]:
    """The sources in which this token may see something, with the fields to filter on."""
    return (yield from fetch(VisibleSources, Call("GET", "/v1/sources"))).sources


def document(source: str, id: str, **options: Unpack[DocumentOptions]) -> Flow[DocumentResult]:
    """A whole document. `document` is None if it is stale; one that is absent or forbidden raises `NotFound`."""
    return fetch(DocumentResult, _reading("document", source, id, options))


def original(source: str, id: str, **options: Unpack[DocumentOptions]) -> Flow[bytes]:
    """The file as it was read. One that is stale raises `Conflict`."""
    response = yield _reading("original", source, id, options)
    return bytes(response.content)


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


def _reading(what: str, source: str, id: str, options: DocumentOptions) -> Call:
    # The service ignores a parameter that it does not know, and a misspelt `principals` would read as someone else.
    if unknown := options.keys() - DocumentOptions.__optional_keys__:
        raise Invalid(f"{min(unknown)}: unknown option")
    query = given(id=id, **options)
    if "principals" in query:  # An empty list would vanish from the URL, to the same effect.
        query["principals"] = query["principals"] or [""]
    return Call("GET", path("/v1/sources/{}/{}", source, what), query=query)
