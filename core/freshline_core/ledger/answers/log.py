"""The answer log: a hash chain of its own for each tenant, written in group commits.

A streamed answer has a record for each time that it grew. All stay in the chain, and the last one takes over the id and
the citations, so that whatever looks for the answer finds it once, with all that was told.
"""

import itertools
import secrets
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import sqlalchemy as sa

from freshline.errors import NotFound
from freshline_core.clock import NEVER, SECOND_US
from freshline_core.ledger.answers import feed
from freshline_core.ledger.answers.asked_ids import with_ids, without_ids
from freshline_core.ledger.answers.records import Record, pack, unpack
from freshline_core.ledger.chain import hashing
from freshline_core.ledger.documents.current import secrets_of
from freshline_core.ledger.encryption.sealing import Damaged, joint, seal, unseal
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.schema.answer_tables import answer_heads, answers, citations
from freshline_core.ledger.sql.database import (
    Connection,
    Row,
    among,
    each_among,
    insert,
    insert_missing,
    of_tenant,
    stream,
)
from freshline_core.ledger.sql.group_commit import GroupCommit
from freshline_core.ledger.sql.prepared import PreparedStatement

_RATE_WINDOW_S = 60
_EXPIRED_AT_ONCE = 200
"""Searches wait for the log's lock, and only briefly."""

_LOCK_HEAD = PreparedStatement(
    sa.select(*answer_heads.c["position", "hash"]).where(of_tenant(answer_heads)).with_for_update()
)
_UPDATE_HEAD = answer_heads.update().where(of_tenant(answer_heads))
_MOVE_HEAD = PreparedStatement(_UPDATE_HEAD)
_UNCITE = citations.delete().where(
    of_tenant(citations), among(citations.c.document), citations.c.position <= sa.bindparam("through")
)
_ASIDE = "."
"""Follows the id of a record that a later one continues, and is followed by the later one's position."""
_IS_LAST = ~answers.c.id.contains(_ASIDE)


class AnswerLog:
    def __init__(self, ledger: Ledger) -> None:
        self._database, self._key_of = ledger.answers, ledger.document_key
        self._commits = GroupCommit(self._write, name="answers", capacity=4_096, group=256)

    def append(self, record: Record, shown: Iterable[bytes]) -> Future[None]:
        """Resolves once the record is durable. `shown` are the secrets of its documents."""
        asked = without_ids(record.asked or {}, record.searched, partial(self._key_of, record.tenant))
        asked = asked | {"salt": secrets.token_urlsafe(12)}
        body = record.body | {"asked": _digest(asked), "format": 3}
        row = {"asked": seal(joint(shown), pack(asked)), "body": pack(body)}
        return self._commits.submit((record, row))

    def _write(self, entries: list[tuple[Record, dict[str, bytes]]]) -> list[None]:
        by_tenant = sorted(entries, key=lambda entry: entry[0].tenant)  # One order of locking, so no deadlock.
        with self._database.write() as connection:
            for tenant, group in itertools.groupby(by_tenant, key=lambda entry: entry[0].tenant):
                _append(connection, tenant, group)
        return [None] * len(entries)


def _append(connection: Connection, tenant: str, entries: Iterable[tuple[Record, dict[str, bytes]]]) -> None:
    while (head := _LOCK_HEAD(connection, of=tenant)) is None:
        start = {"position": 0, "hash": hashing.GENESIS, "expired": 0, "expired_hash": hashing.GENESIS}
        insert_missing(connection, answer_heads, [{"tenant": tenant, **start}])
    position, link = head
    rows, cited = [], []
    for record, row in entries:
        position += 1
        link = hashing.link(link, tenant, position, record.id, record.time_us, body=row["body"])
        columns, its_citations = derived_rows(record, position)
        if record.body.get("continues"):
            reported = _set_aside(connection, record, position)
            its_citations = [
                each | {"watched": False} if each["document"] in reported else each for each in its_citations
            ]
        rows.append(row | columns | {"hash": link, "is_question": record.is_question})
        cited += its_citations
    insert(connection, answers, rows)
    insert(connection, citations, cited)
    _MOVE_HEAD(connection, of=tenant, position=position, hash=link)


