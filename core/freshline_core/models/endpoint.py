"""Requests to a hosted model. Errors repeat neither the URL, the key nor the reply, which may echo a document."""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Coroutine
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

import orjson

from freshline.errors import Unavailable
from freshline.retrying import retry_after_s, should_retry, wait_s
from freshline_core.config import EndpointConfig, GeneratorConfig

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")

_MAX_REPLY_BYTES = 128 * 2**20
_LONGEST_WAIT_S = 10
"""Within one call. It is well inside a lease."""
_LONGEST_PAUSE_S = 600
_IMPATIENT_S = 5
_REFUSED_INPUT = (400, 413, 422)
_ADVICE = {401: "api_key_env", 403: "api_key_env", 404: "url and model"}


class RefusedInput(Unavailable):
    """The endpoint is there, and may take fewer or shorter texts."""


class Endpoint:
    """For any number of threads. Requests run on one event loop, where a timeout can end even a trickle of bytes."""

    def __init__(self, settings: EndpointConfig, who: str, route: str) -> None:
        self.settings, self.who = settings, who
        self.is_doubted = False
        """The last request came to nothing."""
        self._url, self._http = address(str(settings.url), route), http_client()
        self._loop, self._slots = _loop(), asyncio.Semaphore(settings.concurrency)
        self._failure, self._resumes_at, self._under_way = "", 0.0, 0

    def run(self, work: Coroutine[Any, Any, T], within_s: float | None = None) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            result = future.result(within_s)
        except TimeoutError:
            future.cancel()
            self.is_doubted = True
            raise Unavailable(f"{self.who} did not reply in time") from None
        except Unavailable:
            self.is_doubted = True
            raise
        self.is_doubted = False
        return result

    async def post(self, body: dict[str, Any], *, is_patient: bool) -> Any:
        """A patient caller waits out a short pause and tries again. Others are told at once of a failing endpoint,
        but for one at a time, which finds out whether it is back."""
        content = orjson.dumps({"model": self.settings.model, **body})
        timeout_s = self.settings.timeout if is_patient else min(self.settings.timeout, _IMPATIENT_S)
        for attempt in count(1):
            async with self._slots:
                while (pause_s := self._resumes_at - time.monotonic()) > 0:
                    if not is_patient or pause_s > _LONGEST_WAIT_S:
                        raise Unavailable(self._failure)
                    await asyncio.sleep(pause_s)
                if self._failure and self._under_way and not is_patient:
                    raise Unavailable(self._failure)
                response, reply = await self._exchange(content, timeout_s)
            if response and response.is_success:
                self._failure = self._failure if self._resumes_at > time.monotonic() else ""
                return self._parsed(reply)
            self._note(response, attempt)
            if not (is_patient and should_retry(response.status_code if response else None, attempt)):
                break
        # Some servers say no more than 500 of a text that is too long for them.
        is_refusal = is_patient and response is not None and response.status_code == 500
        raise (RefusedInput if is_refusal else Unavailable)(self._failure)

    async def _exchange(self, content: bytes, timeout_s: float) -> tuple["httpx.Response | None", bytearray]:
        """No response, if there was no connection. A redirect is not followed, so the key goes nowhere else."""
        from httpx import HTTPError

        headers, reply = {"Content-Type": "application/json", **authorization(self.settings, self.who)}, bytearray()
        self._under_way += 1
        try:
            async with (
                asyncio.timeout(timeout_s),
                self._http.stream("POST", self._url, content=content, headers=headers) as response,
            ):
                async for chunk in response.aiter_bytes():
                    reply += chunk
                    if len(reply) > _MAX_REPLY_BYTES:
                        raise Unavailable(f"{self.who} sent a reply of over {_MAX_REPLY_BYTES // 2**20} MiB")
        except TimeoutError:
            self._pause(f"did not reply within {timeout_s:g} s", wait_s(attempt=1))
            raise Unavailable(self._failure) from None
        except HTTPError:
            return None, reply
        finally:
            self._under_way -= 1
        return response, reply

    def _note(self, response: "httpx.Response | None", attempt: int) -> None:
        if response is None:
            return self._pause("cannot be reached; check its url", wait_s(attempt))
        status = response.status_code
        if status in _REFUSED_INPUT:
            raise RefusedInput(f"{self.who} replied with HTTP {status}; check its model and batch_size")
        setting = "url" if response.is_redirect else _ADVICE.get(status)
        cause = f"replied with HTTP {status}" + (f"; check its {setting}" if setting else "")
        stated_s = retry_after_s(response.headers.get("retry-after"))
        return self._pause(cause, min(wait_s(attempt, stated_s), _LONGEST_PAUSE_S))

    def _pause(self, cause: str, seconds: float) -> None:
        self._failure, self._resumes_at = f"{self.who} {cause}", max(self._resumes_at, time.monotonic() + seconds)

    def _parsed(self, reply: bytearray) -> Any:
        try:
            return orjson.loads(reply)
        except ValueError:
            raise Unavailable(f"{self.who} sent a reply that is not JSON") from None


def http_client() -> "httpx.AsyncClient":
    """With no timeout: one deadline covers a whole exchange instead."""
    import httpx  # Here, so that a process with no hosted model does not load it.

    logging.getLogger("httpx").setLevel(logging.WARNING)  # It would log each URL.
    return httpx.AsyncClient(timeout=None, limits=httpx.Limits(max_connections=None))


def address(base: str, route: str) -> "httpx.URL":
    """The base may end in the route already, and may have a query."""
    from httpx import URL

    url = URL(base)
    return url.copy_with(path=url.path.rstrip("/").removesuffix(route) + route)


def authorization(settings: EndpointConfig | GeneratorConfig, who: str) -> dict[str, str]:
    variable = settings.api_key_env
    return {"authorization": f"Bearer {secret(variable, who, 'api_key_env')}"} if variable else {}


def secret(variable: str, who: str, setting: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not (value and value.isascii() and value.isprintable()):
        fault = "holds what no header can" if value else "is not set"
        raise Unavailable(f"{who} has no key: the environment variable that its {setting} names {fault}")
    return value


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="hosted models", daemon=True).start()
    return loop
