"""From a sentence-transformers model to an int8 ONNX graph that reads one unpadded input."""

from pathlib import Path
from typing import Any

import torch
from onnx import TensorProto
from onnxruntime.quantization import QuantType, quantize_dynamic

from freshline_core.models.cache import products_saturate
from freshline_core.models.info import Kind
from freshline_core.models.lean import lean_layers
from freshline_core.models.runtimes import Input

_OUTPUTS = {"embedder": "sentence_embedding", "reranker": "scores", "reader": "spans", "entailer": "scores"}


class Whole(torch.nn.Module):
    """Every module of the model, so that its own pooling and projections are in the graph."""

    def __init__(self, model: Any, kind: Kind) -> None:
        super().__init__()
        self.model, self.output = model, _OUTPUTS[kind]

    def forward(
        self, ids: torch.Tensor, types: torch.Tensor | None = None, mask: torch.Tensor | None = None
    ) -> torch.Tensor:
        features = {"input_ids": ids, "attention_mask": torch.ones_like(ids) if mask is None else mask}
        result: torch.Tensor = self.model(features if types is None else features | {"token_type_ids": types})[
            self.output
        ]
        return result.reshape(1 if mask is None else len(ids), -1)


def input_names(model: Any) -> list[str]:
    return [name for name in ("input_ids", "token_type_ids") if name in model.tokenizer.model_input_names]


def write_graph(model: Any, kind: Kind, example: Input, file: Path) -> None:
    if kind == "entailer":  # It reads a few sentences, and int8 shifts its probabilities.
        _trace(model, kind, example, file)
        return
    exact = file.with_suffix(".fp32")
    try:
        _trace(model, kind, example, exact)
        quantize_dynamic(
            exact,
            file,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=products_saturate(),
            weight_type=QuantType.QInt8,
            extra_options={"DefaultTensorType": TensorProto.FLOAT},
        )
    finally:
        exact.unlink(missing_ok=True)


def _trace(model: Any, kind: Kind, example: Input, file: Path) -> None:
    features, names = model.tokenizer([example], return_tensors="pt"), input_names(model)
    pools_first = any(getattr(module, "pooling_mode", None) == "cls" for module in model.children())
    with lean_layers(model.transformers_model, first_token_only=kind == "reranker" or pools_first):
        torch.onnx.export(
            Whole(model, kind).eval(),
            tuple(features[name] for name in names),
            file,
            input_names=names,
            dynamic_axes={name: {1: "tokens"} for name in names},
            opset_version=17,
            dynamo=False,
        )
