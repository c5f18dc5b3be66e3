"""Server-sent events for work that is recorded before any of it is shown."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import Any, TypeVar

import orjson
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from freshline.errors import FreshlineError
from freshline_cluster.loops import log_failure

T = TypeVar("T")

EVENT_STREAM = "text/event-stream"
_HEARTBEAT_S = 5


def event(data: object, name: str | None = None) -> bytes:
    """JSON has no line break, so no text can end its event."""
    return (b"event: %s\n" % name.encode() if name else b"") + b"data: %s\n\n" % orjson.dumps(data)


async def unless_gone(request: Request, work: Awaitable[T]) -> T:
    """Stops the work if the caller hangs up."""
    task = asyncio.ensure_future(work)
    await _wait(request, task)
    return task.result()


async def streamed(
    request: Request,
    work: Awaitable[T],
    events: Callable[[T], Iterable[bytes]],
    failure: Callable[[FreshlineError], bytes],
) -> Response:
    """An early failure gets its own status. After a first heartbeat it can only be an event."""
    task = asyncio.ensure_future(work)
    await _wait(request, task, _HEARTBEAT_S)
    if task.done():
        task.result()

    async def body() -> AsyncIterator[bytes]:
        try:
            while not task.done():
                yield b": working\n\n"
                await asyncio.wait([task], timeout=_HEARTBEAT_S)
            yield b"".join(events(task.result()))
        except FreshlineError as error:
            yield failure(error)
        except Exception as error:
            log_failure("a stream", error)
            yield failure(FreshlineError(f"an unexpected {type(error).__name__}; see the service's log"))
        finally:
            task.cancel()

    return StreamingResponse(body(), media_type=EVENT_STREAM, headers={"x-accel-buffering": "no"})


async def _wait(request: Request, task: "asyncio.Future[T]", timeout_s: float | None = None) -> None:
    """The body has been read, so all that the request can still bring is a hang-up."""
    gone: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([task, gone], timeout=timeout_s, return_when=asyncio.FIRST_COMPLETED)
        if gone.done() and not task.done():
            raise ClientDisconnect
    except BaseException:
        task.cancel()
        raise
    finally:
        gone.cancel()
