"""The passages that still need a vector. Workers lease a few at a time, so any number can share the queue.

Vectors are keyed by content, so storing one is the same whoever does it and needs no shard owner.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from freshline.clock import NEVER, SECOND_US
from freshline.embedding.choice import read_choice
from freshline.ledger.database import among, each_among, insert_missing, of_tenant
from freshline.ledger.ledger import Ledger, Transaction
from freshline.ledger.schema import documents, passages, sources, vectors
from freshline.ledger.schema import embedding_queue as queue
from freshline.text.passages import indexed_text

LEASE_US = 30 * SECOND_US

Embed = Callable[[list[str]], NDArray[np.float32]]

_model = sa.bindparam("for_model", type_=sa.Text)
_STORED = sa.select(vectors.c.hash).where(of_tenant(vectors), vectors.c.model == _model, among(vectors.c.hash))
_FREE = sa.and_(queue.c.model == _model, queue.c.leased_until_us <= sa.bindparam("now_us"))
_NEXT = sa.select(queue.c.tenant, queue.c.lane, queue.c.hash).where(_FREE).order_by(queue.c.lane, queue.c.queued_us)
_THESE = sa.and_(of_tenant(queue), queue.c.model == _model, among(queue.c.hash))
_LEASE = queue.update().where(_THESE, _FREE).returning(queue.c.hash)
_REMOVE = queue.delete().where(_THESE).returning(queue.c.hash, queue.c.source)
_TEXTS = sa.select(passages.c.hash, passages.c.title, passages.c.heading, passages.c.text).where(
    of_tenant(passages), among(passages.c.hash), passages.c.until == NEVER
)
_ANY_QUEUED = (
    sa.select(passages.c.number)
    .where(of_tenant(passages), passages.c.until == NEVER)
    .where(passages.c.document.in_(sa.select(documents.c.number).where(of_tenant(documents), among(documents.c.key))))
    .where(sa.exists().where(of_tenant(queue), queue.c.model == _model, queue.c.hash == passages.c.hash))
    .limit(1)
)


class Lane(IntEnum):
    LIVE = 0
    BACKFILL = 1


class Lease(NamedTuple):
    tenant: str
    model: str
    lane: Lane
    texts: dict[bytes, str]


def enqueue(transaction: Transaction, source: str, lane: Lane, hashes: Collection[bytes]) -> None:
    """Queues those that have no vector yet."""
    if not hashes:
        return
    connection, tenant = transaction.connection, transaction.tenant
    for model in read_choice(connection).models:
        stored = {row.hash for row in each_among(connection, _STORED, hashes, of=tenant, for_model=model)}
        entry = {"tenant": tenant, "model": model, "source": source, "lane": int(lane), "leased_until_us": 0}
        entry["queued_us"] = transaction.time_us
        insert_missing(connection, queue, [entry | {"hash": each} for each in hashes if each not in stored])


def enqueue_all(ledger: Ledger, tenant: str, model: str) -> None:
    """Queues every live passage that the model has no vector for, in steps, so that writers are not held up."""
    step = 20_000
    has_vector = sa.exists().where(
        vectors.c.tenant == tenant, vectors.c.model == model, vectors.c.hash == passages.c.hash
    )
    query = (
        sa.select(passages.c.hash, documents.c.source)
        .join(documents, sa.and_(documents.c.tenant == tenant, documents.c.number == passages.c.document))
        .where(passages.c.tenant == tenant, passages.c.until == NEVER, ~has_vector)
    )
    entry = {"tenant": tenant, "model": model, "lane": int(Lane.BACKFILL), "leased_until_us": 0}
    for first in range(0, ledger.tip(tenant).passages + 1, step):
        with ledger.writing(tenant) as transaction:
            rows = transaction.connection.execute(query.where(passages.c.number.between(first, first + step - 1)))
            entries = [entry | row._asdict() | {"queued_us": transaction.time_us} for row in rows]
            insert_missing(transaction.connection, queue, entries)


def lease(ledger: Ledger, model: str, limit: int) -> Lease | None:
    """The next texts of one tenant and lane, live edits first. `None` if nothing is free."""
    now_us = ledger.clock()
    with ledger.database.read() as connection:
        first = connection.execute(_NEXT.limit(limit), {"for_model": model, "now_us": now_us}).all()
    if not first:
        return None
    tenant = first[0].tenant
    wanted = [row.hash for row in first if row[:2] == first[0][:2]]
    with ledger.writing(tenant) as transaction:
        connection = transaction.connection
        terms = {"of": tenant, "for_model": model}
        leased = each_among(connection, _LEASE, wanted, **terms, now_us=now_us, leased_until_us=now_us + LEASE_US)
        found = each_among(connection, _TEXTS, (row.hash for row in leased), of=tenant)
        texts = {row.hash: indexed_text(row.title, row.heading, row.text) for row in found}
        # Text that was replaced while it waited is never embedded.
        each_among(connection, _REMOVE, (row.hash for row in leased if row.hash not in texts), **terms)
    return Lease(tenant, model, Lane(first[0].lane), texts)


def store(ledger: Ledger, leased: Lease, embedded: NDArray[np.float32]) -> int:
    """Stores only what is still queued, so a late worker adds nothing twice and brings back nothing erased."""
    tenant, model = leased.tenant, leased.model
    by_hash = dict(zip(leased.texts, embedded.astype("<f2"), strict=True))
    with ledger.writing(tenant) as transaction:
        connection = transaction.connection
        done = each_among(connection, _REMOVE, by_hash, of=tenant, for_model=model)
        if done:
            position = transaction.append("vectors-added", model=model, count=len(done))
            place = {"tenant": tenant, "model": model, "position": position, "time_us": transaction.time_us}
            rows = [place | {"hash": row.hash, "vector": by_hash[row.hash].tobytes()} for row in done]
            insert_missing(connection, vectors, rows)
        for source, count in Counter(row.source for row in done).items():
            counted = sources.update().where(sources.c.tenant == tenant, sources.c.name == source)
            connection.execute(counted.values(passages_embedded=sources.c.passages_embedded + count))
    return len(done)


def embed_next(ledger: Ledger, model: str, embed: Embed, limit: int) -> int | None:
    """Embeds one lease. Returns how many vectors it stored, or `None` if nothing was free."""
    leased = lease(ledger, model, limit)
    if leased is None:
        return None
    return store(ledger, leased, embed(list(leased.texts.values()))) if leased.texts else 0


def release_leases(ledger: Ledger) -> None:
    """For a start at which no earlier worker can still be running."""
    with ledger.database.write() as connection:
        connection.execute(queue.update().where(queue.c.leased_until_us > 0).values(leased_until_us=0))


def queued(ledger: Ledger, model: str, by_us: int = NEVER) -> int:
    count = sa.select(sa.func.count()).where(queue.c.model == model, queue.c.queued_us <= by_us)
    with ledger.database.read() as connection:
        return connection.execute(count).scalar_one()


def unleased(ledger: Ledger, model: str, by_us: int) -> int:
    count = sa.select(sa.func.count()).where(_FREE, queue.c.queued_us <= by_us)
    with ledger.database.read() as connection:
        return connection.execute(count, {"for_model": model, "now_us": ledger.clock()}).scalar_one()


def awaiting(connection: sa.Connection, tenant: str) -> sa.Select[str, int]:
    """The source and queue time of each live passage that lacks the active model's vector."""
    # Outer joins fix the order, so that the work follows the queue's length and not the corpus's.
    live = sa.and_(passages.c.tenant == tenant, passages.c.hash == queue.c.hash, passages.c.until == NEVER)
    return (
        sa.select(documents.c.source, queue.c.queued_us)
        .select_from(queue)
        .outerjoin(passages, live)
        .outerjoin(documents, sa.and_(documents.c.tenant == tenant, documents.c.number == passages.c.document))
        .where(queue.c.tenant == tenant, queue.c.model == read_choice(connection).active)
    )


def is_embedded(ledger: Ledger, tenant: str, source: str, ids: Sequence[str] | None = None) -> bool:
    """Whether every live passage of these documents, or of the whole source, has its vector."""
    with ledger.database.read() as connection:
        if ids is None:
            waiting = awaiting(connection, tenant).subquery()
            return connection.execute(sa.select(waiting).where(waiting.c.source == source).limit(1)).first() is None
        keys = (ledger.document_key(tenant, source, id) for id in ids)
        return not each_among(connection, _ANY_QUEUED, keys, of=tenant, for_model=read_choice(connection).active)


def drop_unused(transaction: Transaction, hashes: Collection[bytes]) -> None:
    """Removes the vectors, stored or queued, of those hashes that no passage has any more."""
    connection, tenant = transaction.connection, transaction.tenant
    choice = read_choice(connection)
    models = {*choice.models, *choice.abandoned, *(model for model, _ in choice.earlier)}
    for table in (vectors, queue):
        is_used = sa.exists().where(passages.c.tenant == tenant, passages.c.hash == table.c.hash)
        unused = table.delete().where(
            table.c.tenant == tenant, table.c.model.in_(models), among(table.c.hash), ~is_used
        )
        each_among(connection, unused, hashes)
