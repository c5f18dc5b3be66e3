"""The Gateway's view of the other deployments, and its refusal of searches that could only miss their deadline."""

import time
from collections.abc import Sequence
from typing import Any

from freshline.clock import Clock
from freshline.errors import Overloaded
from freshline.query.messages import Query, Retrieval
from freshline.query.stopwatch import Cost
from freshline_serve.calls import outcome

_ALWAYS_ADMITTED = 4


class Admission:
    """Estimates the wait from how fast answers have come back while others were waiting, whatever the replica count."""

    def __init__(self) -> None:
        self._waiting, self._busy_since = 0, 0.0
        self._interval = Cost(5)

    def enter(self, left_ms: float) -> None:
        if self._waiting >= _ALWAYS_ADMITTED and (self._waiting + 2) * self._interval.ms > left_ms:
            raise Overloaded("more searches are waiting than can be answered within the budget")
        if not self._waiting:
            self._busy_since = time.perf_counter()
        self._waiting += 1

    def leave(self, answered: bool) -> None:
        now = time.perf_counter()
        if answered:
            # One stall, as for a large catch-up, says little about the pace after it.
            self._interval.observe(min((now - self._busy_since) * 1_000, 3 * self._interval.ms))
            self._busy_since = now
        self._waiting -= 1


class RemoteStages:
    def __init__(self, clock: Clock, retriever: Any, reranker: Any, scheduler: Any) -> None:
        self._clock, self._admission = clock, Admission()
        # Naming a method makes a new handle, which is not free.
        self._retrieve, self._visible, self._refetch = retriever.retrieve, retriever.visible, scheduler.refetch
        self._score = reranker and reranker.score

    async def retrieve(self, query: Query) -> Retrieval:
        self._admission.enter((query.deadline_us - self._clock()) / 1_000)
        try:
            found: Retrieval = await outcome(self._retrieve, query)
        except BaseException:
            self._admission.leave(answered=False)
            raise
        self._admission.leave(answered=True)
        return found

    async def visible(self, query: Query, documents: list[int]) -> bool:
        return bool(await outcome(self._visible, query, documents))

    async def rerank(self, tenant: str, query: str, texts: Sequence[str], deadline_us: int) -> list[float]:
        return list(await outcome(self._score, tenant, query, texts, deadline_us))

    async def refetch(self, source: str, ids: list[str]) -> dict[int, int]:
        return dict(await outcome(self._refetch, source, ids))
