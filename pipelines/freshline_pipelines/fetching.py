"""A scan's items, taken through `Ingest` a batch at a time: here on threads, or on Ray Data's workers."""

import logging
import traceback
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from freshline.errors import FreshlineError
from freshline_core.embedding.queue import LIVE_DOCUMENTS
from freshline_core.shards.routing import batches
from freshline_pipelines.connectors.contract import Item, SourceError
from freshline_pipelines.ingest import Ingest, Pass

log = logging.getLogger(__name__)

Items = Sequence[tuple[Item, bool]]
"""Each with whether it is new."""
Counts = Generator[Counter[str], None, None]
"""What became of each batch, as it ends; `done` is its size, of which `unread` wait for OCR. Closing it gives up
the rest."""
Lane = Callable[[Pass, Items], Counts]

_STEPS, _FEWEST = 20, 8


def in_batches(items: Items) -> list[Items]:
    """Small enough that a load's count moves. But those of a large load must not pass for live edits."""
    fewest = max(len(items) // _STEPS, _FEWEST if len(items) <= _FEWEST * _STEPS else LIVE_DOCUMENTS + 1)
    return [part for batch in batches(items, lambda pair: pair[0].size) for part in _divided(batch, fewest)]


def _divided(batch: Items, fewest: int) -> list[Items]:
    parts = max(len(batch) // fewest, 1)
    return [batch[len(batch) * part // parts : len(batch) * (part + 1) // parts] for part in range(parts)]


def take_batch(ingest: Ingest, scan: Pass, items: Items) -> Counter[str]:
    with scan.connector.fetching([item for item, _ in items]):
        return ingest.items(scan, items) + Counter(done=len(items))


def on_threads(ingest: Ingest, threads: int, scan: Pass, items: Items) -> Counts:
    """Threads are enough to use the cores: the costly formats are parsed in child processes."""
    with ThreadPoolExecutor(threads, f"fetching {scan.source}") as pool:
        try:
            for taken in as_completed([pool.submit(take_batch, ingest, scan, each) for each in in_batches(items)]):
                yield taken.result()
        finally:
            pool.shutdown(cancel_futures=True)


def explained(work: str, error: Exception) -> Exception:
    """An error that is fit to show. Of any other, the message may hold a document's text, so its frames are logged."""
    if isinstance(error, SourceError | FreshlineError):
        return error
    parts: dict[BaseException, str] = {}
    cause: BaseException | None = error
    while cause and cause not in parts:
        parts[cause] = f"{type(cause).__name__}\n{''.join(traceback.format_tb(cause.__traceback__))}"
        cause = cause.__cause__ or cause.__context__
    log.error("%s failed with %s", work, "after ".join(parts.values()))
    return SourceError(f"{work} failed unexpectedly ({type(error).__name__}); the log says where")
