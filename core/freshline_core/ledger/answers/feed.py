"""The feed of outdated answers as it is stored: the citations still watched, its entries, and who has had them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from freshline.api.audit import ChangeKind
from freshline_core.clock import NEVER, SECOND_US
from freshline_core.ledger.answers.records import Record
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.schema.answer_tables import answer_heads, answers, citations, feed_heads, outdated, webhooks
from freshline_core.ledger.sql.database import (
    Connection,
    among,
    each_among,
    insert,
    insert_missing,
    of_tenant,
    unindexed,
)

AHEAD_US = 300 * SECOND_US
"""A time this far in the future was given by a clock that had jumped."""
_PAGE = 500
_WATCHED = (of_tenant(citations), citations.c.watched)
_OF_DOCUMENT = (
    *_WATCHED,
    citations.c.document == sa.bindparam("cited"),
    citations.c.version < sa.bindparam("before", type_=sa.BigInteger),
)
_UNWATCH = (
    citations.update()
    .where(*_WATCHED, citations.c.document == sa.bindparam("cited"), among(citations.c.position))
    .values(watched=False)
    .returning(citations.c.position)
)


class FeedCheckpoint(NamedTuple):
    """The records up to `answers` have been judged against all that happened up to this position and time."""

    answers: int = 0
    position: int = NEVER
    time_us: int = NEVER


class Finding(NamedTuple):
    time_us: int
    position: int
    """The record's, in the log."""
    answer_id: str
    document: int
    source: str
    change: ChangeKind


class Entry(NamedTuple):
    number: int
    answer_id: str
    time_us: int
    changes: list[list[Any]]
    """Each is a document's number, its source and what happened."""


class Delivery(NamedTuple):
    """How far one receiver has got."""

    delivered: int = 0
    delivered_us: int | None = None
    failing_us: int | None = None
    error: str | None = None


def log_heads(ledger: Ledger) -> dict[str, int]:
    with ledger.answers.read() as connection:
        return {head.tenant: head.position for head in connection.execute(sa.select(answer_heads))}


def resume(ledger: Ledger, tenant: str) -> tuple[FeedCheckpoint, FeedCheckpoint]:
    """What is stored, and where to go on from: further back, if a newer record's search read the ledger earlier."""
    # A restore gives the ledger a new id, and may have taken positions away.
    stored = sa.select(*feed_heads.c[*FeedCheckpoint._fields]).where(
        of_tenant(feed_heads), feed_heads.c.ledger == ledger.id
    )
    newer = sa.select(sa.func.max(answers.c.position), *map(sa.func.min, answers.c["read_position", "read_us"]))
    with ledger.answers.read() as connection:
        at = FeedCheckpoint(*connection.execute(stored, {"of": tenant}).first() or ())
        last, position, time_us = connection.execute(
            newer.where(answers.c.tenant == tenant, answers.c.position > at.answers)
        ).one()
    return at, FeedCheckpoint(
        last or at.answers, min(at.position, position or NEVER), min(at.time_us, time_us or NEVER)
    )


def watched_among(ledger: Ledger, tenant: str, documents: Iterable[int]) -> set[int]:
    query = sa.select(citations.c.document).where(*_WATCHED, among(citations.c.document)).distinct()
    with ledger.answers.read() as connection:
        return {row.document for row in each_among(connection, query, set(documents), of=tenant)}


def watched_documents(ledger: Ledger, tenant: str) -> list[int]:
    with ledger.answers.read() as connection:
        return list(connection.scalars(sa.select(citations.c.document).where(*_WATCHED).distinct(), {"of": tenant}))


def watched_versions(ledger: Ledger, tenant: str) -> list[tuple[int, int]]:
    """Each with its document first."""
    query = sa.select(*citations.c["document", "version"]).where(*_WATCHED).distinct()
    with ledger.answers.read() as connection:
        return [tuple(row) for row in connection.execute(query, {"of": tenant})]


def watched_citations(ledger: Ledger, tenant: str) -> list[tuple[int, int, int]]:
    """The document, the number and a version of each passage."""
    passage = citations.c["document", "passage"]
    query = sa.select(*passage, sa.func.max(citations.c.version)).where(*_WATCHED, citations.c.passage > 0)
    with ledger.answers.read() as connection:
        return [tuple(row) for row in connection.execute(query.group_by(*passage), {"of": tenant})]


