"""Draining the embedding queue in bulk, so that the model waits for neither the tokenizer nor the database."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Lock
from typing import Any, NamedTuple

from freshline.embedding.queue import Lease, lease, store
from freshline.ledger.ledger import Ledger
from freshline.models import Embedder


class Stride(NamedTuple):
    passages: int
    """In one lease, and so in one commit."""
    leases: int
    """In one turn of a worker."""
    ahead: int
    """How many leases are tokenised while the model works. Few, since a lease runs out."""


STRIDES = {"cpu": Stride(32, 8, 1), "cuda": Stride(4_096, 32, 4)}


def embed_turn(ledger: Ledger, model: str, embedder: Embedder, stride: Stride) -> Iterator[int]:
    """Yields how many vectors each commit stored. What is leased when this fails is free again when the lease ends."""
    leasing = Lock()  # Or the threads would all ask for the same passages.

    def prepare() -> tuple[Lease, Any] | None:
        with leasing:
            leased = lease(ledger, model, stride.passages)
        return leased and (leased, embedder.tokenise([*leased.texts.values()]))

    with ThreadPoolExecutor(stride.ahead + 1, "embedding ahead") as pool:
        prepared = deque(pool.submit(prepare) for _ in range(stride.ahead))
        left = stride.leases - stride.ahead
        storing: Future[int] | None = None
        while prepared:
            if (ready := prepared.popleft().result()) is None:
                continue
            if (left := left - 1) >= 0:
                prepared.append(pool.submit(prepare))
            leased, tokens = ready
            if leased.texts:
                vectors = embedder.embed(tokens)
                if storing:
                    yield storing.result()
                storing = pool.submit(store, ledger, leased, vectors)
        if storing:
            yield storing.result()
