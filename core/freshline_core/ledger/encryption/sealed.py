"""Rows of the tables that belong to documents, with their sealed fields open."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

import sqlalchemy as sa

from freshline_core.ledger.encryption.keyring import RING_DOCUMENTS
from freshline_core.ledger.encryption.sealing import seal_value, unseal, unseal_value
from freshline_core.ledger.schema.tables import documents, keyring
from freshline_core.ledger.sql.database import Connection, Row, Select, among, each_among, of_tenant
from freshline_core.ledger.sql.prepared import PreparedStatement

Fields = dict[str, Any]

_unwrapped = lru_cache(256)(unseal)  # A document's rows come together.


def select_sealed(table: sa.Table, *columns: Any, joined: sa.FromClause | None = None) -> Select:
    """A tenant's rows, by default whole, for `opened`. One statement reads them and their secrets."""
    plain = columns or [column for column in table.c if column.name != "sealed"]
    query = sa.select(*plain, table.c.sealed, documents.c.wrapped.label("wrapping"), keyring.c.secret).select_from(
        table if joined is None else joined
    )
    # Outer joins keep SQLite from starting anywhere but at the rows asked for.
    if table is not documents:
        query = query.outerjoin(documents, sa.and_(of_tenant(documents), documents.c.number == table.c.document))
    its_ring = keyring.c.ring == documents.c.number // RING_DOCUMENTS
    return query.outerjoin(keyring, sa.and_(of_tenant(keyring), its_ring)).where(of_tenant(table))


def unsealed(row: Row) -> tuple[bytes, list[Any]]:
    """Its document's secret, and the sealed fields in the table's order."""
    secret = _unwrapped(row[-1], row[-2])
    return secret, unseal_value(secret, row[-3])


def opened(table: sa.Table, rows: Iterable[Row]) -> Iterator[Fields]:
    """Each with its document's `secret`."""
    names: tuple[str, ...] = ()
    for row in rows:
        names = names or (*row._fields[:-3], *table.info["sealed"], "secret")
        secret, fields = unsealed(row)
        lacking = (None,) * (len(table.info["sealed"]) - len(fields))
        yield dict(zip(names, (*row[:-3], *fields, *lacking, secret), strict=True))


def sealed(table: sa.Table, row: Mapping[str, Any]) -> bytes:
    return seal_value(row["secret"], [row[name] for name in table.info["sealed"]])


@cache
def _by(table: sa.Table, column: str) -> Select:
    return select_sealed(table).where(among(table.c[column]))


@cache
def _by_key(table: sa.Table) -> PreparedStatement:
    return PreparedStatement(select_sealed(table).where(table.primary_key.columns[1] == sa.bindparam("at")))


def read_one(connection: Connection, table: sa.Table, tenant: str, key: int) -> Fields | None:
    """Of a table whose primary key is the tenant and one more column."""
    return next(opened(table, _by_key(table).all(connection, of=tenant, at=key)), None)


def read_sealed(
    connection: Connection, table: sa.Table, tenant: str, column: str, values: Iterable[Any]
) -> list[Fields]:
    return list(opened(table, each_among(connection, _by(table, column), values, of=tenant)))
