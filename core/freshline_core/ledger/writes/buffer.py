"""Rows held in memory while a batch is decided, so that each table costs a few statements whatever its size."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any

import sqlalchemy as sa

from freshline_core.ledger.encryption.keyring import ensure_rings, ring_of_document
from freshline_core.ledger.encryption.sealed import Fields, read_sealed, sealed
from freshline_core.ledger.encryption.sealing import seal
from freshline_core.ledger.ledger import Transaction
from freshline_core.ledger.schema import tables
from freshline_core.ledger.sql.database import insert, of_tenant
from freshline_core.ledger.sql.prepared import PreparedStatement


@cache
def _shape(table: sa.Table) -> tuple[str, Fields, PreparedStatement]:
    key = table.primary_key.columns[1]
    blank = dict.fromkeys([*table.c.keys(), *table.info["sealed"]])
    return key.name, blank, PreparedStatement(table.update().where(of_tenant(table), key == sa.bindparam("at")))


class Buffer:
    """One tenant's rows of a table whose primary key is the tenant and one more column."""

    def __init__(self, transaction: Transaction, table: sa.Table) -> None:
        self._connection, self._tenant, self._table = transaction.connection, transaction.tenant, table
        self._key, blank, self._update = _shape(table)
        self._columns = frozenset(table.c.keys())
        self._blank = blank | {"tenant": self._tenant}
        self.rows: dict[Any, Fields] = {}
        self.added: dict[Any, Fields] = {}
        self._updates: dict[Any, Fields] = {}

    def load(self, keys: Iterable[Any]) -> None:
        for row in read_sealed(self._connection, self._table, self._tenant, self._key, keys):
            self.rows[row[self._key]] = row

    def add(self, fields: Fields, **more: Any) -> Fields:
        """They must include its document's `secret`."""
        row = {**self._blank, **fields, **more}
        self.rows[row[self._key]] = self.added[row[self._key]] = row
        return row

    def update(self, key: Any, /, **fields: Any) -> None:
        """The row need not have been loaded, unless a field is a sealed one."""
        if row := self.rows.get(key):
            fields = {name: value for name, value in fields.items() if row[name] != value}
            row |= fields
        if fields and key not in self.added:
            self._updates.setdefault(key, {}).update(fields)

    def save(self) -> None:
        for row in self.added.values():
            row["sealed"] = sealed(self._table, row)
        insert(self._connection, self._table, list(self.added.values()))
        alike: defaultdict[frozenset[str], list[Fields]] = defaultdict(list)
        for key, fields in self._updates.items():
            columns = {name: value for name, value in fields.items() if name in self._columns}
            if len(columns) < len(fields):
                columns["sealed"] = sealed(self._table, self.rows[key])
            alike[frozenset(columns)].append({"of": self._tenant, "at": key, **columns})
        for rows in alike.values():
            self._update.for_each(self._connection, rows)


class Buffers:
    """One for each table that a commit writes, but those of `runs`."""

    def __init__(self, transaction: Transaction) -> None:
        self._connection, self._tenant = transaction.connection, transaction.tenant
        self.documents = Buffer(transaction, tables.documents)
        self.changes = Buffer(transaction, tables.changes)
        self.contents = Buffer(transaction, tables.contents)
        self.texts = Buffer(transaction, tables.texts)
        self.payloads = Buffer(transaction, tables.payloads)
        self.versions = Buffer(transaction, tables.versions)

    def save(self) -> None:
        new = self.documents.added.values()
        rings = ensure_rings(self._connection, self._tenant, {ring_of_document(each["number"]) for each in new})
        for each in new:
            each["wrapped"] = seal(rings[ring_of_document(each["number"])], each["secret"])
        for buffer in (
            self.documents,
            self.changes,
            self.contents,
            self.texts,
            self.payloads,
            self.versions,
        ):
            buffer.save()
