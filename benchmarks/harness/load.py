"""The load generator. It shares the cores with the service, so it leaves parsing until the clock has stopped."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import aiohttp
import orjson
import uvloop

from freshline_core.evaluation.report import percentile

_TIMEOUT_S = 60


class Reply(NamedTuple):
    ms: float
    status: int
    """0 if none came."""
    body: bytes = b""
    retry_after: str | None = None

    def result(self) -> dict[str, Any]:
        if self.status != 200:
            raise RuntimeError(f"a search failed with status {self.status}: {self.body.decode()}")
        result: dict[str, Any] = orjson.loads(self.body)
        return result

    @property
    def is_useful(self) -> bool:
        """The index was searched."""
        return self.status == 200 and self.result()["status"] != "budget-exceeded"

    @property
    def is_whole(self) -> bool:
        """No stage was skipped or cut short."""
        return self.is_useful and not self.result()["degraded"]


Post = Callable[[bytes, float], Awaitable[Reply]]


@dataclass(frozen=True)
class Load:
    """Sends searches. Options are the fields of the request."""

    url: str
    token: str

    def in_turn(self, queries: Iterable[str], **options: Any) -> list[Reply]:
        async def drive(post: Post) -> list[Reply]:
            return [await post(body, time.perf_counter()) for body in _bodies(queries, options)]

        return self._run(drive)[0]

    def closed(self, queries: Iterator[str], clients: int, seconds: float, **options: Any) -> tuple[list[Reply], float]:
        """Each client sends again as soon as it has its reply. Returns the replies and the seconds that they took."""
        bodies = _bodies(queries, options)

        async def client(post: Post, end: float) -> list[Reply]:
            replies = []
            while (now := time.perf_counter()) < end and (body := next(bodies, None)):
                replies.append(await post(body, now))
            return replies

        async def drive(post: Post) -> list[Reply]:
            end = time.perf_counter() + seconds
            each = await asyncio.gather(*(client(post, end) for _ in range(clients)))
            return [reply for replies in each for reply in replies]

        return self._run(drive)

    def open(self, queries: Iterable[str], per_second: float, **options: Any) -> tuple[list[Reply], float]:
        """At a set rate, whatever comes back. Latency counts from when a request was due, so no delay is hidden."""

        async def drive(post: Post) -> list[Reply]:
            started, sent = time.perf_counter(), []
            for number, body in enumerate(_bodies(queries, options)):
                due = started + number / per_second
                await asyncio.sleep(due - time.perf_counter())
                sent.append(asyncio.ensure_future(post(body, min(due, time.perf_counter()))))
            return await asyncio.gather(*sent)

        return self._run(drive)

    def _run(self, drive: Callable[[Post], Awaitable[list[Reply]]]) -> tuple[list[Reply], float]:
        async def main() -> tuple[list[Reply], float]:
            async with aiohttp.ClientSession(
                self.url,
                headers={"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"},
                connector=aiohttp.TCPConnector(limit=0),
                timeout=aiohttp.ClientTimeout(_TIMEOUT_S),
            ) as session:
                started = time.perf_counter()
                replies = await drive(lambda body, since: _post(session, body, since))
                return replies, time.perf_counter() - started

        return uvloop.run(main())


def latency_ms(replies: list[Reply], percent: float) -> float:
    """A quick refusal must not pass for a quick search."""
    if failed := [reply for reply in replies if not reply.is_useful]:
        raise RuntimeError(f"{len(failed)} of {len(replies)} searches failed, the first with {failed[0].body.decode()}")
    return percentile([reply.ms for reply in replies], percent)


def share(replies: list[Reply], test: Callable[[Reply], object]) -> float:
    """In percent."""
    return 100 * sum(bool(test(reply)) for reply in replies) / len(replies)


def _bodies(queries: Iterable[str], options: dict[str, Any]) -> Iterator[bytes]:
    return (orjson.dumps({"query": query, **options}) for query in queries)


async def _post(session: aiohttp.ClientSession, body: bytes, since: float) -> Reply:
    try:
        async with session.post("/v1/search", data=body) as response:
            status, content, retry_after = response.status, await response.read(), response.headers.get("Retry-After")
    except (aiohttp.ClientError, TimeoutError) as error:
        status, content, retry_after = 0, repr(error).encode(), None
    return Reply((time.perf_counter() - since) * 1_000, status, content, retry_after)
