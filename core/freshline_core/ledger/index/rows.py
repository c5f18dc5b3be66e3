"""The rows that segments are built from."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from freshline_core.clock import NEVER
from freshline_core.ledger.encryption.sealed import Fields, select_sealed, unsealed
from freshline_core.ledger.passages.runs import IDENTITY, Passage, numbers_in
from freshline_core.ledger.passages.vectors import ITS_VECTORS
from freshline_core.ledger.schema.tables import passages, vectors, versions
from freshline_core.ledger.sql.database import Connection, Row, among, each_among, of_tenant, unindexed

Columns = Mapping[str, Any]
"""Each is a sequence or an array."""


class Extent(NamedTuple):
    """Rows that began in (`after`, `through`] and ended in (`alive_at`, `ended_by`], of some or all documents."""

    after: int
    through: int
    alive_at: int
    ended_by: int = NEVER
    sources: Sequence[int] | None = None
    """By number."""
    part: int = 0
    parts: int = 1


def within(table: sa.Table, extent: Extent) -> list[sa.ColumnElement[bool]]:
    """All but where the rows began, for `versions` or `passages`."""
    return _within(table, _Shape.of(extent), extent._asdict().__getitem__)


class _Shape(NamedTuple):
    """What a statement depends on, beside its parameters."""

    has_ended: bool
    has_sources: bool
    has_parts: bool

    @classmethod
    def of(cls, extent: Extent) -> "_Shape":
        return cls(extent.ended_by != NEVER, extent.sources is not None, extent.parts > 1)


def _parameter(name: str) -> sa.BindParameter[Any]:
    return sa.bindparam(name, type_=sa.BigInteger, expanding=name == "sources")


def _within(table: sa.Table, shape: _Shape, value: Callable[[str], Any] = _parameter) -> list[sa.ColumnElement[bool]]:
    """Rows that have ended are few, so they are found by their end; others by their start."""
    until = table.c.until if shape.has_ended else unindexed(table.c.until)
    found = [of_tenant(table), until > value("alive_at"), until <= value("ended_by")]
    if shape.has_sources:
        found.append(unindexed(table.c.source).in_(value("sources")))
    if shape.has_parts:
        found.append(table.c.slot % value("parts") == value("part"))
    return found


def _began(column: sa.Column[int], shape: _Shape) -> sa.ColumnElement[bool]:
    start = unindexed(column) if shape.has_ended else column
    return sa.and_(start > _parameter("after"), start <= _parameter("through"))


_VERSION = """
    since until document source slot lead access served_access access_us valid_from_us valid_until_us dated_us
    confirmed_us outdated_us failed doubt embargo_us
