"""A segment: the versions, passages and vectors that appeared in one range of ledger positions.

Nothing in it changes but `until`, and a row's end is the same fact for every reader: one at an earlier position still
finds `until` beyond it. So segments are shared between queries, as-of views and the follower without a lock.
"""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import faiss
import numpy as np
from numpy.typing import NDArray

from freshline.clock import NEVER
from freshline.index.postings import Floats, Ints, Mask, Postings, Terms, locate
from freshline.index.span import Span

QUANTISE_FROM_ROWS = 20_000
_GATHER_UP_TO_ROWS = 500
_TRAINING_ROWS = 4_096
_ending = threading.Lock()  # Catching up and opening a manifest may both be ending rows.

faiss.omp_set_num_threads(1)  # Queries run side by side; OpenMP's spinning threads would only take their cores.


@dataclass(eq=False)
class Rows:
    """Sorted by `number`."""

    number: Ints
    document: NDArray[np.int32]
    since: Ints
    until: Ints

    def __post_init__(self) -> None:
        self.last_change = int(max(self.since.max(initial=0), self.until.max(where=self.until != NEVER, initial=0)))
        """No row is known to begin or end after this position."""

    def __len__(self) -> int:
        return len(self.number)

    def end(self, numbers: Ints, positions: Ints) -> None:
        found, rows = locate(self.number, numbers)
        if len(rows):
            self.until[rows] = positions[found]
            with _ending:
                self.last_change = max(self.last_change, int(positions[found].max()))

    def may_hold_any(self, sorted_documents: Ints) -> bool:
        first, end = sorted_documents.searchsorted(self._document_range)
        return bool(end > first)

    @cached_property
    def _document_range(self) -> tuple[int, int]:
        return int(self.document.min()), int(self.document.max()) + 1


@dataclass(eq=False)
class Versions(Rows):
    """A version's number is the position at which it began."""

    source: NDArray[np.int32]
    access: NDArray[np.uint8]
    served_access: NDArray[np.uint8]
    access_us: Ints
    valid_from_us: Ints
    valid_until_us: Ints
    dated_us: Ints
    lead: Ints
    labels: Postings
    titles: Postings
    ordinal_row: NDArray[np.int32]
    ordinal_field: Terms
    ordinal_value: NDArray[np.float64]

    @cached_property
    def title_sizes(self) -> Ints:
        """How many distinct terms each title has."""
        return np.bincount(self.titles.rows, minlength=len(self))

    @cached_property
    def has_windows(self) -> bool:
        return bool((self.valid_from_us != -NEVER).any() or (self.valid_until_us != NEVER).any())


@dataclass(eq=False)
class Passages(Rows):
    identity: Ints
    length: Floats
    postings: Postings


@dataclass(eq=False)
class Vectors(Rows):
    """Numbered by passage. A row begins when both the passage and its vector exist."""

    matrix: NDArray[np.float16]
    quantised: NDArray[np.uint8]
    """A serialised FAISS index of 4-bit product codes, or empty where the segment is small enough to scan."""

    @cached_property
    def _index(self) -> Any:
        if len(self.quantised):
            return faiss.deserialize_index(self.quantised)
        index = faiss.index_factory(self.matrix.shape[1], "SQfp16", faiss.METRIC_INNER_PRODUCT)
        index.add_sa_codes(self.matrix.view(np.uint8))
        return index

    def warm(self) -> None:
        if len(self):
            _ = self._index

    def cosines(self, query: Floats, rows: Ints) -> Floats:
        """Row by row, so that a score does not depend on which other rows are scored with it."""
        scores: Floats = np.einsum("ij,j->i", self.matrix[rows].astype(np.float32), query)
        return scores

    def nearest(self, query: Floats, selection: "Selection", count: int) -> tuple[Ints, Floats]:
        """At least the best `count` rows inside the selection, with their scores: estimates, where quantised."""
        if selection.rows is not None and (len(self.quantised) or len(selection.rows) <= count):
            return selection.rows, self.cosines(query, selection.rows)
        inside = faiss.IDSelectorBitmap(len(selection.bitmap), faiss.swig_ptr(selection.bitmap))
        (scores,), (rows,) = self._index.search(query[None], count, params=faiss.SearchParameters(sel=inside))
        return rows[rows >= 0], scores[rows >= 0]


class Selection(NamedTuple):
    """A mask over vectors, in the forms that searching needs."""

    mask: Mask
    bitmap: NDArray[np.uint8]
    rows: Ints | None
    """Set where they are few enough to score one by one."""

    @classmethod
    def of(cls, mask: Mask) -> "Selection":
        rows = np.flatnonzero(mask) if np.count_nonzero(mask) <= _GATHER_UP_TO_ROWS else None
        return cls(mask, np.packbits(mask, bitorder="little"), rows)


def quantise(matrix: NDArray[np.float16]) -> NDArray[np.uint8]:
    if len(matrix) < QUANTISE_FROM_ROWS:
        return np.zeros(0, np.uint8)
    dimensions = matrix.shape[1]
    parts = next(dimensions // width for width in (4, 2, 1) if dimensions % width == 0)
    index = faiss.index_factory(dimensions, f"PQ{parts}x4fs", faiss.METRIC_INNER_PRODUCT)
    index.train(matrix[:: len(matrix) // _TRAINING_ROWS].astype(np.float32))
    for first in range(0, len(matrix), 32_768):
        index.add(matrix[first : first + 32_768].astype(np.float32))
    serialised: NDArray[np.uint8] = faiss.serialize_index(index)
    return serialised


@dataclass(frozen=True, eq=False)
class Segment:
    span: Span
    versions: Versions
    passages: Passages
    vectors: Vectors

    @property
    def size(self) -> int:
        return max(len(self.versions), len(self.passages), len(self.vectors))
