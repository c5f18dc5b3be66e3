"""What the routes share."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel

from freshline.api.admin import Role
from freshline.ledger.tokens import Caller
from freshline_serve.service import Service

SourceName = Annotated[str, Path(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]


class _StrictJson(Request):
    async def json(self) -> Any:
        """Unlike the standard library's parser, this refuses NaN, broken surrogates and deep nesting."""
        return orjson.loads(await self.body())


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
