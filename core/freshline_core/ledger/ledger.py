"""Opening the ledger, reading its heads and appending to it."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import sqlalchemy as sa

from freshline.api.common import Head
from freshline.errors import Unavailable
from freshline_core.clock import SECOND_US, Clock, system_clock
from freshline_core.config import Config
from freshline_core.ledger import chronology
from freshline_core.ledger.chain import hashing
from freshline_core.ledger.schema.tables import events, heads, settings
from freshline_core.ledger.sql.database import Connection, Database, insert, insert_missing, of_tenant
from freshline_core.ledger.sql.postgres import Postgres
from freshline_core.ledger.sql.prepared import PreparedStatement
from freshline_core.ledger.sql.sqlite import Sqlite

FILES = ("ledger.db", "answers.db")
_MIN_FREE_BYTES = 2**20
_LEDGER_LOG_PAGES = 8_192
"""A load writes the same pages of its indexes again and again."""


class Tip(NamedTuple):
    """A tenant's head row."""

    position: int = 0
    hash: str = hashing.GENESIS
    time_us: int = 0
    documents: int = 0
    passages: int = 0
    horizon: int = 0


_HEAD = sa.select(*(heads.c[name] for name in Tip._fields)).where(of_tenant(heads))
_TIP, _LOCK_TIP = PreparedStatement(_HEAD), PreparedStatement(_HEAD.with_for_update())
_MOVE_TIP = PreparedStatement(heads.update().where(of_tenant(heads)))


class Transaction:
    """Holds the lock on one tenant's head. Its events get the next positions and share one commit time."""

    def __init__(self, connection: Connection, tenant: str, tip: Tip, now_us: int) -> None:
        self.connection = connection
        self.tenant = tenant
        self.position, self._hash, _, self.documents, self.passages, self.horizon = tip
        self.now_us = now_us
        self.time_us = max(now_us, tip.time_us + 1)  # Rising even if the clock steps back, so a time is one position.
        self._unlinked: list[tuple[int, str, str | None, str | None, dict[str, Any]]] = []
        self._events: list[dict[str, Any]] = []

    def append(self, kind: str, source: str | None = None, document: str | None = None, **body: Any) -> int:
        """`document` is an opaque key, and `body` must hold nothing that an erasure would have to remove."""
        self.position += 1
        self._unlinked.append((self.position, kind, source, document, body))
        return self.position

    def set_back(self) -> None:
        """Lets times go on from the clock's, which is behind the head's. It must be all that the transaction does."""
        if self.now_us < self.time_us:
            self.append(chronology.SET_BACK, from_us=self.time_us)
            self.time_us = self.now_us

    def vouch(self, **digests: Any) -> None:
        """Adds to the latest event the digests of rows that could be made only once it had its position."""
        self._unlinked[-1][-1].update(digests)

    @property
    def hash(self) -> str:
        tenant, time_us = self.tenant, self.time_us
        for position, kind, source, document, body in self._unlinked:
            data = hashing.canonical(body)
            self._hash = hashing.link(self._hash, tenant, position, time_us, kind, source, document, body=data)
            self._events.append(
                {
                    "tenant": tenant,
                    "position": position,
                    "time_us": time_us,
                    "kind": kind,
                    "source": source,
                    "document": document,
                    "body": data.decode(),
                    "hash": self._hash,
                }
            )
        self._unlinked.clear()
        return self._hash

    def flush(self) -> None:
        tip = Tip(self.position, self.hash, self.time_us, self.documents, self.passages, self.horizon)
        if self._events:
            insert(self.connection, events, self._events)
            _MOVE_TIP(self.connection, of=self.tenant, **tip._asdict())
            self._events = []


class Ledger:
    def __init__(self, database: Database, answers: Database, clock: Clock = system_clock) -> None:
        self.database = database
        self.answers = answers
        """On SQLite a file of its own, so that a query never waits behind ingest."""
        self.clock = clock
        self._checked_us = 0

    @classmethod
    def open(cls, config: Config, clock: Clock = system_clock) -> "Ledger":
        """Connects to a ledger that `migrations.upgrade` has prepared."""
        if url := config.storage.database:
            return cls(Postgres(url), Postgres(url), clock)
        return cls(Sqlite(config.data / FILES[0], log_pages=_LEDGER_LOG_PAGES), Sqlite(config.data / FILES[1]), clock)

    def close(self) -> None:
        self.database.close()
        self.answers.close()

    def check(self) -> None:
        """Raises `Unavailable`, with the cause, unless searches can be answered and recorded."""
        if abs(self.clock() - self._checked_us) < SECOND_US:
            return
        self.tip("default")
        if (file := self.answers.file) and shutil.disk_usage(file.parent).free < _MIN_FREE_BYTES:
            raise Unavailable(f"the disk that holds {file.parent} is full")
        with self.answers.write() as connection:
            write_setting(connection, "probe", secrets.token_hex(2_048))
        self._checked_us = self.clock()

    @contextmanager
    def writing(self, tenant: str) -> Iterator[Transaction]:
        with self.database.write() as connection:
            while (row := _LOCK_TIP(connection, of=tenant)) is None:
                insert_missing(connection, heads, [{"tenant": tenant, **Tip()._asdict()}])
            transaction = Transaction(connection, tenant, Tip(*row), self.clock())
            yield transaction
            transaction.flush()

    def tip(self, tenant: str) -> Tip:
        with self.database.read() as connection:
            return read_tip(connection, tenant)

    def tips(self) -> dict[str, Tip]:
        with self.database.read() as connection:
            rows = connection.execute(sa.select(heads.c.tenant, *(heads.c[name] for name in Tip._fields)))
            return {tenant: Tip(*tip) for tenant, *tip in rows}

    def head(self, at: Tip | Transaction) -> Head:
        return Head(ledger_id=self.id, position=at.position, hash=at.hash)

    def position_at(self, tenant: str, time_us: int) -> int:
        with self.database.read() as connection:
            return chronology.position_at(connection, tenant, time_us)

    def hash_at(self, tenant: str, position: int) -> str | None:
        query = sa.select(events.c.hash).where(events.c.tenant == tenant, events.c.position == position)
        with self.database.read() as connection:
            return connection.scalar(query) if position else hashing.GENESIS

    @cached_property
    def id(self) -> str:
        return str(self.setting("ledger_id"))

    @cached_property
    def _secret(self) -> str:
        return str(self.setting("secret"))

    def opaque(self, *name: str) -> str:
        """A stable stand-in for a name that may have to be erased."""
        return hashing.keyed_digest(self._secret, name)

    def document_key(self, tenant: str, source: str, id: str) -> str:
        return self.opaque("id", tenant, source, id)

    def setting(self, name: str) -> Any:
        with self.database.read() as connection:
            return read_setting(connection, name)

    def put_setting(self, name: str, value: Any) -> None:
        with self.database.write() as connection:
            write_setting(connection, name, value)


_SETTING = PreparedStatement(sa.select(settings.c.value).where(settings.c.name == sa.bindparam("name")))


def read_setting(connection: Connection, name: str) -> Any:
    return row[0] if (row := _SETTING(connection, name=name)) else None


def write_setting(connection: Connection, name: str, value: Any) -> None:
    insert_missing(connection, settings, [{"name": name, "value": value}])
    connection.execute(settings.update().where(settings.c.name == name).values(value=value))


def read_tip(connection: Connection, tenant: str) -> Tip:
    return Tip(*(_TIP(connection, of=tenant) or ()))
