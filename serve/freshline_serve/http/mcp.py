"""MCP over streamable HTTP.

The tools are those of `freshline mcp`. Their client calls this same application in memory, with the request's token,
so a call passes the guard and is recorded as any other is. Nothing is kept from one request to the next.
"""

import asyncio
import logging
from contextlib import suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING

import httpx
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ValidationError
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from freshline.client import AsyncClient
from freshline_core.background import log_failure
from freshline_serve.http import discovery
from freshline_serve.http.common import counted_body
from freshline_serve.http.streams import unless_gone

if TYPE_CHECKING:
    from mcp.server import MCPServer

_LOCAL_ORIGINS = [f"http://{host}{port}" for host in ("localhost", "127.0.0.1", "[::1]") for port in ("", ":*")]
_FOR_THE_RECORD = (b"x-request-id", b"traceparent", b"tracestate")
_CANCELLED = {"code": -32800, "message": "Request cancelled"}

_request: ContextVar[Request] = ContextVar("request")


def mount(app: FastAPI) -> None:
    app.router.routes.append(Route(discovery.MCP_PATH, _Endpoint(), methods=["POST"]))
    app.include_router(discovery.routes)


class _Params(BaseModel):
    requestId: int | str | None = None


class _Asked(BaseModel):
    """As much of a JSON-RPC message as cancelling needs."""

    id: int | str | None = None
    method: str = ""
    params: _Params = _Params()


class _Endpoint:
    def __init__(self) -> None:
        self._server: MCPServer | None = None
        self._loading = asyncio.Lock()
        self._under_way: dict[asyncio.Timeout, tuple[str, object]] = {}
        """What can stop each request, with its token and its id."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        body, asked = await counted_body(request), _Asked()
        with suppress(ValidationError):  # The library says what is wrong with it.
            asked = _Asked.model_validate_json(body)
        if asked.method == "notifications/cancelled":
            self._cancel(request.state.token, asked.params.requestId)
        await unless_gone(request, self._unless_cancelled(request, body, asked.id, send))

    def _cancel(self, token: str, id: object) -> None:
        """Hosts from before 2026 cancel by a message. Two that share a token may share an id, and both go on."""
        found = [stop for stop, call in self._under_way.items() if id is not None and call == (token, id)]
        if len(found) == 1:
            del self._under_way[found[0]]
            found[0].reschedule(0)

    async def _unless_cancelled(self, request: Request, body: bytes, id: object, send: Send) -> None:
        async def replying(message: Message) -> None:
            if not stop.expired():  # From here on it is too late to cancel.
                self._under_way.pop(stop, None)
                stop.reschedule(None)
            await send(message)

        try:
            async with asyncio.timeout(None) as stop:
                self._under_way[stop] = (request.state.token, id)
                await self._serve(request, body, replying)
        except TimeoutError:
            await JSONResponse({"jsonrpc": "2.0", "id": id, "error": _CANCELLED})(request.scope, request.receive, send)
        finally:
            self._under_way.pop(stop, None)

    async def _serve(self, request: Request, body: bytes, send: Send) -> None:
        unread = asyncio.Queue[Message]()  # A hang-up is not the library's to hear.
        unread.put_nowait({"type": "http.request", "body": body})
        async with self._loading:
            server = self._server = self._server or await asyncio.to_thread(_load)
        from mcp.server.transport_security import TransportSecuritySettings

        # Never the request's `Host`: after DNS rebinding, that is the name of the page too.
        origins = [*_LOCAL_ORIGINS, *filter(None, [request.app.state.service.config.public_url])]
        security = TransportSecuritySettings(validate_host=False, allowed_origins=origins)
        # This makes a new manager, whose tasks start in this request's context and end with it.
        server.streamable_http_app(stateless_http=True, json_response=True, transport_security=security)
        manager, outer = server.session_manager, _request.set(request)
        try:
            async with manager.run():
                await manager.handle_request(request.scope, unread.get, send)
        finally:
            _request.reset(outer)


class _Failures(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and isinstance(error := record.exc_info[1], Exception):
            log_failure("an MCP request", error)


def _load() -> "MCPServer":
    """At the first request, so that a Gateway that serves no MCP pays neither the time nor the memory."""
    from freshline.integrations.mcp import build_server

    # The library's log and spans would quote what callers send. The routes behind the tools have their own spans.
    logging.getLogger("mcp").addHandler(_Failures())
    logging.getLogger("mcp").propagate = False
    logging.getLogger("httpx").setLevel(logging.WARNING)  # It would log each URL, and those name documents.
    server = build_server(_as_the_caller, log_level=None)
    server.middleware[:] = [each for each in server.middleware if type(each).__name__ != "OpenTelemetryMiddleware"]
    return server


def _as_the_caller() -> AsyncClient:
    request = _request.get()
    passed_on = [(name, value) for name, value in request.headers.raw if name in _FOR_THE_RECORD]

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await request.app({**scope, "headers": [*scope["headers"], *passed_on]}, receive, send)

    # No retries: waiting here would hold on to the work that a busy Gateway is shedding.
    return AsyncClient("http://localhost", request.state.token, retries=0, transport=httpx.ASGITransport(app))
