"""Prepared models, ready to call from any number of threads."""

from collections.abc import Sequence

import numpy as np

from freshline.errors import Unavailable
from freshline.models import cache
from freshline.models.calibration import load_probes
from freshline.models.info import Kind, ModelInfo
from freshline.models.markup import readable
from freshline.models.runtimes import Input, OnnxRuntime, Rows, Runtime, TorchRuntime, load_original

MIN_AGREEMENT = 0.98


class DeviceError(Unavailable):
    """The GPU cannot be used, or its results cannot be trusted. The CPUs can still do the work."""


class Embedder:
    """Texts to vectors of unit length. What lies beyond the model's window is not read."""

    def __init__(self, name: str, *, device: str = "cpu", threads: int = 1) -> None:
        self.info, self._run = open_model(name, "embedder", device, threads)

    def query(self, text: str) -> Rows:
        vector: Rows = unit_length(self._run([text], self.info.query_prompt))[0]
        return vector

    def passages(self, texts: Sequence[str]) -> Rows:
        if not len(texts):
            return np.empty((0, self.info.dimensions), np.float32)
        return unit_length(self._run([*map(readable, texts)], self.info.passage_prompt))


class Reranker:
    def __init__(self, name: str, *, device: str = "cpu", threads: int = 1) -> None:
        self.info, self._run = open_model(name, "reranker", device, threads)

    def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        """Logits: higher is better, and `info.calibration` gives them a scale."""
        rows = self._run([(query, readable(text)) for text in texts], self.info.query_prompt)
        return [float(row[0]) for row in rows]


def unit_length(rows: Rows) -> Rows:
    scaled: Rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return scaled


def samples(kind: Kind) -> list[Input]:
    """Short and long, since tracing may have fixed a length; the last overflows any usual window."""
    pairs = load_probes()["typical"]
    texts = [text for _, text in pairs]
    if kind == "embedder":
        return [*(part for pair in pairs[:8] for part in pair), " ".join(texts)]
    return [*((query, text) for query, _ in pairs[:4] for text in texts[:4]), (pairs[0][0], " ".join(texts))]


def agreement(kind: Kind, expected: Rows, actual: Rows) -> float:
    """The mean cosine of vectors, or the correlation of scores."""
    if kind == "embedder":
        return float(np.mean(np.sum(unit_length(expected) * unit_length(actual), axis=1)))
    return float(np.corrcoef(expected[:, 0], actual[:, 0])[0, 1])


def open_model(name: str, kind: Kind, device: str, threads: int) -> tuple[ModelInfo, Runtime]:
    folder, info = cache.locate(name, kind)
    on_cpu: Runtime
    if info.runtime == "onnx":
        on_cpu = OnnxRuntime(folder, info.max_tokens, threads)
    else:
        on_cpu = TorchRuntime(load_original(str(folder / cache.ORIGINAL), kind), kind)
    if device == "cpu":
        return info, on_cpu
    from freshline.models.gpu import open_on_gpu

    return info, open_on_gpu(folder, info, on_cpu)
