"""An inverted index as a sparse matrix: a column for each term, a row for each passage or document."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Terms = NDArray[np.uint64]


def locate(sorted_keys: NDArray[np.generic], keys: NDArray[np.generic]) -> tuple[Mask, Ints]:
    """Which of `keys` are present, and where those are."""
    if not len(sorted_keys):
        return np.zeros(len(keys), bool), np.zeros(0, np.int64)
    places = np.minimum(sorted_keys.searchsorted(keys), len(sorted_keys) - 1)
    found: Mask = sorted_keys[places] == keys
    return found, places[found]


def unpack_terms(packed: Terms) -> tuple[Terms, NDArray[np.uint16]]:
    return packed >> np.uint64(16), packed.astype(np.uint16)


@dataclass(frozen=True)
class Postings:
    """The arrays of a compressed sparse column matrix, and the sorted term of each column."""

    terms: Terms
    starts: NDArray[np.int32]
    rows: NDArray[np.int32]
    counts: NDArray[np.uint16]

    @classmethod
    def build(cls, sizes: Ints, terms: Terms, counts: NDArray[np.uint16] | None = None) -> Self:
        """`terms` holds the first row's `sizes[0]` terms, then the second's, and so on."""
        vocabulary, columns = np.unique(terms, return_inverse=True)
        counts = np.ones(len(terms), np.uint16) if counts is None else counts
        starts = np.concatenate([[0], np.cumsum(sizes)])
        matrix = scipy.sparse.csr_array((counts, columns, starts), shape=(len(sizes), len(vocabulary))).tocsc()
        return cls(vocabulary, matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data)

    def select(self, terms: Terms) -> tuple[Ints, NDArray[np.int32], NDArray[np.uint16]]:
        """The postings of these terms, one term's after another: how many each has, their rows and their counts."""
        found, columns = locate(self.terms, terms)
        first, last = self.starts[columns], self.starts[columns + 1]
        sizes = np.zeros(len(terms), np.int64)
        sizes[found] = last - first
        spans = [slice(0, 0), *map(slice, first.tolist(), last.tolist())]
        return sizes, np.concatenate([self.rows[s] for s in spans]), np.concatenate([self.counts[s] for s in spans])

    def holding_any(self, terms: Terms, size: int) -> Mask:
        mask = np.zeros(size, bool)
        mask[self.select(terms)[1]] = True
        return mask
