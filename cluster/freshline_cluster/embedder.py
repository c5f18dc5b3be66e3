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
from freshline_core.embedding.pace import Pace, Precedence, unclaimed_lane
from freshline_core.embedding.queue import Lane, Lease, lease, store
from freshline_core.embedding.weights import open_embedder
from freshline_core.ledger.ledger import Ledger
from freshline_core.models import Embedder
from freshline_pipelines.embedding import embed_turn, hosted_stride

_PASSAGES_PER_THREAD, _PASSAGES_PER_CROWDED_THREAD = 40, 4
"""Of a lease. The next live edit has to wait until it is done."""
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
        self._urgent = ThreadPoolExecutor(self._threads, "embed edits")
        self._idle = ThreadPoolExecutor(self._threads, "embed backlog", priority.only_when_idle)
        self._pace, self._precedence = Pace(self._ledger, self._threads), Precedence(self._ledger.clock, self._threads)
        self._idle_work = priority.IdleWork()
        self._models: dict[str, Embedder] = {}
        self._worked_at = time.monotonic()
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
        each = _PASSAGES_PER_CROWDED_THREAD if self._idle_work.is_crowded else _PASSAGES_PER_THREAD
        leased = lease(self._ledger, name, self._threads * each, self._pace.last_lane())
        if leased and leased.texts:
            self._pace.stored(store(self._ledger, leased, self._embed(model, leased)))
        return bool(leased)

    def _embed(self, model: Embedder, leased: Lease) -> NDArray[np.float32]:
        longest_first = sorted(leased.texts.values(), key=len, reverse=True)  # So that the threads finish together.
        steps = {text: partial(model.passages, [text]) for text in longest_first}
        if leased.lane is Lane.LIVE and self._precedence.admits(len(steps)):
            vectors = {text: self._urgent.submit(step) for text, step in steps.items()}
        else:
            vectors = {text: self._idle.submit(self._idle_work.step, step) for text, step in steps.items()}
        return np.concatenate([vectors[text].result() for text in leased.texts.values()])
