"""The warm actor that drains the embedding queue, live edits first, and the backlog on idle cores."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from freshline_cluster import priority
from freshline_core.background import repeat
from freshline_core.config import Config
from freshline_core.embedding.choice import get_choice
from freshline_core.embedding.hosting import Watch
from freshline_core.embedding.pace import Pace, unclaimed_lane
from freshline_core.embedding.queue import Lane, Lease, lease, store
from freshline_core.embedding.weights import open_embedder
from freshline_core.ledger.ledger import Ledger
from freshline_core.models import Embedder
from freshline_pipelines.embedding import embed_turn, hosted_stride

_PASSAGES_PER_THREAD = 40
_FULL_LEASES = 3
"""After so many in a row, edits come faster than they are embedded. They must not slow the commits of their text."""
_HOSTED_LEASES = 32
"""After these it looks again at which models are in use."""
_ATTENTIVE_S = 10
"""For this long after work, it looks for more at short intervals."""


class LiveEmbedder:
    def __init__(self, config: Config) -> None:
        self._ledger = Ledger.open(config)
        workers = config.embedding.workers
        self._threads = priority.cores() if workers == "auto" else min(priority.cores(), workers)
        # Only these threads are demoted. They rest while this one holds the ledger's lock, so they never block it.
        self._pools = {
            Lane.LIVE: ThreadPoolExecutor(self._threads, "embed edits"),
            Lane.BACKFILL: ThreadPoolExecutor(self._threads, "embed backlog", priority.only_when_idle),
        }
        self._pace = Pace(self._ledger, self._threads)
        self._models: dict[str, Embedder] = {}
        self._worked_at, self._full_leases = time.monotonic(), 0
        repeat("embedding", self._step)
        repeat("watching the hosted embedder", partial(self._watch, Watch(self._ledger, "embedder")))

    def _watch(self, watch: Watch) -> float:
        return watch.step([each.hosted for each in self._models.values() if each.hosted]) if self._models else 1

    def _step(self) -> float:
        priority.lower(priority.LIVE_INGEST)
        names = get_choice(self._ledger).models
        self._models = {name: self._models.get(name) or open_embedder(self._ledger, name) for name in names}
        for name, model in self._models.items():  # The model in use comes before one that is being built.
            if self._work(name, model):
                self._worked_at = time.monotonic()
                return 0
        idle_s = time.monotonic() - self._worked_at
        return min(0.002 + idle_s / 20, 0.02) if idle_s < _ATTENTIVE_S else 0.25

    def _work(self, name: str, model: Embedder) -> bool:
        if hosted := model.hosted:
            if hosted.endpoint.is_doubted:  # Texts stay in the queue until the watch has had a reply.
                return False
            stride, last_lane = (
                hosted_stride(hosted.settings, _HOSTED_LEASES),
                partial(unclaimed_lane, self._ledger, name),
            )
            return bool([*embed_turn(self._ledger, name, model, stride, last_lane)])
        leased = lease(self._ledger, name, most := self._threads * _PASSAGES_PER_THREAD, self._pace.last_lane())
        is_full = leased and leased.lane is Lane.LIVE and len(leased.texts) > most / 2
        self._full_leases = self._full_leases + 1 if is_full else 0
        if leased and leased.texts:
            self._pace.stored(store(self._ledger, leased, self._embed(model, leased)))
        return bool(leased)

    def _embed(self, model: Embedder, leased: Lease) -> NDArray[np.float32]:
        longest_first = sorted(leased.texts.values(), key=len, reverse=True)  # So that the threads finish together.
        pool = self._pools[leased.lane if self._full_leases <= _FULL_LEASES else Lane.BACKFILL]
        vectors = {text: pool.submit(model.passages, [text]) for text in longest_first}
        return np.concatenate([vectors[text].result() for text in leased.texts.values()])
