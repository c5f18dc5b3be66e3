"""A reader on torch, with as much of a sentence-transformers model's interface as the export needs."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from freshline_core.models.runtimes import Input, Rows, Runtime

_MAX_TOKENS = 384


class SpanModel(torch.nn.Module):
    def __init__(self, name: str, revision: str | None) -> None:
        super().__init__()
        self.transformers_model: Any = AutoModelForQuestionAnswering.from_pretrained(name, revision=revision)
        self.tokenizer: Any = AutoTokenizer.from_pretrained(name, revision=revision)
        self.max_seq_length = min(self.tokenizer.model_max_length, _MAX_TOKENS)
        self.prompts: dict[str, str] = {}
        self.default_prompt_name = None

    def forward(self, features: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        """For each token, the logit that the answer starts there; then, that it ends there."""
        output = self.transformers_model(**features)
        return {"spans": torch.cat([output.start_logits, output.end_logits], 1)}

    def save(self, folder: str, **_: object) -> None:
        self.transformers_model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


class SpanRuntime(Runtime):
    """For one input at a time."""

    def __init__(self, model: SpanModel) -> None:
        self._model = model

    def tokenise(self, inputs: Sequence[Input], prompt: str = "") -> Any:
        return self._model.tokenizer(list(inputs), truncation=True, max_length=self._model.max_seq_length).encodings

    def run(self, tokens: Any) -> Rows:
        (encoding,) = tokens
        features = {"input_ids": encoding.ids, "token_type_ids": encoding.type_ids}
        wanted = self._model.tokenizer.model_input_names
        with torch.inference_mode():
            rows: Rows = self._model({name: torch.tensor([ids]) for name, ids in features.items() if name in wanted})[
                "spans"
            ].numpy()
        return rows
