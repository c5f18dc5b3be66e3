"""An inverted index as a sparse matrix: a column for each term, a row for each passage or document."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Hashes = NDArray[np.uint64]

_BITMAP_FROM_ROWS = 256


def locate(sorted_keys: NDArray[np.generic], keys: NDArray[np.generic]) -> tuple[Mask, Ints]:
    """Which of `keys` are present, and where those are."""
    if not len(sorted_keys):
        return np.zeros(len(keys), bool), np.zeros(0, np.int64)
    places = np.minimum(sorted_keys.searchsorted(keys), len(sorted_keys) - 1)
    found: Mask = sorted_keys[places] == keys
    return found, places[found]


def starts_of(sizes: Any) -> Ints:
    """Where each of these consecutive runs starts, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def thinned(starts: NDArray[Any], kept: Mask) -> tuple[Mask, Ints]:
    """Which runs still have an entry once only those in `kept` remain, and where these runs start then."""
    sizes = np.diff(starts_of(kept)[starts])
    return sizes > 0, starts_of(sizes[sizes > 0])


def renumbered(rows: NDArray[np.int32], kept: Mask) -> NDArray[np.int32]:
    return (np.cumsum(kept, dtype=np.int32) - 1)[rows]


def unpack_terms(packed: Hashes) -> tuple[Hashes, NDArray[np.uint16]]:
    return packed >> np.uint64(16), packed.astype(np.uint16)


@dataclass(frozen=True)
class Postings:
    """The arrays of a compressed sparse column matrix, and the sorted term of each column."""

    terms: Hashes
    starts: NDArray[np.int32]
    rows: NDArray[np.int32]
    counts: NDArray[np.uint16]

    @classmethod
    def build(cls, sizes: Ints, terms: Hashes, counts: NDArray[np.uint16] | None = None) -> Self:
        """`terms` holds the first row's `sizes[0]` terms, then the second's, and so on."""
        order = terms.argsort(kind="stable")
        terms, rows = terms[order], np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[order]
        is_first = np.ones(len(terms) + 1, bool)
        is_first[1:-1] = terms[1:] != terms[:-1]
        counts = np.ones(len(terms), np.uint16) if counts is None else counts[order]
        return cls(terms[is_first[:-1]], np.flatnonzero(is_first).astype(np.int32), rows, counts)

    def only(self, kept: Mask) -> "Postings":
        """With no trace of the other rows."""
        entries = kept[self.rows]
        used, starts = thinned(self.starts, entries)
        rows = renumbered(self.rows[entries], kept)
        return Postings(self.terms[used], starts.astype(np.int32), rows, self.counts[entries])

    def select(self, terms: Hashes) -> tuple[Ints, NDArray[np.int32], NDArray[np.uint16]]:
        """The postings of these terms, one term's after another: how many each has, their rows and their counts."""
        found, columns = locate(self.terms, terms)
        first, last = self.starts[columns], self.starts[columns + 1]
        sizes = np.zeros(len(terms), np.int64)
        sizes[found] = last - first
        spans = [slice(0, 0), *map(slice, first.tolist(), last.tolist())]
        return sizes, np.concatenate([self.rows[s] for s in spans]), np.concatenate([self.counts[s] for s in spans])

    def terms_of(self, rows: Ints) -> Hashes:
        order, by_row = self._by_row
        spans = map(
            slice, by_row.searchsorted(rows.astype(np.int32)), by_row.searchsorted(rows.astype(np.int32), "right")
        )
        entries = np.concatenate([order[:0], *(order[span] for span in spans)])
        return self.terms[self.starts.searchsorted(entries, "right") - 1]

    @cached_property
    def _by_row(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The entries in the order of their rows, and those rows."""
        order = self.rows.argsort(kind="stable").astype(np.int32)
        return order, self.rows[order]

    def holding_any(self, terms: Hashes, size: int) -> Mask:
        """A common term, such as a group's grant, is kept as a bitmap from its first use: no larger than its list."""
        bits, lists = np.zeros((size + 7) // 8, np.uint8), [self.rows[:0]]
        for column in locate(self.terms, terms)[1].tolist():
            rows = self.rows[self.starts[column] : self.starts[column + 1]]
            if len(rows) < max(size // 32, _BITMAP_FROM_ROWS):
                lists.append(rows)
                continue
            if column not in self._bitmaps:
                self._bitmaps[column] = np.packbits(np.bincount(rows, minlength=size) > 0)
            bits |= self._bitmaps[column]
        mask = np.unpackbits(bits, count=size).view(bool)
        mask[np.concatenate(lists)] = True
        return mask

    @cached_property
    def _bitmaps(self) -> dict[int, NDArray[np.uint8]]:
        return {}
