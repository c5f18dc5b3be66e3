"""LlamaIndex's ingestion pipeline, with a document store for upserts. Its stores are in memory too."""

from collections.abc import Iterator, Sequence

from llama_index.core import Document, MockEmbedding
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.ingestion import DocstoreStrategy, IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.schema import BaseNode
from llama_index.core.storage.docstore import SimpleDocumentStore
from llama_index.core.vector_stores import SimpleVectorStore, VectorStoreQuery
from llama_index.embeddings.huggingface import HuggingFaceEmbedding

from benchmarks.harness.bench import EMBEDDER
from benchmarks.harness.history import Edit, History
from benchmarks.harness.stream import Turn
from benchmarks.harness.timing import timed
from benchmarks.peers import ON_CPU
from benchmarks.peers.vectors import vector

# About the size of Freshline's passages. The default of 1,024 tokens is more than the model reads.
_SPLITTER = SentenceSplitter(chunk_size=256, chunk_overlap=0)


def replay_seconds(histories: list[History]) -> list[float]:
    model = HuggingFaceEmbedding(EMBEDDER, show_progress_bar=False, **ON_CPU)
    return [_replay(history, model) for history in histories]


class _Encoder(MockEmbedding):
    def _get_text_embedding(self, text: str) -> list[float]:
        return vector(text)


def responses(streams: list[list[Turn]], k: int) -> list[list[list[tuple[str, str]]]]:
    """For each stream and question, the documents and texts found."""

    def replayed(turns: list[Turn]) -> Iterator[list[tuple[str, str]]]:
        # The pipeline's own store keeps only vectors, and which of them are live is all that it decides.
        pipeline, nodes = _pipeline(_Encoder(len(vector("")))), {}
        for turn in turns:
            for event in turn.delivered:
                nodes |= {node.node_id: (node.ref_doc_id, node.text) for node in _apply([event.edit], pipeline)}
            for question in turn.questions:
                found = pipeline.vector_store.query(VectorStoreQuery(vector(question), similarity_top_k=k))
                yield [nodes[id] for id in found.ids]

    return [list(replayed(turns)) for turns in streams]


def _replay(history: History, model: HuggingFaceEmbedding) -> float:
    # The base is not timed, so its vectors need not be real.
    pipeline = _pipeline(MockEmbedding(len(model.get_text_embedding("warming up"))))
    _apply(history.base, pipeline)
    pipeline.transformations = [_SPLITTER, model]
    return sum(timed(_apply, commit, pipeline)[1] for commit in history.commits)


def _pipeline(model: BaseEmbedding) -> IngestionPipeline:
    return IngestionPipeline(
        transformations=[_SPLITTER, model],
        docstore=SimpleDocumentStore(),
        vector_store=SimpleVectorStore(),
        docstore_strategy=DocstoreStrategy.UPSERTS,
    )


def _apply(edits: list[Edit], pipeline: IngestionPipeline) -> Sequence[BaseNode]:
    # The path is left out: it would be part of the document's hash, and a rename would embed it again.
    nodes = pipeline.run(documents=[Document(id_=edit.id, text=edit.text) for edit in edits if edit.text])
    for edit in edits:
        if not edit.text:
            pipeline.vector_store.delete(edit.id)
            pipeline.docstore.delete_document(edit.id, raise_error=False)
    return nodes
