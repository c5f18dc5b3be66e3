"""The queue of live runs that still lack a model's vectors."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from itertools import accumulate
from typing import NamedTuple

import sqlalchemy as sa

from freshline_core.clock import NEVER
from freshline_core.ledger.encryption.sealed import Fields, opened, select_sealed
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.passages import vectors
from freshline_core.ledger.passages.runs import passages_in
from freshline_core.ledger.schema.tables import documents, passages, sources
from freshline_core.ledger.schema.tables import embedding_queue as queue
from freshline_core.ledger.sql.database import (
    Connection,
    Row,
    among,
    as_needed,
    each_among,
    insert,
    insert_missing,
    of_tenant,
)
from freshline_core.ledger.sql.prepared import PreparedStatement

_model = sa.bindparam("for_model", type_=sa.Text)
_MINE = sa.and_(of_tenant(queue), queue.c.model + sa.literal_column("''") == _model)
"""The empty string keeps SQLite off the index of the queue's order, which has every tenant's."""
_FREE = sa.and_(queue.c.model == _model, queue.c.leased_until_us <= sa.bindparam("now_us"))
_NEXT = (
    sa.select(*queue.c["tenant", "lane", "number", "queued_us"], queue.c["count"].label("size"))
    .where(_FREE, queue.c.lane <= sa.bindparam("last_lane"))
    .order_by(queue.c.lane, queue.c.queued_us)
)
_FIRST = PreparedStatement(_NEXT.limit(sa.bindparam("most", type_=sa.Integer)))
_THESE = sa.and_(_MINE, among(queue.c.number))
_UPDATE = queue.update().where(_THESE)
_WANTED = sa.select(*queue.c["number", "count", "source", "queued_us"]).where(_THESE)
_REMOVE = queue.delete().where(_THESE)
_TEXTS = select_sealed(passages, *passages.c["number", "document"]).where(
    among(passages.c.number), passages.c.until == NEVER
)
_OF_DOCUMENTS = (
    sa.select(passages.c.number)
    .where(of_tenant(passages), passages.c.until == NEVER)
    .where(passages.c.document.in_(sa.select(documents.c.number).where(of_tenant(documents), among(documents.c.key))))
    .where(sa.exists().where(_MINE, queue.c.number == passages.c.number))
)
_ANY_OF_DOCUMENTS = _OF_DOCUMENTS.limit(1)
_BEHIND = sa.select(queue.c.number).where(_THESE, queue.c.lane > sa.bindparam("into"))
_PASSAGES = sa.cast(sa.func.coalesce(sa.func.sum(queue.c["count"]), 0), sa.BigInteger)
_AWAITING = sa.select(queue.c.source, _PASSAGES, sa.func.min(queue.c.queued_us)).where(_MINE).group_by(queue.c.source)
_PLACE = queue.c["lane", "queued_us", "source"]
_LINE = sa.select(queue.c.source, _PASSAGES, queue.c.queued_us).where(_MINE).group_by(*_PLACE).order_by(*_PLACE)
_DOCUMENTS = sa.select(queue.c.document, queue.c.source).where(_MINE, among(queue.c.source))
_LACKING = (
    sa.select(documents.c.source, *passages.c["number", "count", "document"])
    .join(documents, sa.and_(of_tenant(documents), documents.c.number == passages.c.document))
    .where(of_tenant(passages), passages.c.until == NEVER, ~sa.exists().where(vectors.ITS_VECTORS))
    .where(passages.c.number >= sa.bindparam("start"), passages.c.number < sa.bindparam("stop"))
)
_COUNT_EMBEDDED = (
    sources.update()
    .where(of_tenant(sources), sources.c.name == sa.bindparam("source"))
    .values(passages_embedded=sources.c.passages_embedded + sa.bindparam("more"))
)


def enqueue(transaction: Transaction, model: str, source: str, lane: int, new: Iterable[Fields]) -> None:
    entry = _entry(transaction, model, lane) | {"source": source}
    rows = [entry | {"number": run["number"], "count": run["count"], "document": run["document"]} for run in new]
    insert(transaction.connection, queue, rows)


def enqueue_lacking(transaction: Transaction, model: str, lane: int, numbers: range) -> None:
    """Those of the live runs with these numbers that have no vectors."""
    bound = {"of": transaction.tenant, "for_model": model, "start": numbers.start, "stop": numbers.stop}
    entry, rows = _entry(transaction, model, lane), transaction.connection.execute(_LACKING, bound)
    insert_missing(transaction.connection, queue, [entry | row._asdict() for row in rows])


def _entry(transaction: Transaction, model: str, lane: int) -> Fields:
    when = {"lane": lane, "queued_us": transaction.time_us, "leased_until_us": 0}
    return {"tenant": transaction.tenant, "model": model, **when}


def any_free(ledger: Ledger, model: str, last_lane: int) -> bool:
    return bool(_first_free(ledger, model, 1, last_lane))


def _first_free(ledger: Ledger, model: str, most: int, last_lane: int) -> list[Row]:
    with ledger.database.read() as connection:
        return _FIRST.all(connection, for_model=model, now_us=ledger.clock(), last_lane=last_lane, most=most)


def take(ledger: Ledger, model: str, most: int, period_us: int, last_lane: int) -> list[Row]:
    """Leases the first free runs that share a tenant and a lane, until they hold so many passages.

    It needs no tenant's lock, and looks first, so as to keep no row from other workers that it will not take.
    """
    if not (free := _first_free(ledger, model, most, last_lane)):
        return []
    needed = _NEXT.limit(bisect_left([*accumulate(row.size for row in free)], most) + 1)
    bound = {"for_model": model, "now_us": ledger.clock(), "last_lane": last_lane}
    with ledger.database.write() as connection:
        first = connection.execute(needed.with_for_update(skip_locked=True), bound).all()
        if taken := [row for row in first if row[:2] == first[0][:2]]:
            lease = {"of": taken[0].tenant, "for_model": model, "leased_until_us": ledger.clock() + period_us}
            each_among(connection, _UPDATE, (row.number for row in taken), **lease)
    return taken


def read_runs(connection: Connection, taken: Sequence[Row]) -> list[Fields]:
    """Those that are still live, each with its `queued_us`."""
    queued_us = {row.number: row.queued_us for row in taken}
    found = opened(passages, each_among(connection, _TEXTS, queued_us, of=taken[0].tenant))
    return [run | {"passages": passages_in(run), "queued_us": queued_us[run["number"]]} for run in found]


def settle(
    ledger: Ledger, tenant: str, model: str, leased: Sequence[Fields], by_key: Mapping[bytes, bytes], new: Set[bytes]
) -> int:
    """Stores only what is still queued, so a late worker adds nothing twice and brings back nothing erased.

    Returns how many of the `new` vectors, those that the model has just made, were wanted.
    """
    ready = {run["number"]: (run, vectors.Ready.of(run, by_key)) for run in leased}
    its, stored, counts, uncounted = {"of": tenant, "for_model": model}, [], Counter[str](), set(new)
    with ledger.writing(tenant) as transaction:
        for number, count, source, queued_us in each_among(transaction.connection, _WANTED, ready, **its):
            run, whole = ready[number]
            # After a restore, the number may be that of another run, or of a longer one.
            if queued_us == run["queued_us"] and count <= len(run["passages"]):
                left = run["passages"][:count]  # An edit may have parted the run.
                stored.append(whole if left == run["passages"] else vectors.Ready.of(run | {"passages": left}, by_key))
                made = uncounted.intersection(each.vector_key for each in left)
                counts[source] += len(made)
                uncounted -= made
        each_among(transaction.connection, _REMOVE, (each.row["number"] for each in stored), **its)
        vectors.add(transaction, model, stored)
        for source, count in (+counts).items():
            transaction.connection.execute(_COUNT_EMBEDDED, {"of": tenant, "source": source, "more": count})
    return counts.total()


def release_leases(ledger: Ledger) -> None:
    """For a start at which no earlier worker can still be running."""
    with ledger.database.write() as connection:
        connection.execute(queue.update().where(queue.c.leased_until_us > 0).values(leased_until_us=0))


def queued(ledger: Ledger, model: str, by_us: int = NEVER) -> int:
    """How many passages."""
    count = sa.select(_PASSAGES).where(queue.c.model == model, queue.c.queued_us <= by_us)
    with ledger.database.read() as connection:
        return connection.execute(count).scalar_one()


def unleased(ledger: Ledger, model: str, by_us: int) -> int:
    count = sa.select(_PASSAGES).where(_FREE, queue.c.queued_us <= by_us)
    with ledger.database.read() as connection:
        return connection.execute(count, {"for_model": model, "now_us": ledger.clock()}).scalar_one()


def awaiting(connection: Connection, tenant: str, model: str) -> dict[str, tuple[int, int]]:
    """By source: how many passages, and since when the first has waited."""
    rows = connection.execute(_AWAITING, {"of": tenant, "for_model": model})
    return {source: (count, since_us) for source, count, since_us in rows}


class Waiting(NamedTuple):
    passages: int
    through: int
    """How many of any source's come before the last of them, or with it."""
    since_us: int


