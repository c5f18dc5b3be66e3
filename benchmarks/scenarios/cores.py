"""The service on one core and on all, with no settings but that it keeps off the GPU. It needs Linux."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from benchmarks.harness.backfill import Backfill
from benchmarks.harness.bench import AMPLE_MS, Bench
from benchmarks.harness.figures import Baseline, Figure, Target

_CLIENTS_PER_CORE = 4
_FILES_PER_CORE = 100
_LEAD_PER_CORE = 10 / 16


def run(bench: Bench) -> Iterator[Figure]:
    cores = sorted(os.sched_getaffinity(0))
    every, one = _rates(bench, cores), _rates(bench, cores[:1])
    methods = {
        "Queries": f"{_CLIENTS_PER_CORE} clients a core, no reranking",
        "Passages backfilled": f"{_FILES_PER_CORE} files a core, on CPUs, from the job's submission",
    }
    for (work, method), many, single in zip(methods.items(), every, one, strict=True):
        target = Target("ahead", _LEAD_PER_CORE * len(cores))
        yield Figure(f"{work} on {len(cores)} cores", many, "/s", target, Baseline("one core", single), method)


def _rates(bench: Bench, cores: list[int]) -> tuple[float, float]:
    backfill = Backfill(bench, len(cores) * bench.size(_FILES_PER_CORE, 2), sentences_each=100)
    with ExitStack() as stack:
        with _only_on(cores):  # The service inherits that, and the load generator does not keep it.
            service = stack.enter_context(bench.loaded(backfill.sources, embedding={"device": "cpu"}))
        load, queries = bench.warmed(service)
        for seconds in (1, bench.size(5, 1)):  # The first reaches every Gateway.
            replies, took = load.closed(
                queries, _CLIENTS_PER_CORE * len(cores), seconds, rerank=False, budget_ms=AMPLE_MS
            )
        return sum(reply.is_whole for reply in replies) / took, backfill.passages_per_s(service)


@contextmanager
def _only_on(cores: list[int]) -> Iterator[None]:
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
