"""The Ray Data lane: the live lane's own functions, run on pools of workers. The class names are the stages' names."""

import math
import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import ray
import ray.data

from freshline.embedding.queue import embed_next, queued
from freshline.ledger.ledger import Ledger
from freshline.models import Embedder
from freshline.shards.routing import batches
from freshline_pipelines.connectors.contract import Item
from freshline_pipelines.ingest import Ingest, Pass

Batch = dict[str, Any]

# Half a CPU each, or a pool as large as the cluster would leave none for the tasks that feed it.
_WORKER_CPUS = 0.5
_LEASES_PER_BLOCK = 8


class Pool(NamedTuple):
    size: int
    device: str = "cpu"


class ParseAndCommit:
    def __init__(self, make_ingest: Callable[[], Ingest], scan: Pass) -> None:
        self._ingest, self._scan = make_ingest(), scan

    def __call__(self, batch: Batch) -> Batch:
        counts = sum((self._ingest.items(self._scan, pickle.loads(items)) for items in batch["items"]), Counter[str]())
        return {"outcome": list(counts) or [""], "count": list(counts.values()) or [0]}


class EmbedAndStore:
    def __init__(self, make_ledger: Callable[[], Ledger], model: str, device: str) -> None:
        self._ledger, self._name, self._embedder = make_ledger(), model, Embedder(model, device=device)
        self._lease_size = lease_size(device)

    def __call__(self, batch: Batch) -> Iterator[Batch]:
        """A row for each vector stored, so that the dashboard's rows a second are passages a second."""
        for _ in range(_LEASES_PER_BLOCK * len(batch["id"])):
            stored = embed_next(self._ledger, self._name, self._embedder.passages, self._lease_size)
            if stored is None:
                return
            if stored:
                yield {"embedded": [True] * stored}


def lease_size(device: str) -> int:
    return 32 if device == "cpu" else 2_048


def ingest_items(
    make_ingest: Callable[[], Ingest], scan: Pass, items: Sequence[tuple[Item, bool]], workers: int
) -> Counter[str]:
    rows = [{"items": pickle.dumps(batch)} for batch in batches(items, lambda pair: pair[0].size)]
    dataset = ray.data.from_items(rows, override_num_blocks=min(len(rows), 8 * workers))
    counts: Counter[str] = Counter()
    for row in _on_pool(dataset, f"scan {scan.source}", ParseAndCommit, (make_ingest, scan), Pool(workers)).iter_rows():
        counts[row["outcome"]] += row["count"]
    return counts


def embed_backlog(ledger: Ledger, make_ledger: Callable[[], Ledger], model: str, pool: Pool) -> None:
    """Returns once what was queued at the start has vectors. Workers lease from the queue, so nothing passes through
    the driver, and a job that is started again finds only what is left."""
    started_us = ledger.clock()
    while left := queued(ledger, model, started_us):
        blocks = math.ceil(left / (lease_size(pool.device) * _LEASES_PER_BLOCK))
        if left <= pool.size * lease_size("cpu"):  # Leased to someone already, or little enough for the live lane.
            time.sleep(0.2)
            continue
        dataset = ray.data.range(blocks, override_num_blocks=min(blocks, 10_000))
        arguments = (make_ledger, model, pool.device)
        _on_pool(
            dataset, f"embed {model}", EmbedAndStore, arguments, pool._replace(size=min(pool.size, blocks))
        ).count()


def _on_pool(dataset: Any, name: str, stage: type, arguments: tuple[Any, ...], pool: Pool) -> Any:
    dataset.context.enable_progress_bars = False
    staged = dataset.map_batches(
        stage,
        fn_constructor_args=arguments,
        batch_size=1,
        compute=ray.data.ActorPoolStrategy(size=pool.size),
        num_cpus=_WORKER_CPUS,
        num_gpus=1 if pool.device == "cuda" else 0,
    )
    staged.set_name(name)
    return staged
