"""A model as it was published, on torch. That takes seconds to import, so it is loaded on use."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from freshline_core.models.info import Kind
from freshline_core.models.pins import release_of
from freshline_core.models.runtimes import Input, Rows, Runtime


def load_original(name: str, kind: Kind) -> Any:
    import sentence_transformers
    import torch

    from freshline_core.models.spans import SpanModel

    name, revision = release_of(name)
    if kind == "reader":
        return SpanModel(name, revision).to(torch.float32).eval()
    loader = sentence_transformers.SentenceTransformer if kind == "embedder" else sentence_transformers.CrossEncoder
    return loader(name, device="cpu", revision=revision).to(torch.float32).eval()


class TorchRuntime(Runtime):
    """sentence-transformers itself: what an export is compared with, and what runs if there can be none."""

    def __init__(self, model: Any, kind: Kind) -> None:
        self._model = model
        self._kind = kind
        self._lock = threading.Lock()  # Its tokenizer is reconfigured on every call.

    def tokenise(self, inputs: Sequence[Input], prompt: str = "") -> tuple[list[Input], str]:
        return list(inputs), prompt

    def run(self, tokens: tuple[list[Input], str]) -> Rows:
        inputs, prompt = tokens
        options = {"prompt": prompt, "batch_size": 1, "show_progress_bar": False}
        with self._lock:
            if self._kind == "embedder":
                rows = self._model.encode(inputs, **options)
            else:
                rows = self._model.predict(inputs, activation_fn=lambda logits: logits, **options)
        return np.asarray(rows, np.float32).reshape(len(inputs), -1)