def _set_aside(connection: Connection, record: Record, position: int) -> set[int]:
    """Frees the id of the record that this one continues. Returns the documents that the feed has reported for it."""
    earlier = answers.update().where(answers.c.tenant == record.tenant, answers.c.id == record.id)
    place = connection.scalar(earlier.values(id=f"{record.id}{_ASIDE}{position}").returning(answers.c.position))
    return feed.uncite(connection, record, place)


def derived_rows(record: Record, position: int) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The columns of `answers`, and the rows of `citations`, that follow from a record's body."""
    place, settings = {"tenant": record.tenant, "position": position}, record.settings
    is_watched = bool(record.cited) and not settings["is_past"] and record.body["kind"] != "changes"
    cited = [
        place | {"document": document, "passage": passage, "version": version, "watched": is_watched}
        for document, passage, version in record.citations
    ]
    read = {"read_position": record.position, "read_us": settings["now_us"]}
    return place | {"id": record.id, "time_us": record.time_us} | (read if is_watched else dict.fromkeys(read)), cited


def _digest(asked: dict[str, Any]) -> str:
    return hashing.keyed_digest(asked["salt"], asked)


def record_of(row: Row) -> Record:
    """Without what was asked."""
    return Record.read(row.tenant, row.id, row.time_us, row.body)


def secret_of(connection: Connection, record: Record) -> bytes | None:
    """What `asked` is sealed under, unless an erasure has destroyed a part of it."""
    found = secrets_of(connection, record.tenant, record.documents)
    return joint(found.values()) if len(found) == len(record.documents) else None


def _opened(ledger: Ledger, row: Row) -> Record:
    record = record_of(row)
    with ledger.database.read() as connection:
        if (kept := _as_kept(connection, record, row)) is None:
            return record
        asked, are_known = with_ids(connection, record.tenant, kept)
    return replace(record, asked=asked, has_unknown_ids=not are_known)


def _as_kept(connection: Connection, record: Record, row: Row) -> dict[str, Any] | None:
    secret = secret_of(connection, record)
    with suppress(Damaged):  # For `faults` to name.
        return unpack(unseal(secret, row.asked)) if secret and row.asked else None
    return None


def load(ledger: Ledger, tenant: str, answer_id: str) -> Record:
    with ledger.answers.read() as connection:
        rows = connection.execute(sa.select(answers).where(answers.c.tenant == tenant, answers.c.id == answer_id)).all()
    if not rows or _ASIDE in answer_id:
        raise absent()
    return _opened(ledger, rows[0])


def absent() -> NotFound:
    return NotFound("there is no such answer, or it is past its retention period")


def newest(
    ledger: Ledger, tenant: str, citing: int | None, period_us: range, before: int | None, limit: int
) -> tuple[list[Record], int | None]:
    """A page of all records, or of those that cite one document; and where the next page starts."""
    mine, position = answers.c.tenant == tenant, answers.c.position
    in_period = answers.c.time_us.between(period_us.start, period_us.stop - 1)
    if citing is None:
        wanted = sa.and_(in_period, _IS_LAST, position < (before or NEVER))
    else:
        its = (citations.c.tenant == tenant, citations.c.document == citing, citations.c.position < (before or NEVER))
        is_in_period = sa.exists().where(mine, position == citations.c.position, in_period).correlate(citations)
        cited = sa.select(citations.c.position).where(*its, is_in_period).distinct()
        wanted = position.in_(cited.order_by(citations.c.position.desc()).limit(limit + 1))
    query = sa.select(answers).where(mine, wanted).order_by(position.desc()).limit(limit + 1)
    with ledger.answers.read() as connection:
        rows = connection.execute(query).all()
    return [_opened(ledger, row) for row in rows[:limit]], rows[limit - 1].position if len(rows) > limit else None


def sizes(ledger: Ledger) -> dict[str, int]:
    """How many answers each tenant has. A streamed one counts once."""
    its = sa.select(sa.func.count()).where(answers.c.tenant == answer_heads.c.tenant, _IS_LAST).scalar_subquery()
    with ledger.answers.read() as connection:
        return {row[0]: row[1] for row in connection.execute(sa.select(answer_heads.c.tenant, its))}


