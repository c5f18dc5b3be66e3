"""The Ray Data lane: the live lane's own functions, run on pools of workers. The class names are the stages' names."""

import math
import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import ray
import ray.data

from freshline.errors import Unavailable
from freshline_core.clock import NEVER
from freshline_core.embedding.pace import claim_backlog
from freshline_core.embedding.queue import Lane, any_free, queued, unleased
from freshline_core.embedding.weights import open_embedder
from freshline_core.ledger.ledger import Ledger
from freshline_core.models import DeviceError, Embedder
from freshline_core.models.hosted import Changed
from freshline_pipelines.embedding import STRIDES, WORKER_GPUS, Stride, embed_turn
from freshline_pipelines.fetching import Counts, Items, explained, in_batches, take_batch
from freshline_pipelines.ingest import Ingest, Pass

Batch = dict[str, Any]
Report = Callable[[int, int], None]
"""Takes how much is done, and of how much."""

# Half a CPU each, so that a pool as large as the cluster fits beside the deployments, or beside a second job.
_WORKER_CPUS = 0.5
_MAX_BLOCKS = 10_000
_WAITING_TURNS = 200
"""For each worker, while more is still being queued. When they are used up, the pool starts again."""
_PAUSE_S = 0.1
_PAUSES_PER_TURN = 10
_OUTAGE_PAUSE_S = 5


class Pool(NamedTuple):
    size: int
    device: str = "cpu"
    stride: Stride | None = None
    """If not the device's."""


class _Stage:
    """Takes one pickled task a row, and gives a row for each row, document or passage that the task dealt with,
    so that the dashboard's rows a second mean those. The first holds the result, or the failure."""

    def __init__(self, work: str, run: Callable[[Any], Any]) -> None:
        self._work, self._run = work, run

    def __call__(self, batch: Batch) -> Iterator[Batch]:
        for task in batch["task"]:
            number, argument = pickle.loads(task)
            try:
                result = self._run(argument)
                rows = max(self._rows(result), 1)
            except Exception as error:
                result, rows = explained(self._work, error), 1
            yield {"result": np.array([pickle.dumps((number, result)), *[b""] * (rows - 1)], object)}

    def _rows(self, result: Any) -> int:
        return len(result)


class ListRows(_Stage):
    """A task is a part of a large table."""


class ParseAndCommit(_Stage):
    def __init__(self, make_ingest: Callable[[], Ingest], scan: Pass) -> None:
        super().__init__(f"the scan of {scan.source}", partial(take_batch, make_ingest(), scan))

    def _rows(self, result: Counter[str]) -> int:
        return result["done"]


class EmbedAndStore(_Stage):
    """A task is a turn at the queue, and says whether to wait a little for that to fill."""

    def __init__(self, make_ledger: Callable[[], Ledger], model: str, device: str, stride: Stride) -> None:
        super().__init__(f"embedding with {model}", self._take_turn)
        self._ledger, self._model, self._device, self._stride = make_ledger(), model, device, stride

    @cached_property
    def _embedder(self) -> Embedder:
        """Not in the constructor, whose failure would reach the driver as a dead actor, without its cause."""
        return open_embedder(self._ledger, self._model, device=self._device)

    def _take_turn(self, is_patient: bool) -> int:
        embedder, stored = self._embedder, 0
        try:
            for _ in range(_PAUSES_PER_TURN if is_patient else 0):
                if any_free(self._ledger, self._model, Lane.BACKFILL.value):
                    break
                time.sleep(_PAUSE_S)
            for count in embed_turn(self._ledger, self._model, embedder, self._stride, self._claim):
                stored += count
        except (DeviceError, Changed):
            raise
        except Unavailable:  # What was not stored is still queued, and the driver comes back for it.
            time.sleep(_OUTAGE_PAUSE_S if embedder.info.is_hosted else 0)
        return stored

    def _claim(self) -> Lane:
        if self._embedder.info.is_hosted:
            claim_backlog(self._ledger, self._model)
        return Lane.BACKFILL

    def _rows(self, result: int) -> int:
        return result


def list_parts(
    source: str, list_part: Callable[[Any], Any], parts: Sequence[Any], workers: int
) -> Iterator[tuple[int, Any]]:
    """As they come, each with its number."""
    return _results(f"list {source}", parts, ListRows, (f"the scan of {source}", list_part), Pool(workers))


def ingest_items(make_ingest: Callable[[], Ingest], scan: Pass, items: Items, workers: int) -> Counts:
    tasks, arguments = in_batches(items), (make_ingest, scan)
    for _, counts in _results(f"scan {scan.source}", tasks, ParseAndCommit, arguments, Pool(workers)):
        yield counts


def embed_backlog(
    ledger: Ledger,
    make_ledger: Callable[[], Ledger],
    model: str,
    pool: Pool,
    report: Report,
    is_fed: Callable[[], bool],
) -> None:
    """Returns once all has vectors that was queued before `is_fed` turned false. Workers lease from the queue, so
    nothing passes through the driver, and a job that is started again finds only what is left."""
    stride = pool.stride or STRIDES[pool.device]
    arguments = (make_ledger, model, pool.device, stride)
    until_us, left, total = NEVER, 0, 0

    def is_over() -> bool:
        """Others embed too, so only the queue knows what is left."""
        nonlocal until_us, left, total
        until_us = until_us if is_fed() else min(until_us, ledger.clock())
        before, left = left, queued(ledger, model, until_us)
        total += max(left - before, 0)
        return not left and until_us != NEVER

    while not is_over():
        is_open = until_us == NEVER
        turns = math.ceil(unleased(ledger, model, until_us) / (stride.passages * stride.leases))
        if not (turns := turns + is_open * _WAITING_TURNS * pool.size):
            time.sleep(_PAUSE_S)  # Whoever holds the leases will store the vectors, or has died and will lose them.
            continue
        for _, stored in _results(f"embed {model}", [is_open] * turns, EmbedAndStore, arguments, pool):
            left -= stored
            if is_open and is_over():
                break
            report(min(total - left, total - 1), total)
    report(total, total)


def _results(
    name: str, tasks: Sequence[Any], stage: type, arguments: tuple[Any, ...], pool: Pool
) -> Iterator[tuple[int, Any]]:
    """As they come, each with its task's number."""
    if not tasks:
        return
    rows = [{"task": pickle.dumps(numbered)} for numbered in enumerate(tasks)]
    staged = _on_pool(rows, name, stage, arguments, pool._replace(size=min(pool.size, len(rows))))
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
        num_gpus=WORKER_GPUS if pool.device == "cuda" else 0,
    )
    staged.set_name(name.replace("/", "-"))  # Ray names a log file after it.
    return staged
