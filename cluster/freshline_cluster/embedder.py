"""The warm actor that drains the embedding queue, live edits first, on cores that nothing else wants."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from freshline.config import Config
from freshline.embedding.choice import get_choice
from freshline.embedding.queue import embed_next
from freshline.ledger.ledger import Ledger
from freshline.models import Embedder
from freshline_cluster import priority
from freshline_cluster.loops import repeat

_PASSAGES_PER_THREAD = 24
_ATTENTIVE_S = 30
"""For this long after work, it looks for more at short intervals."""


class LiveEmbedder:
    def __init__(self, config: Config) -> None:
        self._ledger = Ledger.open(config)
        workers = config.embedding.workers
        self._threads = min(priority.cores(), 16 if workers == "auto" else workers)
        # Only these threads are demoted. They rest while this one holds the ledger's lock, so they never block it.
        self._pool = ThreadPoolExecutor(self._threads, "embed", priority.only_when_idle)
        self._models: dict[str, Embedder] = {}
        self._worked_at = time.monotonic()
        repeat("embedding", self._step, threading.Event())

    def _step(self) -> float:
        priority.lower(priority.LIVE_INGEST)
        names = get_choice(self._ledger).models
        self._models = {name: self._models.get(name) or Embedder(name) for name in names}
        for name, model in self._models.items():  # The model in use comes before one that is being built.
            limit = self._threads * _PASSAGES_PER_THREAD
            if embed_next(self._ledger, name, partial(self._embed, model), limit) is not None:
                self._worked_at = time.monotonic()
                return 0
        return 0.02 if time.monotonic() - self._worked_at < _ATTENTIVE_S else 0.2

    def _embed(self, model: Embedder, texts: list[str]) -> NDArray[np.float32]:
        longest_first = sorted(texts, key=len, reverse=True)  # So that the threads finish together.
        vectors = dict(
            zip(longest_first, self._pool.map(lambda text: model.passages([text]), longest_first), strict=True)
        )
        return np.concatenate([vectors[text] for text in texts])
