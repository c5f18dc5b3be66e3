"""One order from BM25, cosines and the reranker.

Each signal is put on a scale of its own, not on that of the other candidates. A query that no passage matches well
in words is then decided by meaning, and the reverse; rescaling by the best candidate would hide that.
"""

import numpy as np

from freshline.models import ModelInfo
from freshline.ranking.signals import Scores, Signals, wording

RERANK_DEPTH = 10

_SIMILARITY_WEIGHT = 0.8
_PERFECT = 3
"""About the most that wording and similarity add up to."""
_CEILING = 0.8
"""Leaves a gap under the holders of an identifier that the reranker's bonus cannot bridge."""
_RERANK_BONUS = 0.05
_RERANK_SOFTNESS = 3
"""A passage this many logits behind the reranker's favourite gets 1/e of the bonus."""


def fuse(query: str, signals: Signals, embedder: ModelInfo) -> Scores:
    """A score from 0 to 1 for each candidate."""
    if len(signals.lexical) == 0:
        return np.zeros(0)
    words = wording(query, signals)
    similarity = _with_stand_ins(embedder.calibration.scale(signals.dense).clip(min=0), words)
    scores: Scores = (words + _SIMILARITY_WEIGHT * similarity) / _PERFECT
    # From 1/2 to 3/2: neither age nor weight can lift an unrelated passage over a good match.
    scores *= 0.5 + signals.prior / (1 + signals.prior)
    scores /= max(scores.max() / _CEILING, 1)
    if signals.identifiers.any():
        scores = (scores + signals.identifiers / signals.identifiers.max()) / 2
    return scores


def _with_stand_ins(similarity: Scores, words: Scores) -> Scores:
    """A passage with no vector yet is taken to be as close in meaning as it is in words, next to the best of each."""
    missing = np.isnan(similarity)
    if missing.all():
        return words
    return np.where(missing, similarity[~missing].max() * words / (words.max() or 1), similarity)


def blend(fused: Scores, reranked: Scores) -> Scores:
    """Adds a bounded bonus to the leading candidates that the reranker scored.

    Away from its training data a small reranker is worse than fusion, so it only settles close calls. No bonus is
    negative, so being cut short by the deadline never drops a candidate below those that were not scored.
    """
    scores = np.array(fused, np.float64)
    if len(reranked):
        scores[: len(reranked)] += _RERANK_BONUS * np.exp((reranked - reranked.max()) / _RERANK_SOFTNESS)
    return scores
