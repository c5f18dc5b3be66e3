"""What the index measures for ranking."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from freshline_core.text.terms import query_length

Scores = NDArray[np.floating[Any]]

NOMINEES = 100
"""BM25 and the vector search each name this many passages, and every one is then scored on both."""
BM25_K1 = 0.9
BM25_B = 0.6
_TYPED_WORDS = 30


@dataclass(frozen=True)
class Signals:
    """One entry for each candidate passage. Each is on a scale of its own, and not on that of the other candidates.

    A query that no passage matches well in words is then decided by meaning, as one in another language is.
    """

    query: str
    words: Scores
    """BM25, as a share of the most that the query could score. A term of its document's name counts as its own."""
    similarity: Scores
    """0 for the embedder's typical unrelated passage, and 1 for its typical answer. NaN without a vector."""
    identifiers: NDArray[Any]
    """How many of the query's identifiers it holds."""
    coverage: Scores
    """The idf-weighted share of the query's terms that it holds, from `QueryTerms.coverage`: 1 if it has them all."""
    title: Scores
    """The same share for its document's title and path."""
    prior: Scores
    """The source's weight times the decay with age; 1 by default."""
    passages: int
    """How many the caller may see in scope. Among few, a weak match is less likely to be chance."""
    known: float = 1
    """The coverage of them all together."""
    has_unknown_name: bool = False
    """The query has a proper name that none of them holds."""
    has_known_word: bool = True
    """Other than a function word."""

    def at(self, places: NDArray[Any]) -> Self:
        arrays: dict[str, Any] = {name: it[places] for name, it in vars(self).items() if isinstance(it, np.ndarray)}
        return replace(self, **arrays)


def is_pasted(query: str) -> bool:
    """A paragraph asks for its like. It has no one identifier that matters, and rerankers have not learnt such."""
    return query_length(query) > _TYPED_WORDS
