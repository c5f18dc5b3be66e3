"""Which lane work takes. A Ray Data job needs seconds to start, so only large work is worth one."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import ray

from freshline.config import Config
from freshline.errors import Unavailable
from freshline.ledger.ledger import Ledger
from freshline_cluster import priority
from freshline_cluster.context import Context
from freshline_cluster.owners import Owners
from freshline_pipelines.connectors.contract import Item
from freshline_pipelines.ingest import Ingest, Pass

LARGE_ITEMS = 2_000
LARGE_BYTES = 32 * 2**20

Items = Sequence[tuple[Item, bool]]


def live_ingest(context: Context) -> Ingest:
    return Ingest(context.ledger, Owners(context.config, context.ledger), context.extractor)


def by_size(config: Config, ingest: Ingest, scan: Pass, items: Items) -> Counter[str]:
    if len(items) < LARGE_ITEMS and sum(item.size for item, _ in items) < LARGE_BYTES:
        return ingest.items(scan, items)
    counts: Counter[str] = ray.get(_scan_task.remote(config, scan, items))
    return counts


def ingest_on_workers(config: Config, scan: Pass, items: Items) -> Counter[str]:
    from freshline_pipelines import data_jobs  # Ray Data is large, and only the process that drives a job needs it.

    return data_jobs.ingest_items(partial(_background_ingest, config), scan, items, _cpus())


def embed_on_workers(config: Config, model: str) -> None:
    from freshline_pipelines import data_jobs

    device, workers = config.embedding.device, config.embedding.workers
    gpus = 0 if device == "cpu" else int(_resources().get("GPU", 0))
    if device == "cuda" and not gpus:
        raise Unavailable("embedding.device: the cluster has no GPU; use `auto` to fall back to CPUs")
    pool = data_jobs.Pool(gpus, "cuda") if gpus else data_jobs.Pool(_cpus())
    pool = pool if workers == "auto" else pool._replace(size=min(workers, pool.size))
    data_jobs.embed_backlog(Ledger.open(config), partial(_background_ledger, config), model, pool)


def has_more_than_live_lane(config: Config) -> bool:
    """Whether a job could embed faster than the warm actor, which already uses every core of one node."""
    resources = _resources()
    return bool(config.embedding.device != "cpu" and resources.get("GPU")) or resources["CPU"] > priority.cores()


def _resources() -> dict[str, float]:
    return dict(ray.cluster_resources())


def _cpus() -> int:
    return max(int(_resources().get("CPU", 1)), 1)


def _background_ingest(config: Config) -> Ingest:
    priority.lower(priority.BACKGROUND)
    return live_ingest(Context(config))


def _background_ledger(config: Config) -> Ledger:
    priority.lower(priority.BACKGROUND)
    return Ledger.open(config)


# Each in a process that ends with the job, and gives its memory back.
_scan_task: Any = ray.remote(num_cpus=0, max_calls=1)(ingest_on_workers)
embed_task: Any = ray.remote(num_cpus=0, max_calls=1)(embed_on_workers)
