"""A query's vector, worked out in a thread of its own while the index counts its words."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor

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
        key = (tenant, embedder.info.version, text)
        with self._lock:
            vector = self._vectors.get(key)
            if vector is None or (vector.done() and vector.exception()):
                vector = self._vectors[key] = self._threads.submit(self._encode, embedder, text)
        return vector

    def _encode(self, embedder: Embedder, text: str) -> Floats:
        watch = Stopwatch({})
        vector = embedder.query(text)
        self.cost.observe(watch.lap("dense"))
        return vector
