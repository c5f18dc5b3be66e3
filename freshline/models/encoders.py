"""Prepared models, ready to call from any number of threads."""

from collections.abc import Sequence

import numpy as np

from freshline.models import cache
from freshline.models.info import Kind, ModelInfo
from freshline.models.runtimes import OnnxRuntime, Rows, Runtime, TorchRuntime, load_original


class Embedder:
    """Texts to vectors of unit length. What lies beyond the model's window is not read."""

    def __init__(self, name: str, *, device: str = "cpu", threads: int = 1) -> None:
        self.info, self._run = _open(name, "embedder", device, threads)

    def query(self, text: str) -> Rows:
        vector: Rows = unit_length(self._run([text], self.info.query_prompt))[0]
        return vector

    def passages(self, texts: Sequence[str]) -> Rows:
        if len(texts) == 0:
            return np.empty((0, self.info.dimensions), np.float32)
        return unit_length(self._run(texts, self.info.passage_prompt))


class Reranker:
    def __init__(self, name: str, *, threads: int = 1) -> None:
        self.info, self._run = _open(name, "reranker", "cpu", threads)

    def score(self, query: str, text: str) -> float:
        """A logit: higher is better, and `info.calibration` gives it a scale."""
        return float(self._run([(query, text)], self.info.query_prompt)[0, 0])


def unit_length(rows: Rows) -> Rows:
    scaled: Rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return scaled


def _open(name: str, kind: Kind, device: str, threads: int) -> tuple[ModelInfo, Runtime]:
    folder, info = cache.locate(name, kind)
    if info.runtime == "onnx" and device == "cpu":
        return info, OnnxRuntime(folder, info.max_tokens, threads)
    return info, TorchRuntime(load_original(str(folder / cache.ORIGINAL), kind, device), kind)
