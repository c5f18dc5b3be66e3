"""SQLite: a file in WAL mode, with one writer at a time."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import sqlalchemy as sa

from freshline.errors import Unavailable
from freshline_core.ledger.sql.database import Connection, Database

Mode = Literal["write", "read", "read-stopped"]
"""`read-stopped` leaves no trace beside the file, and so works on read-only media, but must meet no writer."""

_BUSY_TIMEOUT_MS = 30_000
_CHECKPOINT_PATIENCE_MS = 100
_IDLE_CONNECTIONS = 3
_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    "fullfsync=ON",
    "secure_delete=ON",
    "journal_size_limit=67108864",
    "cache_size=-32768",
)
_URI_OPTIONS = {"write": "mode=rwc", "read": "mode=ro", "read-stopped": "immutable=1"}


class Sqlite(Database):
    file: Path
    _BEGIN_SNAPSHOT, _BEGIN_WRITE = "BEGIN", "BEGIN IMMEDIATE"

    def __init__(self, file: Path, mode: Mode = "write", log_pages: int = 1_000) -> None:
        """The log is copied into the file, within a commit, once it has `log_pages`."""
        super().__init__(sa.URL.create("sqlite", database=str(file)), creator=self._connect)
        self.file, self._mode, self._log_pages = file, mode, log_pages
        self._opened: dict[str, int] = {}
        """The inode of each file that the connections hold."""
        self._thread_lock = threading.Lock()
        self._idle: list[Connection] = []

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._sole_writer(), super().write() as connection:
            yield connection
        self._check_files()

    def rewrite(self, table: sa.Table) -> None:
        """`secure_delete` zeroes the pages that are freed. Their earlier images are then only in the log."""
        with self.write() as connection:
            self._refill(connection, table)
        self.forget_dropped()

    def forget_dropped(self) -> None:
        with self._sole_writer(), self.read() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={_CHECKPOINT_PATIENCE_MS}")
            try:
                is_blocked = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout={_BUSY_TIMEOUT_MS}")
        if is_blocked:
            raise Unavailable("a long read keeps the write-ahead log from being emptied")

    def clear(self, connection: Connection, tables: Sequence[sa.Table]) -> None:
        for table in tables:
            connection.execute(table.delete())

    def assume_statistics(self, statistics: Sequence[tuple[str, str, str]]) -> None:
        with self.write() as connection:
            connection.exec_driver_sql("ANALYZE sqlite_schema")  # Makes their table, and the second time loads it.
            connection.exec_driver_sql("DELETE FROM sqlite_stat1")
            connection.exec_driver_sql("INSERT INTO sqlite_stat1 VALUES (?, ?, ?)", [*statistics])
            connection.exec_driver_sql("ANALYZE sqlite_schema")

    def refresh_statistics(self) -> None:
        """They are fixed, so that a statement's plan does not change with the data."""

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
        super().close()
        self._opened = {}

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        """A few stay open, since a turn through the pool takes longer than most reads."""
        self._check_files()
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self.engine.connect()
        try:
            yield connection
        except BaseException:
            connection.close()
            raise
        if len(self._idle) < _IDLE_CONNECTIONS:
            self._idle.append(connection)
        else:
            connection.close()

    def _connect(self) -> sqlite3.Connection:
        uri = f"{self.file.absolute().as_uri()}?{_URI_OPTIONS[self._mode]}"
        connection = sqlite3.connect(uri, _BUSY_TIMEOUT_MS / 1_000, check_same_thread=False, uri=True)
        if self._mode == "write":
            for pragma in (*_PRAGMAS, f"wal_autocheckpoint={self._log_pages}"):
                connection.execute(f"PRAGMA {pragma}")
            connection.execute("PRAGMA schema_version").close()  # A read opens the log.
            self._opened = self._opened or {name: _inode(name) for name in (f"{self.file}", f"{self.file}-wal")}
        return connection

    def _check_files(self) -> None:
        """An open file outlives its name, and what is written to it then is lost at the next start."""
        if any(_inode(name) != inode for name, inode in self._opened.items()):
            raise Unavailable(f"{self.file} was moved, replaced or deleted while it was open; restart the service")

    @contextmanager
    def _sole_writer(self) -> Iterator[None]:
        """SQLite checkpoints inside a commit, after dropping its own write lock, and older versions can corrupt a
        file that another connection writes just then. This lock spans both, and wakes waiters without polling."""
        with self._thread_lock:
            try:
                lock = os.open(self.file.with_suffix(".lock"), os.O_WRONLY | os.O_CREAT, 0o644)
            except OSError as error:
                raise Unavailable(f"cannot write in {self.file.parent}: {error.strerror}") from None
            try:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
            finally:
                os.close(lock)


def _inode(name: str) -> int:
    try:
        return os.stat(name).st_ino  # noqa: PTH116  (It runs for every statement.)
    except OSError:
        return 0
