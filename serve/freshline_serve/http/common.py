"""What the routes share."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel

from freshline.api.admin import Role
from freshline.api.common import MAX_QUERY_VALUES, Name
from freshline_core.ledger.tokens import Caller
from freshline_serve.http.bodies import limit_values
from freshline_serve.service import Service

SourceName = Annotated[Name, Path()]
_LONGER_THAN_A_NAME = 256


async def counted_body(request: Request) -> bytes:
    """JSON with few enough values to parse."""
    body = await request.body()
    if len(body) > MAX_QUERY_VALUES:
        await asyncio.to_thread(limit_values, body.decode("latin-1"), MAX_QUERY_VALUES, "ask for less at a time")
    return body


class _StrictJson(Request):
    async def json(self) -> Any:
        """Unlike the standard library's parser, this refuses NaN, broken surrogates and deep nesting."""
        return orjson.loads(await counted_body(self))


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def strictly(request: Request) -> Response:
            return await handler(_StrictJson(request.scope, request.receive))

        return strictly


class _WriteRoute(_Route):
    """A write takes its place in the order of arrival before its body is read, which may take long."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def in_order(request: Request) -> Response:
            source = request.path_params["source"]
            service, caller = admit(request, "writer", source)
            with service.writes.arrivals.arrive(caller.tenant, source[:_LONGER_THAN_A_NAME]) as request.state.arrival:
                return await handler(request)

        return in_order


def router(tag: str, *, writes: bool = False) -> APIRouter:
    return APIRouter(route_class=_WriteRoute if writes else _Route, tags=[tag])


def admit(request: Request, role: Role, *sources: str) -> tuple[Service, Caller]:
    caller: Caller = request.state.caller
    caller.require(role)
    caller.require_sources(sources)
    return request.app.state.service, caller


def as_json(model: BaseModel) -> Response:
    """Skips FastAPI's second validation, for the routes where the time matters."""
    return Response(model.model_dump_json(), media_type="application/json")
