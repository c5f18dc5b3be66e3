"""Which lane work takes. A Ray Data job needs seconds to start, so only large work is worth one.

Ray Data is large, so only the process that drives a job imports it.
"""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import ray
from ray.exceptions import RayTaskError

from freshline.errors import Unavailable
from freshline_cluster import priority
from freshline_cluster.context import Context
from freshline_cluster.owners.pool import Owners
from freshline_core.config import Config, EmbeddingConfig, is_hosted
from freshline_core.embedding.choice import get_choice
from freshline_core.embedding.pace import claim_backlog
from freshline_core.ledger.ledger import Ledger
from freshline_core.models import DeviceError
from freshline_pipelines.connectors.common import counting
from freshline_pipelines.connectors.contract import Spread
from freshline_pipelines.embedding import WORKER_GPUS, Stride, hosted_stride
from freshline_pipelines.fetching import Counts, Items, on_threads
from freshline_pipelines.ingest import Ingest, Pass

log = logging.getLogger(__name__)

LARGE_ITEMS = 2_000
LARGE_BYTES = 32 * 2**20

T = TypeVar("T")


def live_ingest(context: Context) -> Ingest:
    return Ingest(
        context.ledger, Owners(context.config, context.ledger), context.extractor, ocr=context.config.ocr == "auto"
    )


def by_size(config: Config, ingest: Ingest, scan: Pass, items: Items) -> Counts:
    is_small = len(items) < LARGE_ITEMS and sum(item.size for item, _ in items) < LARGE_BYTES
    if is_small and not any(item.needs_worker for item, _ in items):
        return on_threads(ingest, priority.cores(), scan, items)
    return _streamed_apart(f"scan {scan.source}", ingest_on_workers, config, scan, items)


def spread(source: str) -> Spread:
    return lambda *work: _gathered(_streamed_apart(f"list {source}", _listed_parts, source, *work))


def list_on_workers(source: str, list_part: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
    return _gathered(_listed_parts(source, list_part, parts))


def _listed_parts(source: str, list_part: Callable[[Any], Any], parts: Sequence[Any]) -> Iterator[tuple[int, Any]]:
    from freshline_pipelines import data_jobs

    return data_jobs.list_parts(source, partial(_in_background, list_part), parts, _cpus())


def _gathered(parts: Iterator[tuple[int, Any]]) -> list[Any]:
    """In their order. Their rows are counted as they come."""
    found, rows = {}, 0
    for number, part in parts:
        found[number], rows = part, rows + len(part)
        counting.report(rows)
    return [found[number] for number in sorted(found)]


def ingest_on_workers(config: Config, scan: Pass, items: Items) -> Counts:
    from freshline_pipelines import data_jobs

    return data_jobs.ingest_items(partial(_background_ingest, config), scan, items, _cpus())


def embed_on_workers(
    config: Config,
    model: str,
    report: Callable[[int, int], None] = lambda *_: None,
    is_fed: Callable[[], bool] = lambda: False,
) -> None:
    """On a worker for each GPU, or else for each CPU. What Ray counts as a GPU need not be one that torch can use."""
    from freshline_pipelines import data_jobs

    device, workers = config.embedding.device, config.embedding.workers
    ledger = Ledger.open(config)

    def embed_on(size: int, device: str, stride: Stride | None = None) -> None:
        pool = data_jobs.Pool(size if workers == "auto" else min(workers, size), device, stride)
        data_jobs.embed_backlog(ledger, partial(_background_ledger, config), model, pool, report, is_fed)

    if is_hosted(name := get_choice(ledger).name_of(model)):  # One worker, which keeps to the endpoint's concurrency.
        try:
            return embed_on(1, "cpu", hosted_stride(EmbeddingConfig.from_name(name)))
        finally:
            claim_backlog(ledger, model, 0)
    if not (gpus := usable_gpus(config)) and device == "cuda":
        raise Unavailable("embedding.device: the cluster has no GPU; use `auto` to fall back to CPUs")
    if gpus:
        try:
            return embed_on(gpus, "cuda")
        except DeviceError as error:
            if device == "cuda":
                raise
            log.warning("embedding on CPUs, since the GPU cannot be used: %s", error)
    return embed_on(_cpus(), "cpu")


def embed_apart(config: Config, model: str) -> None:
    _apart(f"embed {model}", embed_on_workers, config, model)


def usable_gpus(config: Config) -> int:
    return 0 if config.embedding.device == "cpu" else int(_resources().get("GPU", 0))


def would_embed_sooner(config: Config) -> bool:
    """Whether a job would add to the warm actor, which already uses every core of one node, and to any on a GPU."""
    if gpus := usable_gpus(config):
        return bool(round(gpus - ray.available_resources().get("GPU", 0), 2) < WORKER_GPUS)
    return _resources()["CPU"] > priority.cores()


def _resources() -> dict[str, float]:
    return dict(ray.cluster_resources())


def _cpus() -> int:
    return max(int(_resources().get("CPU", 1)), 1)


def _in_background(function: Callable[[Any], T], argument: Any) -> T:
    priority.lower(priority.BACKGROUND)
    return function(argument)


def _background_ingest(config: Config) -> Ingest:
    priority.lower(priority.BACKGROUND)
    return live_ingest(Context(config))


def _background_ledger(config: Config) -> Ledger:
    priority.lower(priority.BACKGROUND)
    return Ledger.open(config)


def _apart(name: str, job: Callable[..., T], *arguments: Any) -> T:
    """In a process that ends with the job, and gives its memory back."""
    try:
        result: T = ray.get(_start(_task, name, job, arguments))
    except RayTaskError as error:
        raise error.cause from None
    return result


def _streamed_apart(name: str, job: Callable[..., Iterator[T]], *arguments: Any) -> Generator[T, None, None]:
    stream = _start(_streaming_task, name, job, arguments)
    try:
        yield from map(ray.get, stream)
    except RayTaskError as error:
        raise error.cause from None
    except GeneratorExit:
        ray.cancel(stream, force=True)
        raise


def _start(task: Any, name: str, job: Callable[..., object], arguments: Sequence[Any]) -> Any:
    """Left to itself, Ray would start here with its defaults, which contact a cloud's metadata addresses."""
    if not ray.is_initialized():
        raise Unavailable(f"{name} is large enough to need Ray, which only the launcher may start")
    return task.options(name=name).remote(job, *arguments)


def _call(job: Callable[..., T], *arguments: Any) -> T:
    priority.lower(priority.BACKGROUND)
    return job(*arguments)


def _stream(job: Callable[..., Iterator[T]], *arguments: Any) -> Iterator[T]:
    yield from _call(job, *arguments)


_task: Any = ray.remote(num_cpus=0, max_calls=1)(_call)
_streaming_task: Any = ray.remote(num_cpus=0, max_calls=1)(_stream)
