"""BM25 inside a mask. Its statistics count only eligible passages, so scores depend on neither how the index is
divided, nor its history, nor documents that the caller may not see."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from freshline.index.eligibility import Counted, Eligible
from freshline.index.postings import Floats, Ints, Mask, Postings, Terms, locate
from freshline.index.segment import Passages
from freshline.ranking import BM25_B, BM25_K1


class Matches(NamedTuple):
    """Postings of the query's terms in one segment: entry `i` says that row `rows[i]` holds term `terms[i]`."""

    terms: NDArray[np.int32]
    rows: Ints
    counts: NDArray[np.uint16]

    @classmethod
    def of(cls, postings: Postings, hashes: Terms) -> "Matches":
        sizes, rows, counts = postings.select(hashes)
        return cls(np.repeat(np.arange(len(hashes), dtype=np.int32), sizes), rows.astype(np.intp), counts)

    def inside(self, eligible: Counted) -> "Matches":
        if eligible.passages == len(eligible.mask):
            return self
        keep = np.flatnonzero(eligible.mask.take(self.rows))
        return Matches(self.terms.take(keep), self.rows.take(keep), self.counts.take(keep))

    def mark(self, held: Mask, size: int, rows: Ints, columns: Ints) -> None:
        """Sets `held[term, column]` wherever the row that stands for that column holds the term."""
        column_of = np.full(size, -1, np.int32)
        column_of[rows] = columns
        found = column_of.take(self.rows)
        hits = np.flatnonzero(found >= 0)
        held[self.terms[hits], found[hits]] = True


def matching(eligible: Eligible, hashes: Terms) -> list[tuple[Passages, Matches]]:
    return [(part, Matches.of(part.postings, hashes).inside(counted)) for part, counted in eligible.passages]


class Bm25:
    def __init__(self, eligible: Eligible, hashes: Terms, worth: Floats, mean_length: float) -> None:
        self._terms = len(hashes)
        self._parts = [
            (part, found, _score(part, found, worth, mean_length)) for part, found in matching(eligible, hashes)
        ]

    def best(self, count: int) -> Ints:
        """The numbers of the best passages. Ties go by identity, which does not depend on the order of arrival."""
        found = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
        floor = np.finfo(np.float64).tiny  # A score that `count` passages have reached already rules out most others.
        for part, _, scores in self._parts:
            rows = np.flatnonzero(scores >= floor)
            if len(rows) > count:
                matching = scores[rows]
                floor = np.partition(matching, -count)[-count]
                rows = rows[matching >= floor]
            found.append((part.number[rows], part.identity[rows], scores[rows]))
        numbers, identities, scores = map(np.concatenate, zip(*found, strict=True))
        best: Ints = numbers[np.lexsort((identities, -scores))[:count]]
        return best

    def describe(self, numbers: Ints) -> tuple[Ints, Ints, Floats, Mask]:
        """These eligible passages' documents, identities and scores, and `held[term, passage]`."""
        documents, identities = np.zeros(len(numbers), np.int64), np.zeros(len(numbers), np.int64)
        lexical, held = np.zeros(len(numbers), np.float32), np.zeros((self._terms, len(numbers)), bool)
        for part, matches, scores in self._parts:
            found, rows = locate(part.number, numbers)
            if len(rows):
                documents[found], identities[found], lexical[found] = (
                    part.document[rows],
                    part.identity[rows],
                    scores[rows],
                )
                matches.mark(held, len(part), rows, np.flatnonzero(found))
        return documents, identities, lexical, held


def _score(part: Passages, matches: Matches, worth: Floats, mean_length: float) -> NDArray[np.float64]:
    counts = matches.counts.astype(np.float32)
    saturation = part.length.take(matches.rows)
    saturation *= np.float32(BM25_K1 * BM25_B / mean_length)
    saturation += counts + np.float32(BM25_K1 * (1 - BM25_B))
    return np.asarray(np.bincount(matches.rows, worth.take(matches.terms) * counts / saturation, len(part)), np.float64)
