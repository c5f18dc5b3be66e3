"""Writing to sources."""

import asyncio
import hashlib
from typing import Annotated, Any

from fastapi import BackgroundTasks, File, Form, Header, Query, Request, Response, UploadFile
from pydantic import ValidationError

from freshline.api.ingest import (
    Acknowledgement,
    Attributes,
    Heartbeat,
    HeartbeatResult,
    Retry,
    RetryResult,
    ScanManifest,
    Wait,
)
from freshline.errors import Invalid, TooLarge, describe
from freshline_core.freshness import scans, watermarks
from freshline_core.ledger.writes.arrivals import Arrival
from freshline_core.shards.backlog import Unfinished
from freshline_core.shards.changes import Change
from freshline_core.shards.events import change_of, result_of
from freshline_core.shards.routing import Reply
from freshline_core.telemetry import continuing, span
from freshline_pipelines.parsers import MAX_FILE_BYTES, supported
from freshline_serve.calls import outcome
from freshline_serve.http import bodies
from freshline_serve.http.common import SourceName, admit, as_json, router
from freshline_serve.service import Service

routes, _writes = router("ingest"), router("ingest", writes=True)

Field = Annotated[str | None, Form()]
_BATCH = {"required": True, "content": {"application/json": {"schema": {"$ref": "#/components/schemas/EventBatch"}}}}


@_writes.post("/v1/sources/{source}/events", response_model=Acknowledgement, openapi_extra={"requestBody": _BATCH})
async def events(
    source: SourceName,
    request: Request,
    wait: Wait = "searchable",
    idempotency_key: Annotated[str | None, Header(max_length=256)] = None,
) -> Response:
    """Upserts, deletes and changes of access. Each has its own outcome; a bad one does not fail the batch."""
    (service, arrival), body = _admitted(request), await request.body()
    arrived_us = service.ledger.clock()

    def write() -> Acknowledgement:
        key = idempotency_key and hashlib.sha256(idempotency_key.encode() + body).hexdigest()
        return service.writes.events(arrival, bodies.read_batch(body), arrived_us, key)

    queue = service.writes.withdrawals if bodies.only_withdraws(body) else service.writes.content
    # Text is observed and indexed in one commit, and every query first catches up: accepted is searchable.
    with continuing(request.headers), span("write", bytes=len(body)):
        acknowledgement = await queue.run(write, arrival, len(body))
    if wait == "embedded":
        await service.writes.embedded(arrival.tenant, source, [each.id for each in acknowledgement.results if each.id])
    return as_json(acknowledgement)


@_writes.post("/v1/sources/{source}/files")
async def upload(
    source: SourceName,
    request: Request,
    later: BackgroundTasks,
    file: Annotated[UploadFile, File()],
    wait: Wait = "searchable",
    id: Field = None,
    revision: Annotated[int | None, Form()] = None,
    revision_label: Field = None,
    offset: Annotated[int | None, Form()] = None,
    partition: Field = None,
    title: Field = None,
    uri: Field = None,
    changed_at: Field = None,
    valid_from: Field = None,
    valid_until: Field = None,
    status: Field = None,
    supersedes: Field = None,
    superseded_by: Field = None,
    allow: Annotated[str | None, Form(description="A JSON list.")] = None,
    metadata: Annotated[str | None, Form(description="A JSON object.")] = None,
) -> Acknowledgement:
    """An upsert whose content is a file. Its name gives its format, and its id unless one is given."""
    service, arrival = _admitted(request)
    tenant, filename = arrival.tenant, file.filename or ""
    if not supported(filename):
        raise Invalid("file: its name does not end in the extension of a supported format")
    if (file.size or 0) > MAX_FILE_BYTES:
        raise TooLarge(f"file: it is larger than {MAX_FILE_BYTES // 2**20} MiB")
    form, arrived_us = await request.form(), service.ledger.clock()

    def write() -> tuple[Change, Reply]:
        attributes = _read_form(form.multi_items(), id=id or filename, revision=revision, offset=offset)
        change = change_of("upsert", attributes, arrived_us, payload=file.file.read(), filename=filename)
        return change, service.writes.changes(arrival, [change])

    with continuing(request.headers), span("write", bytes=file.size or 0):
        change, reply = await service.writes.content.run(write, arrival, file.size or 0)
        result = reply.results[0]
        if result.awaits:
            parse = (service.scheduler.parse, tenant, source, [Unfinished(change.id, result.awaits)])
            if wait == "accepted":
                later.add_task(outcome, *parse)
            elif parsed := await outcome(*parse):
                result = result._replace(quarantined=parsed[0].quarantined)
            else:  # It is all scans, and waits its turn for OCR.
                await service.writes.parsed(tenant, source, change.id)
    if wait == "embedded":
        await service.writes.embedded(tenant, source, [change.id])
    return Acknowledgement(results=[result_of(change, result)], ledger=reply.head)


routes.include_router(_writes)


@routes.post("/v1/sources/{source}/heartbeat")
async def heartbeat(source: SourceName, request: Request, body: Heartbeat | None = None) -> HeartbeatResult:
    """Says that every change up to `complete_through` has been sent, which keeps unchanged documents fresh."""
    service, caller = admit(request, "writer", source)
    await service.writes.settled(caller.tenant, source)

    def write() -> HeartbeatResult:
        service.writes.policy(caller.tenant, source, pushed=True)
        return watermarks.heartbeat(
            service.ledger, caller.tenant, source, body or Heartbeat(), request.state.arrived_us
        )

    return await asyncio.to_thread(write)


@routes.post("/v1/sources/{source}/sync")
async def sync(
    source: SourceName,
    request: Request,
    wait: Wait = "searchable",
    force: bool = False,
    shown: Annotated[int | None, Query(ge=1, le=2**62)] = None,
) -> ScanManifest:
    """Scans now. `force` carries out removals that were held, up to the scan whose `generation` is given as `shown`."""
    service, caller = admit(request, "writer", source)
    await asyncio.to_thread(service.writes.policy, caller.tenant, source, pushed=False)
    with continuing(request.headers), span("sync"):
        manifest: ScanManifest = await outcome(service.scheduler.sync, source, force, shown)
    if manifest.held:
        await asyncio.to_thread(scans.show, service.ledger, caller.tenant, manifest)
    if wait == "embedded":
        await service.writes.embedded(caller.tenant, source)
    return manifest


@routes.post("/v1/sources/{source}/retry")
async def retry(source: SourceName, request: Request, body: Retry | None = None) -> RetryResult:
    """Tries quarantined documents again."""
    service, caller = admit(request, "writer", source)
    policy = await asyncio.to_thread(service.writes.policy, caller.tenant, source)
    result: RetryResult = await outcome(
        service.scheduler.retry, caller.tenant, source, body and body.ids, policy.kind != "push"
    )
    return result


def _admitted(request: Request) -> tuple[Service, Arrival]:
    return request.app.state.service, request.state.arrival


def _read_form(parts: list[tuple[str, Any]], **known: Any) -> Attributes:
    """A field that is misspelt, blank or given twice is an error: passing over an `allow` would publish the file."""
    fields: dict[str, Any] = {}
    for name, value in parts:
        if name in fields:
            raise Invalid(f"{name}: it is given twice" + (", but takes one JSON list" if name == "allow" else ""))
        fields[name] = bodies.parse(value, name) if name in ("allow", "metadata") else value or None
    del fields["file"]
    try:
        return Attributes.model_validate(fields | known)
    except ValidationError as error:
        raise Invalid(describe(error.errors())) from None
