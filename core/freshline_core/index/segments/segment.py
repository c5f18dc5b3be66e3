"""A segment: the versions, passages and vectors that appeared in one shard over one stretch of the ledger.

It never changes. Where rows end, a copy with another `alive` shares all else, so queries at different positions
need no lock.
"""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from freshline_core.clock import NEVER
from freshline_core.editions.keys import MARKED
from freshline_core.index.segments.fields import Fields
from freshline_core.index.segments.manifest import Stretch
from freshline_core.index.segments.postings import Floats, Hashes, Ints, Mask, Postings, locate
from freshline_core.layout import Shard
from freshline_core.text.terms import language_marks

QUANTISE_FROM_ROWS = 20_000
_GATHER_UP_TO_ROWS = 500
_TRAINING_ROWS = 4_096

faiss.omp_set_num_threads(1)  # Queries run side by side; OpenMP's spinning threads would only take their cores.


@dataclass(eq=False)
class Rows:
    """Sorted by `number`."""

    number: Ints
    document: Ints
    source: NDArray[np.int32]
    since: Ints

    def __post_init__(self) -> None:
        self.alive = np.ones(len(self), bool)

    def __len__(self) -> int:
        return len(self.number)

    def ending(self, rows: Ints) -> Self:
        if not len(rows):
            return self
        ended = copy.copy(self)
        ended.alive = self.alive.copy()
        ended.alive[rows] = False
        return ended

    def purged(self) -> Self:
        """With no trace of the rows that have ended."""
        columns = {each.name: getattr(self, each.name) for each in fields(self)}
        return replace(self, **{name: self._purged(column) for name, column in columns.items()})

    def _purged(self, column: Any) -> Any:
        return column[self.alive] if isinstance(column, np.ndarray) else column.only(self.alive)


@dataclass(eq=False)
class Versions(Rows):
    """At most one for each document. A version's number is the position at which it began."""

    access: NDArray[np.uint8]
    served_access: NDArray[np.uint8]
    access_us: Ints
    valid_from_us: Ints
    public_us: Ints
    """When an embargo would end: then, or at a later start that its front matter gives."""
    valid_until_us: Ints
    confirmed_us: Ints
    outdated_us: Ints
    failed: NDArray[np.uint8]
    doubt: NDArray[np.uint8]
    dated_us: Ints
    lead: Ints
    grants: Postings
    titles: Postings
    kin: Postings
    fields: Fields

    def rows_of(self, documents: Ints) -> tuple[Mask, Ints]:
        """Which of the documents have a version here, and its row."""
        order, ordered = self.by_document
        found, places = locate(ordered, documents)
        return found, order[places]

    def by_source(self, table: NDArray[Any]) -> Any:
        """Each row's entry in a table by source number, or just the one number if they all have the same."""
        entries = table.take(self.sources, mode="clip")
        if (entries != entries[0]).any():
            return table.take(self.source, mode="clip")
        # NumPy combines a mask with another fifteen times as fast as with a single flag.
        return np.full(len(self), entries[0]) if table.dtype == bool else entries[0]

    @cached_property
    def sources(self) -> NDArray[np.int32]:
        return np.unique(self.source)

    @cached_property
    def has_text(self) -> Mask:
        return self.lead > 0

    @cached_property
    def has_windows(self) -> bool:
        return bool((self.public_us != -NEVER).any() or (self.valid_until_us != NEVER).any())

    @cached_property
    def is_marked(self) -> Mask:
        return self.kin.holding_any(np.array([MARKED], np.uint64), len(self))

    @cached_property
    def marked_keys(self) -> Hashes:
        """Those of `kin` that a marked version has."""
        entries = np.flatnonzero(self.is_marked[self.kin.rows])
        return self.kin.terms[np.unique(self.kin.starts.searchsorted(entries, "right") - 1)]

    @cached_property
    def has_doubts(self) -> bool:
        return bool(self.doubt.any())

    @cached_property
    def by_document(self) -> tuple[Ints, Ints]:
        order = self.document.argsort(kind="stable")
        return order, self.document[order]


@dataclass(eq=False)
class Passages(Rows):
    identity: Ints
    length: NDArray[np.uint16]
    postings: Postings

    @cached_property
    def languages(self) -> dict[str, NDArray[np.int32]]:
        """The rows that were detected to be in each. Those with no mark count as English."""
        sizes, rows, _ = self.postings.select(np.array([*language_marks().values()], np.uint64))
        found = dict(zip(language_marks(), np.split(rows, sizes.cumsum()[:-1]), strict=True))
        found["en"] = np.delete(np.arange(len(self), dtype=np.int32), rows)
        return {language: rows for language, rows in found.items() if len(rows)}


