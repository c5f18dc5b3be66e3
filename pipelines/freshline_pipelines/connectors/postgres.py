"""A PostgreSQL table, listed once and then followed by logical replication."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, ClassVar, Self

import psycopg
from psycopg import sql
from pydantic import Field, model_validator

from freshline_core.clock import Duration
from freshline_core.config import Section
from freshline_pipelines.connectors.common.postgresql.log import Key, TableLog, drop_slot, retained_by, slot_of
from freshline_pipelines.connectors.common.postgresql.table import (
    Connection,
    Table,
    connect,
    describe,
    explaining,
    parse_url,
)
from freshline_pipelines.connectors.common.rows.keys import list_rows
from freshline_pipelines.connectors.common.rows.mapping import (
    Column,
    Row,
    RowConnector,
    RowMapper,
    RowSettings,
    key_parts,
)
from freshline_pipelines.connectors.common.settings import OneOrMore, Scalar, Text, Variable, require_one_url
from freshline_pipelines.connectors.contract import Delta, Known, Listing, Log, SourceError, Subscriber

_ROWS_AT_ONCE = 2_000


class CanaryRow(Section):
    row: dict[Text, Scalar] = Field(min_length=1)
    """Its key, and whatever else the table insists on."""
    column: Text
    """One that is searched, for its text."""


class PostgresSettings(RowSettings):
    url: Text | None = None
    url_env: Variable | None = None
    table: Text
    publication: Text = "freshline"
    key: OneOrMore[Column] = Field(default_factory=list)
    timeout: Duration = 600
    canary: CanaryRow | None = None

    @model_validator(mode="after")
    def _can_be_followed(self) -> Self:
        require_one_url(self.url, self.url_env, lambda url: "password" in parse_url(url))
        if self.columns.snapshot_at:
            raise ValueError("columns.snapshot_at: the log says how recent the table is")
        if self.canary and not (self.key and set(self.key) <= set(map(RowMapper(self).name, self.canary.row))):
            raise ValueError("canary: set `key`, and give each of its columns a value under `row`")
        return self


class Postgres(RowConnector[PostgresSettings]):
    Settings = PostgresSettings
    SCOPE: ClassVar[set[str]] = {*RowConnector.SCOPE, "url", "url_env", "table"}
    LOG = "whole"

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        with explaining(), self._connect() as connection:
            table = self._describe(connection)
            with connection.transaction(), connection.cursor("listing") as rows:
                rows.itersize = _ROWS_AT_ONCE
                listing = self._listed(table, rows.execute(sql.SQL("SELECT * FROM {}").format(table.name)), known)
        listing.cursor = {"table": table.identity}
        listing.is_certain = self.reached == listing.cursor
        return listing

    def look(self, locators: Collection[str], known: Mapping[str, Known]) -> Listing | None:
        with explaining(), self._connect() as connection:
            table = self._describe(connection)
            keys = [key_parts(each, len(table.key)) for each in locators]
            return self._listed(table, _select(connection, table, keys), None)

    def first_cursor(self, subscriber: Subscriber) -> dict[str, Any]:
        return {**self._address, "slot": slot_of(subscriber)}

    def follow(self, cursor: Mapping[str, Any], subscriber: Subscriber) -> Log:
        settings = self.settings
        log = TableLog(self._address, settings.publication, settings.timeout, self._describe, self._changed, subscriber)
        try:
            with explaining():
                log.start(cursor)
        except BaseException:
            log.close()
            raise
        return log

    def retained_bytes(self, cursor: Mapping[str, Any]) -> int | None:
        with suppress(SourceError), explaining(), self._connect() as connection:
            return retained_by(connection, cursor["slot"]) if "slot" in cursor else None
        return None

    @classmethod
    def release(cls, cursor: Mapping[str, Any]) -> None:
        if cursor:
            drop_slot(cursor)

    @property
    def canary_locator(self) -> str | None:
        item = self.settings.canary and self._mapper.item(self._mapper.row(self.settings.canary.row), "")
        return item.id if item else None

    def write_canary(self, text: str | None) -> None:
        canary = self.settings.canary
        assert canary
        with explaining(), self._connect() as connection, connection.transaction():
            table, row = self._describe(connection), canary.row | {canary.column: text}
            is_it = sql.SQL(" AND ").join(_equals(name, row) for name in table.key)
            own = sql.SQL("{}::text LIKE 'The canary sings %'").format(sql.Identifier(canary.column))
            connection.execute(sql.SQL("DELETE FROM {} WHERE {} AND {}").format(table.name, is_it, own))
            if connection.execute(sql.SQL("SELECT FROM {} WHERE {}").format(table.name, is_it)).rowcount:
                raise SourceError("a row of the table has the canary's key; choose another")
            names, values = (sql.SQL(", ").join(it) for it in (map(sql.Identifier, row), map(_literal, row.values())))
            if text:
                connection.execute(sql.SQL("INSERT INTO {} ({}) VALUES ({})").format(table.name, names, values))

    @property
    def _address(self) -> dict[str, str]:
        return self.settings.model_dump(include={"url", "url_env"}, exclude_none=True)

    def _connect(self) -> Connection:
        return connect(self._address, self.settings.timeout)

    def _describe(self, connection: Connection) -> Table:
        settings, mapper = self.settings, self._mapper
        table = describe(connection, settings.table, settings.publication, settings.key, mapper.name)
        mapper.require_columns([*table.columns], [*map(mapper.name, table.key)])
        return table

    def _changed(self, connection: Connection, table: Table, times: Mapping[Key, datetime]) -> Delta:
        """A key's id is that which its values give once the server has read them, as a row's is."""
        keyed, keys = self._keyed(table), [*times]
        mapper, values = RowMapper(keyed), connection.execute(_values(table), _arrays(keys)).fetchall()
        named = [mapper.item(mapper.row(dict(zip(table.key, each, strict=True))), "") for each in values]
        changed = {item.id: times[key] for item, key in zip(named, keys, strict=True) if item}
        found = self._listed(table, _select(connection, table, keys), None).items
        items = [replace(item, changed_at=changed.pop(item.id, None)) for item in found]
        # SQL finds no row by a null, and a key with spaces around it may share its id with another.
        gone = [key for item, key in zip(named, keys, strict=True) if item and item.id in changed]
        is_padded = any(table.columns[name].startswith("character(") for name in table.key)
        if any(part is None or (part != part.strip() and not is_padded) for key in gone for part in key):
            return Delta(Listing(items), needs_listing=True)
        return Delta(Listing(items), {**changed})

    def _keyed(self, table: Table) -> PostgresSettings:
        return self.settings.model_copy(update={"key": [*map(self._mapper.name, table.key)]})

    def _listed(self, table: Table, rows: psycopg.Cursor[Any], known: Mapping[str, Known] | None) -> Listing:
        return list_rows(self._rows([each.name for each in rows.description or ()], rows), self._keyed(table), known)

    def _rows(self, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[tuple[str, Row]]:
        for values in rows:
            self.step()
            yield "the row", self._mapper.row(dict(zip(names, values, strict=True)))


def _values(table: Table) -> sql.Composed:
    """Keys that are given as an array of text for each column, with the columns' types."""
    parts = [sql.Identifier(f"k{at}") for at in range(len(table.key))]
    types = (sql.SQL(table.columns[name].replace("%", "%%")) for name in table.key)
    return sql.SQL("SELECT {} FROM unnest({}) AS given ({})").format(
        sql.SQL(", ").join(sql.SQL("{}::{}").format(*pair) for pair in zip(parts, types, strict=True)),
        sql.SQL(", ").join(sql.SQL("%s::text[]") for _ in parts),
        sql.SQL(", ").join(parts),
    )


def _arrays(keys: Sequence[Key]) -> list[list[str | None]]:
    return [[*column] for column in zip(*keys, strict=True)]


def _select(connection: Connection, table: Table, keys: Sequence[Key]) -> psycopg.Cursor[Any]:
    names = sql.SQL(", ").join(map(sql.Identifier, table.key))
    start = sql.SQL("SELECT * FROM {} WHERE ({}) IN ").format(table.name, names).as_string().replace("%", "%%")
    return connection.execute(sql.SQL("{}({})").format(sql.SQL(start), _values(table)), _arrays(keys))


def _literal(value: object) -> sql.Literal:
    """Without a type, so that it takes its column's."""
    return sql.Literal(str(value))


def _equals(name: str, row: Mapping[str, object]) -> sql.Composed:
    if name not in row:
        raise SourceError(f"canary.row: it has no value for {name}")
    return sql.SQL("{} = {}").format(sql.Identifier(name), _literal(row[name]))


CONNECTOR = Postgres
