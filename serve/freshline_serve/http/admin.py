"""Tokens, sources and jobs."""

import asyncio
from contextlib import suppress

from fastapi import Request

from freshline.api.admin import Job, NewToken, ReindexRequest, SourceInfo, TokenInfo, TokenList, TokenRequest
from freshline.config import SourceSettings
from freshline.errors import Conflict, Forbidden, NotFound
from freshline.ledger import tokens
from freshline.ledger.sources import Policy, get_source, put_source
from freshline.text.languages import check_language
from freshline_serve.calls import outcome
from freshline_serve.http.common import SourceName, admit, router

routes = router("admin")


@routes.post("/v1/tokens")
def create_token(body: TokenRequest, request: Request) -> NewToken:
    service, caller = admit(request, "admin")
    return tokens.create_token(service.ledger, caller, body)


@routes.get("/v1/tokens")
def list_tokens(request: Request) -> TokenList:
    service, caller = admit(request, "admin")
    return TokenList(tokens=tokens.list_tokens(service.ledger, caller))


@routes.get("/v1/tokens/self")
def own_token(request: Request) -> TokenInfo:
    """What the token in use may do."""
    return tokens.token_info(request.app.state.service.ledger, request.state.caller.token_id)


@routes.delete("/v1/tokens/{token_id}", status_code=204)
def revoke_token(token_id: str, request: Request) -> None:
    service, caller = admit(request, "admin")
    tokens.revoke_token(service.ledger, caller, token_id)


@routes.put("/v1/sources/{source}")
def put_push_source(source: SourceName, request: Request, body: SourceSettings | None = None) -> SourceInfo:
    """Creates a push source, or changes the settings that are given. One that is left out keeps its value."""
    service, caller = admit(request, "admin", source)
    settings = body or SourceSettings()
    check_language(settings.language)
    with suppress(NotFound):
        before = get_source(service.ledger, caller.tenant, source).policy
        given = {name: getattr(settings, name) for name in settings.model_fields_set}
        settings = before.model_copy(update=given)
        if before.declared and not before.retired:
            if before.kind == "push" and settings == before:
                return SourceInfo(source=source, **before.model_dump())
            raise Conflict(f"{source} is declared in the configuration file; change it there")
    policy = Policy.of(settings, service.config)
    put_source(service.ledger, caller.tenant, source, policy)
    service.owners.warm(caller.tenant, source)
    return SourceInfo(source=source, **policy.model_dump())


@routes.post("/v1/sources/{source}/backfill")
async def backfill(source: SourceName, request: Request) -> Job:
    """Submits a Ray job that scans and embeds the source on all of the cluster's workers."""
    service, caller = admit(request, "admin", source)
    await asyncio.to_thread(service.writes.policy, caller.tenant, source, pushed=False)
    return await _job(request, "submit", "backfill", source)


@routes.post("/v1/reindex")
async def reindex(body: ReindexRequest, request: Request) -> Job:
    """Submits a Ray job that moves all tenants to another embedding model."""
    if request.state.caller.token_id != tokens.ROOT:
        raise Forbidden("a reindex concerns every tenant, so it needs the root token")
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
