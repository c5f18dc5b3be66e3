"""From a corpus to candidates in fused order."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from freshline import ranking
from freshline.index.postings import Floats, Ints
from freshline.index.search import Corpus, Probe
from freshline.models import ModelInfo
from freshline.query.messages import SCORED
from freshline.text.terms import query_terms


class Candidates(NamedTuple):
    """Best first."""

    scored: np.ndarray
    documents: Ints
    versions: Ints
    support: ranking.Support
    corrected_query: str | None = None


class Asking(NamedTuple):
    text: str
    languages: Collection[str]
    embedder: ModelInfo
    embed: Callable[[str], Floats] | None
    """`None` leaves out the dense stage."""
    depth: int
    now_us: int
    numbers: Sequence[int] | None = None
    """The candidates, where a replay takes them from the record."""


def find_candidates(corpus: Corpus, asking: Asking) -> Candidates:
    text, embedder = asking.text, asking.embedder
    terms = query_terms(text, asking.languages)
    counts = corpus.counts(terms.hashes)
    idf = np.log1p((counts.passages - counts.frequency + 0.5) / (counts.frequency + 0.5))
    worth, mean_length = (terms.weights * idf).astype(np.float32), max(counts.length, 1) / max(counts.passages, 1)
    vector = asking.embed(text) if asking.embed else None
    found = corpus.nominees(
        Probe(terms.hashes, worth, mean_length, vector, asking.depth, asking.now_us, asking.numbers)
    )
    signals = ranking.Signals(
        lexical=found.lexical,
        dense=found.dense,
        identifiers=found.held[terms.identifiers].sum(axis=0),
        coverage=terms.coverage(idf, found.held),
        title=terms.coverage(idf, found.held_by_name),
        named=found.held_by_name.sum(axis=0) >= np.maximum(found.name_sizes, 1),
        prior=found.prior,
        passages=counts.passages,
        ideal_lexical=float(terms.weights @ idf),
    )
    scored = np.zeros(len(found.numbers), SCORED)
    scored["passage"], scored["lexical"], scored["dense"] = found.numbers, signals.lexical, signals.dense
    scored["fused"] = ranking.fuse(text, signals, embedder)
    order = np.lexsort((found.identities, -scored["fused"]))
    support = ranking.support(text, signals, embedder)
    return Candidates(scored[order], found.documents[order], found.versions[order], support)
