"""What changed."""

from fastapi import Request, Response

from freshline.api.changes import ChangesRequest, ChangesResult
from freshline_core.query.change_reports import list_changes, plan_changes
from freshline_serve.http.common import as_json, router
from freshline_serve.http.search import origin_of

routes = router("search")


@routes.post("/v1/changes", response_model=ChangesResult)
async def changes(body: ChangesRequest, request: Request) -> Response:
    """The passages that were added, edited or removed: the newest first, or with a `query` the most relevant."""
    service, arrived_us = request.app.state.service, request.state.arrived_us
    query, asked = plan_changes(request.state.caller, body, arrived_us)
    return as_json(await list_changes(service.ledger, service.searcher, query, asked, origin_of(request), arrived_us))
