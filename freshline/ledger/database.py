"""One SQL layer over SQLite and PostgreSQL. What differs between them, and the translation of their errors, is here."""

import fcntl
import itertools
import select
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa

from freshline.errors import Unavailable

Row = sa.Row[*tuple[Any, ...]]
Connection = sa.Connection
"""Outside this package it is only passed back in, so that several reads share one."""

_SQLITE_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    "fullfsync=ON",
    "secure_delete=ON",
    "busy_timeout=30000",
    "journal_size_limit=67108864",
    "cache_size=-16384",
)
_POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 30_000,
    # A writer that stalls while it holds a tenant's head must not stop all the others for good.
    "options": "-c idle_in_transaction_session_timeout=60000",
}
# `relpages` is a table's size when it was last analysed.
_OUTGROWN = """
    SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace
    AND pg_relation_size(oid) / 8192 > relpages + 8 + least(relpages / 2, 4096)
"""
_IN_LIST_LIMIT = 2_000


class Database:
    def __init__(self, url: sa.URL) -> None:
        self.file = Path(url.database) if url.get_backend_name() == "sqlite" and url.database else None
        self.engine = sa.create_engine(
            url,
            isolation_level="AUTOCOMMIT",  # Reads need no transaction; `write` and `snapshot` begin their own.
            connect_args={"timeout": 30} if self.file else _POSTGRES_OPTIONS,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            pool_size=4,
            max_overflow=60,
            pool_use_lifo=True,
        )
        self._thread_lock = threading.Lock()
        if self.file:
            sa.event.listen(self.engine, "connect", _configure_sqlite)
        else:
            sa.event.listen(self.engine, "checkout", _discard_if_closed)

    @classmethod
    def sqlite(cls, file: Path) -> "Database":
        return cls(sa.URL.create("sqlite", database=str(file)))

    @classmethod
    def postgres(cls, url: str) -> "Database":
        return cls(sa.make_url(url).set(drivername="postgresql+psycopg"))

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            # Only the first line: PostgreSQL's further ones may quote a row.
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise Unavailable(f"the database cannot be used: {cause}") from None

    def snapshot(self) -> AbstractContextManager[sa.Connection]:
        """Reads that all see one moment."""
        return self._transaction("BEGIN" if self.file else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that is durable when the block ends."""
        with self._sole_writer(), self._transaction("BEGIN IMMEDIATE" if self.file else "BEGIN") as connection:
            yield connection

    def scrub(self, tables: Sequence[sa.Table]) -> None:
        """Rewrites storage so that it keeps no bytes of deleted rows. Writers wait meanwhile."""
        with self._sole_writer(), self.read() as connection:
            if not self.file:
                connection.exec_driver_sql(f"VACUUM FULL {', '.join(table.name for table in tables)}")
                return
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                raise Unavailable("a long read keeps the write-ahead log from being emptied")

    def refresh_statistics(self) -> None:
        """PostgreSQL takes a tenant or a model that it has no statistics for to have one row, and then joins in
        quadratic time. Autovacuum comes a minute later at best, which is too late during a backfill."""
        if not self.file:
            with self.read() as connection:
                if tables := connection.exec_driver_sql(_OUTGROWN).scalars().all():
                    connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {', '.join(tables)}")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        with self.read() as connection:
            connection.exec_driver_sql(begin)
            try:
                yield connection
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                with suppress(sa.exc.SQLAlchemyError):  # A full disk or a lost connection has rolled back already.
                    connection.exec_driver_sql("ROLLBACK")
                raise

    def _sole_writer(self) -> AbstractContextManager[None]:
        return self._file_lock(self.file.with_suffix(".lock")) if self.file else nullcontext()

    @contextmanager
    def _file_lock(self, path: Path) -> Iterator[None]:
        """SQLite checkpoints inside a commit, after dropping its own write lock, and older versions can corrupt a
        file that another connection writes just then. This lock spans both, and wakes waiters without polling."""
        with self._thread_lock, path.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield


def _configure_sqlite(connection: Any, _record: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _discard_if_closed(connection: Any, _record: object, _proxy: object) -> None:
    """An idle connection has something to read only once the server has closed it. Looking costs no round trip."""
    waiting = select.poll()
    waiting.register(connection.fileno(), select.POLLIN)
    if waiting.poll(0):
        raise sa.exc.InvalidatePoolError  # The others are as old as this one.


def among(column: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
    """`column IN (...)`, in a statement for `each_among`."""
    return column.in_(sa.bindparam("among", expanding=True))


def each_among(connection: sa.Connection, statement: sa.Executable, values: Iterable[Any], **bound: Any) -> list[Row]:
    """Runs the statement for any number of values, a database's limit on parameters notwithstanding."""
    rows: list[Row] = []
    remaining = iter(values)
    while chunk := list(itertools.islice(remaining, _IN_LIST_LIMIT)):
        result = connection.execute(statement, {**bound, "among": chunk})
        if result.returns_rows:
            rows += result.all()
    return rows


def insert(connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        connection.execute(table.insert(), rows)


def insert_missing(connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Inserts the rows whose primary keys are not there yet."""
    if rows:
        dialect = sa.dialects.sqlite if connection.dialect.name == "sqlite" else sa.dialects.postgresql  # type: ignore[attr-defined]
        connection.execute(dialect.insert(table).on_conflict_do_nothing(), rows)


def unindexed(column: sa.Column[int]) -> sa.ColumnElement[int]:
    """SQLite has no statistics to choose an index by; this keeps it off one that would read far more."""
    return column + sa.literal_column("0")


def of_tenant(table: sa.Table) -> sa.ColumnElement[bool]:
    """Takes the parameter `of`: an UPDATE may not bind one named like a column."""
    return table.c.tenant == sa.bindparam("of")


def stream(
    connection: sa.Connection,
    table: sa.Table,
    tenant: str,
    key: str,
    query: sa.Select[*tuple[Any, ...]] | None = None,
    page: int = 2_000,
) -> Iterator[Row]:
    """A tenant's rows in the order of an integer key, with one page in memory at a time."""
    query = (sa.select(table) if query is None else query).where(table.c.tenant == tenant).order_by(table.c[key])
    last = -1
    while rows := connection.execute(query.where(table.c[key] > last).limit(page)).all():
        yield from rows
        last = getattr(rows[-1], key)