def times_cited(ledger: Ledger, tenant: str, documents: Iterable[int]) -> dict[int, int]:
    """By questions."""
    count = sa.func.count(citations.c.position.distinct())
    is_other = sa.exists().where(of_tenant(answers), answers.c.position == citations.c.position, ~answers.c.is_question)
    query = sa.select(citations.c.document, count).where(of_tenant(citations), among(citations.c.document), ~is_other)
    with ledger.answers.read() as connection:
        rows = each_among(connection, query.group_by(citations.c.document), documents, of=tenant)
    return {row[0]: row[1] for row in rows}


def watched_passages(ledger: Ledger, tenant: str, document: int, before: int) -> list[tuple[int, int]]:
    """Each passage, with its version, that was cited before a position. 0 stands for the whole document."""
    query = sa.select(*citations.c["passage", "version"]).where(*_OF_DOCUMENT).distinct()
    with ledger.answers.read() as connection:
        return [tuple(row) for row in connection.execute(query, {"of": tenant, "cited": document, "before": before})]


def watchers(
    ledger: Ledger, tenant: str, document: int, before: int, passages: Sequence[int] | None
) -> Iterator[tuple[int, Record]]:
    """The records that cited these passages of a document, or any, each after its position in the log."""
    citing = sa.select(citations.c.position).where(*_OF_DOCUMENT, citations.c.position > sa.bindparam("after"))
    if passages is not None:
        citing = citing.where(citations.c.passage.in_(passages))
    rows = sa.select(*answers.c["position", "id", "time_us", "body"]).where(
        of_tenant(answers), among(answers.c.position)
    )
    bound = {"of": tenant, "cited": document, "before": before, "after": 0}
    while True:
        with ledger.answers.read() as connection:
            page = connection.scalars(citing.distinct().order_by(citations.c.position).limit(_PAGE), bound).all()
            found = each_among(connection, rows.order_by(answers.c.position), page, of=tenant)
        for position, id, time_us, body in found:
            yield position, Record.read(tenant, id, time_us, body)
        if len(page) < _PAGE:
            return
        bound["after"] = page[-1]


def publish(ledger: Ledger, tenant: str, findings: Sequence[Finding], progress: FeedCheckpoint | None = None) -> None:
    """Adds what is not in the feed yet: a record's citation of a document is reported once, whoever finds it."""
    with ledger.answers.write() as connection:
        number = _lock(connection, tenant)
        entries: dict[tuple[int, str], list[list[Any]]] = {}
        for each in _unreported(connection, tenant, findings):
            entries.setdefault((each.time_us, each.answer_id), []).append([each.document, each.source, each.change])
        rows = [
            {"tenant": tenant, "number": number + place, "answer": id, "time_us": time_us, "changes": changes}
            for place, ((time_us, id), changes) in enumerate(entries.items(), 1)
        ]
        insert(connection, outdated, rows)
        moved = {"ledger": ledger.id, **progress._asdict()} if progress else {}
        connection.execute(
            feed_heads.update().where(feed_heads.c.tenant == tenant).values(number=number + len(rows), **moved)
        )


def uncite(connection: Connection, record: Record, position: int | None) -> set[int]:
    """Takes away the citations at a position, for a later record to have. Returns the documents reported already."""
    _lock(connection, record.tenant)
    its = (citations.c.tenant == record.tenant, citations.c.position == position)
    removed = citations.delete().where(*its, citations.c.document.in_(record.documents))
    rows = connection.execute(removed.returning(*citations.c["document", "watched"]))
    return {document for document, is_watched in rows if not is_watched}


def _lock(connection: Connection, tenant: str) -> int:
    """Comes before any change to watched citations, so no two writers deadlock. Returns the last entry's number."""
    insert_missing(
        connection, feed_heads, [{"tenant": tenant, "ledger": "", "number": 0, **FeedCheckpoint()._asdict()}]
    )
    head = sa.select(feed_heads.c.number).where(feed_heads.c.tenant == tenant).with_for_update()
    return int(connection.execute(head).scalar_one())


