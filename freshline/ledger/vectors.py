"""Vectors, and the queue of those still to be made. Both go by a passage's `hash`."""

import base64
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

import sqlalchemy as sa

from freshline.clock import NEVER
from freshline.ledger import proof
from freshline.ledger.database import Connection, Row, among, as_needed, each_among, insert_missing, of_tenant
from freshline.ledger.ledger import Ledger, Transaction
from freshline.ledger.routines import Routine
from freshline.ledger.schema import documents, passages, sources, vectors
from freshline.ledger.schema import embedding_queue as queue
from freshline.ledger.sealed import Fields, opened, select_sealed
from freshline.ledger.sealing import seal, unseal

_model = sa.bindparam("for_model", type_=sa.Text)
_STORED = sa.select(vectors.c.hash).where(of_tenant(vectors), vectors.c.model == _model, among(vectors.c.hash))
_FREE = sa.and_(queue.c.model == _model, queue.c.leased_until_us <= sa.bindparam("now_us"))
_NEXT = (
    sa.select(queue.c.tenant, queue.c.lane, queue.c.hash)
    .where(_FREE, queue.c.lane <= sa.bindparam("last_lane"))
    .order_by(queue.c.lane, queue.c.queued_us)
)
_FIRST = Routine(_NEXT.limit(1))
_THESE = sa.and_(of_tenant(queue), queue.c.model == _model, among(queue.c.hash))
_UPDATE = queue.update().where(_THESE)
_REMOVE = queue.delete().where(_THESE).returning(queue.c.hash, queue.c.source)
_LIVE = sa.and_(of_tenant(passages), passages.c.hash == queue.c.hash, passages.c.until == NEVER)
_TEXTS = select_sealed(passages, passages.c.hash).where(among(passages.c.hash), passages.c.until == NEVER)
_QUEUED_OF_DOCUMENTS = (
    sa.select(passages.c.hash)
    .where(of_tenant(passages), passages.c.until == NEVER)
    .where(passages.c.document.in_(sa.select(documents.c.number).where(of_tenant(documents), among(documents.c.key))))
    .where(sa.exists().where(of_tenant(queue), queue.c.model == _model, queue.c.hash == passages.c.hash))
)
_ANY_QUEUED = _QUEUED_OF_DOCUMENTS.limit(1)
_QUEUED_BEHIND = sa.select(queue.c.hash).where(_THESE, queue.c.lane > sa.bindparam("into"))
# Outer joins fix the order, so that the work follows the queue's length and not the corpus's.
_AWAITING = (
    sa.select(passages.c.source, sa.func.count(), sa.func.min(queue.c.queued_us))
    .select_from(queue)
    .outerjoin(passages, _LIVE)
    .where(of_tenant(queue), queue.c.model == _model)
    .group_by(passages.c.source)
)
_UNEMBEDDED = (
    sa.select(passages.c.document, passages.c.source)
    .select_from(queue)
    .outerjoin(passages, _LIVE)
    .where(of_tenant(queue), queue.c.model == _model, among(queue.c.source))
)
_COUNT_EMBEDDED = (
    sources.update()
    .where(of_tenant(sources), sources.c.name == sa.bindparam("source"))
    .values(passages_embedded=sources.c.passages_embedded + sa.bindparam("more"))
)


def enqueue(transaction: Transaction, model: str, source: str, lane: int, hashes: Collection[bytes]) -> None:
    """Queues those that have no vector yet."""
    connection, tenant = transaction.connection, transaction.tenant
    stored = {row.hash for row in each_among(connection, _STORED, hashes, of=tenant, for_model=model)}
    entry = {"tenant": tenant, "model": model, "source": source, "lane": lane, "queued_us": transaction.time_us}
    entry["leased_until_us"] = 0
    insert_missing(connection, queue, [entry | {"hash": each} for each in sorted(hashes) if each not in stored])


def live_hashes(connection: Connection, tenant: str, numbers: range) -> dict[str, set[bytes]]:
    """Of the live passages with these numbers, by source."""
    query = (
        sa.select(documents.c.source, passages.c.hash)
        .join(documents, sa.and_(documents.c.tenant == tenant, documents.c.number == passages.c.document))
        .where(passages.c.tenant == tenant, passages.c.until == NEVER)
        .where(passages.c.number.between(numbers.start, numbers.stop - 1))
    )
    found: dict[str, set[bytes]] = {}
    for source, hash in connection.execute(query):
        found.setdefault(source, set()).add(hash)
    return found


def any_free(ledger: Ledger, model: str, last_lane: int) -> bool:
    with ledger.database.read() as connection:
        return _FIRST(connection, for_model=model, now_us=ledger.clock(), last_lane=last_lane) is not None


def take(ledger: Ledger, model: str, limit: int, period_us: int, last_lane: int) -> list[Row]:
    """Leases the first free entries that share a tenant and a lane. It needs no tenant's lock."""
    if not any_free(ledger, model, last_lane):
        return []
    bound = {"for_model": model, "now_us": ledger.clock(), "last_lane": last_lane}
    with ledger.database.write() as connection:
        first = connection.execute(_NEXT.limit(limit).with_for_update(skip_locked=True), bound).all()
        if taken := [row for row in first if row[:2] == first[0][:2]]:
            lease = {"of": taken[0].tenant, "for_model": model, "leased_until_us": ledger.clock() + period_us}
            each_among(connection, _UPDATE, (row.hash for row in taken), **lease)
    return taken


def live_passages(connection: Connection, tenant: str, hashes: Iterable[bytes]) -> dict[bytes, Fields]:
    """One for each hash that any has."""
    rows = {row.hash: row for row in each_among(connection, _TEXTS, hashes, of=tenant)}
    return {each["hash"]: each for each in opened(passages, rows.values())}


