"""A LangChain retriever."""

import asyncio
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import ConfigDict, Field

from freshline.api.search import Status
from freshline.client import Client
from freshline.integrations.retrieval import RAISE_ON, cited


class FreshlineRetriever(BaseRetriever):
    """`options` are those of `Client.search`; `invoke(query, principals=[...])` sets them for one call.

    An abstention whose status is in `raise_on` raises `Abstained`. Any other gives no documents.
    """

    # LangChain ignores unknown fields, and a `principals` that was ignored would search as someone else.
    model_config = ConfigDict(extra="forbid")

    client: Client = Field(default_factory=Client, exclude=True)
    options: dict[str, Any] = Field(default_factory=dict)
    raise_on: tuple[Status, ...] = RAISE_ON

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return self._search(query, options)

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        # A retriever outlives event loops, which the connections of an AsyncClient do not.
        return await asyncio.to_thread(self._search, query, options)

    def _search(self, query: str, options: dict[str, Any]) -> list[Document]:
        options.pop("verbose", None)  # LangChain's own.
        result = self.client.search(query, **(self.options | options))
        return [
            Document(evidence.context or evidence.text, id=evidence.passage_id, metadata=provenance)
            for evidence, provenance in cited(result, self.raise_on)
        ]