def count_citing(ledger: Ledger, tenant: str, document: int) -> int:
    query = sa.select(sa.func.count(citations.c.position.distinct())).where(citations.c.tenant == tenant)
    with ledger.answers.read() as connection:
        return connection.execute(query.where(citations.c.document == document)).scalar_one()


def queries_per_s(ledger: Ledger, tenant: str) -> float:
    """Over the last minute, on all Gateways."""
    now_us, window_us = ledger.clock(), _RATE_WINDOW_S * SECOND_US
    recent = (answers.c.tenant == tenant, answers.c.time_us.between(now_us - window_us, now_us + window_us))
    with ledger.answers.read() as connection:
        return round(
            connection.execute(sa.select(sa.func.count()).where(*recent, _IS_LAST)).scalar_one() / _RATE_WINDOW_S, 3
        )


def faults(ledger: Ledger, tenant: str) -> Iterator[str]:
    """Where the log differs from what its chain says, in order."""
    with ledger.answers.snapshot() as connection:
        head = connection.execute(sa.select(answer_heads).where(answer_heads.c.tenant == tenant)).one()
        position, link = head.expired, head.expired_hash
        continued: dict[str, int] = {}
        for row in stream(connection, answers, tenant, "position"):
            position += 1
            if row.position != position:
                yield f"the answer at position {position} is missing"
            body = row.body if isinstance(row.body, bytes) else b""
            id, is_aside, _ = row.id.partition(_ASIDE)
            continued.pop(id, None)
            if is_aside:
                continued[id] = position
            link = hashing.link(link, tenant, position, id, row.time_us, body=body)
            if row.hash != link or not _is_as_asked(ledger, row):
                yield f"the answer at position {position} does not match its hash"
    for place in continued.values():
        yield f"the answer at position {place} is set aside, but no later one continues it"
    if (head.position, head.hash) != (position, link):
        yield f"the answers end before position {position + 1}, which is not where their head says they do"


def _is_as_asked(ledger: Ledger, row: Row) -> bool:
    """Only an erasure may have made it unreadable, or a restore of a ledger that ends before it."""
    with ledger.database.read() as connection, suppress(ValueError, KeyError):
        record = record_of(row)
        if (asked := _as_kept(connection, record, row)) is None:
            return secret_of(connection, record) is None or not has_what_it_read(ledger, record)
        are_known = True
        if "format" not in record.body:  # Its digest is of the ids themselves, which format 3 took out.
            asked, are_known = with_ids(connection, record.tenant, asked)
        return not are_known or bool(_digest(asked) == record.body["asked"])
    return False


def has_what_it_read(ledger: Ledger, record: Record) -> bool:
    """Not if a restore has left that part of the ledger out. The record's numbers may then name other documents."""
    return record.position is None or ledger.hash_at(record.tenant, record.position) == record.body["ledger"]["hash"]


def expire(ledger: Ledger, tenant: str, before_us: int) -> None:
    """Only ever the start of the chain, whose last hash is kept so that the rest still verifies."""
    feed.expire(ledger, tenant, before_us)
    old = answers.c.position <= feed.last_expired(ledger, answers.c.position, tenant, before_us)
    first = sa.select(answers).where(answers.c.tenant == tenant, old).order_by(answers.c.position)
    while True:
        with ledger.answers.read() as connection:
            rows = connection.execute(first.limit(_EXPIRED_AT_ONCE)).all()
        if not rows:
            return
        documents, last = set[int](), rows[-1]
        for row in rows:
            with suppress(ValueError, KeyError):  # A damaged record expires like any other.
                documents.update(record_of(row).documents)
        with ledger.answers.write() as connection:
            moved = {"of": tenant, "expired": last.position, "expired_hash": last.hash}
            connection.execute(_UPDATE_HEAD.where(answer_heads.c.expired < last.position), moved)
            connection.execute(answers.delete().where(answers.c.tenant == tenant, answers.c.position <= last.position))
            each_among(connection, _UNCITE, documents, of=tenant, through=last.position)
