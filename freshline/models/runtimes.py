"""The two ways to run a model. Both turn texts, or (query, passage) pairs, into one row of numbers each."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from freshline.errors import Unavailable
from freshline.models import cache
from freshline.models.info import Kind

if TYPE_CHECKING:
    from tokenizers import Tokenizer

Input = str | tuple[str, str]
Rows = NDArray[np.float32]

_GPU_BATCH = 128


class Runtime(Protocol):
    def __call__(self, inputs: Sequence[Input], prompt: str = "") -> Rows: ...


def load_tokenizer(folder: Path) -> "Tokenizer":
    from tokenizers import Tokenizer

    try:
        tokenizer: Tokenizer = Tokenizer.from_file(str(folder / cache.TOKENIZER))
    except Exception as error:  # The library raises nothing narrower.
        raise _damaged(folder, error) from None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _damaged(folder: Path, error: Exception) -> Unavailable:
    return Unavailable(f"{folder} is damaged ({error}); delete it and run `freshline models`")


class OnnxRuntime:
    """One input at a time: no padding or mask to pay for, and no int8 scale shared with a neighbour."""

    def __init__(self, folder: Path, max_tokens: int, threads: int) -> None:
        import onnxruntime

        self._tokenizer = load_tokenizer(folder)
        self._tokenizer.enable_truncation(max_tokens)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # It would keep a plan for every length of input.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(folder / cache.GRAPH, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors share no base class.
            raise _damaged(folder, error) from None
        self._reads_types = len(self._session.get_inputs()) > 1

    def __call__(self, inputs: Sequence[Input], prompt: str = "") -> Rows:
        return np.concatenate([self._run(item, prompt) for item in inputs])

    def _run(self, item: Input, prompt: str) -> Rows:
        prompted = prompt + item if isinstance(item, str) else (prompt + item[0], item[1])
        (encoding,) = self._tokenizer.encode_batch_fast([prompted])  # Unlike `encode`, it releases the GIL.
        feed = {"input_ids": np.array([encoding.ids], np.int64)}
        if self._reads_types:
            feed["token_type_ids"] = np.array([encoding.type_ids], np.int64)
        row: Rows = self._session.run(None, feed)[0]
        return row


def load_original(name: str, kind: Kind, device: str = "cpu") -> Any:
    import sentence_transformers
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise Unavailable("embedding.device: torch finds no CUDA device; choose `cpu` or `auto`")
    loader = sentence_transformers.SentenceTransformer if kind == "embedder" else sentence_transformers.CrossEncoder
    return loader(name, device=device).to(torch.float16 if device == "cuda" else torch.float32).eval()


class TorchRuntime:
    """sentence-transformers itself, which sorts a GPU's batches by length."""

    def __init__(self, model: Any, kind: Kind) -> None:
        self._model = model
        self._kind = kind
        self._batch_size = _GPU_BATCH if model.device.type == "cuda" else 1
        self._lock = threading.Lock()  # Its tokenizer is reconfigured on every call.

    def __call__(self, inputs: Sequence[Input], prompt: str = "") -> Rows:
        options = {"prompt": prompt, "batch_size": self._batch_size, "show_progress_bar": False}
        with self._lock:
            if self._kind == "embedder":
                rows = self._model.encode(list(inputs), **options)
            else:
                rows = self._model.predict(list(inputs), activation_fn=lambda logits: logits, **options)
        return np.asarray(rows, np.float32).reshape(len(inputs), -1)
