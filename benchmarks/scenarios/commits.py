"""What a backfill does under its tenant's lock, which no number of cores can share, and what it does outside it.

It runs in one process, with no service, and with vectors that cost nothing.
"""

import random
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness.bench import CORPUS, EMBEDDER, Bench
from benchmarks.harness.figures import Figure, Target
from freshline_core.config import Config, SourceSettings
from freshline_core.embedding.choice import adopt_model
from freshline_core.embedding.queue import embed_next
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.migrations import upgrade
from freshline_core.ledger.sources.policies import Policy, put_source
from freshline_core.models import prepare
from freshline_core.shards.changes import Change, Content
from freshline_core.shards.extractor import Extractor
from freshline_core.shards.local import LocalCommitter
from freshline_core.text.passages import Splitter
from freshline_pipelines.embedding import STRIDES

_BATCH = 500
_CORES = (16, 256)


class _Timed(Ledger):
    locked_s = 0.0

    @contextmanager
    def writing(self, tenant: str) -> Iterator[Transaction]:
        started = time.perf_counter()
        with super().writing(tenant) as transaction:
            yield transaction
        self.locked_s += time.perf_counter() - started


def run(bench: Bench) -> Iterator[Figure]:
    databases = {"SQLite": None} | ({"PostgreSQL": bench.database} if bench.database else {})
    sizes = {100: bench.size(2_000, 20), 1: bench.size(20_000, 200)}
    for name, url in databases.items():
        for sentences, count in sizes.items():
            passages, locked_s, total_s = _load(bench, url, sentences, count)
            of = f"{name}, documents of {sentences} sentence{'s' * (sentences > 1)}"
            target, method = (
                Target("at most", 15) if sentences > 1 else None,
                f"{passages:,} passages, with their vectors",
            )
            yield Figure(f"Under the lock, each passage, {of}", 1e6 * locked_s / passages, "µs", target, method=method)
            yield Figure(f"Serial share, {of}", locked_s / total_s, "", method="of all but parsing and the model")
            for cores in _CORES:
                bound = passages / max(locked_s, total_s / cores)
                yield Figure(f"Most passages on {cores} cores, {of}", bound, "/s", method="derived from those two")


def _load(bench: Bench, url: str | None, sentences: int, count: int) -> tuple[int, float, float]:
    config, chance = Config.model_validate({"data": bench.folder(), "storage": {"database": url}}), random.Random(0)
    texts = [f"{' '.join(chance.choices(bench.sentences, k=sentences))} Case {number}." for number in range(count)]
    embed, tenant = partial(_free, prepare(EMBEDDER, "embedder").dimensions), f"commits-{time.time_ns()}"
    with closing(_Timed.open(config)) as ledger:
        assert isinstance(ledger, _Timed)
        upgrade(ledger)
        adopt_model(ledger, config)
        put_source(ledger, tenant, CORPUS, Policy.of(SourceSettings(), config))
        extractor = Extractor(Splitter(EMBEDDER), ledger.clock)
        committer, started = LocalCommitter(ledger, lambda: extractor), time.perf_counter()
        for start in range(0, count, _BATCH):
            batch = enumerate(texts[start : start + _BATCH], start)
            changes = [
                Change("upsert", str(number), ledger.clock(), 1, content=Content(text)) for number, text in batch
            ]
            committer.submit(tenant, CORPUS, changes)
            ledger.database.refresh_statistics()
        while embed_next(ledger, EMBEDDER, embed, STRIDES["cuda"].passages) is not None:
            ledger.database.refresh_statistics()
        return ledger.tip(tenant).passages, ledger.locked_s, time.perf_counter() - started


def _free(dimensions: int, texts: list[str]) -> Any:
    return np.full((len(texts), dimensions), dimensions**-0.5, np.float32)
