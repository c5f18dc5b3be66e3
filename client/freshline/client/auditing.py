"""History, answer records, replay, outdated answers and erasure."""

import time
from collections.abc import Sequence
from datetime import datetime

from freshline.api.audit import (
    AnswerCheck,
    AnswerPage,
    AnswerRecord,
    Comparison,
    Conflicts,
    Erasure,
    ErasurePage,
    History,
    KnownDocuments,
    OutdatedPage,
    Replay,
)
from freshline.client.flow import Call, Flow, Pause, encode, fetch, given, path
from freshline.errors import Unavailable

_POLL_S = 0.25


def find_documents(
    name: str, *, sources: Sequence[str] | None = None, cursor: str | None = None, limit: int | None = None
) -> Flow[KnownDocuments]:
    """A page of the documents whose id, path or title has these words, be they restricted, stale or deleted."""
    query = given(name=name, source=sources, cursor=cursor, limit=limit)
    return fetch(KnownDocuments, Call("GET", "/v1/documents", query=query))


def history(source: str, id: str, *, before: int | None = None, limit: int | None = None) -> Flow[History]:
    """A page of one document's events. Pass its `next_cursor` as `before` for earlier ones."""
    query = given(id=id, before=before, limit=limit)
    return fetch(History, Call("GET", path("/v1/sources/{}/history", source), query=query))


def answers(
    source: str | None = None,
    id: str | None = None,
    *,
    since: datetime | str | None = None,
    until: datetime | str | None = None,
    cursor: int | None = None,
    limit: int | None = None,
) -> Flow[AnswerPage]:
    """A page of past answers, newest first: all of them, or those that cited one document."""
    query = given(source=source, id=id, since=since, until=until, cursor=cursor, limit=limit)
    return fetch(AnswerPage, Call("GET", "/v1/answers", query=query))


def answer_record(answer_id: str) -> Flow[AnswerRecord]:
    """Everything that was recorded about one response."""
    return fetch(AnswerRecord, Call("GET", path("/v1/answers/{}", answer_id)))


def replay(answer_id: str) -> Flow[Replay]:
    """Compute a past response again, from what the service held then."""
    return fetch(Replay, Call("POST", path("/v1/answers/{}/replay", answer_id)))


def check(answer_id: str) -> Flow[AnswerCheck]:
    """Whether a response is still `current`, or `unconfirmed`, or `outdated` and why."""
    return fetch(AnswerCheck, Call("POST", path("/v1/answers/{}/check", answer_id)))


def compare(answer_id: str) -> Flow[Comparison]:
    """A check for auditors, with the cited text then and now, and what whoever asked would be told now."""
    return fetch(Comparison, Call("POST", path("/v1/answers/{}/compare", answer_id)))


def conflicts(*, sources: Sequence[str] | None = None, limit: int | None = None) -> Flow[Conflicts]:
    """Editions with no clear order, and copies that are behind. The most cited come first."""
    return fetch(Conflicts, Call("GET", "/v1/conflicts", query=given(source=sources, limit=limit), patient=True))


def outdated(cursor: str | None = None, *, limit: int | None = None) -> Flow[OutdatedPage]:
    """The answers whose citations have changed, in that order. Poll with the last `next_cursor`."""
    return fetch(OutdatedPage, Call("GET", "/v1/outdated", query=given(cursor=cursor, limit=limit)))


def erase(source: str, id: str, *, dry_run: bool = False, exact: bool = False) -> Flow[Erasure]:
    """Hide a document and its history at once, and start to purge them. A dry run only counts what would go.

    The `id` may be a moved file's path, unless it is `exact`.
    """
    body = given(source=source, id=id, dry_run=dry_run, exact=exact or None)
    return fetch(Erasure, Call("POST", "/v1/erasures", encode(body)))


def erasure(erasure_id: str) -> Flow[Erasure]:
    """The receipt of an erasure, as it stands."""
    return fetch(Erasure, Call("GET", path("/v1/erasures/{}", erasure_id)))


def erasures(*, cursor: int | None = None, limit: int | None = None) -> Flow[ErasurePage]:
    """A page of receipts, newest first."""
    return fetch(ErasurePage, Call("GET", "/v1/erasures", query=given(cursor=cursor, limit=limit)))


def wait_until_purged(erasure_id: str, *, timeout_s: float = 600) -> Flow[Erasure]:
    """The receipt, once the erasure has left the state `hidden`."""
    deadline = time.monotonic() + timeout_s
    while (receipt := (yield from erasure(erasure_id))).state == "hidden":
        if time.monotonic() > deadline:
            raise Unavailable(f"erasure {erasure_id} is hidden, and still being purged after {timeout_s:g}s")
        yield Pause(_POLL_S)
    return receipt


def lift_erasure(erasure_id: str) -> Flow[Erasure]:
    """Let the document be ingested again. What was purged stays gone."""
    return fetch(Erasure, Call("DELETE", path("/v1/erasures/{}", erasure_id)))
