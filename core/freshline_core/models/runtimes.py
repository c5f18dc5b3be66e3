"""A runtime turns texts, or (query, passage) pairs, into one row of numbers each. The usual one is ONNX's."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from freshline.errors import Unavailable
from freshline_core.models import cache

if TYPE_CHECKING:
    from tokenizers import Encoding, Tokenizer

Input = str | tuple[str, str]
Rows = NDArray[np.float32]

MIN_AGREEMENT = 0.98


class DeviceError(Unavailable):
    """The GPU cannot be used, or its results cannot be trusted. The CPUs can still do the work."""


def unit_length(rows: Rows) -> Rows:
    scaled: Rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return scaled


class Runtime(ABC):
    """In two steps, since a reader needs the tokens too."""

    @abstractmethod
    def tokenise(self, inputs: Sequence[Input], prompt: str = "") -> Any: ...

    @abstractmethod
    def run(self, tokens: Any) -> Rows: ...

    def __call__(self, inputs: Sequence[Input], prompt: str = "") -> Rows:
        return self.run(self.tokenise(inputs, prompt))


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


class OnnxRuntime(Runtime):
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

    def tokenise(self, inputs: Sequence[Input], prompt: str = "") -> list["Encoding"]:
        # Unlike `encode`, this releases the GIL.
        encodings: list[Encoding] = self._tokenizer.encode_batch(prompted(inputs, prompt))
        return encodings

    def run(self, tokens: Sequence["Encoding"]) -> Rows:
        return np.concatenate([self._run(encoding) for encoding in tokens])

    def _run(self, encoding: "Encoding") -> Rows:
        feed = {"input_ids": np.array([encoding.ids], np.int64)}
        if self._reads_types:
            feed["token_type_ids"] = np.array([encoding.type_ids], np.int64)
        row: Rows = self._session.run(None, feed)[0]
        return row


def prompted(inputs: Sequence[Input], prompt: str) -> list[Input]:
    return [prompt + item if isinstance(item, str) else (prompt + item[0], item[1]) for item in inputs]
