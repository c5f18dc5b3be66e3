"""Whether the best candidates bear on the query at all."""

from typing import NamedTuple

import numpy as np

from freshline.models import ModelInfo
from freshline.ranking.signals import Signals
from freshline.text.languages import guess_language

MIN_RELEVANCE = 0.5


class Support(NamedTuple):
    coverage: float
    similarity: float | None


def reads(model: ModelInfo, text: str) -> bool:
    """Whether the model understands the text's language."""
    return model.calibration.multilingual or guess_language(text) in model.calibration.languages


def support(query: str, signals: Signals, embedder: ModelInfo) -> Support:
    cosines = signals.dense[~np.isnan(signals.dense)]
    similarity = embedder.calibration.scale(float(cosines.max())) if len(cosines) else None
    return Support(float(signals.coverage.max(initial=0)), similarity)


def relevance(support: Support, best_rerank: float | None, reranker: ModelInfo | None) -> float:
    reranked = reranker.calibration.scale(best_rerank) if reranker and best_rerank is not None else 0
    return min(1, max(support.coverage, support.similarity or 0, reranked))
