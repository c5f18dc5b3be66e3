"""The Gateway's side of a write: bounded queues before the owners, and the waits that a caller can ask for."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from freshline.api.ingest import Acknowledgement, EventResult
from freshline.errors import Conflict, NotFound, Overloaded, Unavailable
from freshline_cluster.owners.pool import Owners
from freshline_core.embedding.queue import hurry, is_embedded
from freshline_core.ledger.documents.readings import is_pending
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import Policy, get_source
from freshline_core.ledger.writes.arrivals import Arrival, Arrivals
from freshline_core.shards.changes import Change
from freshline_core.shards.events import read_event, result_of
from freshline_core.shards.routing import Reply

T = TypeVar("T")

MAX_WAITING = 128
MAX_WAITING_BYTES = 512 * 2**20
_MAX_WAITING_SETTINGS = 512
_GIVE_WAY_S = 0.5
_PATIENCE_S = 120


class Queue:
    """Writes of one kind. They have threads and limits of their own, so that no other kind holds them up."""

    def __init__(self, kind: str, threads: int, most: int, behind: "Queue | None" = None) -> None:
        self._kind, self._most, self._behind = kind, most, behind
        self._empty = threading.Event()
        self._empty.set()
        self._threads = ThreadPoolExecutor(threads, kind)
        self._waiting: dict[asyncio.Future[Any], int] = {}
        """The size of each."""

    async def run(self, write: Callable[[], T], arrival: Arrival | None = None, size: int = 0) -> T:
        """In a thread, which goes on to the end even if the caller hangs up. The arrival lasts until then."""
        if len(self._waiting) >= self._most or sum(self._waiting.values()) > MAX_WAITING_BYTES:
            raise Overloaded(f"too many {self._kind} are waiting")
        work = self._threads.submit(copy_context().run, self._in_turn, write)
        if arrival:
            arrival.hand_to(work)
        future = asyncio.wrap_future(work)
        self._waiting[future] = size
        self._empty.clear()
        future.add_done_callback(self._done)
        return await asyncio.shield(future)

    def _in_turn(self, write: Callable[[], T]) -> T:
        if self._behind:
            self._behind._empty.wait(_GIVE_WAY_S)
        return write()

    def _done(self, future: asyncio.Future[Any]) -> None:
        del self._waiting[future]
        if not self._waiting:
            self._empty.set()


class Writes:
    def __init__(self, ledger: Ledger, owners: Owners) -> None:
        self._ledger, self._owners = ledger, owners
        self.arrivals = Arrivals(ledger)
        self.content = Queue("writes", MAX_WAITING, MAX_WAITING)
        self.withdrawals = Queue("deletes and revocations", MAX_WAITING, MAX_WAITING)
        # These take the ledger's lock themselves, and one after another would leave no gap for a delete.
        self.settings = Queue("changes of settings", 1, _MAX_WAITING_SETTINGS, behind=self.withdrawals)

    def policy(self, tenant: str, source: str, *, pushed: bool | None = None) -> Policy:
        policy = get_source(self._ledger, tenant, source).policy
        if policy.retired:
            raise NotFound(f"the source {source!r} is no longer in the configuration")
        if pushed is True and policy.kind != "push":
            raise Conflict(f"{source} is a {policy.kind} source; change it there, and it is scanned")
        if pushed is False and policy.kind == "push":
            raise Conflict(f"{source} is a push source, which cannot be scanned; send it events and heartbeats")
        return policy

    def events(self, arrival: Arrival, raw: Sequence[Any], arrived_us: int, key: str | None) -> Acknowledgement:
        read = [read_event(each, arrived_us) for each in raw]
        reply = self.changes(arrival, [each for each in read if isinstance(each, Change)], key)
        applied = iter(reply.results)
        results = [each if isinstance(each, EventResult) else result_of(each, next(applied)) for each in read]
        return Acknowledgement(results=results, ledger=reply.head)

    def changes(self, arrival: Arrival, changes: Sequence[Change], key: str | None = None) -> Reply:
        policy = self.policy(arrival.tenant, arrival.source, pushed=True)
        if key and policy.remade:  # The outcomes that the deleted source gave are not this one's.
            key = f"{key} {policy.remade}"
        if any(change.revision is None for change in changes):
            ticket = arrival.ticket(key)
            changes = [replace(change, ticket=ticket) for change in changes]
        return self._owners.send(arrival.tenant, arrival.source, policy, changes, key)

    async def settled(self, tenant: str, source: str) -> None:
        """Waits for the writes that have already arrived, at any Gateway. A heartbeat must not overtake them."""
        arrival = self.arrivals.arrive(tenant, source)
        arrival.end()  # It needs only its place.
        try:
            await asyncio.wait_for(_until(arrival.is_next), _PATIENCE_S)
        except TimeoutError:
            raise Unavailable(f"a write that arrived earlier for {source} is still under way; try again") from None

    async def parsed(self, tenant: str, source: str, id: str) -> None:
        await _until(lambda: not is_pending(self._ledger, tenant, source, id))

    async def embedded(self, tenant: str, source: str, ids: Sequence[str] | None = None) -> None:
        if ids:
            await asyncio.to_thread(hurry, self._ledger, tenant, source, ids)
        await _until(partial(is_embedded, self._ledger, tenant, source, ids))


async def _until(is_so: Callable[[], bool]) -> None:
    pause_s = 0.004
    while not await asyncio.to_thread(is_so):
        await asyncio.sleep(pause_s)
        pause_s = min(pause_s * 1.03, 0.5)
