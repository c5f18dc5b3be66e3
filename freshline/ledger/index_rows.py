"""The rows that segments are built from."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import sqlalchemy as sa

from freshline.clock import NEVER
from freshline.ledger.database import Connection, of_tenant, unindexed
from freshline.ledger.schema import changes, contents, documents, passages, vectors, versions

Columns = Mapping[str, Sequence[Any]]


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
    until = unindexed(table.c.until)
    found = [of_tenant(table), until > extent.alive_at, until <= extent.ended_by]
    if extent.sources is not None:
        found.append(unindexed(table.c.source).in_(extent.sources))
    if extent.parts > 1:
        found.append(table.c.slot % extent.parts == extent.part)
    return found


def _began(column: sa.Column[int], extent: Extent) -> sa.ColumnElement[bool]:
    return column.between(extent.after + 1, extent.through)


def _columns(result: sa.Result[*tuple[Any, ...]]) -> dict[str, Sequence[Any]]:
    names, rows = list(result.keys()), sorted(result.all(), key=lambda row: row[0])
    return dict(zip(names, zip(*rows, strict=True) if rows else [()] * len(names), strict=True))


def read_versions(connection: Connection, tenant: str, extent: Extent) -> Columns:
    """Sorted by `since`, which numbers them. `fields` has the metadata and the built-in fields of each."""
    plain = "since until document source slot lead access served_access access_us valid_from_us valid_until_us dated_us"
    query = (
        sa.select(*versions.c[*plain.split(), "grants"], versions.c.title_terms.label("name_terms"))
        .add_columns(*documents.c["id", "locator"], *contents.c["title", "filename", "metadata"], changes.c.changed_at)
        .outerjoin(documents, sa.and_(of_tenant(documents), documents.c.number == versions.c.document))
        .outerjoin(contents, sa.and_(of_tenant(contents), contents.c.position == versions.c.content))
        .outerjoin(changes, sa.and_(of_tenant(changes), changes.c.position == versions.c.content))
        .where(*within(versions, extent), _began(versions.c.since, extent))
    )
    columns = _columns(connection.execute(query, {"of": tenant}))
    names = ("id", "locator", "title", "filename", "metadata", "changed_at")
    columns["fields"] = [_fields(*row) for row in zip(*map(columns.pop, names), strict=True)]
    return columns


def _fields(id: str, locator: Any, title: Any, filename: Any, metadata: Any, changed_at: Any) -> dict[str, Any]:
    kind = PurePosixPath(filename or "").suffix[1:].lower() or None
    built_in = {"$id": id, "$path": filename and (locator or filename), "$title": title, "$type": kind}
    built_in["$changed_at"] = changed_at
    return metadata | {name: value for name, value in built_in.items() if value is not None}


_PLACE = passages.c["number", "document", "source", "slot", "since", "until"]


def read_passages(connection: Connection, tenant: str, extent: Extent) -> Columns:
    """Sorted by `number`, with `identity` and `terms`."""
    query = sa.select(*_PLACE, passages.c.identity, passages.c.terms)
    query = query.where(*within(passages, extent), _began(passages.c.since, extent))
    return _columns(connection.execute(query, {"of": tenant}))


def read_vectors(connection: Connection, tenant: str, model: str, extent: Extent) -> Columns:
    """Passages with their `vector`, and its `position`. A pair begins where the later of its two halves did."""
    pairs = sa.select(*_PLACE, vectors.c.position, vectors.c.vector).where(
        *within(passages, extent), of_tenant(vectors), vectors.c.model == model, vectors.c.hash == passages.c.hash
    )
    query = sa.union_all(
        pairs.where(_began(passages.c.since, extent), unindexed(vectors.c.position) < passages.c.since),
        pairs.where(_began(vectors.c.position, extent), unindexed(passages.c.since) < unindexed(vectors.c.position)),
    )
    return _columns(connection.execute(query, {"of": tenant}))
