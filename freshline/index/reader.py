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
from freshline.ledger.database import of_tenant
from freshline.ledger.index_rows import Columns, Extent, read_passages, read_vectors, read_versions
from freshline.ledger.schema import passages, versions

_after, _through = sa.bindparam("after", type_=sa.BigInteger), sa.bindparam("through", type_=sa.BigInteger)


def _within(column: sa.Column[int]) -> sa.ColumnElement[bool]:
    return sa.and_(column > _after, column <= _through)


_ENDED_VERSIONS = sa.select(versions.c.since, versions.c.until).where(of_tenant(versions), _within(versions.c.until))
_ENDED_PASSAGES = sa.select(passages.c.number, passages.c.until).where(of_tenant(passages), _within(passages.c.until))


class _Columns:
    def __init__(self, lists: Columns) -> None:
        self.lists = lists

    def array(self, name: str, dtype: DTypeLike = np.int64) -> NDArray[Any]:
        return np.array(self.lists[name], dtype)

    def place(self, number: str) -> tuple[Ints, NDArray[np.int32], Ints, Ints]:
        return self.array(number), self.array("document", np.int32), self.array("since"), self.array("until")


def _ragged(blobs: Sequence[bytes], dtype: DTypeLike) -> tuple[Ints, NDArray[Any]]:
    sizes = np.fromiter(map(len, blobs), np.int64, len(blobs)) // np.dtype(dtype).itemsize
    return sizes, np.frombuffer(b"".join(blobs), dtype)


def read_segment(connection: sa.Connection, tenant: str, model: str, span: Span, ended_by: int = NEVER) -> Segment:
    extent = Extent(*span, ended_by)
    return Segment(
        span,
        _versions(_Columns(read_versions(connection, tenant, extent))),
        _passages(_Columns(read_passages(connection, tenant, extent))),
        _vectors(_Columns(read_vectors(connection, tenant, model, extent))),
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
    described = [labels.metadata_labels(fields) for fields in columns.lists["fields"]]
    all_labels = [grants + facets for grants, (facets, _) in zip(columns.lists["grants"], described, strict=True)]
    title_sizes, title_terms = _ragged(columns.lists["name_terms"], np.uint64)
    ordinal_sizes, ordinals = _ragged([numbers for _, numbers in described], labels.NUMBER)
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
