"""sentence-transformers alone, given all the passages in one call."""

from functools import partial

import torch
from sentence_transformers import SentenceTransformer

from benchmarks.harness.bench import EMBEDDER
from benchmarks.harness.timing import timed
from benchmarks.peers import ON_CPU
from freshline_core.models import Embedder
from freshline_core.models.agreement import agreement as mean_cosine


def gpu() -> str | None:
    return torch.cuda.get_device_name() if torch.cuda.is_available() else None


def seconds(passages: list[str], tuned: bool) -> float:
    """`tuned` is in half precision, with batches of 512."""
    model = SentenceTransformer(EMBEDDER, device="cuda") if gpu() else SentenceTransformer(EMBEDDER, **ON_CPU)
    encode = partial(model.half().encode, batch_size=512) if tuned else model.encode
    encode(passages[:4])
    return timed(encode, passages)[1]


def agreement(passages: list[str]) -> float:
    on_cpu, on_gpu = (Embedder(EMBEDDER, device=device).passages(passages) for device in ("cpu", "cuda"))
    return mean_cosine("embedder", on_cpu, on_gpu)
