"""LlamaIndex's ingestion pipeline, with a document store for upserts. Its stores are in memory too."""

from llama_index.core import Document, MockEmbedding
from llama_index.core.ingestion import DocstoreStrategy, IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.storage.docstore import SimpleDocumentStore
from llama_index.core.vector_stores import SimpleVectorStore
from llama_index.embeddings.huggingface import HuggingFaceEmbedding

from benchmarks.harness.bench import EMBEDDER
from benchmarks.harness.history import Edit, History
from benchmarks.harness.timing import timed


def replay_seconds(histories: list[History]) -> list[float]:
    model = HuggingFaceEmbedding(EMBEDDER, device="cpu", show_progress_bar=False)
    return [_replay(history, model) for history in histories]


def _replay(history: History, model: HuggingFaceEmbedding) -> float:
    # The model's window: with the default of 1,024 tokens, most of each chunk would never be read.
    splitter = SentenceSplitter(chunk_size=model.max_length, chunk_overlap=0)
    pipeline = IngestionPipeline(
        # The base is not timed, so its vectors need not be real.
        transformations=[splitter, MockEmbedding(len(model.get_text_embedding("warming up")))],
        docstore=SimpleDocumentStore(),
        vector_store=SimpleVectorStore(),
        docstore_strategy=DocstoreStrategy.UPSERTS,
    )
    _apply(history.base, pipeline)
    pipeline.transformations = [splitter, model]
    return sum(timed(_apply, commit, pipeline)[1] for commit in history.commits)


def _apply(edits: list[Edit], pipeline: IngestionPipeline) -> None:
    # The path is left out: it would be part of the document's hash, and a rename would embed it again.
    pipeline.run(documents=[Document(id_=edit.id, text=edit.text) for edit in edits if edit.text])
    for edit in edits:
        if not edit.text:
            pipeline.vector_store.delete(edit.id)
            pipeline.docstore.delete_document(edit.id, raise_error=False)
