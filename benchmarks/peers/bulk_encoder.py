"""sentence-transformers alone, given all the passages in one call."""

import torch
from sentence_transformers import SentenceTransformer

from benchmarks.harness.bench import EMBEDDER
from benchmarks.harness.timing import timed
from benchmarks.peers import ON_CPU
from freshline.models import Embedder
from freshline.models.encoders import agreement as mean_cosine


def gpu() -> str | None:
    return torch.cuda.get_device_name() if torch.cuda.is_available() else None


def seconds(passages: list[str]) -> dict[str, float]:
    model = SentenceTransformer(EMBEDDER, device="cuda") if gpu() else SentenceTransformer(EMBEDDER, **ON_CPU)
    model.encode(passages[:4])
    times = {"its defaults": timed(model.encode, passages)[1]}
    if gpu():
        model.half().encode(passages[:4])
        times["half precision and batches of 512"] = timed(lambda: model.encode(passages, batch_size=512))[1]
    return times


def agreement(passages: list[str]) -> float:
    on_cpu, on_gpu = (Embedder(EMBEDDER, device=device).passages(passages) for device in ("cpu", "cuda"))
    return mean_cosine("embedder", on_cpu, on_gpu)
