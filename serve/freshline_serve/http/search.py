"""Searching and answering."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Annotated, TypeVar

from fastapi import Query as Parameter
from fastapi import Request, Response
from opentelemetry import trace
from pydantic import AfterValidator, Field

from freshline.api.search import AnswerRequest, AnswerResult, SearchRequest, SearchResult, VisibleSources
from freshline.errors import FreshlineError, Invalid
from freshline_core.answering.chat import claims_of
from freshline_core.query.messages import Query
from freshline_core.query.plan import plan
from freshline_core.query.recording.record import Origin
from freshline_core.telemetry import continuing, span
from freshline_serve.http.common import as_json, router
from freshline_serve.http.streams import EVENT_STREAM, event, streamed, unless_gone
from freshline_serve.service import Service

R = TypeVar("R", bound=SearchResult)

routes = router("search")

_REQUEST_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_SOURCES_BUDGET_MS = 30_000

PrincipalsInUrl = Annotated[
    list[Annotated[str, Field(max_length=512)]] | None,
    Parameter(max_length=10_000, description="For a delegate. An empty value stands for none at all."),
    AfterValidator(lambda given: given and [*filter(None, given)]),
]


@routes.post("/v1/search", response_model=SearchResult)
async def search(body: SearchRequest, request: Request) -> Response:
    """Evidence for a query, or an abstention with its remedy. With `filters` and no `query`, a page of matches."""
    return as_json(await _run(body, request, request.app.state.service.searcher.search))


@routes.post("/v1/answer", response_model=AnswerResult, responses={200: {"content": {EVENT_STREAM: {}}}})
async def answer(body: AnswerRequest, request: Request) -> Response:
    """A search, with a short answer in which each claim is cited and dated."""
    if body.stream:
        return await streamed(request, partial(answer_to, body, request), _Events(), _failure)
    return as_json(await unless_gone(request, answer_to(body, request)))


@routes.get("/v1/sources")
async def sources(request: Request, principals: PrincipalsInUrl = None) -> VisibleSources:
    """The sources in which the caller may see something, with the fields to filter on."""
    service: Service = request.app.state.service
    asked = SearchRequest(filters={}, principals=principals, budget_ms=_SOURCES_BUDGET_MS)
    return await service.stages.index.sources(plan(request.state.caller, asked, request.state.arrived_us))


def origin_of(request: Request) -> Origin:
    """With the trace of the span that is open."""
    request_id = _REQUEST_ID.fullmatch(request.headers.get("x-request-id", ""))
    trace_id = trace.get_current_span().get_span_context().trace_id
    caller = request.state.caller
    return Origin(caller.token_id, request_id and request_id[0], f"{trace_id:032x}" if trace_id else None, caller.name)


async def answer_to(
    body: SearchRequest, request: Request, tell: Callable[[AnswerResult], None] | None = None
) -> AnswerResult:
    if body.is_listing:
        raise Invalid("query: an answer needs a question")
    service: Service = request.app.state.service
    return await _run(body, request, partial(service.searcher.answer, tell=tell), answering=True)


class _Events:
    def __init__(self) -> None:
        self._sent = 0

    def __call__(self, result: AnswerResult, is_last: bool) -> Iterator[bytes]:
        for claim in claims_of(result.answer.text)[self._sent :] if result.answer else ():
            self._sent += 1
            yield event({"text": claim, "answer_id": result.answer_id}, "claim")
        if is_last:
            yield event(result.model_dump(mode="json"), "result")


def _failure(error: FreshlineError) -> bytes:
    return event({"status": error.status, "detail": str(error)}, "error")


async def _run(
    body: SearchRequest, request: Request, run: Callable[[Query, Origin, int], Awaitable[R]], answering: bool = False
) -> R:
    service: Service = request.app.state.service
    caller, arrived_us, headers = request.state.caller, request.state.arrived_us, request.headers
    query = plan(caller, body, arrived_us, answering, service.config.has_hosted_model)
    with continuing(headers), span("search", k=query.k) as current:
        result = await run(query, origin_of(request), arrived_us)
        current.set_attributes({"status": result.status, "evidence": len(result.evidence)})
    asyncio.get_running_loop().call_soon(service.metrics.observe, caller.tenant, result)  # After the reply has gone.
    return result
