"""Reads segments from the database, for catching up, compaction, repair, verification and as-of alike."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from freshline_core.clock import NEVER
from freshline_core.editions.stored import Stored
from freshline_core.index.segments.fields import Fields
from freshline_core.index.segments.manifest import Layout, Stretch
from freshline_core.index.segments.postings import Ints, Postings, unpack_terms
from freshline_core.index.segments.segment import Codes, Passages, Segment, Vectors, Versions
from freshline_core.layout import Shard
from freshline_core.ledger.index.rows import (
    Columns,
    Extent,
    read_numbered_versions,
    read_passages,
    read_places,
    read_vectors,
    read_versions,
)
from freshline_core.ledger.sql.database import Connection


@dataclass(frozen=True)
class SegmentReader:
    connection: Connection
    tenant: str
    model: str
    layout: Layout

    def segment(self, shard: Shard, stretch: Stretch, alive_at: int) -> Segment:
        return _segment(shard, stretch, *self._columns(self.layout.extent(shard, stretch, alive_at)))

    def segments(self, shards: Collection[Shard], extent: Extent) -> list[Segment]:
        """One for each of the shards that has rows in the extent. All are read at once, since they are few."""
        if not shards:
            return []
        stretch = Stretch(extent.after, extent.through)
        return [_segment(shard, stretch, *tables) for shard, tables in self._divided(self._columns(extent), shards)]

    def places(self, shards: Collection[Shard], extent: Extent) -> Iterator[tuple[Shard, list[Columns]]]:
        """The same, with only the `number` of each version, passage and vector, and `since` when it is there."""
        return self._divided(read_places(self.connection, self.tenant, self.model, extent), shards)

    def _divided(self, tables: Sequence[Columns], shards: Collection[Shard]) -> Iterator[tuple[Shard, list[Columns]]]:
        known = self.layout.shards
        places = [self.layout.places(_array(table, "source"), _array(table, "slot")) for table in tables]
        for place in np.unique(np.concatenate(places)).tolist():
            if known[place] in shards:
                rows = (np.flatnonzero(each == place) for each in places)
                yield known[place], [*map(_taken, tables, rows)]

    def _columns(self, extent: Extent) -> tuple[Columns, Columns, Columns]:
        connection, tenant = self.connection, self.tenant
        return (
            read_versions(connection, tenant, extent),
            read_passages(connection, tenant, extent),
            read_vectors(connection, tenant, self.model, extent),
        )


def read_numbered(connection: Connection, tenant: str, numbers: Collection[int]) -> Versions:
    """Whether or not they have ended. Those that have been erased or have expired are left out."""
    return _versions(read_numbered_versions(connection, tenant, numbers))


def _taken(columns: Columns, rows: Ints) -> Columns:
    if len(rows) == len(columns["since"]):
        return columns
    places = rows.tolist()
    return {
        name: column[rows] if isinstance(column, np.ndarray) else [column[place] for place in places]
        for name, column in columns.items()
    }


def _array(columns: Columns, name: str, dtype: DTypeLike = np.int64) -> NDArray[Any]:
    return np.array(columns[name], dtype)


def _ragged(blobs: Sequence[bytes]) -> tuple[Ints, NDArray[np.uint64]]:
    return np.fromiter(map(len, blobs), np.int64, len(blobs)) // 8, np.frombuffer(b"".join(blobs), np.uint64)


def _segment(shard: Shard, stretch: Stretch, versions: Columns, passages: Columns, vectors: Columns) -> Segment:
    return Segment(shard, stretch, _versions(versions), _passages(passages), _vectors(vectors))


def _versions(columns: Columns) -> Versions:
    wide = ("access_us", "valid_from_us", "valid_until_us", "confirmed_us", "outdated_us", "dated_us", "lead")
    title_sizes, title_terms = _ragged(columns["name_terms"])
    embargo_us = np.array([each or -NEVER for each in columns["embargo_us"]], np.int64)
    return Versions(
        number=_array(columns, "since"),
        **{name: _array(columns, name) for name in ("document", "since", *wide)},
        **{name: _array(columns, name, np.uint8) for name in ("access", "served_access", "failed")},
        doubt=np.array([doubt or 0 for doubt in columns["doubt"]], np.uint8),
        public_us=np.maximum(_array(columns, "valid_from_us"), embargo_us),
        source=_array(columns, "source", np.int32),
        grants=Postings.build(*_ragged(columns["grants"])),
        titles=Postings.build(title_sizes, *unpack_terms(title_terms)),
        kin=Postings.build(*_ragged([Stored(*each).keys if each else b"" for each in columns["edition"]])),
        fields=Fields.build(columns["fields"]),
    )


def _passages(columns: Columns) -> Passages:
    sizes, packed = _ragged(columns["terms"])
    postings = Postings.build(sizes, *unpack_terms(packed))
    length = np.bincount(postings.rows, postings.counts, len(sizes)).clip(max=2**16 - 1).astype(np.uint16)
    plain = {name: _array(columns, name) for name in ("number", "document", "since", "identity")}
    return Passages(**plain, source=_array(columns, "source", np.int32), length=length, postings=postings)


def _vectors(columns: Columns) -> Vectors:
    number, document, since = (_array(columns, name) for name in ("number", "document", "since"))
    return Vectors(number, document, _array(columns, "source", np.int32), since, columns["vector"], Codes())
