"""From a sentence-transformers model to an int8 ONNX graph that reads one unpadded input."""

import platform
from pathlib import Path
from typing import Any

import torch
from onnx import TensorProto
from onnxruntime.quantization import QuantType, quantize_dynamic

from freshline.models.info import Kind
from freshline.models.lean import lean_layers
from freshline.models.runtimes import Input


class _Whole(torch.nn.Module):
    """Every module of the model, so that its own pooling and projections are in the graph."""

    def __init__(self, model: Any, names: list[str], output: str) -> None:
        super().__init__()
        self.model, self.names, self.output = model, names, output

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        features = dict(zip(self.names, inputs, strict=True))
        features["attention_mask"] = torch.ones_like(inputs[0])
        result: torch.Tensor = self.model(features)[self.output]
        return result.reshape(1, -1)


def write_graph(model: Any, kind: Kind, example: Input, file: Path) -> None:
    exact = file.with_suffix(".fp32")
    try:
        _trace(model, kind, example, exact)
        quantize_dynamic(
            exact,
            file,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=_products_saturate(),
            weight_type=QuantType.QInt8,
            extra_options={"DefaultTensorType": TensorProto.FLOAT},
        )
    finally:
        exact.unlink(missing_ok=True)


def _trace(model: Any, kind: Kind, example: Input, file: Path) -> None:
    features = model.preprocess([example])
    names = [name for name in ("input_ids", "token_type_ids") if name in features]
    with lean_layers(model.transformers_model, first_token_only=kind == "reranker"):
        torch.onnx.export(
            _Whole(model, names, "sentence_embedding" if kind == "embedder" else "scores").eval(),
            tuple(features[name] for name in names),
            file,
            input_names=names,
            dynamic_axes={name: {1: "tokens"} for name in names},
            opset_version=17,
            dynamo=False,
        )


def _products_saturate() -> bool:
    """x86 without VNNI adds pairs of 8-bit products in 16 bits, which is safe only for 7-bit weights."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    cpu = Path("/proc/cpuinfo")
    return not (cpu.exists() and "vnni" in cpu.read_text())
