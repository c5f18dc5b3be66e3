"""Latency budgets: at rest, with the reranker hung, under overload and during a backfill."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice

import psutil

from benchmarks.harness.backfill import Backfill
from benchmarks.harness.bench import AMPLE_MS, CORPUS, Bench
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.load import Load, Reply, latency_ms, share
from benchmarks.harness.service import Service

_BUDGETS_MS = (50, 100, 250)
_OVERLOAD = 3
_OVERLOAD_BUDGET_MS = 250


def run(bench: Bench) -> Iterator[Figure]:
    backfill, count = Backfill(bench), bench.size(200, 15)
    with bench.loaded(backfill.sources) as service:
        load, queries = bench.warmed(service)

        def p95_ms() -> float:
            replies = load.in_turn(islice(queries, 2 * count), sources=[CORPUS], rerank=False, budget_ms=AMPLE_MS)
            return latency_ms(replies, 95)

        idle = Baseline("idle", p95_ms())
        yield from _budgets("at rest", load, queries, count)
        with _reranker_hung(service):
            yield from _budgets("reranker hung", load, queries, count)
        yield from _overload(load, queries, bench.size(4, 1))
        with backfill.running(service):
            figures = [Figure("Query p95 during a backfill", p95_ms(), "ms", Target("within", 2), idle, "no reranking")]
            figures += _budgets("during a backfill", load, queries, count)
        yield from figures


def _budgets(condition: str, load: Load, queries: Iterator[str], count: int) -> Iterator[Figure]:
    for budget_ms in _BUDGETS_MS:
        replies = load.in_turn(islice(queries, count), sources=[CORPUS], budget_ms=budget_ms)
        yield _on_time(f"Within {budget_ms} ms, {condition}", replies, budget_ms)


def _on_time(work: str, replies: list[Reply], budget_ms: float) -> Figure:
    on_time = share(replies, lambda reply: reply.status == 200 and reply.ms <= budget_ms)
    searched, whole = share(replies, lambda reply: reply.is_useful), share(replies, lambda reply: reply.is_whole)
    method = f"{len(replies)} in turn; {searched:.0f}% searched the index, {whole:.0f}% ran every stage"
    return Figure(work, on_time, "%", Target("at least", 99), method=method)


def _overload(load: Load, queries: Iterator[str], seconds: float) -> Iterator[Figure]:
    def useful_rate(replies: list[Reply], took_s: float) -> float:
        return sum(reply.is_useful and reply.ms <= _OVERLOAD_BUDGET_MS for reply in replies) / took_s

    options = {"sources": [CORPUS], "rerank": False, "budget_ms": _OVERLOAD_BUDGET_MS}
    peak = max(useful_rate(*load.closed(queries, clients, seconds / 2, **options)) for clients in (4, 16))
    offered = _OVERLOAD * peak
    replies, took_s = load.open(islice(queries, round(offered * seconds)), offered, **options)
    method = f"{offered:.0f} a second offered, no reranking; useful is a search within {_OVERLOAD_BUDGET_MS} ms"
    kept = 100 * useful_rate(replies, took_s) / peak
    yield Figure(f"Useful throughput at {_OVERLOAD}x capacity", kept, "% of peak", Target("at least", 85), None, method)
    orderly = share(replies, lambda reply: reply.status == 200 or (reply.status in (429, 503) and reply.retry_after))
    method = f"{share(replies, lambda reply: reply.status != 200):.0f}% were refused"
    yield Figure("Overload answered, or refused with Retry-After", orderly, "%", Target("at least", 100), None, method)


@contextmanager
def _reranker_hung(service: Service) -> Iterator[None]:
    """SIGSTOP and then SIGCONT, to processes of this service alone."""
    replicas = service.processes("freshline:Reranker")
    if not replicas:
        raise RuntimeError("the service has no Reranker replica to hang")
    try:
        for replica in replicas:
            replica.suspend()
        yield
    finally:
        for replica in replicas:
            with suppress(psutil.NoSuchProcess):  # Serve may have replaced it.
                replica.resume()
