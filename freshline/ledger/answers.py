"""The answer log: a hash chain of its own for each tenant, written in group commits."""

import itertools
import secrets
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from freshline.clock import NEVER, SECOND_US
from freshline.errors import NotFound
from freshline.ledger import chain
from freshline.ledger.answer_schema import answer_heads, answers, citations
from freshline.ledger.batching import GroupCommit
from freshline.ledger.database import Row, among, each_among, insert, insert_missing, of_tenant, stream
from freshline.ledger.ledger import Ledger
from freshline.ledger.records import Record, pack, unpack

_RATE_WINDOW_S = 60
_EXPIRED_AT_ONCE = 200
"""Searches wait for the log's lock, and only briefly."""

_LOCK_HEAD = sa.select(answer_heads.c.position, answer_heads.c.hash).where(of_tenant(answer_heads)).with_for_update()
_MOVE_HEAD = answer_heads.update().where(of_tenant(answer_heads))
_UNCITE = citations.delete().where(
    of_tenant(citations), among(citations.c.document), citations.c.position <= sa.bindparam("through")
)


class AnswerLog:
    def __init__(self, ledger: Ledger) -> None:
        self._database = ledger.answers
        self._commits = GroupCommit(self._write, name="answers", capacity=4_096, group=256)

    def append(self, record: Record) -> Future[None]:
        """Resolves once the record is durable."""
        asked = (record.asked or {}) | {"salt": secrets.token_urlsafe(12)}
        row = {"asked": pack(asked), "body": pack(record.body | {"asked": _digest(asked)})}
        return self._commits.submit((record, row))

    def _write(self, entries: list[tuple[Record, dict[str, bytes]]]) -> list[None]:
        by_tenant = sorted(entries, key=lambda entry: entry[0].tenant)  # One order of locking, so no deadlock.
        with self._database.write() as connection:
            for tenant, group in itertools.groupby(by_tenant, key=lambda entry: entry[0].tenant):
                _append(connection, tenant, group)
        return [None] * len(entries)


def _append(connection: sa.Connection, tenant: str, entries: Iterable[tuple[Record, dict[str, bytes]]]) -> None:
    head = connection.execute(_LOCK_HEAD, {"of": tenant}).first()
    if head is None:
        start = {"position": 0, "hash": chain.GENESIS, "expired": 0, "expired_hash": chain.GENESIS}
        insert_missing(connection, answer_heads, [{"tenant": tenant, **start}])
        head = connection.execute(_LOCK_HEAD, {"of": tenant}).one()
    position, link = head
    rows, cited = [], []
    for record, row in entries:
        position += 1
        link = chain.link(link, tenant, position, record.id, record.time_us, body=row["body"])
        place = {"tenant": tenant, "position": position}
        rows.append(place | row | {"id": record.id, "time_us": record.time_us, "hash": link})
        cited += [place | {"document": document} for document in {each.document for each in record.cited}]
    insert(connection, answers, rows)
    insert(connection, citations, cited)
    connection.execute(_MOVE_HEAD, {"of": tenant, "position": position, "hash": link})


def _digest(asked: dict[str, Any]) -> str:
    return chain.keyed_digest(asked["salt"], asked)


def record_of(row: Row) -> Record:
    """Without what was asked."""
    return Record.read(row.tenant, row.id, row.time_us, row.body)


def _opened(ledger: Ledger, rows: Sequence[Row]) -> list[Record]:
    return [replace(record_of(row), asked=row.asked and unpack(row.asked)) for row in rows]


def load(ledger: Ledger, tenant: str, answer_id: str) -> Record:
    with ledger.answers.read() as connection:
        rows = connection.execute(sa.select(answers).where(answers.c.tenant == tenant, answers.c.id == answer_id)).all()
    if not rows:
        raise absent()
    return _opened(ledger, rows)[0]


def absent() -> NotFound:
    return NotFound("there is no such answer, or it is past its retention period")


