"""From a mask to candidates in fused order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from freshline import ranking
from freshline.clock import SECOND_US
from freshline.index import dense
from freshline.index.eligibility import Eligible
from freshline.index.lexical import Bm25, Matches
from freshline.index.postings import Floats, Ints, Mask, Terms, locate
from freshline.models import ModelInfo
from freshline.query.messages import SCORED
from freshline.text.terms import query_terms


class Candidates(NamedTuple):
    """Best first."""

    scored: np.ndarray
    documents: Ints
    support: ranking.Support


class Meaning(NamedTuple):
    """The query's vector, and the passages nearest to it."""

    vector: Floats
    nearest: Ints


class Lexical:
    """The first stage, which needs no model."""

    def __init__(self, eligible: Eligible, text: str, count: int) -> None:
        self._eligible, self._text = eligible, text
        self._terms = query_terms(text, eligible.languages)
        self._bm25 = Bm25(eligible, self._terms.hashes, self._terms.weights)
        self._best = self._bm25.best(count)

    def fused(
        self, embedder: ModelInfo, meaning: Meaning | None, now_us: int, nominees: Sequence[int] | None = None
    ) -> Candidates:
        eligible, terms, idf = self._eligible, self._terms, self._bm25.idf
        numbers = self._best
        if nominees is not None:
            numbers = np.array(nominees, np.int64)
        elif meaning:
            numbers = np.concatenate([numbers, meaning.nearest])
        numbers = np.unique(numbers)
        documents, identities, lexical, held = self._bm25.describe(numbers)
        held_by_title, title_sizes, prior = _document_signals(eligible, documents, terms.hashes, now_us)
        signals = ranking.Signals(
            lexical=lexical,
            dense=dense.cosines(eligible, meaning.vector, numbers) if meaning else np.full(len(numbers), np.nan),
            identifiers=held[terms.identifiers].sum(axis=0),
            coverage=terms.coverage(idf, held),
            title=terms.coverage(idf, held_by_title),
            named=held_by_title.sum(axis=0) >= np.maximum(title_sizes, 1),
            prior=prior,
            passages=eligible.statistics[0],
            ideal_lexical=float(terms.weights @ idf),
        )
        scored = np.zeros(len(numbers), SCORED)
        scored["passage"], scored["lexical"], scored["dense"] = numbers, signals.lexical, signals.dense
        scored["fused"] = ranking.fuse(self._text, signals, embedder)
        order = np.lexsort((identities, -scored["fused"]))
        return Candidates(scored[order], documents[order], ranking.support(self._text, signals, embedder))


def _document_signals(eligible: Eligible, documents: Ints, hashes: Terms, now_us: int) -> tuple[Mask, Ints, Floats]:
    """Which of the terms each candidate's title holds, how many it has in all, and the candidate's prior."""
    wanted, places = np.unique(eligible.version_of[documents], return_inverse=True)
    held, prior = np.zeros((len(hashes), len(wanted)), bool), np.ones(len(wanted), np.float32)
    sizes = np.zeros(len(wanted), np.int64)
    tuned = [source for source in eligible.sources if source.policy.weight != 1 or source.policy.recency_half_life]
    for versions in (segment.versions for segment in eligible.snapshot.segments):
        found, rows = locate(versions.number, wanted)
        if not len(rows):
            continue
        columns = np.flatnonzero(found)
        Matches.of(versions.titles, hashes).mark(held, len(versions), rows, columns)
        sizes[columns] = versions.title_sizes[rows]
        for source in tuned:
            mine = versions.source[rows] == source.number
            age_s = np.maximum(now_us - versions.dated_us[rows[mine]], 0) / SECOND_US
            prior[columns[mine]] = source.policy.weight * 0.5 ** (age_s / (source.policy.recency_half_life or np.inf))
    return held[:, places], sizes[places], prior[places]
