"""A query's vector, worked out in a thread of its own while the index counts its words."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

from cachetools import LRUCache

from freshline.index.postings import Floats
from freshline.models import Embedder
from freshline.query.stopwatch import Cost, Stopwatch


class QueryEncoder:
    def __init__(self) -> None:
        self.cost = Cost(5)
        self._threads, self._lock = ThreadPoolExecutor(16, "encoder"), threading.Lock()
        self._vectors: LRUCache[tuple[str, str, str], Future[Floats]] = LRUCache(4_096)

    def start(self, tenant: str, embedder: Embedder, text: str) -> Future[Floats]:
        """Returns once the thread is under way: it would otherwise wait for the caller to give up the interpreter."""
        key = (tenant, embedder.info.version, text)
        with self._lock:
            vector = self._vectors.get(key)
            if vector and not (vector.done() and vector.exception()):
                return vector
            begun = SimpleQueue[None]()
            vector = self._vectors[key] = self._threads.submit(self._encode, embedder, text, begun)
        begun.get()
        return vector

    def _encode(self, embedder: Embedder, text: str, begun: SimpleQueue[None]) -> Floats:
        watch = Stopwatch({})
        try:
            tokens = embedder.tokenise_query(text)
        finally:
            begun.put(None)
        vector: Floats = embedder.embed(tokens)[0]
        self.cost.observe(watch.lap("dense"))
        return vector
