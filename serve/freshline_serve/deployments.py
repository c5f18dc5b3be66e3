"""The Ray Serve deployments. Each is a shell around a class of the core, and keeps its event loop free.

They import what they need as they start: every replica loads this module, and none needs what the others do.
"""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

from ray import serve
from ray.serve.handle import DeploymentHandle

from freshline.api.admin import Job, Reloaded
from freshline.api.ingest import RetryResult, ScanManifest
from freshline.clock import system_clock
from freshline.config import Config
from freshline.query.messages import Query, Retrieval
from freshline_cluster import priority
from freshline_cluster.loops import repeat
from freshline_serve import channel
from freshline_serve.calls import outcome, returnable, returning_errors

Handle = DeploymentHandle[Any]

_ATTENTIVE_S = 1


@serve.ingress()
class Gateway:
    def __init__(
        self, config: Config, retriever: Handle, reranker: Handle | None, scheduler: Handle, short_cut: bool
    ) -> None:
        from freshline_serve.service import Service

        priority.share_the_interpreter()
        self._service = Service(config, retriever, reranker, scheduler, short_cut)

    def __serve_build_asgi_app__(self) -> Any:
        from freshline_serve.http.app import build_app

        return build_app(self._service)


class Retriever:
    def __init__(self, config: Config, short_cut: bool) -> None:
        from freshline.embedding.choice import get_choice
        from freshline.index.replica import Replica
        from freshline.ledger.ledger import Ledger
        from freshline.models import Embedder
        from freshline.query import retrieval
        from freshline.storage import open_store

        priority.share_the_interpreter()
        priority.lower(priority.RETRIEVAL)
        ledger, embedder = Ledger.open(config), cache(partial(Embedder, threads=min(priority.cores(), 2)))
        self._replica = Replica(ledger, open_store(config), embedder)
        self._retriever = retrieval.Retriever(ledger, self._replica, embedder)
        # As-of searches and replays can be slow, so they do not take the turns of the others.
        self._quick, self._slow = threading.Semaphore(min(priority.cores(), 4)), threading.Semaphore(2)
        self._callers = ThreadPoolExecutor(64)
        self._retriever.warm(get_choice(ledger).active)
        self._replica.tend()
        self._changed_at, self._stop = 0.0, threading.Event()
        repeat("following the ledger", self._follow, self._stop)
        if short_cut:
            channel.listen(channel.private_folder(), self._retrieve)

    def __del__(self) -> None:
        self._stop.set()

    async def retrieve(self, query: Query) -> Retrieval | Exception:
        return await asyncio.wrap_future(self._callers.submit(self._retrieve, query))

    @returning_errors
    async def visible(self, query: Query, documents: list[int]) -> bool:
        return await asyncio.wrap_future(self._callers.submit(self._retriever.visible, query, documents))

    @returning_errors
    async def reconcile(self, tenant: str) -> int:
        return await asyncio.wrap_future(self._callers.submit(self._replica.reconcile, tenant))

    async def ping(self) -> None:
        """Answered only by a replica that has opened every index."""

    def _retrieve(self, query: Query) -> Retrieval | Exception:
        try:
            with self._slow if query.is_past or query.pinned else self._quick:
                return self._retriever.retrieve(query)
        except Exception as error:
            return returnable("Retriever.retrieve", error)

    def _follow(self) -> float:
        if self._replica.tend():
            self._changed_at = time.monotonic()
        return 0.05 if time.monotonic() - self._changed_at < _ATTENTIVE_S else 0.2


class Reranker:
    def __init__(self, model: str) -> None:
        from freshline import models
        from freshline.query.reranking import PairScorer

        priority.lower(priority.RERANKING)
        self._model = models.Reranker(model)
        self._model.score("warm", "up")
        self._scorer = PairScorer(self._model, system_clock, min(priority.cores(), 4))
        self._callers = ThreadPoolExecutor(64)

    @returning_errors
    async def score(self, tenant: str, query: str, texts: list[str], deadline_us: int) -> list[float]:
        return await asyncio.wrap_future(self._callers.submit(self._scorer.score, tenant, query, texts, deadline_us))


class Scheduler:
    def __init__(self, config: Config, retriever: Handle) -> None:
        from ray.serve.context import _get_global_client

        from freshline_cluster import scheduler
        from freshline_cluster.jobs import Jobs, publish_config
        from freshline_serve import reloading

        config = reloading.in_force(config)
        self._scheduler = scheduler.Scheduler(config)
        publish_config(config)
        self._jobs = Jobs(self._scheduler.context.ledger)
        self._callers = ThreadPoolExecutor(64)
        loop, client = asyncio.get_running_loop(), _get_global_client()
        assert client

        def reconcile_index(tenant: str) -> int:
            drift: int = asyncio.run_coroutine_threadsafe(outcome(retriever.reconcile, tenant), loop).result()
            return drift

        self._scheduler.start(f"http://127.0.0.1:{client.http_config.port}", reconcile_index)

    def __del__(self) -> None:
        self._scheduler.stop()

    @returning_errors
    async def sync(self, source: str, force: bool) -> ScanManifest:
        return await asyncio.wrap_future(self._callers.submit(self._scheduler.watchers[source].scan, force))

    @returning_errors
    async def refetch(self, source: str, ids: list[str]) -> dict[int, int]:
        return await asyncio.wrap_future(self._callers.submit(self._scheduler.watchers[source].refetch, ids))

    @returning_errors
    async def parse(self, tenant: str, source: str, revisions: list[Any]) -> list[Any]:
        return await asyncio.wrap_future(self._callers.submit(self._scheduler.ingest.stored, tenant, source, revisions))

    @returning_errors
    async def retry(self, tenant: str, source: str, ids: list[str] | None, is_scanned: bool) -> RetryResult:
        return await asyncio.wrap_future(self._callers.submit(self._scheduler.retry, tenant, source, ids, is_scanned))

    @returning_errors
    async def reload(self) -> Reloaded:
        from freshline_serve import reloading

        return await asyncio.wrap_future(self._callers.submit(reloading.reload, self._scheduler))

    @returning_errors
    async def job(self, action: str, *arguments: str) -> Job:
        """`action` is `submit`, `get` or `cancel`."""
        job: Job = await asyncio.wrap_future(self._callers.submit(getattr(self._jobs, action), *arguments))
        return job