""".split()  # noqa: SIM905
_TERMS = Passage._fields.index("terms")
_EDITION = versions.info["sealed"].index("edition")
_PLACE = ("number", "count", "document", "source", "slot", "until")
_NUMBERED = select_sealed(versions, *versions.c[*_VERSION]).where(of_tenant(versions), among(versions.c.since))


@cache
def _versions(shape: _Shape) -> sa.Executable:
    query = select_sealed(versions, *versions.c[*_VERSION])
    return query.where(*_within(versions, shape), _began(versions.c.since, shape))


@cache
def _passages(shape: _Shape) -> sa.Executable:
    query = select_sealed(passages, *passages.c[*_PLACE, "since", "identities"])
    return query.where(*_within(passages, shape), _began(passages.c.since, shape))


@cache
def _vectors(shape: _Shape) -> sa.Executable:
    joined = vectors.join(passages, ITS_VECTORS)
    query = select_sealed(vectors, *passages.c[*_PLACE], vectors.c.since, joined=joined)
    return query.where(*_within(passages, shape), _began(vectors.c.since, shape))


@cache
def _places(shape: _Shape) -> list[sa.Executable]:
    of_versions = versions.c.since, sa.literal_column("1"), *versions.c[*_PLACE[2:]]
    of_runs = passages.c[*_PLACE]
    return [
        sa.select(*columns, start).select_from(rows).where(*_within(table, shape), _began(start, shape))
        for table, columns, rows, start in (
            (versions, of_versions, versions, versions.c.since),
            (passages, of_runs, passages, passages.c.since),
            (passages, of_runs, vectors.join(passages, ITS_VECTORS), vectors.c.since),
        )
    ]


def _rows(connection: Connection, statement: sa.Executable, tenant: str, extent: Extent, **more: Any) -> list[Row]:
    return sorted(connection.execute(statement, {"of": tenant, **extent._asdict(), **more}).all(), key=itemgetter(0))


def _columns(names: Sequence[str], rows: Sequence[Row]) -> dict[str, Sequence[Any]]:
    return dict(zip(names, zip(*rows, strict=True) if rows else [()] * len(names), strict=False))


def read_versions(connection: Connection, tenant: str, extent: Extent) -> Columns:
    """Sorted by `since`, which numbers them. `fields` has the metadata and the built-in fields of each."""
    return _of_versions(_rows(connection, _versions(_Shape.of(extent)), tenant, extent))


def read_numbered_versions(connection: Connection, tenant: str, numbers: Iterable[int]) -> Columns:
    """The same for these, whether or not they have ended."""
    return _of_versions(sorted(each_among(connection, _NUMBERED, numbers, of=tenant), key=itemgetter(0)))


def _of_versions(rows: Sequence[Row]) -> Columns:
    inner = [unsealed(row)[1] for row in rows]
    columns = _columns(_VERSION, rows)
    columns["grants"], columns["name_terms"] = [each[0] for each in inner], [each[1] for each in inner]
    columns["edition"] = [each[_EDITION] if len(each) > _EDITION else None for each in inner]
    columns["fields"] = [_fields(*each[2:7]) for each in inner]
    return columns


def _fields(id: str, path: str | None, title: str | None, changed_at: str | None, metadata: Fields) -> Fields:
    kind = os.path.splitext(path)[1][1:].lower() if path else None  # noqa: PTH122  (A tenth of a path object's cost.)
    built_in = {"$id": id, "$path": path, "$title": title, "$type": kind, "$changed_at": changed_at}
    return metadata | {name: value for name, value in built_in.items() if value}


def read_passages(connection: Connection, tenant: str, extent: Extent) -> Columns:
    """Sorted by `number`, with `identity` and `terms`."""
    rows = _rows(connection, _passages(_Shape.of(extent)), tenant, extent)
    identities = np.frombuffer(b"".join(row.identities for row in rows), IDENTITY)
    terms = [passage[_TERMS] for row in rows for passage in unsealed(row)[1][0]]
    return _of_each_passage(rows) | {"identity": identities, "terms": terms}


def read_vectors(connection: Connection, tenant: str, model: str, extent: Extent) -> Columns:
    """The passages that have a `vector`, `since` they have had it."""
    rows = _rows(connection, _vectors(_Shape.of(extent)), tenant, extent, for_model=model)
    columns, halves = _of_each_passage(rows), np.frombuffer(b"".join(unsealed(row)[1][0] for row in rows), "<f2")
    return columns | {"vector": halves.reshape(len(columns["number"]), -1 if rows else 0)}


def read_places(connection: Connection, tenant: str, model: str, extent: Extent) -> list[Columns]:
    """Of its versions, passages and vectors: their numbers and where they belong. That needs nothing decrypted."""
    statements = _places(_Shape.of(extent))
    return [_of_each_passage(_rows(connection, each, tenant, extent, for_model=model)) for each in statements]


def _of_each_passage(rows: Sequence[Row]) -> dict[str, Any]:
    runs = {name: np.array(column, np.int64) for name, column in _columns((*_PLACE, "since"), rows).items()}
    counts = runs.pop("count")
    return {name: np.repeat(column, counts) for name, column in runs.items()} | {
        "number": numbers_in(runs["number"], counts)
    }
