"""The index inside a replica: of the Gateway on one machine, of each Retriever otherwise."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

from freshline.api.search import VisibleSources
from freshline_cluster import priority
from freshline_core.background import repeat
from freshline_core.config import Config
from freshline_core.embedding.choice import get_choice
from freshline_core.embedding.weights import open_embedder
from freshline_core.index.replicas.cache import node_folder
from freshline_core.index.replicas.gather import Question, Send, nowhere
from freshline_core.index.replicas.placement import Placement
from freshline_core.index.replicas.replica import Replica
from freshline_core.index.replicas.status import ReplicaStatus
from freshline_core.ledger.ledger import Ledger
from freshline_core.query.messages import Query, Retrieval
from freshline_core.query.retrieval.retriever import Retriever
from freshline_core.query.retrieval.turns import Turns
from freshline_core.storage import open_store

T = TypeVar("T")

_ATTENTIVE_S = 1
_PATIENCE_S = 0.025


class LocalIndex:
    """Does its work in threads, so that the event loop stays free."""

    def __init__(self, config: Config, placement: Placement, send: Send = nowhere) -> None:
        ledger = Ledger.open(config)
        # On two cores, one encodes the query while the other counts its words.
        embedder = cache(partial(open_embedder, ledger, threads=2 if priority.cores() > 2 else 1))
        self.replica = Replica(ledger, open_store(config), node_folder(ledger), embedder, send)
        self.replica.placement = placement
        self._retriever = Retriever(ledger, self.replica, embedder)
        self._quick = ThreadPoolExecutor(8 if placement.members else 4, "search")
        # While a search waits for the network, the interpreter is free for the next.
        self._turns = Turns(0 if placement.members or config.storage.database else _PATIENCE_S)
        # Looking back, or loading a tenant, can be slow, and does not take the turns of the others.
        self._slow = ThreadPoolExecutor(4, "slow search")
        # A search that waits for another replica must not keep that one's questions waiting.
        self._answering = ThreadPoolExecutor(4, "answer")
        self._retriever.warm(get_choice(ledger).active)
        self.replica.catch_up()
        self._changed_at = 0.0
        self._stop = repeat("following the ledger", self._follow)

    def stop(self) -> None:
        self._stop.set()

    async def retrieve(self, query: Query) -> Retrieval:
        if query.is_past or query.pinned or not self.replica.loaded(query.tenant):
            return await _run(self._slow, self._retriever.retrieve, query)
        with self._retriever.expecting(query):
            return await _run(self._quick, self._retrieve_in_turn, query)

    async def visible(self, query: Query, documents: list[int]) -> bool:
        return await _run(self._slow, self._retriever.visible, query, documents)

    async def sources(self, query: Query) -> VisibleSources:
        return await _run(self._slow, self._retriever.sources, query)

    async def answer(self, question: Question) -> Any:
        return await _run(self._answering, self.replica.answer, question)

    async def reconcile(self, tenant: str) -> tuple[int, list[str]]:
        """How many passages it had wrong, and the files that it has found wanting."""
        return await _run(self._slow, self.replica.reconcile, tenant), self.replica.status(tenant).damaged

    async def statuses(self, tenant: str) -> list[ReplicaStatus]:
        return [self.replica.status(tenant)]

    async def ready(self) -> None:
        """It is, once it has been made."""

    def _retrieve_in_turn(self, query: Query) -> Retrieval:
        with self._turns.take():
            return self._retriever.retrieve(query)

    def _follow(self) -> float:
        if self.replica.catch_up():
            self._changed_at = time.monotonic()
        return 0.05 if time.monotonic() - self._changed_at < _ATTENTIVE_S else 0.2


async def _run(threads: ThreadPoolExecutor, work: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.wrap_future(threads.submit(work, *arguments))
