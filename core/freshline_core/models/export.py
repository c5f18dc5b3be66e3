"""The process that prepares one model: `python -m freshline_core.models.export NAME KIND FOLDER ORIGIN`."""

import hashlib
import re
import sys
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, cast

import torch
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError, RevisionNotFoundError

from freshline.errors import Invalid, Unavailable
from freshline_core.models import cache
from freshline_core.models.agreement import agreement, samples
from freshline_core.models.calibration import Scorer, calibrate
from freshline_core.models.entailment import Inference
from freshline_core.models.graph import write_graph
from freshline_core.models.info import Calibration, Kind, ModelInfo
from freshline_core.models.originals import TorchRuntime, load_original
from freshline_core.models.reader import Margins
from freshline_core.models.runtimes import MIN_AGREEMENT, OnnxRuntime, Runtime, unit_length
from freshline_core.models.spans import SpanRuntime

_ENGLISH_ONLY = Calibration(0, 1, ("en",), multilingual=False)
"""Of an entailer, which gives probabilities. The probes are questions, and cannot measure it."""


class _Prompts(NamedTuple):
    query: str
    passage: str


def export(name: str, kind: Kind, folder: Path, origin: str) -> None:
    model = _steady(origin, kind)
    prompts = _prompts(name, model)
    model.tokenizer.backend_tokenizer.save(str(folder / cache.TOKENIZER))
    model.save(str(folder / cache.ORIGINAL), create_model_card=False)
    original = _reference(model, kind)
    dimensions = original(samples(kind)[:1]).shape[1]
    if kind == "reranker" and dimensions != 1:
        raise Invalid(f"it gives {dimensions} scores for a pair, and a reranker gives one")
    runtime: Runtime
    try:
        runtime, agrees = _convert(model, kind, prompts, folder)
        reason = None
    except Exception as error:  # Whatever the exporter cannot do, torch still can.
        (folder / cache.GRAPH).unlink(missing_ok=True)
        if kind in ("reader", "entailer"):
            raise Invalid(f"it cannot be run as ONNX: {_summary(error)}") from None
        runtime, agrees, reason = original, 1.0, _summary(error)
    info = ModelInfo(
        name=name,
        kind=kind,
        version=_digest(model, prompts),
        dimensions=dimensions,
        max_tokens=model.max_seq_length,
        runtime="torch" if reason else "onnx",
        agreement=agrees,
        calibration=_ENGLISH_ONLY if kind == "entailer" else calibrate(_scorer(runtime, kind, prompts)),
        query_prompt=prompts.query,
        passage_prompt=prompts.passage,
        fallback_reason=reason,
    )
    (folder / cache.INFO).write_text(info.to_json())


def _steady(name: str, kind: Kind) -> Any:
    """Weights that a checkpoint lacks, such as an unused pooler's, are drawn at random, and would alter the digest."""
    state = torch.get_rng_state()
    model = _load(name, kind)
    if kind == "embedder" and not torch.equal(state, torch.get_rng_state()):
        for weights, again in zip(model.parameters(), _load(name, kind).parameters(), strict=True):
            if not torch.equal(weights, again):
                weights.data.zero_()
    return model


def _load(name: str, kind: Kind) -> Any:
    try:
        model = load_original(name, kind)
    except Exception as error:  # Loading runs through three libraries, each with errors of its own.
        if _is_wrong_name(name, error):
            raise Invalid(_summary(error)) from None
        raise Unavailable(f"{_summary(error)} (check the name, and that the model hub can be reached)") from None
    if not hasattr(model.tokenizer, "backend_tokenizer"):
        raise Invalid("it is not a transformer with a fast tokenizer, which is needed to size passages")
    architectures = model.transformers_model.config.architectures
    if kind == "reader" and not (architectures and architectures[0].endswith("ForQuestionAnswering")):
        raise Invalid("it does not mark answers in a text; choose a model trained on SQuAD 2.0 or the like")
    if kind == "reranker" and architectures and architectures[0].endswith("Model"):
        raise Invalid("it has no trained scoring head; choose a cross-encoder")
    if kind == "entailer" and set(Inference._fields) - {
        *map(str.lower, model.transformers_model.config.id2label.values())
    }:
        raise Invalid("it does not label entailment and contradiction; choose a model trained on MultiNLI or the like")
    return model


def _is_wrong_name(name: str, error: BaseException) -> bool:
    """Whether trying again later would fail in the same way."""
    if Path(name).exists() or isinstance(error, ValueError | FileNotFoundError):
        return True
    return isinstance(error.__cause__, RepositoryNotFoundError | RevisionNotFoundError | HFValidationError)


def _summary(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__


def _prompts(name: str, model: Any) -> _Prompts:
    declared = model.prompts
    default = declared.get(model.default_prompt_name) or ""
    query = declared.get("query") or default
    passage = declared.get("document") or declared.get("passage") or default
    if not (query or passage) and re.search(r"\be5-(small|base|large)", Path(name).name.lower()):
        return _Prompts("query: ", "passage: ")  # E5 needs them, and says so only in its model card.
    return _Prompts(query, passage)


def _reference(model: Any, kind: Kind) -> Runtime:
    return Margins(SpanRuntime(model)) if kind == "reader" else TorchRuntime(model, kind)


def _convert(model: Any, kind: Kind, prompts: _Prompts, folder: Path) -> tuple[Runtime, float]:
    inputs = samples(kind)
    expected = _reference(model, kind)(inputs, prompts.query)
    write_graph(model, kind, inputs[0], folder / cache.GRAPH)
    runtime: Runtime = OnnxRuntime(folder, model.max_seq_length, threads=1)
    runtime = Margins(runtime) if kind == "reader" else runtime
    actual = runtime(inputs, prompts.query)
    agrees = agreement(kind, expected, actual)
    if not agrees >= MIN_AGREEMENT:
        raise ValueError(f"int8 agrees with the original to {agrees:.3f}, below {MIN_AGREEMENT}")
    return runtime, agrees


def _scorer(run: Runtime, kind: Kind, prompts: _Prompts) -> Scorer:
    @lru_cache(maxsize=1)
    def vectors(*texts: str) -> Any:
        return unit_length(run(texts, prompts.passage))

    def cosines(queries: Sequence[str], texts: Sequence[str]) -> Any:
        return unit_length(run(queries, prompts.query)) @ vectors(*texts).T

    def logits(queries: Sequence[str], texts: Sequence[str]) -> Any:
        return run([(query, text) for query in queries for text in texts], prompts.query).reshape(len(queries), -1)

    return cosines if kind == "embedder" else logits


def _digest(model: Any, prompts: _Prompts) -> str:
    vocabulary = sorted(model.tokenizer.get_vocab().items())
    digest = hashlib.sha256(repr((vocabulary, model.max_seq_length, *prompts)).encode())
    for weights in model.parameters():
        digest.update(weights.detach().contiguous().numpy())
    return digest.hexdigest()[:16]


def main(name: str, kind: str, folder: str, origin: str) -> int:
    torch.set_num_threads(1)  # The inputs are few and small, and a busy machine makes torch's pool crawl.
    try:
        export(name, cast(Kind, kind), Path(folder), origin)
    except (Invalid, Unavailable) as error:
        Path(folder, cache.FAILURE).write_text(str(error))
        return cache.EXIT_INVALID if isinstance(error, Invalid) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
