"""The actor that serialises the commits of the shards that it is given: a thin shell around `freshline_core.shards`."""

import sys
import time
from typing import Any

import ray

from freshline_cluster import priority
from freshline_cluster.context import Context
from freshline_core.background import repeat
from freshline_core.config import Config
from freshline_core.layout import Shard
from freshline_core.ledger.sources.policies import Analysis
from freshline_core.shards.commit_queue import CAPACITY, CommitQueue
from freshline_core.shards.routing import Reply, Request
from freshline_core.shards.writer import Prepared, prepare

LANES = {"content": CAPACITY // 2, "withdrawals": CAPACITY // 2}
"""Each has threads of its own, so that a delete never waits for one."""
_REPORT_S = 5


class Owner:
    def __init__(self, config: Config, name: str) -> None:
        priority.tune_interpreter()
        self._context, self._name = Context(config), name
        self._queue = CommitQueue(self._context.ledger, name)
        self._handle: Any = ray.get_runtime_context().current_actor
        self._reported = (0, time.monotonic())
        repeat("reporting", self._report)

    def __repr__(self) -> str:
        return self._name

    def warm(self) -> None:
        with self._queue.in_use():
            self._context.extractor().extract("", "", None, "Loads the tokenizer.", Analysis("en"))

    def prepare(self, tenant: str, request: Request) -> Prepared:
        with self._queue.in_use():
            priority.lower(priority.LIVE_INGEST)
            return prepare(self._context.ledger, tenant, request, self._context.extractor)

    def apply(self, tenant: str, shard: Shard, request: Request | Prepared) -> Reply:
        with self._queue.in_use():
            return self._queue.apply(
                tenant, shard, self.prepare(tenant, request) if isinstance(request, Request) else request
            )

    def _report(self) -> float:
        """The dashboard shows its stderr. An owner ends itself, since only it knows that it is not at work."""
        if self._queue.is_idle():
            ray.kill(self._handle)
        (before, then), self._reported = self._reported, (self._queue.committed, time.monotonic())
        if self._reported[0] > before:
            rate = (self._reported[0] - before) / (self._reported[1] - then)
            print(f"{rate:.1f} commits a second", file=sys.stderr, flush=True)
        return _REPORT_S
