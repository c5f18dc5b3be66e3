"""The model that marks a question's answer in a text, or says that there is none."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from freshline_core.models import cache
from freshline_core.models.runtimes import Input, OnnxRuntime, Rows, Runtime

_MAX_ANSWER_TOKENS = 60
_STARTS = 16


class Reading(NamedTuple):
    margin: float
    """The logit of the best answer, less that of there being none."""
    starts: Sequence[tuple[int, float]] = ()
    """The likeliest places in the text at which the answer starts, each with its chance if there is one."""


class Reader:
    def __init__(self, name: str, *, threads: int = 1) -> None:
        folder, self.info = cache.locate(name, "reader")
        self._run = OnnxRuntime(folder, self.info.max_tokens, threads)

    def readings(self, question: str, texts: Sequence[str]) -> list[Reading]:
        asked = f"{question[:1].upper()}{question[1:].rstrip(' ?.')}?"  # As the questions that it learnt from.
        return [_read(self._run, encoding) for encoding in self._run.tokenise([(asked, text) for text in texts])]


class Margins(Runtime):
    """A reader as a scorer of pairs, so that it can be checked and calibrated like one."""

    def __init__(self, spans: Runtime) -> None:
        self._spans = spans

    def tokenise(self, inputs: Sequence[Input], prompt: str = "") -> Any:
        return self._spans.tokenise(inputs, prompt)

    def run(self, tokens: Any) -> Rows:
        return np.array([[_read(self._spans, encoding).margin] for encoding in tokens], np.float32)


def _read(spans: Runtime, encoding: Any) -> Reading:
    starts, ends = spans.run([encoding]).reshape(2, -1)
    text = np.flatnonzero([sequence == 1 for sequence in encoding.sequence_ids])
    if not len(text):
        return Reading(-float(starts[0] + ends[0]))
    length = text[None, :] - text[:, None]
    logits = np.where((length >= 0) & (length < _MAX_ANSWER_TOKENS), starts[text, None] + ends[None, text], -np.inf)
    odds = np.exp(logits - logits.max()).sum(axis=1)
    likeliest = [(encoding.offsets[text[at]][0], float(odds[at] / odds.sum())) for at in np.argsort(-odds)[:_STARTS]]
    return Reading(float(logits.max() - starts[0] - ends[0]), likeliest)
