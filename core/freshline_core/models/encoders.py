"""Prepared models, ready to call from any number of threads."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from freshline_core.config import is_hosted
from freshline_core.models import cache
from freshline_core.models.hosted import HostedEmbedder, Measurement, connect, reranker_at
from freshline_core.models.info import Kind, ModelInfo
from freshline_core.models.markup import readable
from freshline_core.models.originals import TorchRuntime, load_original
from freshline_core.models.runtimes import OnnxRuntime, Rows, Runtime, unit_length


class Embedder:
    """Texts to vectors of unit length. What lies beyond the model's window is not read."""

    def __init__(self, name: str, *, device: str = "cpu", threads: int = 1, known: Measurement | None = None) -> None:
        """A hosted model has to be the one that is `known`."""
        self.hosted = HostedEmbedder(name, known) if is_hosted(name) else None
        self._run: Callable[[Sequence[str], str], Rows]
        if self.hosted:
            self.info, self._run = self.hosted.info, self.hosted.vectors
        else:
            self.info, self._run = open_model(name, "embedder", device, threads)

    def query(self, text: str) -> Rows:
        run = partial(self.hosted.vectors, is_query=True) if self.hosted else self._run
        vector: Rows = unit_length(run([text], self.info.query_prompt))[0]
        return vector

    def passages(self, texts: Sequence[str]) -> Rows:
        if not len(texts):
            return np.empty((0, self.info.dimensions), np.float32)
        return unit_length(self._run([*map(readable, texts)], self.info.passage_prompt))


class Reranker:
    def __init__(self, name: str, *, device: str = "cpu", threads: int = 1) -> None:
        self.hosted = reranker_at(name) if is_hosted(name) else None
        if self.hosted:
            self.info = self.hosted.info
        else:
            self.info, self._run = open_model(name, "reranker", device, threads)

    def scores(self, query: str, texts: Sequence[str], within_s: float | None = None) -> list[float]:
        """Logits: higher is better, and `info.calibration` gives them a scale. Only a hosted model can be cut short."""
        if self.hosted:
            return self.hosted.logits(query, [*map(readable, texts)], within_s)
        rows = self._run([(query, readable(text)) for text in texts], self.info.query_prompt)
        return [float(row[0]) for row in rows]


def prepare(name: str, kind: Kind) -> ModelInfo:
    """Makes a model (a hub name, a folder or a hosted one) ready to run. For one that is ready, it is quick."""
    if is_hosted(name):
        return (reranker_at(name) if kind == "reranker" else connect(name, kind)).info
    return cache.locate(name, kind)[1]


def open_model(name: str, kind: Kind, device: str, threads: int) -> tuple[ModelInfo, Runtime]:
    folder, info = cache.locate(name, kind)
    on_cpu: Runtime
    if info.runtime == "onnx":
        on_cpu = OnnxRuntime(folder, info.max_tokens, threads)
    else:
        on_cpu = TorchRuntime(load_original(str(folder / cache.ORIGINAL), kind), kind)
    if device == "cpu":
        return info, on_cpu
    from freshline_core.models.gpu import open_on_gpu

    return info, open_on_gpu(folder, info, on_cpu)
