"""What the rest of Freshline knows about a model without loading it."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self, TypeVar

from numpy.typing import NDArray

Kind = Literal["embedder", "reranker", "reader", "entailer"]
Score = TypeVar("Score", float, NDArray[Any])


@dataclass(frozen=True)
class Calibration:
    """Where a model's scores lie. Unrelated texts have a cosine near 0 with one embedder and 0.7 with another."""

    unrelated: float
    """The typical score of a passage on another subject."""
    related: float
    """The typical score of a passage that answers the query."""
    languages: tuple[str, ...]
    """The probed languages in which it tells the two apart."""
    multilingual: bool
    """It is trusted with languages that are not probed."""

    def scale(self, score: Score) -> Score:
        """0 at a typical unrelated passage and 1 at a typical answer, for any model."""
        scaled: Score = (score - self.unrelated) / (self.related - self.unrelated)
        return scaled


@dataclass(frozen=True)
class ModelInfo:
    name: str
    kind: Kind
    version: str
    """A digest of the original weights, tokenizer, window and prompts: the same on every machine and runtime.
    Of a hosted model, a digest of the fingerprint that it had when it was measured."""
    dimensions: int
    max_tokens: int
    """The window, special tokens and prompt included."""
    runtime: Literal["onnx", "torch", "hosted"]
    agreement: float
    """With the original on the probes: the mean cosine of vectors, or the correlation of scores."""
    calibration: Calibration
    query_prompt: str = ""
    passage_prompt: str = ""
    fallback_reason: str | None = None
    """Why it runs on torch."""

    @property
    def is_hosted(self) -> bool:
        """It may then be slow or absent, and need not give the same numbers twice."""
        return self.runtime == "hosted"

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2)

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        calibration = fields.pop("calibration")
        calibration["languages"] = tuple(calibration["languages"])
        return cls(**fields, calibration=Calibration(**calibration))
