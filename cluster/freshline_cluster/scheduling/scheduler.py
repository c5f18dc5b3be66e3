"""All that happens without a request: scans, embedding, unfinished parsing, upkeep and monitoring."""

import threading
from collections.abc import Callable, Collection
from typing import Any

import httpx
import ray

from freshline.api.ingest import RetryResult
from freshline_cluster import priority
from freshline_cluster.context import Context
from freshline_cluster.embedder import LiveEmbedder
from freshline_cluster.jobs import lanes
from freshline_cluster.owners.pool import Owners
from freshline_cluster.scheduling.attempts import Attempts
from freshline_cluster.scheduling.consumers import LedgerConsumers
from freshline_cluster.scheduling.monitor import Monitor
from freshline_cluster.scheduling.unfinished import Finisher
from freshline_cluster.scheduling.upkeep import Upkeep, do_chore_in_own_process
from freshline_cluster.scheduling.watcher import Watchers
from freshline_core.audit.served import Retrieve
from freshline_core.background import repeat
from freshline_core.config import Config, is_hosted
from freshline_core.embedding.choice import get_choice
from freshline_core.embedding.queue import queued
from freshline_core.shards import backlog
from freshline_core.shards.clock_watch import ClockWatch
from freshline_pipelines.scanning.follower import release_abandoned

_LARGE_BACKLOG = 10_000

_Embedder: Any = ray.remote(num_cpus=0, max_restarts=-1)(LiveEmbedder)


class Scheduler:
    """Nothing depends on there being just one: every step it takes is safe to take twice."""

    def __init__(self, config: Config) -> None:
        priority.tune_interpreter()
        self.context = Context(config)
        self.ingest, self._ledger = lanes.live_ingest(self.context), self.context.ledger
        self.owners, self.watchers = Owners(config, self._ledger), Watchers(self.ingest)
        self._stop, self._releasing, self._attempts = threading.Event(), threading.Lock(), Attempts(self._ledger)

    def start(self, url: str, reconcile_index: Callable[[str], int], retrieve: Retrieve) -> None:
        context, config = self.context, self.context.config
        self._embedder = _Embedder.remote(config)  # It lives for as long as this handle does.
        self.watchers.follow(config)
        http = httpx.Client(base_url=url, trust_env=False)
        monitor = Monitor(self._ledger, lambda: context.config, self.watchers, http, self.owners.probe, reconcile_index)
        finisher = Finisher(self.ingest, context.extractor)
        upkeep = Upkeep(
            self._ledger,
            context.store,
            lambda: context.config.retention,
            self._purge,
            lambda chore: do_chore_in_own_process(context.config, chore),
        )
        loops = {
            "keeping owners": self._keep_owners,
            "finishing revisions": finisher.finish_abandoned,
            "reading files again": finisher.read_outmoded,
            "reading scans": self._read_scans,
            "embedding the backlog": self._embed_backlog,
            "refreshing statistics": self._refresh_statistics,
            "releasing logs": self.release_logs,
            "upkeep": upkeep.step,
            "watching the clock": ClockWatch(self._ledger, self.owners).step,
            **monitor.loops(),
            **LedgerConsumers(self._ledger, lambda: context.config, retrieve).loops(),
        }
        for name, step in loops.items():
            repeat(name, step, self._stop)

    def reconfigure(self, config: Config) -> None:
        self.context.config = config
        self.watchers.follow(config)

    def release_logs(self) -> float:
        with self._releasing:
            for tenant, cause in release_abandoned(self._ledger).items():
                self._attempts.note(tenant, "releasing a source's log", cause)
        return 5

    def stop(self) -> None:
        self._stop.set()
        self.watchers.stop()

    def retry(self, tenant: str, source: str, ids: Collection[str] | None, is_scanned: bool) -> RetryResult:
        """What could not be parsed is parsed again from its payload; what could not be read needs a scan."""
        failed = backlog.quarantined(self._ledger, tenant, source, ids)
        self.ingest.stored(tenant, source, failed)
        if is_scanned and failed:
            self.watchers[source].scan()
        return RetryResult(retried=len(failed), quarantined=len(backlog.quarantined(self._ledger, tenant, source, ids)))

    def _keep_owners(self) -> float:
        self.owners.keep_standing()
        return 2

    def _read_scans(self) -> float:
        priority.lower(priority.BACKGROUND)
        return 0 if self.ingest.read_next_scan() else 0.5

    def _purge(self, tenant: str) -> None:
        # Imported here, so that a scheduler which erases nothing does not carry FAISS.
        from freshline_cluster.scheduling.caches import sweep_nodes
        from freshline_core.audit.erasure.purge import purge

        config = self.context.config
        purge(self._ledger, self.context.store, config.data, tenant, lambda: sweep_nodes(config))

    def _refresh_statistics(self) -> float:
        self._ledger.database.refresh_statistics()
        return 2

    def _embed_backlog(self) -> float:
        config, model = self.context.config, get_choice(self._ledger).active
        if is_hosted(model):  # The warm actor keeps an endpoint as busy as a job would.
            return 10
        if queued(self._ledger, model) >= _LARGE_BACKLOG and lanes.would_embed_sooner(config):
            lanes.embed_apart(config, model)
        return 10
