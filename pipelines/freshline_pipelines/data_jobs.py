"""The Ray Data lane: the live lane's own functions, run on pools of workers. The class names are the stages' names."""

import math
import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import ray
import ray.data

from freshline.embedding.queue import embed_next, queued, unleased
from freshline.errors import Unavailable
from freshline.ledger.ledger import Ledger
from freshline.models import Embedder
from freshline_pipelines.fetching import Counts, Items, explained, in_batches, take_batch
from freshline_pipelines.ingest import Ingest, Pass

Batch = dict[str, Any]

# Half a CPU each, so that a pool as large as the cluster fits beside the deployments, or beside a second job.
_WORKER_CPUS = 0.5
_LEASES_PER_BLOCK = 8
_MAX_BLOCKS = 10_000


class Pool(NamedTuple):
    size: int
    device: str = "cpu"


class _Stage:
    """Takes one pickled task a row, and gives a row for each document or table row that the task dealt with, so that
    the dashboard's rows a second mean those. The first holds the result, or the failure."""

    def __init__(self, source: str, run: Callable[[Any], Any]) -> None:
        self._source, self._run = source, run

    def __call__(self, batch: Batch) -> Iterator[Batch]:
        for task in batch["task"]:
            number, work = pickle.loads(task)
            try:
                result = self._run(work)
                rows = max(self._rows(result), 1)
            except Exception as error:
                result, rows = explained(self._source, error), 1
            yield {"result": np.array([pickle.dumps((number, result)), *[b""] * (rows - 1)], object)}

    def _rows(self, result: Any) -> int:
        return len(result)


class ListRows(_Stage):
    pass


class ParseAndCommit(_Stage):
    def __init__(self, make_ingest: Callable[[], Ingest], scan: Pass) -> None:
        super().__init__(scan.source, partial(take_batch, make_ingest(), scan))

    def _rows(self, result: Counter[str]) -> int:
        return result["done"]


class EmbedAndStore:
    def __init__(self, make_ledger: Callable[[], Ledger], model: str, device: str) -> None:
        self._ledger, self._name, self._embedder = make_ledger(), model, Embedder(model, device=device)
        self._lease_size = _lease_size(device)

    def __call__(self, batch: Batch) -> Iterator[Batch]:
        """A row for each vector stored, so that the dashboard's rows a second are passages a second."""
        with suppress(Unavailable):  # What was not stored is still queued, and the driver comes back for it.
            for _ in range(_LEASES_PER_BLOCK * len(batch["id"])):
                stored = embed_next(self._ledger, self._name, self._embedder.passages, self._lease_size)
                if stored is None:
                    return
                if stored:
                    yield {"embedded": [True] * stored}


def list_parts(source: str, list_part: Callable[[Any], Any], parts: Sequence[Any], workers: int) -> list[Any]:
    results = dict(_results(f"list {source}", parts, ListRows, (source, list_part), workers))
    return [results[number] for number in range(len(parts))]


def ingest_items(make_ingest: Callable[[], Ingest], scan: Pass, items: Items, workers: int) -> Counts:
    for _, counts in _results(f"scan {scan.source}", in_batches(items), ParseAndCommit, (make_ingest, scan), workers):
        yield counts


def embed_backlog(ledger: Ledger, make_ledger: Callable[[], Ledger], model: str, pool: Pool) -> None:
    """Returns once what was queued at the start has vectors. Workers lease from the queue, so nothing passes through
    the driver, and a job that is started again finds only what is left."""
    started_us = ledger.clock()
    while queued(ledger, model, started_us):
        blocks = math.ceil(unleased(ledger, model, started_us) / (_lease_size(pool.device) * _LEASES_PER_BLOCK))
        if not blocks:  # Whoever holds the leases will store the vectors, or has died and will lose them.
            time.sleep(0.2)
            continue
        rows = [{"id": block} for block in range(blocks)]
        sized = pool._replace(size=min(pool.size, blocks))
        _on_pool(rows, f"embed {model}", EmbedAndStore, (make_ledger, model, pool.device), sized).materialize()


def _lease_size(device: str) -> int:
    return 32 if device == "cpu" else 2_048


def _results(
    name: str, tasks: Sequence[Any], stage: type, arguments: tuple[Any, ...], workers: int
) -> Iterator[tuple[int, Any]]:
    """As they come, each with its task's number."""
    if not tasks:
        return
    rows = [{"task": pickle.dumps(numbered)} for numbered in enumerate(tasks)]
    staged = _on_pool(rows, name, stage, arguments, Pool(min(workers, len(rows))))
    for batch in staged.iter_batches(batch_size=None, prefetch_batches=0):
        for number, result in map(pickle.loads, filter(None, batch["result"])):
            if isinstance(result, Exception):
                raise result
            yield number, result


def _on_pool(rows: list[Batch], name: str, stage: type, arguments: tuple[Any, ...], pool: Pool) -> Any:
    # Unlike a read, this needs no task, which would wait for good if the pool held the last free CPUs.
    dataset: Any = ray.data.from_items(rows, override_num_blocks=min(len(rows), _MAX_BLOCKS))
    dataset.context.enable_progress_bars = False
    staged = dataset.map_batches(
        stage,
        fn_constructor_args=arguments,
        batch_size=1,
        compute=ray.data.ActorPoolStrategy(size=pool.size),
        num_cpus=_WORKER_CPUS,
        num_gpus=1 if pool.device == "cuda" else 0,
    )
    staged.set_name(name.replace("/", "-"))  # Ray names a log file after it.
    return staged
