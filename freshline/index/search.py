"""What ranking asks of the index, in two steps whose results add up over any division into shards."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from freshline.clock import SECOND_US
from freshline.index import dense
from freshline.index.eligibility import Eligible
from freshline.index.lexical import Bm25, Matches, matching
from freshline.index.postings import Floats, Ints, Mask, Terms, locate


class Counts(NamedTuple):
    """Of the passages that the caller may see in scope."""

    passages: int
    length: float
    """Of them all together."""
    frequency: Ints
    """How many hold each term."""


class Probe(NamedTuple):
    hashes: Terms
    worth: Floats
    """Each term's weight times its idf."""
    mean_length: float
    vector: Floats | None
    depth: int
    """BM25 and the vector search each nominate this many."""
    now_us: int
    numbers: Sequence[int] | None = None
    """The passages to describe, in place of a search."""


class Nominees(NamedTuple):
    """One entry for each passage, in the order of their numbers."""

    numbers: Ints
    documents: Ints
    versions: Ints
    identities: Ints
    lexical: Floats
    dense: Floats
    """NaN where there is no vector."""
    held: Mask
    """By term and passage."""
    held_by_name: Mask
    """The same for the terms of its document's title and path."""
    name_sizes: Ints
    prior: Floats


class Corpus(Protocol):
    """All that one caller may search at one position, wherever it is held."""

    def counts(self, hashes: Terms) -> Counts: ...

    def nominees(self, probe: Probe) -> Nominees: ...


class LocalCorpus:
    def __init__(self, eligible: Eligible) -> None:
        self._eligible = eligible

    def counts(self, hashes: Terms) -> Counts:
        frequency = np.zeros(len(hashes), np.int64)
        for _, matches in matching(self._eligible, hashes):
            frequency += np.diff(matches.terms.searchsorted(np.arange(len(hashes) + 1, dtype=np.int32)))
        count, mean_length = self._eligible.statistics
        return Counts(count, count * mean_length, frequency)

    def nominees(self, probe: Probe) -> Nominees:
        eligible, bm25 = self._eligible, Bm25(self._eligible, probe.hashes, probe.worth, probe.mean_length)
        numbers = bm25.best(probe.depth) if probe.numbers is None else np.array(probe.numbers, np.int64)
        if probe.vector is not None and probe.numbers is None:
            numbers = np.concatenate([numbers, dense.nearest(eligible, probe.vector, probe.depth)])
        numbers = np.unique(numbers)
        documents, identities, lexical, held = bm25.describe(numbers)
        cosines = np.full(len(numbers), np.nan, np.float32)
        if probe.vector is not None:
            cosines = dense.cosines(eligible, probe.vector, numbers)
        by_document = _document_signals(eligible, documents, probe.hashes, probe.now_us)
        versions = eligible.version_of[documents]
        return Nominees(numbers, documents, versions, identities, lexical, cosines, held, *by_document)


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
