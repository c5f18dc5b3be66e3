"""What every request passes before a route sees it: the clock, the limits and the token, before any body is read."""

import asyncio
import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from freshline.api.common import MAX_BODY_BYTES, MAX_QUERY_BODY_BYTES
from freshline.errors import FreshlineError, Invalid, Overloaded, TooLarge, Unauthenticated, Unavailable
from freshline_core.background import log_failure
from freshline_core.clock import to_datetime
from freshline_core.ledger.tokens import Caller, authenticate
from freshline_serve import reloading
from freshline_serve.http.discovery import MCP_PATH, METADATA_PATH, challenge
from freshline_serve.http.problems import problem
from freshline_serve.service import Service

T = TypeVar("T")

MAX_IN_FLIGHT = 1_024
_AUTHENTICATION_TIMEOUT_S = 5
_JWT_START = "ey"
"""An opening brace, in base 64."""
_QUICK_TO_HASH_BYTES = 2**20


class Guard:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service, self._ledger = app, service, service.ledger
        self._threads = ThreadPoolExecutor(2, "authenticate")
        self._in_flight = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"] if scope["type"] == "http" else ""
        if path != MCP_PATH and not path.startswith(("/v1/", "/metrics", METADATA_PATH)):
            return await self._app(scope, receive, send)
        arrived_us, send = self._ledger.clock(), self._stamping(send)
        self._in_flight += 1
        try:
            if self._in_flight > MAX_IN_FLIGHT:
                raise Overloaded("too many requests are in progress")
            if scope["path"] in ("/v1/search", "/v1/answer", "/v1/chat/completions"):
                self._service.admission.shed()
            headers, is_open = dict(scope["headers"]), path.startswith(METADATA_PATH)
            # A refusal at the MCP route names the provider, so it needs the configuration as it is now.
            token = "" if is_open or path == MCP_PATH else _bearer(headers)
            await self._service.follow(await self._read(partial(reloading.stamp, self._ledger)))
            if is_open:  # For those who have no token yet.
                return await self._app(scope, receive, send)
            token = token or _bearer(headers)
            caller = await self._authenticate(token)
            if "\0" in scope["path"] or b"%00" in scope["query_string"]:
                raise Invalid("the URL holds a NUL character")
            scope["state"] = {**scope.get("state", {}), "caller": caller, "token": token, "arrived_us": arrived_us}
            if not headers.get(b"content-type", b"").startswith((b"application/json", b"multipart/")):
                # `curl -d` calls its JSON a form.
                scope["headers"] = list((headers | {b"content-type": b"application/json"}).items())
            await self._app(scope, _bounded(scope, headers, receive), send)
        except ClientDisconnect:
            pass
        except FreshlineError as error:
            refusal = problem(path, error.status, str(error))
            if isinstance(error, Unauthenticated) and scope["path"] == MCP_PATH:
                refusal.headers["WWW-Authenticate"] = challenge(self._service.config, Request(scope))
            await refusal(scope, receive, send)
        except Exception as error:
            log_failure("a request", error)
            cause = f"an unexpected {type(error).__name__}; see the service's log"
            await problem(path, 500, cause)(scope, receive, send)
        finally:
            self._in_flight -= 1
        return None

    async def _authenticate(self, token: str) -> Caller:
        service = self._service
        if service.config.oidc and token.startswith(_JWT_START) and token.count(".") == 2:
            return await service.sign_in.caller(token, service.config.oidc)
        return await self._read(partial(authenticate, self._ledger, token))

    async def _read(self, read: Callable[[], T]) -> T:
        if not self._service.config.storage.database:  # SQLite's readers never wait, so a thread would only cost time.
            return read()
        try:
            async with asyncio.timeout(_AUTHENTICATION_TIMEOUT_S):
                return await asyncio.wrap_future(self._threads.submit(read))
        except TimeoutError:
            raise Unavailable("the database does not answer") from None

    def _stamping(self, send: Send) -> Send:
        """A head waits for its body, which is sent in one piece unless it is a stream."""
        start: dict[str, Any] = {}

        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                return start.update(message)
            if start:
                body = message.get("body", b"")
                is_quick = len(body) < _QUICK_TO_HASH_BYTES
                hashed = hashlib.sha256(body) if is_quick else await asyncio.to_thread(hashlib.sha256, body)
                generated = to_datetime(self._ledger.clock()).isoformat().replace("+00:00", "Z")
                more = {} if message.get("more_body") else {"etag": f'"{hashed.hexdigest()[:32]}"'}
                more |= {"cache-control": "private, no-store", "x-content-type-options": "nosniff"}
                more["x-generated-at"] = generated
                await send(
                    start | {"headers": [*start["headers"], *((k.encode(), v.encode()) for k, v in more.items())]}
                )
                start.clear()
            return await send(message)

        return stamped


def _bearer(headers: dict[bytes, bytes]) -> str:
    scheme, _, token = headers.get(b"authorization", b"").decode("latin-1").strip().partition(" ")
    if scheme.lower() != "bearer" or not token:
        raise Unauthenticated("send the header `Authorization: Bearer TOKEN`")
    return token.strip()


def _bounded(scope: Scope, headers: dict[bytes, bytes], receive: Receive) -> Receive:
    limit = MAX_BODY_BYTES if scope["path"].endswith(("/events", "/files")) else MAX_QUERY_BODY_BYTES
    refusal = f"the body is larger than {limit // 2**20} MiB"
    if int(headers.get(b"content-length", 0)) > limit:
        raise TooLarge(refusal)
    received = 0

    async def counted() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise TooLarge(refusal)
        return message

    return counted
