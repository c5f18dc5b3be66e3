"""Reads segments and the ends of their rows from the database, for catching up, compaction, repair and as-of alike."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import DTypeLike, NDArray

from freshline import labels
from freshline.clock import NEVER
from freshline.index.postings import Ints, Postings, unpack_terms
from freshline.index.segment import Passages, Segment, Vectors, Versions, quantise
from freshline.index.span import Span
from freshline.ledger.database import of_tenant, unindexed
from freshline.ledger.schema import passages, vectors, versions

_after, _through = sa.bindparam("after", type_=sa.BigInteger), sa.bindparam("through", type_=sa.BigInteger)


def _alive(table: sa.Table) -> sa.ColumnElement[bool]:
    until = unindexed(table.c.until)
    ended_by = sa.bindparam("ended_by", type_=sa.BigInteger)
    return sa.and_(of_tenant(table), until > sa.bindparam("alive_at", type_=sa.BigInteger), until <= ended_by)


def _within(column: sa.Column[int]) -> sa.ColumnElement[bool]:
    return sa.and_(column > _after, column <= _through)


_VERSIONS = sa.select(versions).where(_alive(versions), _within(versions.c.since))
_PLACE = (passages.c.number, passages.c.document, passages.c.since, passages.c.until)
_PASSAGES = sa.select(*_PLACE, passages.c.identity, passages.c.terms).where(_alive(passages), _within(passages.c.since))
_PAIRS = sa.select(*_PLACE, vectors.c.position, vectors.c.vector).where(
    _alive(passages), of_tenant(vectors), vectors.c.model == sa.bindparam("model"), vectors.c.hash == passages.c.hash
)
# A pair belongs where the later of its two halves appeared.
_VECTORS = sa.union_all(
    _PAIRS.where(_within(passages.c.since), unindexed(vectors.c.position) < passages.c.since),
    _PAIRS.where(_within(vectors.c.position), unindexed(passages.c.since) < unindexed(vectors.c.position)),
)
_ENDED_VERSIONS = sa.select(versions.c.since, versions.c.until).where(of_tenant(versions), _within(versions.c.until))
_ENDED_PASSAGES = sa.select(passages.c.number, passages.c.until).where(of_tenant(passages), _within(passages.c.until))


class _Columns:
    """A query's rows, sorted by their number and turned on their side."""

    def __init__(self, result: sa.Result[*tuple[Any, ...]], number: str) -> None:
        names = list(result.keys())
        key = names.index(number)
        rows = sorted(result.all(), key=lambda row: row[key])
        self.lists = dict(zip(names, zip(*rows, strict=True) if rows else [()] * len(names), strict=True))

    def array(self, name: str, dtype: DTypeLike = np.int64) -> NDArray[Any]:
        return np.array(self.lists[name], dtype)

    def place(self, number: str) -> tuple[Ints, NDArray[np.int32], Ints, Ints]:
        return self.array(number), self.array("document", np.int32), self.array("since"), self.array("until")


def _ragged(blobs: Sequence[bytes], dtype: DTypeLike) -> tuple[Ints, NDArray[Any]]:
    sizes = np.fromiter(map(len, blobs), np.int64, len(blobs)) // np.dtype(dtype).itemsize
    return sizes, np.frombuffer(b"".join(blobs), dtype)


def read_segment(connection: sa.Connection, tenant: str, model: str, span: Span, ended_by: int = NEVER) -> Segment:
    bound = {"of": tenant, "ended_by": ended_by, **span._asdict()}
    return Segment(
        span,
        _versions(_Columns(connection.execute(_VERSIONS, bound), "since")),
        _passages(_Columns(connection.execute(_PASSAGES, bound), "number")),
        _vectors(_Columns(connection.execute(_VECTORS, bound | {"model": model}), "number")),
    )


def apply_ends(connection: sa.Connection, tenant: str, segments: Iterable[Segment], after: int, through: int) -> None:
    """Marks the rows that ended in (`after`, `through`]."""
    bound = {"of": tenant, "after": after, "through": through}
    ended_versions, ended_passages = (
        np.array([tuple(row) for row in connection.execute(query, bound)], np.int64).reshape(-1, 2).T
        for query in (_ENDED_VERSIONS, _ENDED_PASSAGES)
    )
    for segment in segments:
        if ended_versions.size:
            segment.versions.end(*ended_versions)
        if ended_passages.size:
            segment.passages.end(*ended_passages)
            segment.vectors.end(*ended_passages)


def _versions(columns: _Columns) -> Versions:
    all_labels = [a + b for a, b in zip(columns.lists["grants"], columns.lists["facets"], strict=True)]
    title_sizes, title_terms = _ragged(columns.lists["title_terms"], np.uint64)
    ordinal_sizes, ordinals = _ragged(columns.lists["numbers"], labels.NUMBER)
    return Versions(
        *columns.place("since"),
        source=columns.array("source", np.int32),
        access=columns.array("access", np.uint8),
        served_access=columns.array("served_access", np.uint8),
        access_us=columns.array("access_us"),
        valid_from_us=columns.array("valid_from_us"),
        valid_until_us=columns.array("valid_until_us"),
        dated_us=columns.array("dated_us"),
        lead=columns.array("lead"),
        labels=Postings.build(*_ragged(all_labels, np.uint64)),
        titles=Postings.build(title_sizes, *unpack_terms(title_terms)),
        ordinal_row=np.repeat(np.arange(len(ordinal_sizes), dtype=np.int32), ordinal_sizes),
        ordinal_field=ordinals["field"].copy(),
        ordinal_value=ordinals["value"].copy(),
    )


def _passages(columns: _Columns) -> Passages:
    sizes, packed = _ragged(columns.lists["terms"], np.uint64)
    postings = Postings.build(sizes, *unpack_terms(packed))
    length = np.bincount(postings.rows, postings.counts, len(sizes)).astype(np.float32)
    return Passages(*columns.place("number"), columns.array("identity"), length, postings)


def _vectors(columns: _Columns) -> Vectors:
    number, document, since, until = columns.place("number")
    flat = np.frombuffer(b"".join(columns.lists["vector"]), "<f2")
    matrix = flat.reshape(len(number), -1 if len(number) else 0)
    return Vectors(number, document, np.maximum(since, columns.array("position")), until, matrix, quantise(matrix))