def line(connection: Connection, tenant: str, model: str) -> dict[str, Waiting]:
    """By source."""
    found: dict[str, Waiting] = {}
    through = 0
    for source, count, queued_us in connection.execute(_LINE, {"of": tenant, "for_model": model}):
        through += count
        before = found.get(source, Waiting(0, 0, queued_us))
        found[source] = Waiting(before.passages + count, through, min(before.since_us, queued_us))
    return found


def documents_of(connection: Connection, tenant: str, model: str, names: Collection[str]) -> Iterator[dict[int, str]]:
    """Pages of the documents that these sources have queued, each with its source."""
    for rows in as_needed(connection, _DOCUMENTS, names, of=tenant, for_model=model):
        yield {row.document: row.source for row in rows}


def any_queued(connection: Connection, tenant: str, model: str, keys: Iterable[str]) -> bool:
    """Whether a live passage of one of these documents lacks its vector."""
    return bool(each_among(connection, _ANY_OF_DOCUMENTS, keys, of=tenant, for_model=model))


def move_up(ledger: Ledger, tenant: str, model: str, keys: Iterable[str], lane: int) -> None:
    """Puts in that lane what these documents have queued in a later one."""
    its = {"of": tenant, "for_model": model}
    with ledger.database.read() as connection:
        numbers = [row.number for row in each_among(connection, _OF_DOCUMENTS, keys, **its)]
        behind = [row.number for row in each_among(connection, _BEHIND, numbers, into=lane, **its)]
    if behind:
        with ledger.writing(tenant) as transaction:
            each_among(transaction.connection, _UPDATE, behind, lane=lane, **its)
