"""The Reranker's work: score the leading passages, in order, for as long as the deadline allows."""

import hashlib
import itertools
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from cachetools import LRUCache

from freshline.clock import Clock
from freshline.ledger import chain
from freshline.models import Reranker
from freshline.query.stopwatch import Cost


class PairScorer:
    def __init__(self, reranker: Reranker, clock: Clock, threads: int) -> None:
        self._reranker, self._clock = reranker, clock
        self._pool = ThreadPoolExecutor(threads, "rerank")
        self._scores: LRUCache[bytes, float] = LRUCache(65_536)
        self._lock = threading.Lock()
        self._cost = Cost(5)

    def score(self, tenant: str, query: str, texts: Sequence[str], deadline_us: int) -> list[float]:
        """The scores of a prefix of `texts`."""
        scores = self._pool.map(lambda text: self._score(tenant, query, text, deadline_us), texts)
        return [score for score in itertools.takewhile(lambda score: score is not None, scores) if score is not None]

    def _score(self, tenant: str, query: str, text: str, deadline_us: int) -> float | None:
        key = hashlib.blake2b(chain.canonical([tenant, query, text]), digest_size=16).digest()
        with self._lock:
            score = self._scores.get(key)
        # Twice the usual cost, since a long passage takes longer than most.
        if score is None and self._cost.fits((deadline_us - self._clock()) / 2_000):
            start = time.perf_counter()
            score = self._reranker.score(query, text)
            self._cost.observe((time.perf_counter() - start) * 1_000)
            with self._lock:
                self._scores[key] = score
        return score
