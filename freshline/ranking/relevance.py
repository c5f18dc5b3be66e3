"""Whether the best candidates bear on the query at all.

Evidence is measured in units of the bar that it must clear: about what the best passage of a corpus on other subjects
reaches by chance. So 1 is borderline, and relevance is half the evidence.
"""

import math
import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from freshline.models import ModelInfo
from freshline.ranking.signals import LARGE_CORPUS, Signals, wording
from freshline.text.languages import guess_language

MIN_RELEVANCE = 0.5
_CERTAIN = 2.0

# The bars in a large corpus. Similarity and reranker scores are on their model's calibrated scale.
_WORDING_BAR = 0.38
_CHINESE_WORDING_BAR = 0.35
_UNREAD_WORDING_BAR = 0.33  # Unfitted languages: where no vector will ever make up for a miss, lean towards answering.
_JOINT_BAR = 0.74
_MULTILINGUAL_BAR = 1.0  # Such models find all texts of one kind more alike.
_CHINESE_SIMILARITY_BAR = 1.2  # The more so in Chinese, where words tell better. This is for asking across languages.
_WORDING_WEIGHT = 0.65
_RERANK_BAR = 0.1
_RERANK_WEIGHT = 0.3
_STRANGER_BAR = 1.25
"""The multiple of the bar for a question about someone or something that no document names."""
_OWN_CASE = re.compile(r"\b(?:I|i(?=['’ ])|[Mm][ye]|[Oo]ur|[Ww]e)\b")
_OWN_CASE_BAR = 0.7
"""The share of the bar for a question about the asker's own case, which is seldom put in the documents' words."""


class Support(NamedTuple):
    evidence: float
    """The best from a passage's words and meaning together, which a reranker may raise or lower."""
    is_exact: bool = False
    """A passage holds all of the query's words or an identifier, which stands whatever a reranker says."""
    weak: frozenset[int] = frozenset()
    """The numbers of the passages that would only pad the list."""


def reads(model: ModelInfo, text: str, languages: Collection[str] = ()) -> bool:
    """Whether the model understands the text's language. Bare keywords are taken to be in the sources' `languages`."""
    default = min(languages) if languages and {"en", "none"}.isdisjoint(languages) else "en"
    return model.calibration.multilingual or guess_language(text, default) in model.calibration.languages


def is_own_case(query: str) -> bool:
    return bool(_OWN_CASE.search(query))


def support(query: str, signals: Signals, embedder: ModelInfo) -> Support:
    if len(signals.coverage) == 0:
        return Support(0.0)
    # The best match by chance grows with the logarithm of the corpus: from nothing in words, from halfway in meaning.
    size = math.log1p(min(max(signals.passages, 1), LARGE_CORPUS)) / math.log1p(LARGE_CORPUS)
    words, similarity = wording(query, signals), embedder.calibration.scale(signals.dense)
    by_words = words / (_wording_bar(query, embedder) * size)
    crowding = 0.55 + 0.45 * size
    if guess_language(query) == "zh":
        with_vectors = np.maximum(by_words, similarity / (_CHINESE_SIMILARITY_BAR * crowding))
    else:
        bar = _MULTILINGUAL_BAR if embedder.calibration.multilingual else _JOINT_BAR
        bar *= min(crowding, _OWN_CASE_BAR) if is_own_case(query) else crowding
        bar *= _STRANGER_BAR if signals.names_a_stranger else 1
        with_vectors = (_WORDING_WEIGHT * words + similarity) / bar
    evidence = np.where(np.isnan(similarity), by_words, with_vectors)
    return Support(float(evidence.max()), bool(signals.coverage.max() > 0.999 or signals.identifiers.any()))


def _wording_bar(query: str, embedder: ModelInfo) -> float:
    if guess_language(query) == "zh":
        return _CHINESE_WORDING_BAR
    return _WORDING_BAR if reads(embedder, query) else _UNREAD_WORDING_BAR


def relevance(support: Support, best_rerank: float | None = None) -> float:
    """From 0 to 1, on one scale for every model, with or without vectors and reranking, whose score is a scaled one."""
    evidence = _CERTAIN if support.is_exact else support.evidence
    if best_rerank is not None and not support.is_exact:
        evidence += _RERANK_WEIGHT * (best_rerank - _RERANK_BAR)
    return min(max(evidence, 0) / _CERTAIN, 1)
