"""A scan's items, taken through `Ingest` a batch at a time: here on threads, or on Ray Data's workers."""

import logging
import traceback
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from freshline.errors import FreshlineError
from freshline.shards.routing import batches
from freshline_pipelines.connectors.contract import Item, SourceError
from freshline_pipelines.ingest import Ingest, Pass

log = logging.getLogger(__name__)

Items = Sequence[tuple[Item, bool]]
"""Each with whether it is new."""
Counts = Generator[Counter[str], None, None]
"""What became of each batch, as it ends; `done` is its size. Closing it gives up the rest."""
Lane = Callable[[Pass, Items], Counts]


def in_batches(items: Items) -> list[Items]:
    return list(batches(items, lambda pair: pair[0].size))


def take_batch(ingest: Ingest, scan: Pass, items: Items) -> Counter[str]:
    with scan.connector.fetching([item for item, _ in items]):
        return ingest.items(scan, items) + Counter(done=len(items))


def on_threads(ingest: Ingest, threads: int, scan: Pass, items: Items) -> Counts:
    """Threads are enough to use the cores: the costly formats are parsed in child processes."""
    with ThreadPoolExecutor(threads, f"fetching {scan.source}") as pool:
        yield from pool.map(partial(take_batch, ingest, scan), in_batches(items))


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
