"""The Gateway's view of the other deployments."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from freshline.clock import Clock
from freshline.query.admission import Admission
from freshline.query.messages import Query, Retrieval
from freshline_serve.calls import outcome, unwrapped
from freshline_serve.channel import Channel, NoAnswer


class RemoteStages:
    def __init__(self, clock: Clock, retriever: Any, reranker: Any, scheduler: Any, channel: Channel | None) -> None:
        self._clock, self.admission, self._channel = clock, Admission(), channel
        # Naming a method makes a new handle, which is not free.
        self._retrieve, self._visible, self._refetch = retriever.retrieve, retriever.visible, scheduler.refetch
        self._score = reranker and reranker.score

    async def retrieve(self, query: Query) -> Retrieval:
        self.admission.enter((query.deadline_us - self._clock()) / 1_000)
        try:
            found: Retrieval = await self._ask_retriever(query)
        except BaseException:
            self.admission.leave(answered=False)
            raise
        self.admission.leave(answered=True)
        return found

    async def _ask_retriever(self, query: Query) -> Any:
        if self._channel:
            with suppress(NoAnswer):  # Serve knows which replicas are left, and waits for one that is starting.
                return unwrapped(await self._channel.call(query))
        return await outcome(self._retrieve, query)

    async def visible(self, query: Query, documents: list[int]) -> bool:
        return bool(await outcome(self._visible, query, documents))

    async def rerank(self, tenant: str, query: str, texts: Sequence[str], deadline_us: int) -> list[float]:
        return list(await outcome(self._score, tenant, query, texts, deadline_us))

    async def refetch(self, source: str, ids: list[str]) -> dict[int, int]:
        return dict(await outcome(self._refetch, source, ids))
