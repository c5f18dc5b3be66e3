"""All that happens without a request: scans, embedding, unfinished parsing, upkeep and monitoring."""

import threading
from collections.abc import Callable, Collection
from typing import Any

import httpx
import ray

from freshline.api.ingest import RetryResult
from freshline.config import Config
from freshline.embedding.choice import get_choice
from freshline.embedding.queue import queued
from freshline.ledger.sources import source_rows
from freshline.shards import backlog
from freshline_cluster import lanes, priority
from freshline_cluster.context import Context
from freshline_cluster.embedder import LiveEmbedder
from freshline_cluster.loops import repeat
from freshline_cluster.monitor import Monitor
from freshline_cluster.owners import Reaper
from freshline_cluster.upkeep import Upkeep
from freshline_cluster.watcher import Watcher
from freshline_pipelines.parsers import parser_version

_SCANS_AT_ONCE = 3
_LARGE_BACKLOG = 10_000

_Embedder: Any = ray.remote(num_cpus=0, max_restarts=-1)(LiveEmbedder)


class Scheduler:
    """Nothing depends on there being just one: every step it takes is safe to take twice."""

    def __init__(self, config: Config) -> None:
        priority.share_the_interpreter()
        self.context = Context(config)
        self.ingest, self._ledger = lanes.live_ingest(self.context), self.context.ledger
        slots = threading.Semaphore(_SCANS_AT_ONCE)
        scanned = [name for name, source in config.sources.items() if source.kind != "push"]
        self.watchers = {name: Watcher(config, self.ingest, name, slots) for name in scanned}
        self._reaper = Reaper(self._ledger)
        self._pipelines: dict[tuple[str, str], str] = {}
        self._stop = threading.Event()

    def start(self, url: str, reconcile_index: Callable[[str], int]) -> None:
        config = self.context.config
        self._embedder = _Embedder.remote(config)  # It lives for as long as this handle does.
        for watcher in self.watchers.values():
            watcher.start(self._stop)
        http = httpx.Client(base_url=url, trust_env=False)
        monitor = Monitor(self._ledger, config.monitoring, self.watchers, http, reconcile_index)
        loops = {
            "finishing revisions": self._finish_revisions,
            "ending idle owners": self._reap,
            "embedding the backlog": self._embed_backlog,
            "refreshing statistics": self._refresh_statistics,
            "upkeep": Upkeep(self.context).step,
            "canaries": monitor.canaries,
            "reconciliation": monitor.reconciliation,
        }
        for name, step in loops.items():
            repeat(name, step, self._stop)

    def stop(self) -> None:
        self._stop.set()

    def retry(self, tenant: str, source: str, ids: Collection[str] | None, is_scanned: bool) -> RetryResult:
        """What could not be parsed is parsed again from its payload; what could not be read needs a scan."""
        failed = backlog.quarantined(self._ledger, tenant, source, ids)
        self.ingest.stored(tenant, source, failed)
        if is_scanned and failed:
            self.watchers[source].scan()
        return RetryResult(retried=len(failed), quarantined=len(backlog.quarantined(self._ledger, tenant, source, ids)))

    def _finish_revisions(self) -> float:
        priority.lower(priority.LIVE_INGEST)
        rows = source_rows(self._ledger)
        for row in rows:
            source = (row.tenant, row.name)
            if unfinished := backlog.abandoned(self._ledger, *source):
                self.ingest.stored(*source, unfinished)
            pipeline = self.context.extractor().pipeline(row.policy["language"])
            if self._pipelines.get(source) != pipeline:
                self.ingest.stored(*source, backlog.outmoded(self._ledger, *source, pipeline, parser_version))
                self._pipelines[source] = pipeline
        return 3

    def _reap(self) -> float:
        self._reaper.reap()
        return 2

    def _refresh_statistics(self) -> float:
        self._ledger.database.refresh_statistics()
        return 2

    def _embed_backlog(self) -> float:
        config, model = self.context.config, get_choice(self._ledger).active
        if lanes.has_more_than_live_lane(config) and queued(self._ledger, model) >= _LARGE_BACKLOG:
            lanes.embed_apart(config, model)
        return 10
