"""A thousand small tenants, of which ten are searched."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.harness.bench import AMPLE_MS, Bench
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.load import Load, latency_ms
from benchmarks.harness.offline import offline
from benchmarks.harness.service import freshline_up
from freshline_core.shards.changes import Content

_ACTIVE = 10
_DOCUMENTS = 20


def run(bench: Bench) -> Iterator[Figure]:
    tenants = bench.size(1_000, 20)
    (few_gb, _), (many_gb, first_ms) = _measure(bench, _ACTIVE), _measure(bench, tenants)
    work, method = f"{tenants:,} tenants, {_ACTIVE} active", f"PSS; {_DOCUMENTS} passages each"
    yield Figure(
        f"Gateway memory, {work}", many_gb, "GB", Target("within", 1.1), Baseline(f"{_ACTIVE} tenants", few_gb), method
    )
    yield Figure(f"A tenant's first query, {work}", first_ms, "ms", method="median; it loads the tenant")


def _measure(bench: Bench, tenants: int) -> tuple[float, float]:
    with freshline_up(bench.copy(bench.kept(f"tenants-{tenants}", partial(_fill, bench, tenants)))) as service:
        _, queries = bench.warmed(service)
        first_ms = []
        for number in range(_ACTIVE):
            load = Load(service.url, service.client.create_token(["reader"], tenant=f"t{number}").token)
            replies = load.in_turn([next(queries) for _ in range(10)], rerank=False, budget_ms=AMPLE_MS)
            first_ms.append(latency_ms(replies[:1], 50))
        return service.memory_gb("freshline:Gateway"), median(first_ms)


def _fill(bench: Bench, tenants: int, data: Path) -> None:
    documents = {str(number): Content(text) for number, text in enumerate(bench.sentences[-_DOCUMENTS:])}
    with offline(data) as core:
        for number in range(tenants):
            core.fill(f"t{number}", [documents])
