"""BM25 inside a mask. Its statistics count only eligible passages, so scores depend on neither how the index is
divided, nor its history, nor documents that the caller may not see."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from freshline_core.index.search.eligibility import Eligible
from freshline_core.index.segments.postings import Floats, Hashes, Ints, Mask, Postings, locate
from freshline_core.index.segments.segment import Passages
from freshline_core.ranking import BM25_B, BM25_K1


class Matches(NamedTuple):
    """Eligible postings of the query's terms in one segment: entry `i` says that `rows[i]` holds term `terms[i]`."""

    terms: Ints
    rows: Ints
    counts: NDArray[np.uint16]

    @classmethod
    def of(cls, postings: Postings, hashes: Hashes, mask: Mask) -> "Matches":
        sizes, found, counts = postings.select(hashes)
        terms, rows = np.repeat(np.arange(len(hashes)), sizes), found.astype(np.int64)
        if not len(rows) or mask.all():
            return cls(terms, rows, counts)
        keep = np.flatnonzero(mask.take(rows))
        return cls(terms.take(keep), rows.take(keep), counts.take(keep))

    def frequency(self, terms: int) -> Ints:
        return np.diff(self.terms.searchsorted(np.arange(terms + 1)))

    def mark(self, held: Mask, size: int, rows: Ints, columns: Ints) -> None:
        """Sets `held[term, column]` wherever the row that stands for that column holds the term."""
        keys, wanted = self.terms * size + self.rows, np.arange(len(held))[:, None] * size + rows
        held[:, columns] = locate(keys, wanted.ravel())[0].reshape(wanted.shape)


class Matched:
    """Where a query's terms occur: in passages, and in the names of documents."""

    def __init__(self, eligible: Eligible, hashes: Hashes) -> None:
        self.hashes = hashes
        self.passages = [(part, Matches.of(part.postings, hashes, mask)) for part, mask in eligible.passages]
        self.names = {
            each.versions: Matches.of(each.versions.titles, hashes, each.eligible) for each in eligible.judged
        }

    @property
    def frequency(self) -> Ints:
        everywhere = [*(matches for _, matches in self.passages), *self.names.values()]
        return sum((each.frequency(len(self.hashes)) for each in everywhere), np.zeros(len(self.hashes), np.int64))

    def best_named(self, worth: Floats, count: int) -> Ints:
        """The first passages of the documents whose names hold most of the query."""
        found = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
        for versions, matches in self.names.items():
            if len(matches.rows):
                scores: NDArray[Any] = np.bincount(matches.rows, worth.take(matches.terms))
                rows = np.flatnonzero(scores > 0)
                rows = rows[leading(scores[rows], count, versions.document[rows])]
                found.append((versions.lead[rows], versions.document[rows], scores[rows]))
        leads, documents, scores = map(np.concatenate, zip(*found, strict=True))
        best: Ints = leads[leading(scores, count, documents)]
        return best


class Bm25:
    def __init__(self, matched: Matched, worth: Floats, mean_length: float) -> None:
        self._terms = len(matched.hashes)
        self._parts = [(part, found, _score(part, found, worth, mean_length)) for part, found in matched.passages]

    def best(self, count: int) -> Ints:
        """The numbers of the best passages. Ties go by identity, which does not depend on the order of arrival."""
        found = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))]
        floor = np.finfo(np.float32).tiny  # A score that `count` passages have reached already rules out most others.
        for part, _, scores in self._parts:
            rows = np.flatnonzero(scores >= floor)
            if len(rows) > count:
                matching = scores[rows]
                floor = np.partition(matching, -count)[-count]
                rows = rows[matching >= floor]
            found.append((part.number[rows], part.identity[rows], scores[rows]))
        numbers, identities, scores = map(np.concatenate, zip(*found, strict=True))
        best: Ints = numbers[leading(scores, count, identities, numbers)]
        return best

    def describe(self, numbers: Ints) -> tuple[Ints, Ints, Floats, Mask]:
        """These passages' documents (0 for one that is not here), identities and scores, and `held[term, passage]`."""
        documents, identities = np.zeros((2, len(numbers)), np.int64)
        lexical, held = np.zeros(len(numbers), np.float32), np.zeros((self._terms, len(numbers)), bool)
        for part, matches, scores in self._parts:
            found, rows = locate(part.number, numbers)
            columns, rows = np.flatnonzero(found)[part.alive[rows]], rows[part.alive[rows]]
            if len(rows):
                documents[columns], identities[columns] = part.document[rows], part.identity[rows]
                lexical[columns] = scores[rows]
                matches.mark(held, len(part), rows, columns)
        return documents, identities, lexical, held


def leading(scores: NDArray[Any], count: int, *ties: Ints) -> Ints:
    """The places of the highest scores, best first. Among equals the lowest of `ties` lead."""
    places = np.arange(len(scores))
    if len(scores) > count > 0:
        places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return places[np.lexsort((*(tie[places] for tie in reversed(ties)), -scores[places]))[:count]]


def _score(part: Passages, matches: Matches, worth: Floats, mean_length: float) -> Floats:
    counts = matches.counts.astype(np.float32)
    saturation = part.length.take(matches.rows) * np.float32(BM25_K1 * BM25_B / mean_length)
    saturation += counts + np.float32(BM25_K1 * (1 - BM25_B))
    return np.bincount(matches.rows, worth.take(matches.terms) * counts / saturation, len(part)).astype(np.float32)
