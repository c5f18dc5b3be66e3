"""The Ray Serve deployments. Each is a shell around a class of the core, and keeps its event loop free.

They import what they need as they start: every replica loads this module, and none needs what the others do.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from typing import Any, TypeVar

from ray import serve
from ray.serve.handle import DeploymentHandle

from freshline.api.admin import Job, Reloaded
from freshline.api.ingest import RetryResult, ScanManifest
from freshline_cluster import priority, ray_internals
from freshline_core.clock import system_clock
from freshline_core.config import Config
from freshline_core.query.messages import Query, Retrieval
from freshline_core.query.refetching import Refetched
from freshline_core.telemetry import export_spans
from freshline_serve.calls import Lost, outcome, returning_errors

T = TypeVar("T")
Handle = DeploymentHandle[Any]

_RETRIEVE_TIMEOUT_S = 120


@serve.ingress()
class Gateway:
    def __init__(self, config: Config, retriever: Handle | None, reranker: Handle | None, scheduler: Handle) -> None:
        from freshline_serve.service import Service
        from freshline_serve.stages import Stages

        priority.tune_interpreter()
        self._stages = Stages(_index(config, retriever), reranker, scheduler)
        self._service = Service(config, self._stages, scheduler)

    def __serve_build_asgi_app__(self) -> Any:
        from freshline_serve.http.app import build_app

        return build_app(self._service)

    def __del__(self) -> None:
        self._stages.index.stop()

    @returning_errors
    async def retrieve(self, query: Query) -> Retrieval:
        return await self._stages.retrieve(query)

    @returning_errors
    async def reconcile(self, tenant: str) -> tuple[int, list[str]]:
        return await self._stages.index.reconcile(tenant)


async def _in_thread(threads: ThreadPoolExecutor, work: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.wrap_future(threads.submit(copy_context().run, partial(work, *arguments)))


def _index(config: Config, retriever: Handle | None) -> Any:
    """Without Retrievers the Gateway holds it, since a call to another process costs as much as a search."""
    if retriever:
        from freshline_serve.retrievers import Retrievers

        return Retrievers(retriever, config.serving)
    from freshline_core.index.replicas.placement import Placement
    from freshline_serve.local_index import LocalIndex

    return LocalIndex(config, Placement())


class Retriever:
    def __init__(self, config: Config) -> None:
        from freshline_core.index.replicas.placement import Placement
        from freshline_serve.local_index import LocalIndex
        from freshline_serve.retrievers import Addressed, Roster

        priority.tune_interpreter()
        priority.lower(priority.RETRIEVAL)
        export_spans(config)
        serving, context = config.serving, serve.get_replica_context()
        self._roster, self._loop = Roster.of(serving.retrievers.min, {}), asyncio.get_running_loop()
        self._others = cache(lambda: Addressed(serve.get_deployment_handle(context.deployment, context.app_name)))
        self._index = LocalIndex(
            config, Placement("", self._roster.seats, serving.copies, serving.spread_from), self._send
        )

    def __del__(self) -> None:
        self._index.stop()

    async def present(self) -> tuple[int, str]:
        context = serve.get_replica_context()
        return context.rank.rank, context.replica_id.unique_id

    @returning_errors
    async def call(self, roster: Any, member: str, method: str, *arguments: Any) -> Any:
        """`method` is one of `LocalIndex`'s."""
        if roster.replicas[member] != serve.get_replica_context().replica_id.unique_id:
            raise Lost(f"{member} has gone; try again")
        self._roster, replica = roster, self._index.replica
        replica.placement = replica.placement._replace(me=member, members=roster.seats)
        return await getattr(self._index, method)(*arguments)

    def _send(self, member: str, question: Any) -> Future[Any]:
        async def ask() -> Any:
            return await self._others().call(self._roster, member, "answer", question)

        return asyncio.run_coroutine_threadsafe(ask(), self._loop)


class Reranker:
    def __init__(self, config: Config) -> None:
        from freshline_core.query.reranking.models import RerankerModels

        priority.lower(priority.RERANKING)
        export_spans(config)
        if config.reranker.url:
            _watch_reranker(config)
        self._models = RerankerModels(config.reranker, system_clock, min(priority.cores(), 4))
        self._callers = ThreadPoolExecutor(64)

    @returning_errors
    async def judge(self, case: Any) -> list[Any]:
        return await _in_thread(self._callers, self._models.judge, case)


def _watch_reranker(config: Config) -> None:
    from freshline_core.background import repeat
    from freshline_core.embedding.hosting import Watch, recall_reranker
    from freshline_core.ledger.ledger import Ledger

    ledger = Ledger.open(config)
    models = [recall_reranker(ledger, config.reranker.name)]
    repeat("watching the hosted reranker", partial(Watch(ledger, "reranker").step, models))


class Scheduler:
    def __init__(self, config: Config) -> None:
        from freshline_cluster.jobs.submitting import Jobs, publish_config
        from freshline_cluster.scheduling import scheduler
        from freshline_core.index.publishing.due import discard_damaged
        from freshline_serve import reloading

        config = reloading.in_force(config)
        self._scheduler = scheduler.Scheduler(config)
        publish_config(config)
        self._jobs = Jobs(self._scheduler.context.ledger)
        self._callers = ThreadPoolExecutor(64)
        loop = asyncio.get_running_loop()
        gateway = cache(partial(serve.get_deployment_handle, Gateway.__name__, serve.get_replica_context().app_name))

        def ask_gateway(method: str, argument: object, timeout_s: float | None = None) -> Any:
            async def ask() -> Any:
                return await outcome(getattr(gateway(), method), argument)

            return asyncio.run_coroutine_threadsafe(ask(), loop).result(timeout_s)

        def reconcile_index(tenant: str) -> int:
            drift, damaged = ask_gateway("reconcile", tenant)
            discard_damaged(self._scheduler.context.ledger, self._scheduler.context.store, tenant, damaged)
            return int(drift)

        retrieve = partial(ask_gateway, "retrieve", timeout_s=_RETRIEVE_TIMEOUT_S)
        self._scheduler.start(f"http://127.0.0.1:{ray_internals.serve_port()}", reconcile_index, retrieve)

    def __del__(self) -> None:
        self._scheduler.stop()

    @returning_errors
    async def sync(self, source: str, force: bool, shown: int | None) -> ScanManifest:
        return await _in_thread(self._callers, self._scheduler.watchers[source].scan, force, shown)

    @returning_errors
    async def refetch(self, source: str, ids: list[str]) -> Refetched:
        return await _in_thread(self._callers, self._scheduler.watchers[source].refetch, ids)

    @returning_errors
    async def release_logs(self) -> None:
        await _in_thread(self._callers, self._scheduler.release_logs)

    @returning_errors
    async def parse(self, tenant: str, source: str, revisions: list[Any]) -> list[Any]:
        return await _in_thread(self._callers, self._scheduler.ingest.stored, tenant, source, revisions)

    @returning_errors
    async def retry(self, tenant: str, source: str, ids: list[str] | None, is_scanned: bool) -> RetryResult:
        return await _in_thread(self._callers, self._scheduler.retry, tenant, source, ids, is_scanned)

    @returning_errors
    async def reload(self) -> Reloaded:
        from freshline_serve import reloading

        return await _in_thread(self._callers, reloading.reload, self._scheduler)

    @returning_errors
    async def job(self, action: str, *arguments: str) -> Job:
        """`action` is `submit`, `get` or `cancel`."""
        job: Job = await _in_thread(self._callers, getattr(self._jobs, action), *arguments)
        return job
