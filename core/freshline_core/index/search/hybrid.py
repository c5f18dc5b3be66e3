"""What ranking asks of the index, in two steps whose results add up over any division into shards."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from freshline_core.clock import SECOND_US
from freshline_core.index.search import dense
from freshline_core.index.search.eligibility import Eligible
from freshline_core.index.search.lexical import Bm25, Matched, leading
from freshline_core.index.segments.postings import Floats, Hashes, Ints, Mask

_DEPTH_PER_NAME = 5


class TermStatistics(NamedTuple):
    """Of the passages that the caller may see in scope."""

    passages: int
    length: float
    """Of them all together."""
    frequency: Ints
    """How many hold each term, plus how many documents have it in their name."""

    @classmethod
    def gathered(cls, parts: Sequence["TermStatistics"]) -> "TermStatistics":
        passages, lengths, frequencies = zip(*parts, strict=True)
        return cls(sum(passages), sum(lengths), np.sum(frequencies, axis=0))


class Probe(NamedTuple):
    hashes: Hashes
    worth: Floats
    """Each term's weight times its idf."""
    mean_length: float
    vector: Floats | None
    depth: int
    """BM25 and the vector search each nominate this many, and documents' names a fifth of it."""
    now_us: int
    numbers: Sequence[int] | None = None
    """The passages to describe, in place of a search. Those that are not eligible are left out."""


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
    prior: Floats
    is_near: Mask
    is_named: Mask
    """Whether it was nominated for its vector, and for its document's name."""

    def at(self, places: Ints) -> "Nominees":
        return Nominees(*(column.take(places, axis=-1) for column in self))  # type: ignore[arg-type]

    @classmethod
    def joined(cls, parts: Sequence["Nominees"]) -> "Nominees":
        """Each passage once, in the order of their numbers."""
        found = cls(*(np.concatenate(columns, axis=-1) for columns in zip(*parts, strict=True)))
        return found.at(np.unique(found.numbers, return_index=True)[1])

    @classmethod
    def gathered(cls, parts: Sequence["Nominees"], probe: Probe) -> "Nominees":
        """Those that one holder of all the shards would have nominated."""
        found = cls.joined(parts)
        if probe.numbers is not None:
            return found
        by_name = probe.worth.astype(np.float64) @ found.held_by_name
        contests = (
            (found.lexical > 0, found.lexical, probe.depth, (found.identities, found.numbers)),
            (found.is_near, found.dense, probe.depth, (found.numbers,)),
            (found.is_named, by_name, probe.depth // _DEPTH_PER_NAME, (found.documents,)),
        )
        winners = [
            np.flatnonzero(entered)[leading(scores[entered], count, *(tie[entered] for tie in ties))]
            for entered, scores, count, ties in contests
        ]
        return found.at(np.unique(np.concatenate(winners)))


class Corpus(Protocol):
    """All that one caller may search at one position, wherever it is held."""

    def counts(self, hashes: Hashes) -> TermStatistics: ...

    def nominees(self, probe: Probe) -> Nominees: ...


class Search:
    """The corpus of the shards that are held here."""

    def __init__(self, eligible: Eligible) -> None:
        self.eligible = eligible
        self._matched: dict[bytes, Matched] = {}

    def counts(self, hashes: Hashes) -> TermStatistics:
        return TermStatistics(*self.eligible.totals, self._match(hashes).frequency)

    def nominees(self, probe: Probe) -> Nominees:
        eligible, matched = self.eligible, self._match(probe.hashes)
        nearest = None
        if probe.vector is not None and probe.numbers is None:
            nearest = dense.Nearest(eligible, probe.vector, probe.depth)
        bm25 = Bm25(matched, probe.worth, probe.mean_length)
        near = named = np.zeros(0, np.int64)
        if probe.numbers is None:
            best, named = bm25.best(probe.depth), matched.best_named(probe.worth, probe.depth // _DEPTH_PER_NAME)
            near = nearest.numbers() if nearest else near
            numbers = np.unique(np.concatenate([best, near, named]))
        else:
            numbers = np.unique(np.array(probe.numbers, np.int64))
        documents, identities, lexical, held = bm25.describe(numbers)
        cosines = np.full(len(numbers), np.nan, np.float32)
        if probe.vector is not None:
            cosines = dense.cosines(eligible, probe.vector, numbers)
        versions, by_name, prior = self._describe(documents, matched, probe.now_us)
        reasons = np.zeros((2, len(numbers)), bool)
        reasons[0, numbers.searchsorted(near)] = reasons[1, numbers.searchsorted(named)] = True
        found = Nominees(numbers, documents, versions, identities, lexical, cosines, held, by_name, prior, *reasons)
        return found if versions.all() else found.at(np.flatnonzero(versions))

    def _match(self, hashes: Hashes) -> Matched:
        if (key := hashes.tobytes()) not in self._matched:
            self._matched[key] = Matched(self.eligible, hashes)
        return self._matched[key]

    def _describe(self, documents: Ints, matched: Matched, now_us: int) -> tuple[Ints, Mask, Floats]:
        """Each one's eligible version or 0, which of the terms its name holds, and its prior."""
        numbers = np.zeros(len(documents), np.int64)
        held, prior = np.zeros((len(matched.hashes), len(documents)), bool), np.ones(len(documents), np.float32)
        sources = self.eligible.snapshot.sources.values()
        tuned = [source for source in sources if source.policy.weight != 1 or source.policy.recency_half_life]
        for (versions, *_), columns, rows in self.eligible.versions_of(documents):
            numbers[columns] = versions.number[rows]
            matched.names[versions].mark(held, len(versions), rows, columns)
            for source in tuned:
                mine = versions.source[rows] == source.number
                age_s = np.maximum(now_us - versions.dated_us[rows[mine]], 0) / SECOND_US
                half_life_s = source.policy.recency_half_life or np.inf
                prior[columns[mine]] = source.policy.weight * 0.5 ** (age_s / half_life_s)
        return numbers, held, prior
