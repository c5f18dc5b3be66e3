"""Whether the best candidates bear on the query at all.

Evidence is measured in units of the bar that it must clear: about what the best passage of a corpus on other subjects
reaches by chance. So 1 is borderline, and relevance is half the evidence.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from freshline.models import ModelInfo
from freshline.ranking.signals import LARGE_CORPUS, Signals, wording
from freshline.text.languages import guess_language

MIN_RELEVANCE = 0.5
_CERTAIN = 2.0

# The bars in a large corpus. Similarity and reranker scores are on their model's calibrated scale.
_WORDING_BAR = 0.53
_CHINESE_WORDING_BAR = 0.59  # Single characters match by chance more often than words do.
_UNREAD_WORDING_BAR = 0.45  # Unfitted languages: where no vector will ever make up for a miss, lean towards answering.
_SIMILARITY_BAR = 0.8
_JOINT_BAR = 1.12
_RERANK_BAR = 0.8
_RERANK_WEIGHT = 0.25
_NAMED_BONUS = 0.5
"""Words alone miss a paraphrase, but a query that names the best match's document is on a subject that is covered."""


class Support(NamedTuple):
    joint: float
    """The best evidence from a passage's words and meaning together, which a reranker may raise or lower."""
    floor: float
    """Evidence that stands whatever a reranker says: all the query's words, an identifier, or a close paraphrase."""


def reads(model: ModelInfo, text: str, languages: Collection[str] = ()) -> bool:
    """Whether the model understands the text's language. Bare keywords are taken to be in the sources' `languages`."""
    default = min(languages) if languages and {"en", "none"}.isdisjoint(languages) else "en"
    return model.calibration.multilingual or guess_language(text, default) in model.calibration.languages


def support(query: str, signals: Signals, embedder: ModelInfo) -> Support:
    if len(signals.coverage) == 0:
        return Support(0.0, 0.0)
    # The best match by chance grows with the logarithm of the corpus: from nothing in words, from halfway in meaning.
    size = math.log1p(min(max(signals.passages, 1), LARGE_CORPUS)) / math.log1p(LARGE_CORPUS)
    crowding = 0.55 + 0.45 * size
    words, similarity = wording(query, signals), embedder.calibration.scale(signals.dense)
    by_words = words / (_wording_bar(query, embedder) * size) + _NAMED_BONUS * (signals.named & (words == words.max()))
    joint = np.where(np.isnan(similarity), by_words, (words + similarity) / (_JOINT_BAR * crowding))
    exact = signals.coverage.max() > 0.999 or signals.identifiers.any()
    paraphrase = np.nan_to_num(similarity).max() / (_SIMILARITY_BAR * crowding)
    return Support(float(joint.max()), _CERTAIN if exact else float(paraphrase))


def _wording_bar(query: str, embedder: ModelInfo) -> float:
    if guess_language(query) == "zh":
        return _CHINESE_WORDING_BAR
    return _WORDING_BAR if reads(embedder, query) else _UNREAD_WORDING_BAR


def relevance(support: Support, best_rerank: float | None, reranker: ModelInfo | None) -> float:
    """From 0 to 1, on one scale for every model, with or without vectors and reranking."""
    joint = support.joint
    if reranker and best_rerank is not None:
        joint += _RERANK_WEIGHT * (max(reranker.calibration.scale(best_rerank), 0) - _RERANK_BAR)
    return min(max(joint, support.floor, 0) / _CERTAIN, 1)
