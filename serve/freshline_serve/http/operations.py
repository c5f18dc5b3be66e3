"""Status, metrics and readiness."""

import asyncio

from anyio import from_thread
from fastapi import Request, Response
from fastapi.responses import PlainTextResponse

from freshline.api.status import ServiceStatus
from freshline.errors import Unavailable
from freshline_cluster.jobs.submitting import dashboard_url
from freshline_core.audit.outdated import webhooks
from freshline_core.freshness.status import service_status
from freshline_core.index.replicas.status import shard_statuses
from freshline_serve.http.common import admit, router

routes = router("operations")

_READY_TIMEOUT_S = 2


@routes.get("/v1/status")
def status(request: Request) -> ServiceStatus:
    """Each source's counts, watermark, delays, objectives and canary, and the stage that is late."""
    service, caller = admit(request, "operator")
    found = service_status(service.ledger, caller, service.config.monitoring.objective_window)
    replicas = from_thread.run(service.stages.index.statuses, caller.tenant)
    found.shards = shard_statuses(service.ledger, caller.tenant, replicas, caller.may_use)
    found.webhooks = webhooks.statuses(service.ledger, service.config.webhooks, caller.tenant)
    found.dashboard_url = dashboard_url()
    return found


@routes.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> Response:
    """The same, and search counts, for Prometheus."""
    text = request.app.state.service.metrics.exposition(status(request))
    return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")


@routes.get("/readyz")
async def ready(request: Request) -> dict[str, str]:
    """200 once queries can be answered and recorded; otherwise 503, with the cause."""
    service = request.app.state.service
    try:
        async with asyncio.timeout(_READY_TIMEOUT_S):
            await asyncio.to_thread(service.ledger.check)
            await service.stages.index.ready()
    except TimeoutError:
        raise Unavailable("the database or the Retriever does not answer") from None
    return {"status": "ready"}
