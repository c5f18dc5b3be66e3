"""The Reranker's work: its models read the leading passages, in order, for as long as the deadline allows."""

import hashlib
import itertools
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Literal, NamedTuple

import orjson
from cachetools import LRUCache

from freshline.clock import Clock
from freshline.config import RerankerConfig
from freshline.models import Kind, Reader, Reranker
from freshline.query.stopwatch import Cost

Role = Literal["reranker", "strong", "reader"]

_USUAL_CHARACTERS = 600
_CALL_CHARACTERS = 100
"""What a call costs before any text, so that the cost of a short passage foretells that of a long one."""


class Case(NamedTuple):
    role: Role
    tenant: str
    query: str
    texts: Sequence[str]
    deadline_us: int


def judges_of(config: RerankerConfig) -> dict[Role, tuple[str, Kind]]:
    """The models that the Reranker runs. Without the first there is no Reranker."""
    names: dict[Role, str | None] = {
        "reranker": config.model,
        "strong": config.strong_model,
        "reader": config.reading_model,
    }
    return {
        role: (name, "reader" if role == "reader" else "reranker")
        for role, name in names.items()
        if name and config.model
    }


class Judges:
    def __init__(self, config: RerankerConfig, clock: Clock, threads: int) -> None:
        self.clock = clock
        self.models: dict[Role, Callable[[str, str], Any]] = {
            role: Reader(name).read if kind == "reader" else Reranker(name).score
            for role, (name, kind) in judges_of(config).items()
        }
        for model in self.models.values():
            model("warm", "up")
        self._costs = {role: Cost(10) for role in self.models}
        # Threads of their own, so that a search with little time never queues behind the slow models.
        self._pools = {role: ThreadPoolExecutor(threads, role) for role in self.models}
        self._verdicts: LRUCache[bytes, Any] = LRUCache(65_536)
        self._lock = threading.Lock()

    def judge(self, case: Case) -> list[Any]:
        """A reranker's scores, or the reader's readings, of a prefix of the texts."""
        verdicts = self._pools[case.role].map(partial(self._judge, case), case.texts)
        return list(itertools.takewhile(lambda verdict: verdict is not None, verdicts))

    def _judge(self, case: Case, text: str) -> Any:
        key = hashlib.blake2b(orjson.dumps([case.role, case.tenant, case.query, text]), digest_size=16).digest()
        with self._lock:
            verdict = self._verdicts.get(key)
        cost = self._costs[case.role]
        size = (_CALL_CHARACTERS + len(case.query) + len(text)) / _USUAL_CHARACTERS
        # With half as much again to spare, since one call differs from the next.
        if verdict is None and cost.fits((case.deadline_us - self.clock()) / 1_500 / size):
            start = time.perf_counter()
            verdict = self.models[case.role](case.query, text)
            cost.observe((time.perf_counter() - start) * 1_000 / size)
            with self._lock:
                self._verdicts[key] = verdict
        return verdict
