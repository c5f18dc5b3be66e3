"""Opening the ledger, reading its heads and appending to it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import sqlalchemy as sa

from freshline.api.common import Head
from freshline.clock import Clock, system_clock
from freshline.config import Config
from freshline.errors import Invalid
from freshline.ledger import chain
from freshline.ledger.database import Database, insert, insert_missing, of_tenant
from freshline.ledger.schema import events, heads, settings


class Tip(NamedTuple):
    """A tenant's head row."""

    position: int = 0
    hash: str = chain.GENESIS
    time_us: int = 0
    documents: int = 0
    passages: int = 0
    horizon: int = 0


_TIP = sa.select(*(heads.c[name] for name in Tip._fields)).where(of_tenant(heads))
_LOCK_TIP = _TIP.with_for_update()
_MOVE_TIP = heads.update().where(of_tenant(heads))


class Transaction:
    """Holds the lock on one tenant's head. Its events get the next positions and share one commit time."""

    def __init__(self, connection: sa.Connection, tenant: str, tip: Tip, now_us: int) -> None:
        self.connection = connection
        self.tenant = tenant
        self.position, self.hash, _, self.documents, self.passages, self.horizon = tip
        self.time_us = max(now_us, tip.time_us + 1)  # Rising even if the clock steps back, so a time is one position.
        self._events: list[dict[str, Any]] = []

    def append(self, kind: str, source: str | None = None, document: str | None = None, **body: Any) -> int:
        """`document` is an opaque key, and `body` must hold nothing that an erasure would have to remove."""
        self.position += 1
        data = chain.canonical(body)
        self.hash = chain.link(self.hash, self.tenant, self.position, self.time_us, kind, source, document, body=data)
        self._events.append(
            {
                "tenant": self.tenant,
                "position": self.position,
                "time_us": self.time_us,
                "kind": kind,
                "source": source,
                "document": document,
                "body": data.decode(),
                "hash": self.hash,
            }
        )
        return self.position

    def flush(self) -> None:
        if self._events:
            insert(self.connection, events, self._events)
            tip = Tip(self.position, self.hash, self.time_us, self.documents, self.passages, self.horizon)
            self.connection.execute(_MOVE_TIP, {"of": self.tenant, **tip._asdict()})


class Ledger:
    def __init__(self, database: Database, answers: Database, clock: Clock = system_clock) -> None:
        self.database = database
        self.answers = answers
        """On SQLite a file of its own, so that a query never waits behind ingest."""
        self.clock = clock

    @classmethod
    def open(cls, config: Config, clock: Clock = system_clock) -> "Ledger":
        """Connects to a ledger that `migrations.upgrade` has prepared."""
        if url := config.storage.database:
            if not url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
                raise Invalid("storage.database: expected a postgresql:// URL; leave it out to use SQLite")
            return cls(Database.postgres(url), Database.postgres(url), clock)
        return cls(Database.sqlite(config.data / "ledger.db"), Database.sqlite(config.data / "answers.db"), clock)

    def close(self) -> None:
        self.database.close()
        self.answers.close()

    def check(self) -> None:
        """Raises `Unavailable`, with the cause, unless searches can be answered and recorded."""
        self.tip("default")

    @contextmanager
    def writing(self, tenant: str) -> Iterator[Transaction]:
        with self.database.write() as connection:
            row = connection.execute(_LOCK_TIP, {"of": tenant}).first()
            if row is None:
                insert_missing(connection, heads, [{"tenant": tenant, **Tip()._asdict()}])
                row = connection.execute(_LOCK_TIP, {"of": tenant}).one()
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
        """The head as it was at that moment."""
        query = sa.select(events.c.position).where(events.c.tenant == tenant, events.c.time_us <= time_us)
        with self.database.read() as connection:
            return connection.scalar(query.order_by(events.c.time_us.desc(), events.c.position.desc()).limit(1)) or 0

    def hash_at(self, tenant: str, position: int) -> str | None:
        query = sa.select(events.c.hash).where(events.c.tenant == tenant, events.c.position == position)
        with self.database.read() as connection:
            return connection.scalar(query) if position else chain.GENESIS

    @cached_property
    def id(self) -> str:
        return str(self.setting("ledger_id"))

    @cached_property
    def _secret(self) -> str:
        return str(self.setting("secret"))

    def opaque(self, *name: str) -> str:
        """A stable stand-in for a name that may have to be erased."""
        return chain.keyed_digest(self._secret, name)

    def document_key(self, tenant: str, source: str, id: str) -> str:
        return self.opaque("id", tenant, source, id)

    def setting(self, name: str) -> Any:
        with self.database.read() as connection:
            return read_setting(connection, name)

    def put_setting(self, name: str, value: Any) -> None:
        with self.database.write() as connection:
            insert_missing(connection, settings, [{"name": name, "value": value}])
            connection.execute(settings.update().where(settings.c.name == name).values(value=value))

    def ensure_identity(self) -> None:
        identity = {"ledger_id": secrets.token_hex(8), "secret": secrets.token_hex(32)}
        with self.database.write() as connection:
            insert_missing(connection, settings, [{"name": name, "value": value} for name, value in identity.items()])


_SETTING = sa.select(settings.c.value).where(settings.c.name == sa.bindparam("name"))


def read_setting(connection: sa.Connection, name: str) -> Any:
    return connection.scalar(_SETTING, {"name": name})


def read_tip(connection: sa.Connection, tenant: str) -> Tip:
    return Tip(*(connection.execute(_TIP, {"of": tenant}).first() or ()))