def _unreported(connection: Connection, tenant: str, findings: Sequence[Finding]) -> Iterator[Finding]:
    for document, group in itertools.groupby(findings, lambda each: each.document):
        by_position = {each.position: each for each in reversed(list(group))}
        watched = {row.position for row in each_among(connection, _UNWATCH, by_position, of=tenant, cited=document)}
        yield from sorted(by_position[position] for position in watched)


def entries(ledger: Ledger, tenant: str, after: int, limit: int, *, backwards: bool = False) -> list[Entry]:
    number = outdated.c.number
    beyond, order = (number < (after or NEVER), number.desc()) if backwards else (number > after, number.asc())
    query = sa.select(*outdated.c["number", "answer", "time_us", "changes"]).where(outdated.c.tenant == tenant)
    with ledger.answers.read() as connection:
        rows = connection.execute(query.where(beyond).order_by(order).limit(limit))
        return [Entry(*row) for row in rows]


def count_after(ledger: Ledger, tenant: str, after: int) -> int:
    query = sa.select(sa.func.count()).where(outdated.c.tenant == tenant, outdated.c.number > after)
    with ledger.answers.read() as connection:
        return connection.execute(query).scalar_one()


def expire(ledger: Ledger, tenant: str, before_us: int) -> None:
    last = last_expired(ledger, outdated.c.number, tenant, before_us)
    while old := [each.number for each in entries(ledger, tenant, 0, _PAGE) if each.number <= last]:
        with ledger.answers.write() as connection:
            connection.execute(outdated.delete().where(outdated.c.tenant == tenant, outdated.c.number <= old[-1]))


def last_expired(ledger: Ledger, order: sa.Column[int], tenant: str, before_us: int) -> int:
    """Where the old rows at the start of a log end. One that is dated in the future goes with those after it."""
    time_us = unindexed(order.table.c.time_us)
    rows = sa.select(order).where(order.table.c.tenant == tenant).limit(1)
    with ledger.answers.read() as connection:
        kept = connection.scalar(rows.where(time_us.between(before_us, ledger.clock() + AHEAD_US)).order_by(order))
        return connection.scalar(rows.where(order < (kept or NEVER), time_us < before_us).order_by(order.desc())) or 0


def take_back(ledger: Ledger, tenant: str, now_us: int) -> None:
    """Undoes what the feed found while the clock was ahead, and has it go through the ledger again."""
    mine = outdated.c.tenant == tenant
    with ledger.answers.write() as connection:
        connection.execute(
            feed_heads.update().where(feed_heads.c.tenant == tenant).values(**FeedCheckpoint()._asdict())
        )
        for entry in connection.execute(sa.select(outdated).where(mine, outdated.c.time_us > now_us + AHEAD_US)).all():
            record = sa.select(answers.c.position).where(answers.c.tenant == tenant, answers.c.id == entry.answer)
            its = (citations.c.tenant == tenant, citations.c.position == record.scalar_subquery())
            lapsed = [document for document, _, change in entry.changes if change == "expired"]
            connection.execute(citations.update().where(*its, citations.c.document.in_(lapsed)).values(watched=True))
            this = (mine, outdated.c.number == entry.number)
            if others := [each for each in entry.changes if each[0] not in lapsed]:
                connection.execute(outdated.update().where(*this).values(time_us=now_us, changes=others))
            else:
                connection.execute(outdated.delete().where(*this))


def delivery(ledger: Ledger, tenant: str, name: str) -> Delivery:
    query = sa.select(*webhooks.c[*Delivery._fields]).where(webhooks.c.tenant == tenant, webhooks.c.name == name)
    with ledger.answers.read() as connection:
        return Delivery(*connection.execute(query).first() or ())


def note_delivery(ledger: Ledger, tenant: str, name: str, state: Delivery) -> None:
    with ledger.answers.write() as connection:
        insert_missing(connection, webhooks, [{"tenant": tenant, "name": name, **state._asdict()}])
        this = webhooks.update().where(webhooks.c.tenant == tenant, webhooks.c.name == name)
        connection.execute(this.values(**state._asdict()))
