"""Whole documents, and the files that they were read from."""

from typing import Annotated

from fastapi import Depends, Query, Request, Response

from freshline.api.common import Moment
from freshline.api.documents import DocumentResult
from freshline_core.query import documents, messages
from freshline_serve.http.attachments import attachment
from freshline_serve.http.audit import Id
from freshline_serve.http.common import SourceName, as_json, router
from freshline_serve.http.search import PrincipalsInUrl, origin_of

routes = router("documents")

_BYTES = "application/octet-stream"


async def _planned(
    source: SourceName,
    id: Id,
    request: Request,
    as_of: Moment | None = None,
    valid_at: Moment | None = None,
    max_staleness_s: Annotated[float | None, Query(ge=0, allow_inf_nan=False)] = None,
    principals: PrincipalsInUrl = None,
) -> messages.Query:
    fields = {"as_of": as_of, "valid_at": valid_at, "max_staleness_s": max_staleness_s, "principals": principals}
    return documents.plan_reading(request.state.caller, source, id, request.state.arrived_us, **fields)


Planned = Annotated[messages.Query, Depends(_planned)]


@routes.get("/v1/sources/{source}/document", response_model=DocumentResult)
async def document(query: Planned, request: Request) -> Response:
    """A document's whole text, now or as of a time. One that is absent and one that is forbidden are the same 404."""
    service, arrived_us = request.app.state.service, request.state.arrived_us
    found = await documents.read_document(service.ledger, service.searcher, query, origin_of(request), arrived_us)
    return as_json(found)


@routes.get("/v1/sources/{source}/original", response_class=Response, responses={200: {"content": {_BYTES: {}}}})
async def original(query: Planned, request: Request) -> Response:
    """The file as it was read, as an attachment. 409 if it is withheld as stale. 403 if it hides something that its
    text leaves out, unless the caller is an auditor or the source has `originals: readers`."""
    service, arrived_us, caller = request.app.state.service, request.state.arrived_us, request.state.caller
    file = await documents.read_original(
        service.ledger, service.searcher, query, origin_of(request), arrived_us, caller
    )
    headers = {
        "content-disposition": attachment(file.name),
        # With its type, these keep a page or an SVG among the documents from running in the console's origin.
        "content-security-policy": "sandbox; default-src 'none'",
        "x-answer-id": file.answer_id,
        "x-freshness": "stale" if file.is_stale else "fresh",
    }
    return Response(file.data, media_type=_BYTES, headers=headers)
