"""A model on a GPU: padded batches of like lengths, in half precision, and never trusted without a check."""

import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from freshline_core.models import cache
from freshline_core.models.agreement import agreement, samples
from freshline_core.models.graph import Whole, input_names
from freshline_core.models.info import ModelInfo
from freshline_core.models.originals import load_original
from freshline_core.models.runtimes import MIN_AGREEMENT, DeviceError, Input, Rows, Runtime, load_tokenizer, prompted

_BATCH_TOKENS = 65_536
_WIDTH_STEP = 8
"""Tensor cores work on multiples of it."""


class _Batch(NamedTuple):
    places: NDArray[np.intp]
    """Where its inputs stood among all."""
    tokens: NDArray[np.int32]
    """Ids, types and the mask, by input and position."""


class BatchRuntime(Runtime):
    def __init__(self, model: Any, folder: Path, info: ModelInfo) -> None:
        self._whole, self._device, self._info = Whole(model, info.kind).eval(), model.device, info
        self._reads_types, self._padding = len(input_names(model)) > 1, model.tokenizer.pad_token_id or 0
        self._tokenizer = load_tokenizer(folder)
        self._tokenizer.enable_truncation(info.max_tokens)

    def tokenise(self, inputs: Sequence[Input], prompt: str = "") -> list[_Batch]:
        encodings = self._tokenizer.encode_batch_fast(prompted(inputs, prompt))
        lengths = np.fromiter(map(len, encodings), np.intp, len(encodings))
        waiting, batches = np.argsort(-lengths, kind="stable"), []
        while len(waiting):
            width = min(-(-int(lengths[waiting[0]]) // _WIDTH_STEP) * _WIDTH_STEP, self._info.max_tokens)
            places, waiting = np.split(waiting, [max(_BATCH_TOKENS // width, 1)])
            ids, types, mask = tokens = np.zeros((3, len(places), width), np.int32)
            ids[:], mask[:] = self._padding, (is_token := np.arange(width) < lengths[places, None])
            ids[is_token] = np.fromiter(chain.from_iterable(encodings[place].ids for place in places), np.int32)
            if self._reads_types:
                types[is_token] = np.fromiter(
                    chain.from_iterable(encodings[each].type_ids for each in places), np.int32
                )
            batches.append(_Batch(places, tokens))
        return batches

    def run(self, tokens: list[_Batch]) -> Rows:
        try:
            with torch.inference_mode():
                # Nothing is fetched until every batch is queued, so the device never waits for this thread.
                by_length = torch.cat([self._run(batch) for batch in tokens]).float().cpu().numpy()
        except RuntimeError as error:  # Running out of memory is one.
            raise DeviceError(f"the GPU failed: {str(error).partition(chr(10))[0][:300]}") from None
        if not np.isfinite(by_length).all():
            raise DeviceError(f"{self._info.name} overflows in half precision on this GPU")
        rows: Rows = by_length[np.argsort(np.concatenate([batch.places for batch in tokens]))]
        return rows

    def _run(self, batch: _Batch) -> torch.Tensor:
        ids, types, mask = torch.from_numpy(batch.tokens).to(self._device, non_blocking=True).long()
        rows: torch.Tensor = self._whole(ids, types if self._reads_types else None, mask)
        return rows


def open_on_gpu(folder: Path, info: ModelInfo, on_cpu: Runtime) -> Runtime:
    if not torch.cuda.is_available():
        cause = "it needs an NVIDIA GPU and a driver for CUDA" if torch.version.cuda else "it was built without CUDA"
        raise DeviceError(f"torch finds no CUDA device: {cause} {torch.version.cuda or ''}".rstrip())
    os.environ["TOKENIZERS_PARALLELISM"] = "true"  # One core tokenises far less than a GPU embeds.
    torch.backends.cuda.enable_cudnn_sdp(False)  # It would stop to build a plan for every shape of batch.
    model = load_original(str(folder / cache.ORIGINAL), info.kind)
    try:
        model = model.to("cuda", torch.float16)
    except RuntimeError as error:
        raise DeviceError(f"the model cannot be put on the GPU: {str(error).partition(chr(10))[0][:300]}") from None
    return checked(BatchRuntime(model, folder, info), on_cpu, info)


def checked(runtime: Runtime, on_cpu: Runtime, info: ModelInfo) -> Runtime:
    """Queries are embedded on CPUs, so the two must give the same vectors."""
    inputs = samples(info.kind)
    agrees = agreement(info.kind, on_cpu(inputs, info.passage_prompt), runtime(inputs, info.passage_prompt))
    if not agrees >= MIN_AGREEMENT:
        raise DeviceError(f"on this GPU, {info.name} agrees with the CPU to {agrees:.3f}, below {MIN_AGREEMENT}")
    return runtime
