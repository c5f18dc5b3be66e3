"""Tokens, sources and jobs."""

import asyncio
from contextlib import suppress
from functools import partial

from fastapi import Request

from freshline.api.admin import (
    DeletedSource,
    Job,
    NewToken,
    ReindexRequest,
    Reloaded,
    SourceInfo,
    TokenInfo,
    TokenList,
    TokenRequest,
)
from freshline.errors import Conflict, Unavailable
from freshline_core.config import SourceSettings
from freshline_core.ledger import tokens
from freshline_core.ledger.sources.policies import Policy, change_source, find_source
from freshline_core.shards import removal
from freshline_core.text.languages import check_language
from freshline_serve.calls import outcome
from freshline_serve.http.common import SourceName, admit, router

routes = router("admin")


@routes.post("/v1/tokens")
async def create_token(body: TokenRequest, request: Request) -> NewToken:
    service, caller = admit(request, "admin")
    return await service.writes.settings.run(partial(tokens.create_token, service.ledger, caller, body))


@routes.get("/v1/tokens")
def list_tokens(request: Request) -> TokenList:
    service, caller = admit(request, "admin")
    return TokenList(tokens=tokens.list_tokens(service.ledger, caller))


@routes.get("/v1/tokens/self")
async def own_token(request: Request) -> TokenInfo:
    """What the token in use may do."""
    caller: tokens.Caller = request.state.caller
    return caller.info()


@routes.delete("/v1/tokens/{token_id}", status_code=204)
async def revoke_token(token_id: str, request: Request) -> None:
    service, caller = admit(request, "admin")
    await service.writes.withdrawals.run(partial(tokens.revoke_token, service.ledger, caller, token_id))


@routes.put("/v1/sources/{source}")
async def put_push_source(source: SourceName, request: Request, body: SourceSettings | None = None) -> SourceInfo:
    """Creates a push source, or changes the settings that are given. One that is left out keeps its value."""
    service, caller = admit(request, "admin", source)
    settings = body or SourceSettings()
    check_language(settings.language)

    def change(before: Policy | None) -> Policy:
        if before is None:
            return Policy.of(settings, service.config)
        wanted = before.model_copy(update={name: getattr(settings, name) for name in settings.model_fields_set})
        if not before.declared or before.retired:
            return Policy.of(wanted, service.config).after(before)
        if before.kind == "push" and wanted == before:
            return before
        raise Conflict(f"{source} is declared in the configuration file; change it there")

    found = await asyncio.to_thread(find_source, service.ledger, caller.tenant, source)
    if found and found.policy.is_deleted:
        await service.writes.settled(caller.tenant, source)  # What was sent to the old source is not the new one's.
        finish = partial(removal.finish_deleting, service.ledger, service.owners, caller.tenant, source)
        await service.writes.withdrawals.run(finish)
    may_revoke = found and (settings.allow is not None or settings.embargo)
    queue = service.writes.withdrawals if may_revoke else service.writes.settings
    policy = await queue.run(partial(change_source, service.ledger, caller.tenant, source, change))
    return SourceInfo(source=source, **policy.model_dump())


@routes.delete("/v1/sources/{source}")
async def delete_source(source: SourceName, request: Request) -> DeletedSource:
    """Deletes every document of a push source, or of one that has left the configuration file. History stays."""
    service, caller = admit(request, "admin", source)
    delete = partial(removal.delete_source, service.ledger, service.owners, caller.tenant, source)
    documents = await service.writes.withdrawals.run(delete)
    with suppress(Unavailable):  # The Scheduler comes to it anyway.
        await outcome(service.scheduler.release_logs)
    return DeletedSource(source=source, documents=documents)


@routes.post("/v1/sources/{source}/backfill")
async def backfill(source: SourceName, request: Request) -> Job:
    """Submits a Ray job that scans and embeds the source on all of the cluster's workers."""
    service, caller = admit(request, "admin", source)
    await asyncio.to_thread(service.writes.policy, caller.tenant, source, pushed=False)
    return await _job(request, "submit", "backfill", source)


@routes.post("/v1/reload")
async def reload(request: Request) -> Reloaded:
    """Reads the configuration file again. One with an error changes nothing; tightened access holds on return."""
    request.state.caller.require_root("a reload")
    reloaded: Reloaded = await outcome(request.app.state.service.scheduler.reload)
    return reloaded


@routes.post("/v1/reindex")
async def reindex(body: ReindexRequest, request: Request) -> Job:
    """Submits a Ray job that moves all tenants to another embedding model."""
    request.state.caller.require_root("a reindex")
    return await _job(request, "submit", "reindex", body.model)


@routes.get("/v1/jobs/{job_id}")
async def get_job(job_id: str, request: Request) -> Job:
    return await _job(request, "get", job_id)


@routes.delete("/v1/jobs/{job_id}")
async def cancel_job(job_id: str, request: Request) -> Job:
    """What the job has committed stays, and the next one goes on from there."""
    return await _job(request, "cancel", job_id)


async def _job(request: Request, action: str, *arguments: str) -> Job:
    service, caller = admit(request, "admin")
    job: Job = await outcome(service.scheduler.job, action, caller.tenant, *arguments)
    return job