def at_both_ends(ledger: Ledger, tenant: str, model: str, count: int) -> list[tuple[Fields, bytes]]:
    """The first and the last live passages that have a vector, with it."""
    its_vector = (of_tenant(vectors), vectors.c.model == _model, vectors.c.hash == passages.c.hash)
    query = select_sealed(passages, vectors.c.vector, joined=passages.join(vectors, sa.and_(*its_vector)))
    query, bound = query.where(passages.c.until == NEVER).limit(count), {"of": tenant, "for_model": model}
    with ledger.database.read() as connection:
        orders = (passages.c.number, passages.c.number.desc())
        rows = [row for order in orders for row in connection.execute(query.order_by(order), bound)]
    return [(each, unseal(each["vector_key"], each["vector"])) for each in opened(passages, rows)]


def drop_replaced(transaction: Transaction, model: str, hashes: Iterable[bytes]) -> None:
    """Takes off the queue those that no live passage has."""
    replaced = queue.delete().where(_THESE, ~sa.exists().where(_LIVE))
    each_among(transaction.connection, replaced, hashes, of=transaction.tenant, for_model=model)


def add(ledger: Ledger, tenant: str, model: str, by_key: Mapping[bytes, bytes]) -> int:
    """Stores only what is still queued, so a late worker adds nothing twice and brings back nothing erased."""
    ready = {proof.vector_name(key): (seal(key, data), proof.vector_digest(key, data)) for key, data in by_key.items()}
    with ledger.writing(tenant) as transaction:
        connection = transaction.connection
        if done := each_among(connection, _REMOVE, ready, of=tenant, for_model=model):
            digests = base64.b64encode(b"".join(ready[row.hash][1] for row in done)).decode()
            position = transaction.append("vectors-added", model=model, count=len(done), digests=digests)
            place = {"tenant": tenant, "model": model, "position": position, "time_us": transaction.time_us}
            insert_missing(
                connection, vectors, [place | {"hash": row.hash, "vector": ready[row.hash][0]} for row in done]
            )
        for source, count in Counter(row.source for row in done).items():
            connection.execute(_COUNT_EMBEDDED, {"of": tenant, "source": source, "more": count})
    return len(done)


def release_leases(ledger: Ledger) -> None:
    """For a start at which no earlier worker can still be running."""
    with ledger.database.write() as connection:
        connection.execute(queue.update().where(queue.c.leased_until_us > 0).values(leased_until_us=0))


def queued(ledger: Ledger, model: str, by_us: int = NEVER) -> int:
    count = sa.select(sa.func.count()).where(queue.c.model == model, queue.c.queued_us <= by_us)
    with ledger.database.read() as connection:
        return connection.execute(count).scalar_one()


def made(ledger: Ledger) -> int:
    """How many vectors there have been, of all tenants."""
    with ledger.database.read() as connection:
        return int(connection.scalar(sa.select(sa.func.sum(sources.c.passages_embedded))) or 0)


def unleased(ledger: Ledger, model: str, by_us: int) -> int:
    count = sa.select(sa.func.count()).where(_FREE, queue.c.queued_us <= by_us)
    with ledger.database.read() as connection:
        return connection.execute(count, {"for_model": model, "now_us": ledger.clock()}).scalar_one()


def awaiting(connection: Connection, tenant: str, model: str) -> dict[int, tuple[int, int]]:
    """By the source's number: how many live passages lack a vector, and since when the first has waited."""
    rows = connection.execute(_AWAITING, {"of": tenant, "for_model": model})
    return {source: (count, since_us) for source, count, since_us in rows if source is not None}


def unembedded(connection: Connection, tenant: str, model: str, sources: Collection[str]) -> Iterator[dict[int, int]]:
    """Pages of the documents that share a passage which these sources have queued, each with its source's number."""
    for rows in as_needed(connection, _UNEMBEDDED, sources, of=tenant, for_model=model):
        yield {document: source for document, source in rows if document is not None}


def any_queued(connection: Connection, tenant: str, model: str, keys: Iterable[str]) -> bool:
    """Whether a live passage of one of these documents lacks its vector."""
    return bool(each_among(connection, _ANY_QUEUED, keys, of=tenant, for_model=model))


def move_up(ledger: Ledger, tenant: str, model: str, keys: Iterable[str], lane: int) -> None:
    """Puts in that lane what these documents have queued in a later one."""
    its = {"of": tenant, "for_model": model}
    with ledger.database.read() as connection:
        hashes = [row.hash for row in each_among(connection, _QUEUED_OF_DOCUMENTS, keys, **its)]
        behind = [row.hash for row in each_among(connection, _QUEUED_BEHIND, hashes, into=lane, **its)]
    if behind:
        with ledger.writing(tenant) as transaction:
            each_among(transaction.connection, _UPDATE, behind, lane=lane, **its)


def drop_unused(transaction: Transaction, models: Collection[str], hashes: Collection[bytes]) -> None:
    """Removes the vectors, stored or queued, of those hashes that no passage has any more."""
    for table in (vectors, queue):
        is_used = sa.exists().where(of_tenant(passages), passages.c.hash == table.c.hash)
        unused = table.delete().where(of_tenant(table), table.c.model.in_(models), among(table.c.hash), ~is_used)
        each_among(transaction.connection, unused, hashes, of=transaction.tenant)


def drop_models(transaction: Transaction, models: Collection[str]) -> None:
    transaction.connection.execute(
        vectors.delete().where(vectors.c.tenant == transaction.tenant, vectors.c.model.in_(models))
    )
