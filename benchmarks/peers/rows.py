"""What passes to and from LanceDB's process."""

from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness.bench import EMBEDDER, Bench, isolated
from freshline_core.models import prepare


class Searches(NamedTuple):
    rankings: list[list[str]]
    times_ms: list[float]


class Rows(NamedTuple):
    ids: list[str]
    texts: list[str]
    vectors: NDArray[np.float32]

    @classmethod
    def of(cls, bench: Bench) -> Self:
        """The main set, with the peer's own vectors."""
        vectors = np.load(bench.kept(_kept_as(bench), partial(_embed, bench)) / "vectors.npy")
        return cls([document.id for document in bench.documents], whole_texts(bench), vectors)

    @classmethod
    def for_timing(cls, bench: Bench) -> Self:
        """With random vectors: storing and scanning them takes as long as real ones."""
        shape = (len(bench.documents), prepare(EMBEDDER, "embedder").dimensions)
        vectors = np.random.default_rng(0).standard_normal(shape, np.float32)
        return cls([document.id for document in bench.documents], whole_texts(bench), vectors)


def embedding_seconds(bench: Bench) -> float:
    """Of the whole main set. The vectors are kept for `Rows.of`."""
    folder = bench.folder()
    seconds = _embed(bench, folder)
    bench.store(_kept_as(bench), folder)
    return seconds


def _embed(bench: Bench, folder: Path) -> float:
    vectors, seconds = isolated("peers.lance:embed", whole_texts(bench))
    np.save(folder / "vectors.npy", vectors)
    return float(seconds)


def _kept_as(bench: Bench) -> str:
    return f"{bench.main_set.name}-documents"


def whole_texts(bench: Bench) -> list[str]:
    return [f"{document.title or ''} {document.text}".strip() for document in bench.documents]
