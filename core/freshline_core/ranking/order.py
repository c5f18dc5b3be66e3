"""One order from BM25, cosines, the text and the rerankers, in three steps that each see fewer passages.

Every step gives each passage a strength, which is never negative. Of two passages, the one that is stronger by 1 is
e times as likely to be the right one.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from freshline_core.models import ModelInfo
from freshline_core.ranking.fitted import Features, weigh
from freshline_core.ranking.signals import Scores, Signals, is_pasted
from freshline_core.text.codes import codes, identifiers
from freshline_core.text.terms import word_sequence

RERANK_DEPTH = 20
QUICK_RERANK_DEPTH = 12
STRONG_DEPTH = 8
ODDS, QUICK_ODDS = 100, 10
"""No time is spent on a passage that is this many times less likely than the best."""
RERANKERS: Final = ("reranker", "strong")
"""In the order in which they are asked."""
IDENTIFIER_BONUS = 1_000
"""More than all other signals can make up for."""

_HALF_STRENGTH = 10
"""The strength whose score is 1/2."""
_OPENING_CHARACTERS = 2_000


class Opinion(NamedTuple):
    """A reranker's scores of one candidate or more."""

    model: ModelInfo
    places: Sequence[int]
    logits: Sequence[float]

    @property
    def scaled(self) -> Scores:
        """0 for a typical unrelated passage, and 1 for a typical answer."""
        return self.model.calibration.scale(np.array(self.logits, np.float64)).clip(-1, 3)

    @property
    def endorsed(self) -> list[int]:
        """The places of those that it takes for answers."""
        return [place for place, scaled in zip(self.places, self.scaled, strict=True) if scaled >= 1]


def fuse(signals: Signals) -> Scores:
    """The first step, on what the index knows."""
    # From 1/2 to 3/2: neither age nor weight can lift an unrelated passage over a good match.
    strength = _match(signals) * (0.5 + signals.prior / (1 + signals.prior))
    return strength if is_pasted(signals.query) else strength + IDENTIFIER_BONUS * signals.identifiers


def in_conversation(fused: Scores, earlier: Scores) -> Scores:
    """`earlier` is each candidate's BM25 share for what the same person asked before."""
    return weigh("conversation", conversation_features(fused, earlier))


def conversation_features(fused: Scores, earlier: Scores) -> Features:
    """The earlier subject decides among good matches, and does little for a passage that matches poorly."""
    return {"match": fused, "earlier": earlier * (fused / (fused.max(initial=0) or 1)) ** 2}


def interleave(parts: Sequence[Scores]) -> Scores:
    """One order for a query of several parts, in which the best passage of each is as strong as the best of all."""
    best = max(each.max(initial=0) for each in parts)
    return np.asarray(np.max([each + (best - each.max(initial=0)) for each in parts], axis=0))


def weak(signals: Signals) -> NDArray[np.bool_]:
    """Which candidates match far worse than the best. One with all the words, or an identifier, never does."""
    match = _match(signals)
    is_weak: NDArray[np.bool_] = weigh("padding", {"share": match / (match.max(initial=0) or 1)}) < 0
    is_weak &= (signals.coverage < 0.999) & (signals.identifiers == 0)
    return is_weak & (not is_pasted(signals.query))  # The best match of a paragraph may be that paragraph.


def _match(signals: Signals) -> Scores:
    return weigh("paragraph match" if is_pasted(signals.query) else "match", match_features(signals))


def match_features(signals: Signals) -> Features:
    words, similarity = signals.words, signals.similarity.clip(min=0)
    # A passage with no vector yet is taken to be as close in meaning as it is in words, next to the best of each.
    if (missing := np.isnan(similarity)).all():
        similarity = words
    elif missing.any():
        similarity = np.where(missing, similarity[~missing].max() * words / (words.max() or 1), similarity)
    features = {"words": words, "similarity": similarity}
    return features if is_pasted(signals.query) else features | {"coverage": signals.coverage, "title": signals.title}


def refine(query: str, fused: Sequence[float], passages: Sequence[tuple[str | None, str, int | None]]) -> Scores:
    """The second step, once the leading passages are at hand: each one's heading, text and place in its document."""
    return np.array(fused) if is_pasted(query) else weigh("text", text_features(query, fused, passages))


def text_features(
    query: str, fused: Sequence[float], passages: Sequence[tuple[str | None, str, int | None]]
) -> Features:
    phrases, wanted = set(pairwise(word_sequence(query, "en"))), identifiers(query)
    held = [len(phrases.intersection(pairwise(word_sequence(text, "en")))) if phrases else 0 for _, text, _ in passages]
    return {
        "match": np.array(fused),
        "phrases": np.array(held) / max(len(phrases), 1),
        # A document says what a thing is before it goes into details.
        "opening": 1 / (1 + np.array([start or 0 for *_, start in passages]) / _OPENING_CHARACTERS),
        "headed": np.array([bool(wanted and wanted & {*codes((it or "").casefold())}) for it, *_ in passages]),
    }


def blend(refined: Sequence[float], opinions: Sequence[Opinion]) -> Scores:
    """The third step, if any reranker had time."""
    return weigh("reranking", reranking_features(refined, opinions)) if opinions else np.array(refined)


def reranking_features(refined: Sequence[float], opinions: Sequence[Opinion]) -> Features:
    """A reranker's least favourite gains nothing, so being cut short never drops a passage below those not scored."""
    features = {"text": np.array(refined)}
    for role, opinion in zip(RERANKERS, opinions, strict=False):
        features[role] = np.zeros(len(refined))
        features[role][list(opinion.places)] = opinion.scaled - opinion.scaled.min()
    return features


def contenders(strengths: Scores, odds: float = ODDS) -> int:
    """How many passages may yet turn out to be the best."""
    return int((strengths >= strengths.max(initial=0) - np.log(odds)).sum())


def score_of(strength: NDArray[Any]) -> Scores:
    """From 0 to 1, as a response has it."""
    scores: Scores = strength / (_HALF_STRENGTH + strength)
    return scores
