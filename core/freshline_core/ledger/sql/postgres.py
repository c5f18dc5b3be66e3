"""PostgreSQL, directly or through a pooler: nothing here outlasts a transaction or is asked for at connection."""

import select
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import sqlalchemy as sa

from freshline.errors import Invalid
from freshline_core.ledger.sql.database import Connection, Database

_DEFAULTS = {"connect_timeout": "5", "tcp_user_timeout": "30000"}
# `relpages` is a table's size when it was last analysed.
_OUTGROWN = """
    SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace
    AND pg_relation_size(oid) / 8192 > relpages + 8 + least(relpages / 2, 4096)
"""


class Postgres(Database):
    _BEGIN_SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    # A writer that stalls while it holds a tenant's head must not stop all the others for good.
    _BEGIN_WRITE = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '60s'"

    def __init__(self, url: str) -> None:
        if not url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
            raise Invalid("storage.database: expected a postgresql:// URL; leave it out to use SQLite")
        given = sa.make_url(url)
        whole = given.set(drivername="postgresql+psycopg", query=_DEFAULTS | dict(given.query))
        super().__init__(whole, connect_args={"prepare_threshold": None})
        sa.event.listen(self.engine, "checkout", _discard_if_closed)
        self._has_keyring = False

    def snapshot(self) -> AbstractContextManager[Connection]:
        """A table that is rewritten looks empty to an older snapshot, so each holds the one that can be.

        The lock has to come first, and bare: any statement around it would take the snapshot before it is granted.
        """
        if not self._has_keyring:  # Format 1 has none.
            with self.read() as connection:
                self._has_keyring = bool(connection.exec_driver_sql("SELECT to_regclass('keyring')").scalar())
        lock = "; LOCK keyring IN ACCESS SHARE MODE" if self._has_keyring else ""
        return self._transaction(self._BEGIN_SNAPSHOT + lock)

    def rewrite(self, table: sa.Table) -> None:
        """Unlike VACUUM FULL, this keeps no dead rows for the sake of older transactions."""
        with self.write() as connection:
            # Writers first, which holds up no search. The table is then only in brief use, or else in a backup's.
            connection.exec_driver_sql(
                "SET LOCAL lock_timeout = '2s'; LOCK heads IN EXCLUSIVE MODE;"
                f"SET LOCAL lock_timeout = '30ms'; LOCK {table.name}"
            )
            self._refill(connection, table)

    def forget_dropped(self) -> None:
        """Their files went with them, but dead rows of the statistics hold samples."""
        with self.read() as connection:
            connection.exec_driver_sql("VACUUM (FULL, SKIP_LOCKED) pg_statistic")

    def clear(self, connection: Connection, tables: Sequence[sa.Table]) -> None:
        connection.exec_driver_sql(f"TRUNCATE {', '.join(table.name for table in tables)}")

    def assume_statistics(self, statistics: Sequence[tuple[str, str, str]]) -> None:
        """It gathers its own."""

    def refresh_statistics(self) -> None:
        """PostgreSQL takes a tenant or a model that it has no statistics for to have one row, and then joins in
        quadratic time. Autovacuum comes a minute later at best, which is too late during a backfill."""
        with self.read() as connection:
            if tables := connection.exec_driver_sql(_OUTGROWN).scalars().all():
                connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {', '.join(tables)}")


def _discard_if_closed(connection: Any, _record: object, _proxy: object) -> None:
    """An idle connection has something to read only once the server has closed it. Looking costs no round trip."""
    waiting = select.poll()
    waiting.register(connection.fileno(), select.POLLIN)
    if waiting.poll(0):
        raise sa.exc.InvalidatePoolError  # The others are as old as this one.
