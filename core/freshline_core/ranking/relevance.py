"""Whether the best candidates bear on the query at all."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from freshline_core.models import ModelInfo
from freshline_core.ranking.fitted import Features, chance
from freshline_core.ranking.forms import form_of, is_narrative
from freshline_core.ranking.signals import Signals, is_pasted
from freshline_core.text.languages import guess_language, language_of_passage
from freshline_core.text.terms import is_unspaced, query_length

MIN_RELEVANCE = 0.5
_BARE_WORDS = 1
"""So short a text is fairly close in meaning to any short query, and nothing like it was fitted on."""
_LARGE_CORPUS = 1_000
"""From this many passages up, size no longer counts, since nothing much larger was fitted on."""


class Support(NamedTuple):
    model: str = "relevance"
    """The fitted one for this kind of query."""
    features: Features = {}  # noqa: RUF012
    """Empty if nothing speaks for any candidate."""
    is_exact: bool = False
    """A passage holds all of the query's words, or an identifier."""

    def reranked(self, scaled: Sequence[float]) -> "Support":
        """With a reranker's scores of the first passages. Only two count, since it reads more as time allows."""
        if self.model not in ("relevance", "narrative relevance") or not (self.features and len(scaled)):
            return self
        return self._replace(features={**self.features, "reranker": max(scaled[:2])})


def reads(model: ModelInfo, text: str, languages: Collection[str] = ()) -> bool:
    """Whether the model understands the text's language. Bare keywords are taken to be in the sources' `languages`."""
    default = min(languages) if languages and {"en", "none"}.isdisjoint(languages) else "en"
    return model.calibration.multilingual or guess_language(text, default) in model.calibration.languages


def support(signals: Signals, leaders: Sequence[str] = ()) -> Support:
    """`leaders` are the best passages' texts, if they are at hand. Those with no vector are judged by their words."""
    has_vector = ~np.isnan(signals.similarity)
    found = [_support(signals.at(among), leaders) for among in (has_vector, ~has_vector) if among.any()]
    return found[0] if len(found) == 1 else max(found, key=relevance, default=Support())


def _support(signals: Signals, leaders: Sequence[str]) -> Support:
    query, similarity = signals.query, signals.similarity
    features = {
        "words": float(signals.words.max()),
        "coverage": float(signals.coverage.max()),
        "known": signals.known,
        "unknown name": float(signals.has_unknown_name),
        "length": math.log1p(query_length(query)),
        "size": math.log1p(min(signals.passages, _LARGE_CORPUS)),
    }
    is_exact = bool(signals.coverage.max() > 0.999 or signals.identifiers.any()) and not is_pasted(query)
    if not np.isnan(similarity[0]):
        meaning = {"similarity": float(similarity.max()), "both": float((similarity + signals.words).max())}
        is_faint = not signals.has_known_word and meaning["similarity"] < 1
        if is_faint and leaders and query_length(leaders[0]) <= _BARE_WORDS:
            return Support()
        if leaders and (language := language_of_passage(leaders[0])) and guess_language(query, language) != language:
            return Support("foreign relevance", meaning | {"size": features["size"]}, is_exact)
        features |= meaning
    elif not signals.has_known_word:
        return Support()
    if is_pasted(query):
        return Support("paragraph relevance", features, is_exact)
    genre = "narrative " if "similarity" in features and is_narrative(leaders) else ""
    if is_unspaced(query):
        return Support(f"{genre}unspaced relevance", features, is_exact)
    return Support(f"{genre}relevance", features | form_of(query), is_exact)


def relevance(support: Support) -> float:
    """From 0 to 1, on one scale for every model, with or without vectors and reranking."""
    return 1 if support.is_exact else chance(support.model, support.features) if support.features else 0
