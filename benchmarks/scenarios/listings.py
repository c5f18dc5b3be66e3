"""A sorted page with its total and three facets, over a million rows."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness.bench import AMPLE_MS, Bench
from benchmarks.harness.figures import Figure, Target
from benchmarks.harness.load import latency_ms
from benchmarks.harness.offline import offline
from benchmarks.harness.service import freshline_up
from freshline_core.shards.changes import Content

_BATCH_ROWS = 1_000
_PAGE = {"sort": ["-year", "name"], "count": True, "facets": ["country", "genre", "year"], "k": 20}


def run(bench: Bench) -> Iterator[Figure]:
    rows, count = bench.passages or bench.size(1_000_000, 2_000), bench.size(50, 5)
    with freshline_up(bench.copy(bench.kept(f"listings-{rows}", partial(_fill, rows)))) as service:
        load, _ = bench.warmed(service)
        filtered = {"country": ["c1", "c2"], "year": {"gte": 1980}, "genre": {"not": "g0"}}
        for name, filters in (("all of", {}), ("a filter on", filtered)):
            replies = load.in_turn([""] * count, filters=filters, budget_ms=AMPLE_MS, **_PAGE)
            method = f"{replies[0].result()['total']:,} match; by two fields, with the total"
            work = f"A sorted page with three facets, p50, {name} {rows:,} rows"
            yield Figure(work, latency_ms(replies, 50), "ms", Target("at most", 50), method=method)


def _fill(rows: int, data: Path) -> None:
    rng = random.Random(0)

    def row(number: int) -> Content:
        fields = {
            "name": f"{rng.getrandbits(48):x}",
            "year": rng.randint(1940, 2025),
            "country": [f"c{int(rng.paretovariate(0.7)) % 120}" for _ in range(rng.randint(1, 2))],
            "genre": [f"g{each}" for each in rng.sample(range(40), rng.randint(1, 3))],
        }
        return Content(f"Film of series {number % _BATCH_ROWS}.", metadata=fields)

    with offline(data) as core:
        firsts = range(0, rows, _BATCH_ROWS)
        core.fill(
            "default", ({str(n): row(n) for n in range(first, min(first + _BATCH_ROWS, rows))} for first in firsts)
        )
