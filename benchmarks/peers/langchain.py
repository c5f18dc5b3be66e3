"""LangChain's indexing API with incremental clean-up. Its stores are in memory, which spares it all disk writes."""

from collections.abc import Iterator

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings, FakeEmbeddings
from langchain_core.indexing import InMemoryRecordManager, index
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_huggingface import HuggingFaceEmbeddings
from langchain_text_splitters import RecursiveCharacterTextSplitter

from benchmarks.harness.bench import EMBEDDER
from benchmarks.harness.history import Edit, History
from benchmarks.harness.stream import Turn
from benchmarks.harness.timing import timed
from benchmarks.peers import ON_CPU
from benchmarks.peers.vectors import vector

# About the model's window. No overlap, so that it embeds no text twice.
_SPLITTER = RecursiveCharacterTextSplitter(chunk_size=1_000, chunk_overlap=0)


def replay_seconds(histories: list[History]) -> list[float]:
    model = HuggingFaceEmbeddings(model_name=EMBEDDER, model_kwargs=ON_CPU)
    return [_replay(history, model) for history in histories]


class _Encoder(Embeddings):
    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [*map(vector, texts)]

    def embed_query(self, text: str) -> list[float]:
        return vector(text)


def responses(streams: list[list[Turn]], k: int) -> list[list[list[tuple[str, str]]]]:
    """For each stream and question, the documents and texts found."""

    def replayed(turns: list[Turn]) -> Iterator[list[tuple[str, str]]]:
        records, store = InMemoryRecordManager("history"), InMemoryVectorStore(_Encoder())
        for turn in turns:
            for event in turn.delivered:
                _apply([event.edit], records, store)
            for question in turn.questions:
                yield [(each.metadata["source"], each.page_content) for each in store.similarity_search(question, k)]

    return [list(replayed(turns)) for turns in streams]


def _replay(history: History, model: HuggingFaceEmbeddings) -> float:
    # The base is not timed, so its vectors need not be real.
    store = InMemoryVectorStore(FakeEmbeddings(size=len(model.embed_query("warming up"))))
    records = InMemoryRecordManager("history")
    _apply(history.base, records, store)
    store.embedding = model
    return sum(timed(_apply, commit, records, store)[1] for commit in history.commits)


def _apply(edits: list[Edit], records: InMemoryRecordManager, store: InMemoryVectorStore) -> None:
    # The path is left out: it would be part of each chunk's hash, and a rename would embed them all again.
    documents = [Document(edit.text, metadata={"source": edit.id}) for edit in edits if edit.text]
    if chunks := _SPLITTER.split_documents(documents):
        # In one batch, or the clean-up after each would drop chunks that the next one embeds again.
        index(
            chunks,
            records,
            store,
            cleanup="incremental",
            source_id_key="source",
            batch_size=len(chunks),
            key_encoder="blake2b",
        )
    if deleted := [edit.id for edit in edits if not edit.text]:
        keys = records.list_keys(group_ids=deleted)
        store.delete(keys)
        records.delete_keys(keys)
