"""The Gateway's view of the other deployments."""

from collections.abc import Sequence
from typing import Any

from freshline.clock import Clock
from freshline.query.admission import Admission
from freshline.query.messages import Query, Retrieval
from freshline_serve.calls import outcome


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
