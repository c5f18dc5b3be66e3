"""One order from BM25, cosines and the rerankers.

Each signal is put on a scale of its own, not on that of the other candidates. A query that no passage matches well
in words is then decided by meaning, and the reverse; rescaling by the best candidate would hide that. A passage's
strength is a weighted sum of signals, and its score is that strength pressed between 0 and 1.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from freshline.models import ModelInfo
from freshline.ranking.signals import Scores, Signals, wording

RERANK_DEPTH = 20
QUICK_RERANK_DEPTH = 8
STRONG_DEPTH = 8

_SIMILARITY_WEIGHT = 0.6
_RERANKER_WEIGHT = 0.6
"""For each of the two. Away from its training data a reranker alone is worse than fusion, so it never decides alone."""
_OPENING_WEIGHT = 0.25
_OPENING_CHARACTERS = 2_000
"""A document says what a thing is before it goes into details. This far in, half of that advantage is gone."""
_HEADED_WEIGHT = 0.25
_IDENTIFIER_BONUS = 5
"""More than the other signals can make up for."""
_WEAK_SHARE = 0.4
"""Of the best candidate's match. Below it, a passage would only pad the list."""


class Opinion(NamedTuple):
    """A reranker's scores of one candidate or more."""

    model: ModelInfo
    places: Sequence[int]
    logits: Sequence[float]

    @property
    def scaled(self) -> Scores:
        """0 for a typical unrelated passage, and 1 for a typical answer."""
        return self.model.calibration.scale(np.array(self.logits, np.float64)).clip(0, 2)

    @property
    def endorsed(self) -> list[int]:
        """The places of those that it takes for answers."""
        return [place for place, scaled in zip(self.places, self.scaled, strict=True) if scaled >= 1]


def fuse(query: str, signals: Signals, embedder: ModelInfo) -> Scores:
    """A score from 0 to 1 for each candidate."""
    if len(signals.lexical) == 0:
        return np.zeros(0)
    # From 1/2 to 3/2: neither age nor weight can lift an unrelated passage over a good match.
    strength = _match(query, signals, embedder) * (0.5 + signals.prior / (1 + signals.prior))
    if signals.identifiers.any():
        strength = strength / max(strength.max() / 2, 1) + _IDENTIFIER_BONUS * signals.identifiers
    return score_of(strength)


def weak(query: str, signals: Signals, embedder: ModelInfo) -> NDArray[np.bool_]:
    """Which candidates match far worse than the best. One with all the words, or an identifier, never does."""
    match = _match(query, signals, embedder)
    is_weak: NDArray[np.bool_] = match < _WEAK_SHARE * match.max(initial=0)
    is_weak &= (signals.coverage < 0.999) & (signals.identifiers == 0)
    return is_weak


def blend(fused: Sequence[float], starts: Sequence[int], headed: Sequence[bool], opinions: Sequence[Opinion]) -> Scores:
    """The scores once the leading passages are at hand: where each starts, whether its heading holds an identifier
    of the query, and what the rerankers make of it.

    A reranker's least favourite gains nothing, so being cut short never drops a passage below those not scored.
    """
    strength = strength_of(fused)
    strength += np.minimum(strength, 1) * _OPENING_WEIGHT / (1 + np.array(starts) / _OPENING_CHARACTERS)
    strength += _HEADED_WEIGHT * np.array(headed)
    for opinion in opinions:
        strength[list(opinion.places)] += _RERANKER_WEIGHT * (opinion.scaled - opinion.scaled.min())
    return score_of(strength)


def _match(query: str, signals: Signals, embedder: ModelInfo) -> Scores:
    words = wording(query, signals)
    similarity = _with_stand_ins(embedder.calibration.scale(signals.dense).clip(min=0), words)
    match: Scores = words + _SIMILARITY_WEIGHT * similarity
    return match


def _with_stand_ins(similarity: Scores, words: Scores) -> Scores:
    """A passage with no vector yet is taken to be as close in meaning as it is in words, next to the best of each."""
    missing = np.isnan(similarity)
    if missing.all():
        return words
    return np.where(missing, similarity[~missing].max() * words / (words.max() or 1), similarity)


def strength_of(scores: float | Sequence[float]) -> Scores:
    pressed = np.minimum(np.array(scores, np.float64), 1 - 1e-6)
    strength: Scores = pressed / (1 - pressed)
    return strength


def score_of(strength: NDArray[Any]) -> Scores:
    scores: Scores = strength / (1 + strength)
    return scores
