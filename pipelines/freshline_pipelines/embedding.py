"""Draining the embedding queue in bulk, so that the model waits for neither the tokenizer nor the database."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

from freshline_core.config import EndpointConfig
from freshline_core.embedding.queue import Lane, Lease, lease, store
from freshline_core.ledger.ledger import Ledger
from freshline_core.models import Embedder


class Stride(NamedTuple):
    passages: int
    """In one lease, and so in one commit."""
    leases: int
    """In one turn of a worker, after which the job's log shows its progress."""
    threads: int
    """Each tokenises a lease and runs it, so that some do the first while the device does the second. Few, since a
    lease runs out."""


STRIDES = {"cpu": Stride(32, 3, 1), "cuda": Stride(4_096, 16, 2)}
WORKER_GPUS = 0.51
"""No two workers share a GPU, and Rerankers fit beside one."""


def hosted_stride(settings: EndpointConfig, leases: int = 128) -> Stride:
    """One lease fills every connection, and the next waits its turn. Each request also carries the probe."""
    return Stride(min((settings.batch_size - 1) * settings.concurrency, STRIDES["cuda"].passages), leases, 2)


def embed_turn(
    ledger: Ledger,
    model: str,
    embedder: Embedder,
    stride: Stride,
    last_lane: Callable[[], Lane] = lambda: Lane.BACKFILL,
) -> Iterator[int]:
    """Yields how many vectors each commit stored. What is leased when this fails is free again when the lease ends.

    Only this thread uses the database: one that held the ledger's lock would otherwise wait for the others' Python.
    """
    begun: deque[tuple[Lease, Future[Any]]] = deque()

    def finish() -> int:
        leased, vectors = begun.popleft()
        return store(ledger, leased, vectors.result())

    with ThreadPoolExecutor(stride.threads, "embedding") as pool:
        for leased in islice(iter(lambda: lease(ledger, model, stride.passages, last_lane()), None), stride.leases):
            if leased.texts:
                begun.append((leased, pool.submit(embedder.passages, [*leased.texts.values()])))
            if len(begun) > stride.threads:
                yield finish()
        while begun:
            yield finish()
