"""BERT's layers, rewritten with the operators that ONNX Runtime runs fastest on a CPU. Used only to trace a graph.

Once the products are int8, half of the time goes to everything else. These layers have no mask, use fused attention
and the tanh form of GELU, and spell normalisation out, since the built-in operator is not vectorised everywhere.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

_BERT_LIKE = {"bert", "camembert", "electra", "roberta", "xlm-roberta"}


@contextmanager
def lean_layers(transformer: Any, *, first_token_only: bool) -> Iterator[None]:
    """Swaps them in, if this architecture has BERT's layers. A classifier reads only the last layer's first token."""
    config = transformer.config
    if config.model_type not in _BERT_LIKE or config.hidden_act != "gelu":
        yield
        return
    embeddings, encoder = transformer.base_model.embeddings, transformer.base_model.encoder
    norm, layers = embeddings.LayerNorm, encoder.layer
    embeddings.LayerNorm = _Norm(norm)
    encoder.layer = torch.nn.ModuleList(_Layer(layer, first_token_only and layer is layers[-1]) for layer in layers)
    try:
        yield
    finally:
        embeddings.LayerNorm, encoder.layer = norm, layers


class _Layer(torch.nn.Module):
    def __init__(self, layer: Any, first_token_only: bool) -> None:
        super().__init__()
        self.attention = layer.attention.self
        self.mix, self.widen, self.narrow = layer.attention.output.dense, layer.intermediate.dense, layer.output.dense
        self.mixed_norm, self.final_norm = _Norm(layer.attention.output.LayerNorm), _Norm(layer.output.LayerNorm)
        self.first_token_only = first_token_only

    def forward(self, context: Tensor, *_: object, **__: object) -> Tensor:
        attention, whole = self.attention, _Levelled(context)
        hidden = context[:, :1] if self.first_token_only else context
        asking = _Levelled(hidden) if self.first_token_only else whole
        projections = asking.through(attention.query), whole.through(attention.key), whole.through(attention.value)
        attended = _fused("MultiHeadAttention", *projections, num_heads_i=attention.num_attention_heads)
        hidden = self.mixed_norm(hidden + self.mix(attended))
        wide = _fused("FastGelu", _Levelled(hidden).through(self.widen))
        result: Tensor = self.final_norm(hidden + _Levelled(wide).through(self.narrow))
        return result


class _Levelled:
    """Each token divided by its own peak: one int8 scale serves a whole input, and a few tokens dwarf the rest."""

    def __init__(self, hidden: Tensor) -> None:
        self._peaks = hidden.abs().amax(-1, keepdim=True) + 1e-6
        self._hidden = hidden * self._peaks.reciprocal()

    def through(self, linear: torch.nn.Linear) -> Tensor:
        return torch.nn.functional.linear(self._hidden, linear.weight) * self._peaks + linear.bias


class _Norm(torch.nn.Module):
    def __init__(self, norm: torch.nn.LayerNorm) -> None:
        super().__init__()
        self.weight, self.bias, self.eps = norm.weight, norm.bias, norm.eps

    def forward(self, hidden: Tensor) -> Tensor:
        centred = hidden - hidden.mean(-1, keepdim=True)
        # Neither a power nor a division of `centred`, or ONNX Runtime would fuse this back into its own operator.
        scale = ((centred * centred).mean(-1, keepdim=True) + self.eps).sqrt().reciprocal()
        return centred * scale * self.weight + self.bias


def _fused(operator: str, *inputs: Tensor, **attributes: int) -> Tensor:
    """One of ONNX Runtime's own operators. A trace needs only the shape of the result, which is the first input's."""

    class Operator(torch.autograd.Function):
        @staticmethod
        def forward(_: object, *tensors: Tensor) -> Tensor:
            return tensors[0].clone()

        @staticmethod
        def symbolic(graph: Any, *values: Any) -> Any:
            return graph.op(f"com.microsoft::{operator}", *values, **attributes).setType(values[0].type())

    result: Tensor = Operator.apply(*inputs)  # type: ignore[no-untyped-call]
    return result
