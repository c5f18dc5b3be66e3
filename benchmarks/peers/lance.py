"""LanceDB's hybrid search, in process, with sentence-transformers or with Freshline's int8 encoder.

One row holds a whole document. There is a full-text index, and no vector index: LanceDB scans tables this small.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import lancedb
import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from sentence_transformers import CrossEncoder, SentenceTransformer

from benchmarks.harness.bench import EMBEDDER, RERANKER
from benchmarks.harness.timing import timed
from benchmarks.peers import ON_CPU
from benchmarks.peers.rows import Rows, Searches
from freshline_core.models import Embedder

_RESULTS = 10
_RERANKED = 20

Search = Callable[[str], list[str]]
Encode = Callable[[str], NDArray[np.float32]]


def embed(texts: list[str]) -> tuple[NDArray[np.float32], float]:
    """The vectors, and the seconds that they took."""
    model = _model()
    model.encode(texts[:4])
    # Batches of 32 are the default; on a CPU smaller ones can be faster, and the peer gets the better of the two.
    batch_size = min((32, 8), key=lambda size: timed(model.encode, texts[:32], batch_size=size)[1])
    return timed(lambda: np.asarray(model.encode(texts, batch_size=batch_size, normalize_embeddings=True)))


def indexing_seconds(rows: Rows) -> float:
    started = time.perf_counter()
    with _table(rows):
        return time.perf_counter() - started


def words_only_seconds(ids: list[str], texts: list[str]) -> float:
    """To store the rows and index their words, with no vectors."""
    started = time.perf_counter()
    with _indexed(id=ids, text=texts):
        return time.perf_counter() - started


def hybrid(rows: Rows, queries: list[str]) -> Searches:
    with _table(rows) as table:
        return _in_turn(_fused(table, _torch_encoder()), queries)


def with_and_without_reranker(rows: Rows, queries: list[str]) -> dict[str, Searches]:
    with _table(rows) as table:
        encode = _torch_encoder()
        searches = {"LanceDB": _fused(table, encode), "LanceDB reranked": _reranked(table, encode)}
        return {name: _in_turn(search, queries) for name, search in searches.items()}


def compare(
    rows: Rows, questions: list[str], to_rerank: list[str], queries: list[str], clients: int, seconds: float
) -> tuple[dict[str, Searches], dict[str, float]]:
    """Searches in turn and searches a second, by set-up: `torch`, `int8`, and for the former also `reranked`."""
    with _table(rows) as table:
        encode = _torch_encoder()
        fused = {"torch": _fused(table, encode), "int8": _fused(table, Embedder(EMBEDDER).query)}
        in_turn = {name: _in_turn(search, questions) for name, search in fused.items()}
        in_turn["reranked"] = _in_turn(_reranked(table, encode), to_rerank)
        rates = {name: _rate(search, iter(queries), clients, seconds) for name, search in fused.items()}
        # With many clients, one thread for each call usually beats torch's default.
        torch.set_num_threads(1)
        rates["torch"] = max(rates["torch"], _rate(fused["torch"], iter(queries), clients, seconds))
        return in_turn, rates


def _table(rows: Rows) -> AbstractContextManager[Any]:
    vectors = pa.FixedSizeListArray.from_arrays(rows.vectors.ravel(), rows.vectors.shape[1])
    return _indexed(id=rows.ids, text=rows.texts, vector=vectors)


@contextmanager
def _indexed(**columns: Any) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as folder:
        table = lancedb.connect(folder).create_table("documents", pa.table(columns))
        table.create_fts_index("text")
        yield table


def _model() -> SentenceTransformer:
    return SentenceTransformer(EMBEDDER, **ON_CPU)


def _torch_encoder() -> Encode:
    model = _model()
    return lambda query: np.asarray(model.encode(query, show_progress_bar=False))


def _search(table: Any, encode: Encode, query: str, limit: int) -> pa.Table:
    search = table.search(query_type="hybrid").vector(encode(query)).text(query)
    return search.limit(limit).to_arrow()


def _fused(table: Any, encode: Encode) -> Search:
    return lambda query: _search(table, encode, query, _RESULTS)["id"].to_pylist()


def _reranked(table: Any, encode: Encode) -> Search:
    """LanceDB's own reranker class would score both legs' results, up to twice as many as this does."""
    reranker = CrossEncoder(RERANKER, device="cpu")

    def search(query: str) -> list[str]:
        found = _search(table, encode, query, _RERANKED)
        ranked = reranker.rank(query, found["text"].to_pylist(), top_k=_RESULTS, show_progress_bar=False)
        return [found["id"][each["corpus_id"]].as_py() for each in ranked]

    return search


def _in_turn(search: Search, queries: list[str]) -> Searches:
    for number in range(5):
        search(f"warming up {number}")
    results = [timed(search, query) for query in queries]
    return Searches([ids for ids, _ in results], [seconds * 1_000 for _, seconds in results])


def _rate(search: Search, queries: Iterator[str], clients: int, seconds: float) -> float:
    def client(end: float) -> int:
        done = 0
        while time.perf_counter() < end and (query := next(queries, None)):
            search(query)
            done += 1
        return done

    with ThreadPoolExecutor(clients) as pool:
        done, took = timed(lambda: sum(pool.map(client, [time.perf_counter() + seconds] * clients)))
    return done / took
