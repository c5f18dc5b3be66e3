"""Embedders, rerankers, readers and entailers: loaded through torch once, then run as int8 ONNX without torch."""

import os

# Both libraries read these as they load, and every module that loads them is imported through this one.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Callers run one thread per core, so a pool inside the tokenizer would only compete with them.
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

from freshline_core.models.encoders import Embedder, Reranker, prepare
from freshline_core.models.entailment import Entailer
from freshline_core.models.info import Calibration, Kind, ModelInfo
from freshline_core.models.reader import Reader, Reading
from freshline_core.models.runtimes import DeviceError

__all__ = [
    "Calibration",
    "DeviceError",
    "Embedder",
    "Entailer",
    "Kind",
    "ModelInfo",
    "Reader",
    "Reading",
    "Reranker",
    "prepare",
]
