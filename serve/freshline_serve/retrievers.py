"""The Retrievers, as the Gateway and they themselves see them.

A shard is placed on a replica's rank, which Serve hands on to its replacement. So a failure moves no shard: the other
copy serves until the seat is taken again.
"""

import asyncio
from collections import Counter
from contextvars import Context
from typing import Any, NamedTuple

from ray.serve.request_router import PendingRequest, RequestRouter, RunningReplica

from freshline.api.search import VisibleSources
from freshline.errors import Unavailable
from freshline_core.background import log_failure
from freshline_core.config import ServingConfig
from freshline_core.index.replicas.placement import ranked
from freshline_core.index.replicas.status import ReplicaStatus
from freshline_core.query.messages import Query, Retrieval
from freshline_serve.calls import Lost, everywhere, outcome

_ROLL_CALL_S = 1
_PROMPT_S = 3
_BUSY_QUERIES = 4


class AddressedRouter(RequestRouter):
    """Sends a request to the replica whose id is its session. If that one has gone, any other says so."""

    async def choose_replicas(
        self, candidate_replicas: list[RunningReplica], pending_request: PendingRequest | None = None
    ) -> list[list[RunningReplica]]:
        if pending_request is None:
            return [candidate_replicas]
        pending_request.routing_context.should_backoff = True
        wanted = pending_request.metadata.session_id
        return [[each for each in candidate_replicas if each.replica_id.unique_id == wanted] or candidate_replicas]


def seat(rank: int) -> str:
    return f"retriever-{rank}"


class Roster(NamedTuple):
    seats: tuple[str, ...]
    replicas: dict[str, str]
    """The id of the replica in each seat that is taken."""

    @classmethod
    def of(cls, least: int, ids: dict[int, str]) -> "Roster":
        size = max(least, max(ids, default=0) + 1)
        return cls(tuple(map(seat, range(size))), {seat(rank): id for rank, id in ids.items()})


class Addressed:
    """Calls to one chosen replica."""

    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self._handles: dict[str, Any] = {}
        """Setting an option makes a new handle, which is not free."""

    async def call(self, roster: Roster, member: str, method: str, *arguments: Any) -> Any:
        """`method` is one of `LocalIndex`'s."""
        if (id := roster.replicas.get(member)) is None:
            raise Lost(f"{member} is not running; try again")
        if id not in self._handles:
            self._handles = {each: self._handles[each] for each in roster.replicas.values() if each in self._handles}
            self._handles[id] = self.handle.options(method_name="call", session_id=id)
        return await outcome(self._handles[id], roster, member, method, *arguments)


class Retrievers:
    """Stands in the Gateway where a `LocalIndex` would."""

    def __init__(self, handle: Any, serving: ServingConfig) -> None:
        self._addressed, self._least = Addressed(handle), serving.retrievers.min
        self._roster, self._busy = Roster.of(self._least, {}), Counter[str]()
        self._is_known, self._prompt = asyncio.Event(), set[str]()
        self._calling = asyncio.create_task(self._call_the_roll())

    def stop(self) -> None:
        self._calling.cancel()

    async def retrieve(self, query: Query) -> Retrieval:
        found: Retrieval = await self._ask("retrieve", query)
        return found

    async def visible(self, query: Query, documents: list[int]) -> bool:
        return bool(await self._ask("visible", query, documents))

    async def sources(self, query: Query) -> VisibleSources:
        found: VisibleSources = await self._ask("sources", query)
        return found

    async def reconcile(self, tenant: str) -> tuple[int, list[str]]:
        found = (await self._ask_all("reconcile", tenant, timeout_s=None)).values()
        return sum(drift for drift, _ in found), [name for _, damaged in found for name in damaged]

    async def statuses(self, tenant: str) -> list[ReplicaStatus]:
        return [status for each in (await self._ask_all("statuses", tenant)).values() for status in each]

    async def ready(self) -> None:
        await self._is_known.wait()
        if not self._prompt:
            raise Unavailable("no Retriever answers")

    async def _ask(self, method: str, query: Query, *more: Any) -> Any:
        """A tenant goes to the same replica, which then has it loaded, and on to the next only while that is busy."""
        await self._is_known.wait()
        roster, failure = self._roster, Lost("no Retriever is running; try again")
        running = [member for member in ranked(roster.seats, query.tenant) if member in roster.replicas]
        for member in sorted(running, key=lambda each: (each not in self._prompt, self._busy[each] // _BUSY_QUERIES)):
            self._busy[member] += 1
            try:
                return await self._addressed.call(roster, member, method, query, *more)
            except Lost as error:
                failure = error
            finally:
                self._busy[member] -= 1
        raise failure

    async def _ask_all(self, method: str, *arguments: Any, timeout_s: float | None = _PROMPT_S) -> dict[str, Any]:
        """The replies of those that give one."""
        roster = self._roster
        calls = [
            asyncio.wait_for(self._addressed.call(roster, member, method, *arguments), timeout_s)
            for member in roster.replicas
        ]
        # Serve's router tells calls apart by the request in their context, which would be the same for all.
        tasks = [asyncio.create_task(call, context=Context()) for call in calls]
        replies = zip(roster.replicas, await asyncio.gather(*tasks, return_exceptions=True), strict=True)
        return {member: reply for member, reply in replies if not isinstance(reply, BaseException)}

    async def _call_the_roll(self) -> None:
        while True:
            try:
                present = await everywhere(self._addressed.handle, "present", timeout_s=_PROMPT_S)
                self._roster = Roster.of(self._least, dict(present))
            except TimeoutError:
                pass  # Until Serve has given up on the slow one, it is only asked last.
            except Exception as error:
                log_failure("finding the Retrievers", error)
            # The call carries the roster, so each can load its share before it is asked for it.
            self._prompt = set(await self._ask_all("ready"))
            if self._prompt:
                self._is_known.set()
            await asyncio.sleep(_ROLL_CALL_S if self._prompt else _ROLL_CALL_S / 10)
