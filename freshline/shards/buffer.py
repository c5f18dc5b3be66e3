"""Rows held in memory while a batch is decided, so that each table costs a few statements whatever the batch's size."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import sqlalchemy as sa

from freshline.ledger.database import among, each_among, insert, of_tenant
from freshline.ledger.ledger import Transaction


@cache
def _statements(table: sa.Table) -> tuple[str, sa.Executable, sa.Executable]:
    key = table.primary_key.columns[1]
    load = sa.select(table).where(of_tenant(table), among(key))
    return key.name, load, table.update().where(of_tenant(table), key == sa.bindparam("at"))


class Buffer:
    """One tenant's rows of a table whose primary key is the tenant and one more column."""

    def __init__(self, transaction: Transaction, table: sa.Table) -> None:
        self._connection, self._tenant, self._table = transaction.connection, transaction.tenant, table
        self._key, self._load, self._update = _statements(table)
        self.rows: dict[Any, dict[str, Any]] = {}
        self._added: set[Any] = set()
        self._updates: dict[Any, dict[str, Any]] = {}

    def load(self, keys: Iterable[Any]) -> None:
        for row in each_among(self._connection, self._load, keys, of=self._tenant):
            self.rows[getattr(row, self._key)] = row._asdict()

    def add(self, row: dict[str, Any]) -> None:
        key = row[self._key]
        self.rows[key] = dict.fromkeys(self._table.c.keys()) | row | {"tenant": self._tenant}
        self._added.add(key)

    def update(self, key: Any, /, **columns: Any) -> None:
        """The row need not have been loaded."""
        if key in self.rows:
            columns = {name: value for name, value in columns.items() if self.rows[key][name] != value}
            self.rows[key] |= columns
        if columns and key not in self._added:
            self._updates.setdefault(key, {}).update(columns)

    def save(self) -> None:
        insert(self._connection, self._table, [row for key, row in self.rows.items() if key in self._added])
        alike: dict[frozenset[str], list[dict[str, Any]]] = {}
        for key, columns in self._updates.items():
            alike.setdefault(frozenset(columns), []).append({"of": self._tenant, "at": key, **columns})
        for rows in alike.values():
            self._connection.execute(self._update, rows)