@dataclass(frozen=True)
class Codes:
    """A serialised FAISS index of 4-bit product codes, or nothing where the vectors are few enough to scan."""

    data: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(0, np.uint8))

    @classmethod
    def of(cls, matrix: NDArray[np.float16]) -> Self:
        if len(matrix) < QUANTISE_FROM_ROWS:
            return cls()
        dimensions = matrix.shape[1]
        parts = next(dimensions // width for width in (4, 2, 1) if dimensions % width == 0)
        index = faiss.index_factory(dimensions, f"PQ{parts}x4fs", faiss.METRIC_INNER_PRODUCT)
        index.train(matrix[:: max(len(matrix) // _TRAINING_ROWS, 1)].astype(np.float32))
        for first in range(0, len(matrix), 32_768):
            index.add(matrix[first : first + 32_768].astype(np.float32))
        return cls(faiss.serialize_index(index))

    def only(self, kept: Mask) -> "Codes":
        if not (len(self.data) and kept.any()):
            return Codes()
        index = faiss.deserialize_index(self.data)
        index.remove_ids(np.flatnonzero(~kept))
        return Codes(faiss.serialize_index(index))


@dataclass(eq=False)
class Vectors(Rows):
    """Numbered by passage. A row begins when both the passage and its vector exist."""

    matrix: NDArray[np.float16]
    codes: Codes

    @property
    def is_quantised(self) -> bool:
        return len(self.codes.data) > 0

    @cached_property
    def index(self) -> Any:
        if self.is_quantised:
            index = faiss.deserialize_index(self.codes.data)
            # Among unit vectors the order is the same. But many models' vectors share a large part, which cancels in a
            # distance, and in an inner product would only multiply the codes' error.
            index.metric_type = faiss.METRIC_L2
            return index
        index = faiss.index_factory(self.matrix.shape[1], "SQfp16", faiss.METRIC_INNER_PRODUCT)
        index.add_sa_codes(self.matrix.view(np.uint8))
        return index

    def cosines(self, query: Floats, rows: Ints) -> Floats:
        """Row by row, so that a score does not depend on which other rows are scored with it."""
        scores: Floats = np.einsum("ij,j->i", self.matrix[rows].astype(np.float32), query)
        return scores

    def nearest(self, query: Floats, mask: Mask, count: int) -> tuple[Ints, Floats]:
        """At least the best `count` rows inside the mask, with their scores: estimates, where quantised."""
        if np.count_nonzero(mask) <= (_GATHER_UP_TO_ROWS if self.is_quantised else min(count, _GATHER_UP_TO_ROWS)):
            rows = np.flatnonzero(mask)
            return rows, self.cosines(query, rows)
        bitmap = np.packbits(mask, bitorder="little")
        inside = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
        (scores,), (rows,) = self.index.search(query[None], count, params=faiss.SearchParameters(sel=inside))
        return rows[rows >= 0], (1 - scores / 2 if self.is_quantised else scores)[rows >= 0]


class Segment(NamedTuple):
    shard: Shard
    stretch: Stretch
    versions: Versions
    passages: Passages
    vectors: Vectors

    @property
    def parts(self) -> tuple[Versions, Passages, Vectors]:
        return self.versions, self.passages, self.vectors

    @property
    def size(self) -> int:
        return max(map(len, self.parts))

    def warm(self) -> None:
        """Computes what the first query would otherwise wait for."""
        if len(self.vectors):
            _ = self.vectors.index
        if len(self.passages):
            _ = self.passages.languages
        if len(versions := self.versions):
            _ = versions.sources, versions.has_text, versions.has_windows, versions.by_document
            _ = versions.marked_keys, versions.kin.terms_of(versions.number[:0])

    def ending(self, versions: Ints, passages: Ints) -> "Segment":
        numbers = (versions, passages, passages)
        return self._ending(locate(part.number, each)[1] for part, each in zip(self.parts, numbers, strict=True))

    def erasing(self, documents: Ints) -> "Segment":
        if not len(documents):
            return self
        return self._ending(np.flatnonzero(np.isin(part.document, documents)) for part in self.parts)

    def begun_by(self, position: int) -> "Segment":
        if self.stretch.through <= position:
            return self
        return self._ending(np.flatnonzero(part.since > position) for part in self.parts)

    def purged(self) -> "Segment":
        return Segment(self.shard, self.stretch, self.versions.purged(), self.passages.purged(), self.vectors.purged())

    def with_codes(self) -> "Segment":
        """Training takes seconds, so it is for files only."""
        return self._replace(vectors=replace(self.vectors, codes=Codes.of(self.vectors.matrix)))

    def _ending(self, rows: Iterable[Ints]) -> "Segment":
        versions, passages, vectors = rows
        parts = self.versions.ending(versions), self.passages.ending(passages), self.vectors.ending(vectors)
        return Segment(self.shard, self.stretch, *parts)
