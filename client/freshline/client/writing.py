"""Events, files, heartbeats and scans."""

import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, TypedDict, Unpack

import httpx

from freshline.api.common import MAX_BATCH_EVENTS
from freshline.api.ingest import Acknowledgement, Event, EventResult, HeartbeatResult, RetryResult, ScanManifest, Wait
from freshline.client.flow import Call, Flow, encode, fetch, given, path
from freshline.errors import Conflict, FreshlineError, Invalid

_MAX_BATCH_BYTES = 4 * 2**20


class Attributes(TypedDict, total=False):
    revision: int | None
    revision_label: str | None
    offset: int | None
    partition: str | None
    title: str | None
    uri: str | None
    changed_at: datetime | date | str | None
    allow: Sequence[str] | None
    metadata: Mapping[str, Any] | None
    valid_from: datetime | str | None
    valid_until: datetime | str | None
    status: str | None
    supersedes: str | None
    superseded_by: str | None


def send(
    source: str, events: Iterable[Event | Mapping[str, Any]], *, wait: Wait = "searchable"
) -> Flow[Acknowledgement]:
    """Send any number of events, in order, in batches. The results match them one for one: check each `outcome`."""
    route = path("/v1/sources/{}/events", source)
    results: list[EventResult] = []
    try:
        for body in _batches(events):
            # With the key, a retry of events that have no revision cannot overwrite what came in between.
            call = Call("POST", route, body, {"wait": wait}, {"Idempotency-Key": uuid.uuid4().hex}, patient=True)
            acknowledgement = yield from fetch(Acknowledgement, call)
            results += acknowledgement.results
    except FreshlineError as error:
        error.add_note(f"The first {len(results)} events were acknowledged.")
        raise
    return Acknowledgement(results=results, ledger=acknowledgement.ledger)


def upsert(
    source: str, id: str, text: str, *, wait: Wait = "searchable", **attributes: Unpack[Attributes]
) -> Flow[EventResult]:
    """Add or replace one document. Raises if the event is rejected, or conflicts with its revision."""
    return _send_one(source, given(op="upsert", id=id, text=text, **attributes), wait)


def delete(
    source: str, id: str, *, revision: int | None = None, offset: int | None = None, partition: str | None = None
) -> Flow[EventResult]:
    """Remove one document from every later search. Its history stays; see `erase`."""
    return _send_one(
        source, given(op="delete", id=id, revision=revision, offset=offset, partition=partition), "searchable"
    )


def set_access(
    source: str,
    id: str,
    allow: Sequence[str],
    *,
    revision: int | None = None,
    offset: int | None = None,
    partition: str | None = None,
) -> Flow[EventResult]:
    """Change who may see one document. An empty list means no one."""
    event = given(op="access", id=id, allow=allow, revision=revision, offset=offset, partition=partition)
    return _send_one(source, event, "searchable")


def upload(
    source: str,
    file: str | Path,
    content: bytes | None = None,
    *,
    id: str | None = None,
    wait: Wait = "searchable",
    **attributes: Unpack[Attributes],
) -> Flow[EventResult]:
    """Have the service parse a file. Its name gives the format and the default id; `content` replaces its bytes."""
    route = path("/v1/sources/{}/files", source)
    fields = {name: _form_value(value) for name, value in given(id=id, **attributes).items()}
    part = (Path(file).name, Path(file).read_bytes() if content is None else content)
    form = httpx.Request("POST", route, data=fields, files={"file": part})
    headers = {"Content-Type": form.headers["Content-Type"]}
    call = Call("POST", route, form.read(), {"wait": wait}, headers, repeatable="revision" in fields, patient=True)
    return _only_result((yield from fetch(Acknowledgement, call)))


def heartbeat(
    source: str,
    complete_through: datetime | str | None = None,
    *,
    offset: int | None = None,
    partition: str | None = None,
    closed: bool = False,
) -> Flow[HeartbeatResult]:
    """State that every change up to a time (by default, now) has been sent, which keeps the source fresh.

    With a `partition` it speaks for that one alone, and `closed` says that it has ended.
    """
    # The time is fixed here: left to the service, a retry would vouch for the seconds that it spent waiting.
    body = given(
        complete_through=complete_through or datetime.now(UTC),
        offset=offset,
        partition=partition,
        closed=closed or None,
    )
    return fetch(HeartbeatResult, Call("POST", path("/v1/sources/{}/heartbeat", source), encode(body)))


def sync(
    source: str, *, wait: Wait = "searchable", force: bool = False, shown: int | None = None
) -> Flow[ScanManifest]:
    """Scan a source now. A scan that failed or was held has `complete` false and a `reason`.

    `force` carries out the removals that were held. Pass that scan's `generation` as `shown` to mean just its own.
    """
    query = given(wait=wait, force=force, shown=shown)
    return fetch(ScanManifest, Call("POST", path("/v1/sources/{}/sync", source), query=query, patient=True))


def retry(source: str, ids: Sequence[str] | None = None) -> Flow[RetryResult]:
    """Parse quarantined documents again: those named, or all of them."""
    return fetch(RetryResult, Call("POST", path("/v1/sources/{}/retry", source), encode(given(ids=ids)), patient=True))


def _send_one(source: str, event: Mapping[str, Any], wait: Wait) -> Flow[EventResult]:
    return _only_result((yield from send(source, [event], wait=wait)))


def _only_result(acknowledgement: Acknowledgement) -> EventResult:
    [result] = acknowledgement.results
    if result.outcome == "rejected":
        raise Invalid(result.reason)
    if result.outcome == "conflict":
        raise Conflict(result.reason or f"revision {result.revision} was already sent with other content")
    return result


def _batches(events: Iterable[Event | Mapping[str, Any]]) -> Iterator[bytes]:
    """At least one, so that sending nothing still returns the ledger's head. A very large event goes alone."""
    batch: list[bytes] = []
    size = 0
    for event in map(encode, events):
        if batch and (len(batch) == MAX_BATCH_EVENTS or size + len(event) > _MAX_BATCH_BYTES):
            yield _body(batch)
            batch, size = [], 0
        batch.append(event)
        size += len(event)
    yield _body(batch)


def _body(batch: list[bytes]) -> bytes:
    return b'{"events":[%b]}' % b",".join(batch)


def _form_value(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    return value if isinstance(value, str) else encode(value).decode()
