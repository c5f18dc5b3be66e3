"""The answer log: a hash chain of its own per tenant, written in group commits."""

import itertools
import secrets
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from freshline.ledger import chain
from freshline.ledger.batching import GroupCommit
from freshline.ledger.database import insert, insert_missing, of_tenant
from freshline.ledger.ledger import Ledger
from freshline.ledger.schema import answer_heads, answers, citations

_LOCK_HEAD = sa.select(answer_heads.c.position, answer_heads.c.hash).where(of_tenant(answer_heads)).with_for_update()
_MOVE_HEAD = answer_heads.update().where(of_tenant(answer_heads))


class Entry(NamedTuple):
    tenant: str
    id: str
    time_us: int
    body: bytes
    asked: bytes
    cited: Collection[int]

    @classmethod
    def of(
        cls, tenant: str, id: str, time_us: int, body: dict[str, Any], asked: dict[str, Any], cited: set[int]
    ) -> "Entry":
        asked = asked | {"salt": secrets.token_hex(16)}
        return cls(tenant, id, time_us, orjson.dumps(body | {"asked": asked_digest(asked)}), orjson.dumps(asked), cited)


def asked_digest(asked: dict[str, Any]) -> str:
    return chain.keyed_digest(asked["salt"], asked)


def answer_link(previous: str, tenant: str, position: int, id: str, time_us: int, body: bytes) -> str:
    return chain.link(previous, tenant, position, id, time_us, body=body)


class AnswerLog:
    def __init__(self, ledger: Ledger) -> None:
        self._database = ledger.answers
        self._commits = GroupCommit(self._write, name="answers", capacity=4_096, group=256)

    def append(self, entry: Entry) -> Future[None]:
        """Resolves once the entry is durable."""
        return self._commits.submit(entry)

    def _write(self, entries: list[Entry]) -> list[None]:
        by_tenant = sorted(entries, key=lambda entry: entry.tenant)  # One order of locking, so no deadlock.
        with self._database.write() as connection:
            for tenant, group in itertools.groupby(by_tenant, key=lambda entry: entry.tenant):
                _append(connection, tenant, list(group))
        return [None] * len(entries)


def _append(connection: sa.Connection, tenant: str, entries: Sequence[Entry]) -> None:
    head = connection.execute(_LOCK_HEAD, {"of": tenant}).first()
    if head is None:
        start = {"position": 0, "hash": chain.GENESIS, "expired": 0, "expired_hash": chain.GENESIS}
        insert_missing(connection, answer_heads, [{"tenant": tenant, **start}])
        head = connection.execute(_LOCK_HEAD, {"of": tenant}).one()
    position, link = head
    rows, cited = [], []
    for _, id, time_us, body, asked, documents in entries:
        position += 1
        link = answer_link(link, tenant, position, id, time_us, body)
        place = {"tenant": tenant, "position": position}
        rows.append(place | {"id": id, "time_us": time_us, "hash": link, "asked": asked, "body": body})
        cited += [place | {"document": document} for document in documents]
    insert(connection, answers, rows)
    insert(connection, citations, cited)
    connection.execute(_MOVE_HEAD, {"of": tenant, "position": position, "hash": link})
