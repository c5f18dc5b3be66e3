"""A query's vector, worked out in a thread of its own while the query waits its turn and the index counts its words."""

import threading
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

from cachetools import LRUCache

from freshline.errors import Unavailable
from freshline_core.index.segments.postings import Floats
from freshline_core.models import Embedder
from freshline_core.query.stopwatch import Cost, Stopwatch

_Key = tuple[str, str, str]


class NoVector(Exception):
    """A hosted model has failed, or is late."""


class QueryEncoder:
    def __init__(self) -> None:
        self.cost = Cost(5)
        self._thread, self._lock = ThreadPoolExecutor(1, "encoder"), threading.Lock()
        self._callers = ThreadPoolExecutor(64, "hosted encoder")
        self._vectors: LRUCache[_Key, Future[Floats]] = LRUCache(4_096)

    def warm(self, embedder: Embedder) -> None:
        if not embedder.info.is_hosted:
            embedder.query("What is the first question?")

    def is_repeatable(self, embedder: Embedder) -> bool:
        """Whether a replay would get the vector that its search got."""
        return not embedder.info.is_hosted

    def start(self, tenant: str, embedder: Embedder, text: str) -> Future[Floats]:
        """To be cancelled if it turns out not to be needed."""
        key = (tenant, embedder.info.version, text)
        with self._lock:
            started = self._vectors.get(key)
            if started is None or started.cancelled() or (started.done() and started.exception()):
                threads = self._callers if embedder.info.is_hosted else self._thread
                started = self._vectors[key] = threads.submit(self._encode, embedder, text)
            return started

    def vector(self, tenant: str, embedder: Embedder, text: str, within_s: float | None = None) -> Floats:
        """The caller does the work if the thread has not begun it. For a hosted model it only waits, for so long."""
        if embedder.info.is_hosted:
            try:
                return self.start(tenant, embedder, text).result(within_s)
            except TimeoutError:  # It would have taken longer, and the next queries should not all wait to see that.
                self.cost.observe(max(self.cost.ms, 2_000 * (within_s or 0)))
                raise NoVector from None
            except (Unavailable, CancelledError):
                raise NoVector from None
        key = (tenant, embedder.info.version, text)
        with self._lock:
            started = self._vectors.get(key)
        if started and not started.cancel() and not started.exception():
            return started.result()
        done = Future[Floats]()
        done.set_result(self._encode(embedder, text))
        with self._lock:
            self._vectors[key] = done
        return done.result()

    def _encode(self, embedder: Embedder, text: str) -> Floats:
        watch = Stopwatch({})
        vector = embedder.query(text)
        self.cost.observe(watch.lap("dense"))
        return vector
