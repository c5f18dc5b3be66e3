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
from freshline.ledger.tokens import Caller
from freshline_serve.http.bodies import limit_values
from freshline_serve.service import Service

SourceName = Annotated[Name, Path()]


class _StrictJson(Request):
    async def json(self) -> Any:
        """Unlike the standard library's parser, this refuses NaN, broken surrogates and deep nesting."""
        body = await self.body()
        if len(body) > MAX_QUERY_VALUES:
            await asyncio.to_thread(limit_values, body.decode("latin-1"), MAX_QUERY_VALUES, "ask for less at a time")
        return orjson.loads(body)


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def strictly(request: Request) -> Response:
            return await handler(_StrictJson(request.scope, request.receive))

        return strictly


def router(tag: str) -> APIRouter:
    return APIRouter(route_class=_Route, tags=[tag])


def admit(request: Request, role: Role, *sources: str) -> tuple[Service, Caller]:
    caller: Caller = request.state.caller
    caller.require(role)
    caller.require_sources(sources)
    return request.app.state.service, caller


def as_json(model: BaseModel) -> Response:
    """Skips FastAPI's second validation, for the routes where the time matters."""
    return Response(model.model_dump_json(), media_type="application/json")
