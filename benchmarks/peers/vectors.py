"""Freshline's own encoder for a peer, where only what the peer finds is counted and not how long it takes."""

from functools import cache

from benchmarks.harness.bench import EMBEDDER
from freshline_core.models import Embedder

_embedder = cache(Embedder)


@cache
def vector(text: str) -> list[float]:
    return _embedder(EMBEDDER).passages([text])[0].tolist()
