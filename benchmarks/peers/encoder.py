"""The floor of embedding: Freshline's int8 encoder in a bare loop on every core."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness.bench import EMBEDDER
from benchmarks.harness.timing import timed
from freshline_core.models import Embedder


def embed(texts: list[str]) -> tuple[NDArray[np.float32], float]:
    """The vectors, and the seconds that they took."""
    embedder = Embedder(EMBEDDER)
    embedder.passages(texts[:4])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return timed(lambda: np.vstack(list(pool.map(lambda text: embedder.passages([text]), texts))))
