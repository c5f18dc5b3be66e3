"""One order from BM25, cosines and the reranker."""

import numpy as np

from freshline.models import ModelInfo
from freshline.ranking.signals import Scores, Signals

RERANK_DEPTH = 10


def fuse(query: str, signals: Signals, embedder: ModelInfo) -> Scores:
    if len(signals.lexical) == 0:
        return np.zeros(0)
    lexical = signals.lexical / max(signals.lexical.max(), 1e-9)
    embedded = ~np.isnan(signals.dense)
    dense = lexical.copy()
    if embedded.any():
        cosines = signals.dense[embedded]
        dense[embedded] = (cosines - cosines.min()) / max(np.ptp(cosines), 0.2)
    scores: Scores = (lexical + dense) / 2 * signals.prior
    return (scores + signals.identifiers) / (1 + signals.identifiers.max())


def blend(fused: Scores, reranked: Scores) -> Scores:
    scores = fused.astype(np.float64)
    if len(reranked) > 1:
        scores[: len(reranked)] += 0.02 * (reranked - reranked.min())
    return scores
