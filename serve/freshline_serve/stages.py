"""The Gateway's view of the stages of a search, wherever they run."""

from typing import TYPE_CHECKING, Any

from freshline_core.clock import system_clock
from freshline_core.query.admission import Admission
from freshline_core.query.messages import Query, Retrieval
from freshline_core.query.refetching import Refetched
from freshline_core.query.reranking.models import Case
from freshline_serve.calls import outcome

if TYPE_CHECKING:
    from freshline_serve.local_index import LocalIndex
    from freshline_serve.retrievers import Retrievers


class Stages:
    def __init__(self, index: "LocalIndex | Retrievers", reranker: Any, scheduler: Any) -> None:
        self.index, self.admission = index, Admission()
        # Naming a method makes a new handle, which is not free.
        self._refetch, self._judge = scheduler.refetch, reranker and reranker.judge

    async def retrieve(self, query: Query) -> Retrieval:
        self.admission.enter((query.deadline_us - system_clock()) / 1_000)
        try:
            found = await self.index.retrieve(query)
        except BaseException:
            self.admission.leave(answered=False)
            raise
        self.admission.leave(answered=True)
        return found

    async def visible(self, query: Query, documents: list[int]) -> bool:
        return await self.index.visible(query, documents)

    async def judge(self, case: Case) -> list[Any]:
        return list(await outcome(self._judge, case))

    async def refetch(self, source: str, ids: list[str]) -> Refetched:
        return Refetched(*await outcome(self._refetch, source, ids))