def newest(
    ledger: Ledger, tenant: str, citing: int | None, period_us: range, before: int | None, limit: int
) -> tuple[list[Record], int | None]:
    """A page of all records, or of those that cite one document; and where the next page starts."""
    in_period = answers.c.time_us.between(period_us.start, period_us.stop - 1)
    query, position = sa.select(answers).where(answers.c.tenant == tenant, in_period), answers.c.position
    if citing is not None:
        its = sa.select(citations.c.position).where(citations.c.tenant == tenant, citations.c.document == citing)
        query = query.where(position.in_(its))
    query = query.where(position < (before or NEVER)).order_by(position.desc()).limit(limit + 1)
    with ledger.answers.read() as connection:
        rows = connection.execute(query).all()
    return _opened(ledger, rows[:limit]), rows[limit - 1].position if len(rows) > limit else None


def sizes(ledger: Ledger) -> dict[str, int]:
    """How many records each tenant has."""
    with ledger.answers.read() as connection:
        return {head.tenant: head.position - head.expired for head in connection.execute(sa.select(answer_heads))}


def count_citing(ledger: Ledger, tenant: str, document: int) -> int:
    query = sa.select(sa.func.count(citations.c.position.distinct())).where(citations.c.tenant == tenant)
    with ledger.answers.read() as connection:
        return connection.execute(query.where(citations.c.document == document)).scalar_one()


def queries_per_s(ledger: Ledger, tenant: str) -> float:
    """Over the last minute, on all Gateways."""
    recent = (answers.c.tenant == tenant, answers.c.time_us > ledger.clock() - _RATE_WINDOW_S * SECOND_US)
    with ledger.answers.read() as connection:
        return round(connection.execute(sa.select(sa.func.count()).where(*recent)).scalar_one() / _RATE_WINDOW_S, 3)


def faults(ledger: Ledger, tenant: str) -> Iterator[str]:
    """Where the log differs from what its chain says, in order."""
    with ledger.answers.snapshot() as connection:
        head = connection.execute(sa.select(answer_heads).where(answer_heads.c.tenant == tenant)).one()
        position, link = head.expired, head.expired_hash
        for row in stream(connection, answers, tenant, "position"):
            position += 1
            if row.position != position:
                yield f"the answer at position {position} is missing"
            body = row.body if isinstance(row.body, bytes) else b""
            link = chain.link(link, tenant, position, row.id, row.time_us, body=body)
            if row.hash != link or not _is_as_asked(ledger, row):
                yield f"the answer at position {position} does not match its hash"
    if (head.position, head.hash) != (position, link):
        yield f"the answers end before position {position + 1}, which is not where their head says they do"


def _is_as_asked(ledger: Ledger, row: Row) -> bool:
    try:
        (record,) = _opened(ledger, [row])
        return record.asked is None or bool(_digest(record.asked) == record.body["asked"])
    except (ValueError, KeyError):
        return False


def expire(ledger: Ledger, tenant: str, before_us: int) -> None:
    """Only ever the start of the chain, whose last hash is kept so that the rest still verifies."""
    first = sa.select(answers).where(answers.c.tenant == tenant).order_by(answers.c.position).limit(_EXPIRED_AT_ONCE)
    while True:
        with ledger.answers.read() as connection:
            rows = list(itertools.takewhile(lambda row: row.time_us < before_us, connection.execute(first).all()))
        if not rows:
            return
        documents, last = set[int](), rows[-1]
        for row in rows:
            with suppress(ValueError, KeyError):  # A damaged record expires like any other.
                documents.update(record_of(row).documents)
        with ledger.answers.write() as connection:
            moved = {"of": tenant, "expired": last.position, "expired_hash": last.hash}
            connection.execute(_MOVE_HEAD.where(answer_heads.c.expired < last.position), moved)
            connection.execute(answers.delete().where(answers.c.tenant == tenant, answers.c.position <= last.position))
            each_among(connection, _UNCITE, documents, of=tenant, through=last.position)
