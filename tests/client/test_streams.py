import asyncio

import pytest
from starlette.requests import ClientDisconnect, Request

from freshline.errors import Unavailable
from freshline_serve.http import streams


class Caller:
    """A request whose work ends only when it is told to."""

    def __init__(self):
        self.gone, self.work, self.sent = asyncio.Event(), asyncio.get_running_loop().create_future(), asyncio.Queue()
        self.request = Request({"type": "http"}, self.receive)

    async def receive(self):
        await self.gone.wait()
        return {"type": "http.disconnect"}

    def begin(self, tell):
        self.tell = tell
        return self.work

    async def stream(self):
        failure = lambda error: streams.event(error.status, "error")  # noqa: E731
        response = await streams.streamed(self.request, self.begin, lambda it, _: [streams.event(it)], failure)
        await response(self.request.scope, self.receive, self.sent.put)

    async def chunk(self):
        while not (body := (await self.sent.get()).get("body")):
            pass
        return body


def test_a_caller_that_hangs_up_stops_the_work():
    async def run():
        caller = Caller()
        caller.gone.set()
        with pytest.raises(ClientDisconnect):
            await streams.unless_gone(caller.request, caller.work)
        return caller.work.cancelled()

    assert asyncio.run(run())


@pytest.mark.parametrize(
    ("end", "last"),
    [
        (lambda it: it.work.set_result("a\nb"), b'data: "a\\nb"\n\n'),
        (lambda it: it.work.set_exception(Unavailable("no disk")), b"event: error\ndata: 503\n\n"),
        (lambda it: it.gone.set(), b": working\n\n"),
    ],
)
def test_slow_work_has_heartbeats_until_it_ends_fails_or_is_left(monkeypatch, end, last):
    monkeypatch.setattr(streams, "_HEARTBEAT_S", 0.01)

    async def run():
        caller = Caller()
        streaming = asyncio.create_task(caller.stream())
        chunks = [await caller.chunk()]
        end(caller)
        await streaming
        chunks += filter(None, (caller.sent.get_nowait().get("body") for _ in range(caller.sent.qsize())))
        return chunks[0], chunks[-1], caller.work.cancelled() == caller.gone.is_set()

    assert asyncio.run(run()) == (b": working\n\n", last, True)


def test_what_is_told_goes_out_at_once_and_before_a_failure(monkeypatch):
    monkeypatch.setattr(streams, "_HEARTBEAT_S", 3_600)

    async def run():
        caller = Caller()
        streaming = asyncio.create_task(caller.stream())
        await asyncio.sleep(0)
        caller.tell(1)
        chunks = [await caller.chunk()]
        caller.tell(2)
        caller.work.set_exception(Unavailable("no model"))
        await streaming
        return [*chunks, await caller.chunk(), await caller.chunk()]

    assert asyncio.run(run()) == [b"data: 1\n\n", b"data: 2\n\n", b"event: error\ndata: 503\n\n"]
