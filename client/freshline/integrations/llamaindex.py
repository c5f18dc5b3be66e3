"""A LlamaIndex retriever."""

import asyncio
from collections.abc import Collection
from typing import Any

from llama_index.core.callbacks import CallbackManager
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from freshline.api.search import Evidence, Status
from freshline.client import Client
from freshline.client.reading import SearchOptions
from freshline.integrations.retrieval import RAISE_ON, cited

_SHOWN_TO_MODEL = {"title", "heading", "edition", "freshness", "confirmed_at"}


class FreshlineRetriever(BaseRetriever):
    """`options` are those of `Client.search`.

    An abstention whose status is in `raise_on` raises `Abstained`. Any other gives no nodes.
    """

    def __init__(
        self,
        client: Client | None = None,
        *,
        options: SearchOptions | None = None,
        raise_on: Collection[Status] = RAISE_ON,
        callback_manager: CallbackManager | None = None,
    ) -> None:
        super().__init__(callback_manager)
        self._client = client or Client()
        self._options: SearchOptions = options or {}
        self._raise_on = raise_on

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        result = self._client.search(query_bundle.query_str, **self._options)
        return [_node(evidence, provenance) for evidence, provenance in cited(result, self._raise_on)]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        # A retriever outlives event loops, which the connections of an AsyncClient do not.
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _node(evidence: Evidence, provenance: dict[str, Any]) -> NodeWithScore:
    node = TextNode(
        id_=evidence.passage_id,
        text=evidence.context or evidence.text,
        metadata=provenance,
        excluded_llm_metadata_keys=[
            key for key, value in provenance.items() if key not in _SHOWN_TO_MODEL or not value
        ],
        excluded_embed_metadata_keys=list(provenance),
    )
    return NodeWithScore(node=node, score=evidence.score)
