"""What the index measures for ranking."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from freshline.text.terms import query_length

Scores = NDArray[np.floating[Any]]

NOMINEES = 100
"""BM25 and the vector search each name this many passages, and every one is then scored on both."""
BM25_K1 = 0.9
BM25_B = 0.6
LARGE_CORPUS = 1_000
"""From this many passages up, the bar for relevance stays where it is."""
_SHORT_QUERY_WORDS = 7


@dataclass(frozen=True)
class Signals:
    """One entry for each candidate passage."""

    lexical: Scores
    """BM25 with Lucene's idf and without the factor k1 + 1. A term of its document's name counts as one of its own."""
    dense: Scores
    """The cosine; NaN where the passage has no vector yet or the dense stage was skipped."""
    identifiers: NDArray[Any]
    """How many of the query's identifiers it holds."""
    coverage: Scores
    """The idf-weighted share of the query's terms that it holds, from `QueryTerms.coverage`: 1 if it has them all."""
    title: Scores
    """The same share for its document's title and path."""
    prior: Scores
    """The source's weight times the decay with age; 1 by default."""
    ideal_lexical: float
    """The sum of weight times idf over the query's terms, absent words included: the bound of `lexical`."""
    passages: int = LARGE_CORPUS
    """How many passages the caller may see in scope: BM25's N. Among few, a weak match is less likely to be chance."""
    names_a_stranger: bool = False
    """The query has a proper name that none of them holds."""


def wording(query: str, signals: Signals) -> Scores:
    """How well each passage's words match: about 0.4 by chance in a large corpus, and 0.8 for a good answer."""
    share = signals.lexical.astype(np.float64) / (signals.ideal_lexical or 1)
    # No passage holds as much of a long query as of a short one, whether it is relevant or not.
    allowance: float = max(query_length(query) / _SHORT_QUERY_WORDS, 1) ** 0.6
    return (share + signals.coverage / 4 + signals.title / 8) * allowance
