"""What passes to and from LanceDB's process."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness.bench import EMBEDDER, Bench, isolated
from freshline.models import prepare


class Searches(NamedTuple):
    rankings: list[list[str]]
    times_ms: list[float]


class Rows(NamedTuple):
    ids: list[str]
    texts: list[str]
    vectors: NDArray[np.float32]

    @classmethod
    def of(cls, bench: Bench) -> Self:
        """The main set. Its vectors come from the int8 encoder, as torch would take minutes more."""
        texts = whole_texts(bench)

        def embed(folder: Path) -> None:
            np.save(folder / "vectors.npy", isolated("peers.encoder:embed", texts)[0])

        vectors = np.load(bench.kept(f"{bench.main_set.name}-documents", embed) / "vectors.npy")
        return cls([document.id for document in bench.documents], texts, vectors)

    @classmethod
    def for_timing(cls, bench: Bench) -> Self:
        """With random vectors: storing and scanning them takes as long as real ones."""
        shape = (len(bench.documents), prepare(EMBEDDER, "embedder").dimensions)
        vectors = np.random.default_rng(0).standard_normal(shape, np.float32)
        return cls([document.id for document in bench.documents], whole_texts(bench), vectors)


def whole_texts(bench: Bench) -> list[str]:
    return [f"{document.title or ''} {document.text}".strip() for document in bench.documents]
