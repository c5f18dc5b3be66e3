"""Server-sent events and hang-ups: work that is shown as it is recorded, and that stops when no one waits for it."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

import orjson
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from freshline.errors import FreshlineError
from freshline_core.background import log_failure

T = TypeVar("T")

EVENT_STREAM = "text/event-stream"
_HEARTBEAT_S = 5


def event(data: object, name: str | None = None) -> bytes:
    """JSON has no line break, so no text can end its event."""
    return (b"event: %s\n" % name.encode() if name else b"") + b"data: %s\n\n" % orjson.dumps(data)


async def unless_gone(request: Request, work: Awaitable[T]) -> T:
    """Stops the work if the caller hangs up. The body has been read, so the request can bring nothing else."""
    task = asyncio.ensure_future(work)
    gone: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([task, gone], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise ClientDisconnect
        return task.result()
    finally:
        task.cancel()
        gone.cancel()


async def streamed(
    request: Request,
    work: Callable[[Callable[[T], None]], Awaitable[T]],
    events: Callable[[T, bool], Iterable[bytes]],
    failure: Callable[[FreshlineError], bytes],
) -> Response:
    """`work` may tell of its result so far, and `events` learns which is the last.

    An early failure gets its own status. After a first event or heartbeat it can only be an event."""
    told, has_news = deque[T](), asyncio.Event()

    def tell(part: T) -> None:
        told.append(part)
        has_news.set()

    async def news() -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(has_news.wait(), _HEARTBEAT_S)

    task = asyncio.ensure_future(work(tell))
    task.add_done_callback(lambda _: has_news.set())
    try:
        await unless_gone(request, news())
    except BaseException:
        task.cancel()
        raise
    if task.done() and not told:
        task.result()

    async def body() -> AsyncIterator[bytes]:
        try:
            while told or not task.done():
                yield b"".join(events(told.popleft(), False)) if told else b": working\n\n"
                if not (told or task.done()):
                    has_news.clear()
                    await news()
            yield b"".join(events(task.result(), True))
        except FreshlineError as error:
            yield failure(error)
        except Exception as error:
            log_failure("a stream", error)
            yield failure(FreshlineError(f"an unexpected {type(error).__name__}; see the service's log"))

    return _Stream(body(), task)


class _Stream(StreamingResponse):
    """Its work ends with it, however it ends: a body that was never begun, or is left waiting, is not told."""

    def __init__(self, body: AsyncIterator[bytes], work: "asyncio.Future[Any]") -> None:
        super().__init__(body, media_type=EVENT_STREAM, headers={"x-accel-buffering": "no"})
        self._work = work

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._work.cancel()
