"""The Reranker's work: its models read the leading passages, in order, for as long as the deadline allows."""

import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, takewhile
from typing import Any, Literal, NamedTuple

import orjson
from cachetools import LRUCache

from freshline_core.clock import SECOND_US, Clock
from freshline_core.config import RerankerConfig, is_hosted
from freshline_core.models import Kind, Reader, Reranker
from freshline_core.query.stopwatch import Cost

Role = Literal["reranker", "strong", "reader"]

_GPU_BATCH = 64
_USUAL_CHARACTERS = 600
_CALL_CHARACTERS = 100
"""What a call costs before any text, so that the cost of a short passage foretells that of a long one."""


class Case(NamedTuple):
    role: Role
    tenant: str
    query: str
    texts: Sequence[str]
    deadline_us: int


def models_by_role(config: RerankerConfig) -> dict[Role, tuple[str, Kind]]:
    """The models that the Reranker runs. Without the first there is no Reranker."""
    names: dict[Role, str | None] = {
        "reranker": config.name,
        "strong": config.strong_model,
        "reader": config.reading_model,
    }
    return {
        role: (name, "reader" if role == "reader" else "reranker")
        for role, name in names.items()
        if name and config.model
    }


class _Runner(NamedTuple):
    at_once: int
    """How many texts it takes in one call. A CPU gains nothing from more than one, and can then stop after any."""
    cost: Cost
    threads: ThreadPoolExecutor
    """Its own, so that a search with little time never queues behind the slow models."""
    is_hosted: bool = False


class RerankerModels:
    def __init__(self, config: RerankerConfig, clock: Clock, threads: int) -> None:
        self.clock = clock
        self.models: dict[Role, Callable[..., list[Any]]] = {}
        self._runners: dict[Role, _Runner] = {}
        for role, (name, kind) in models_by_role(config).items():
            self.models[role] = (
                Reader(name).readings if kind == "reader" else Reranker(name, device=config.device).scores
            )
            if is_hosted(name):
                callers = ThreadPoolExecutor(config.concurrency, role)
                self._runners[role] = _Runner(config.batch_size, Cost(10), callers, is_hosted=True)
                continue
            self.models[role]("warm", ["up"])
            if kind == "reranker" and config.device == "cuda":
                self._runners[role] = _Runner(_GPU_BATCH, Cost(0.5), ThreadPoolExecutor(1, role))
            else:
                self._runners[role] = _Runner(1, Cost(10), ThreadPoolExecutor(threads, role))
        self._verdicts: LRUCache[bytes, list[Any]] = LRUCache(65_536, len)
        self._lock = threading.Lock()

    def judge(self, case: Case) -> list[Any]:
        """A reranker's scores, or the reader's readings, of a prefix of the texts."""
        at_once, _, threads, _ = self._runners[case.role]
        groups = (case.texts[start : start + at_once] for start in range(0, len(case.texts), at_once))
        return [*chain.from_iterable(takewhile(bool, threads.map(partial(self._judge, case), groups)))]

    def _judge(self, case: Case, texts: Sequence[str]) -> list[Any]:
        """Nothing, if there is no time for them."""
        key = hashlib.blake2b(orjson.dumps([case.role, case.tenant, case.query, texts]), digest_size=16).digest()
        with self._lock:
            verdicts: list[Any] = self._verdicts.get(key, [])
        _, cost, _, is_remote = self._runners[case.role]
        left_us, model = case.deadline_us - self.clock(), self.models[case.role]
        size = sum(_CALL_CHARACTERS + len(case.query) + len(text) for text in texts) / _USUAL_CHARACTERS
        if is_remote:  # The way there and back is most of its cost, and it can be given up at the deadline.
            size, model = 1, partial(model, within_s=min(left_us / SECOND_US, threading.TIMEOUT_MAX))
        # With half as much again to spare, since one call differs from the next.
        if not verdicts and cost.fits(left_us / 1_500 / size):
            start = time.perf_counter()
            verdicts = model(case.query, texts)
            cost.observe((time.perf_counter() - start) * 1_000 / size)
            with self._lock:
                self._verdicts[key] = verdicts
        return verdicts
