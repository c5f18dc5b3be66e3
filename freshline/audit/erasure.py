"""Erasing a document: its rows go and it is hidden in one transaction; `purge` then removes the bytes left behind."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import orjson
import sqlalchemy as sa

from freshline.api.audit import Erasure
from freshline.api.common import Head
from freshline.audit.marks import marks_of
from freshline.clock import maybe_datetime, to_datetime
from freshline.embedding.queue import drop_unused
from freshline.errors import Conflict, NotFound, Unavailable
from freshline.ledger.database import Row, insert, insert_missing
from freshline.ledger.ledger import Ledger, Transaction
from freshline.ledger.schema import (
    changes,
    citations,
    contents,
    documents,
    erasure_marks,
    erasures,
    passages,
    payloads,
    texts,
    versions,
)
from freshline.ledger.sources import source_row, update_source
from freshline.storage import Store

_COPIES = "erasures"


def erase(ledger: Ledger, store: Store, tenant: str, source: str, id: str, *, dry_run: bool = False) -> Erasure:
    key = ledger.document_key(tenant, source, id)
    with ledger.writing(tenant) as transaction:
        connection = transaction.connection
        source_row(connection, tenant, source)
        document = _document(transaction, key)
        if document is None:
            standing = (erasures.c.tenant == tenant, erasures.c.key == key, erasures.c.state != "lifted")
            if earlier := connection.execute(sa.select(erasures).where(*standing)).first():
                return _receipt(ledger, earlier)
            raise NotFound(f"source {source} has no document with that id")
        counts = _counts(ledger, transaction, document.number)
        if dry_run:
            return Erasure(erasure_id=None, state="dry-run", source=source, counts=counts)
        files = sa.select(contents.c.body_hash).where(*_its(contents, tenant, document.number))
        bodies = connection.scalars(files.where(contents.c.filename.is_not(None))).all() or [None]
        marks = {mark for body in bodies for mark in marks_of(ledger, tenant, source, id, document.locator, body)}
        erasure_id = secrets.token_hex(8)
        _apply(transaction, erasure_id, source, key, sorted(marks), counts)
    with suppress(Unavailable):  # The purge tries again, and cannot finish without it.
        save_copy(ledger, store, tenant, erasure_id)
    return get_erasure(ledger, tenant, erasure_id)


def get_erasure(ledger: Ledger, tenant: str, erasure_id: str) -> Erasure:
    with ledger.database.read() as connection:
        return _receipt(ledger, _erasure(connection, tenant, erasure_id))


def lift(ledger: Ledger, store: Store, tenant: str, erasure_id: str) -> Erasure:
    """Lets the source send the document again. What was erased stays gone."""
    with ledger.writing(tenant) as transaction:
        connection = transaction.connection
        erasure = _erasure(connection, tenant, erasure_id)
        if erasure.state == "hidden":
            raise Conflict("the purge is still running; lift the erasure once its state is `purged`")
        if erasure.state == "purged":
            transaction.append("erasure-lifted", erasure.source, erasure.key, erasure=erasure_id)
            connection.execute(erasures.update().where(*_this(tenant, erasure_id)).values(state="lifted"))
            marks = (erasure_marks.c.tenant == tenant, erasure_marks.c.erasure == erasure_id)
            connection.execute(erasure_marks.delete().where(*marks))
            update_source(connection, tenant, erasure.source, cursor=None)
    store.delete(f"{_COPIES}/{erasure_id}.json")
    return get_erasure(ledger, tenant, erasure_id)


def save_copy(ledger: Ledger, store: Store, tenant: str, erasure_id: str) -> None:
    """Keeps the opaque names outside the database, where restoring an older backup does not undo them."""
    with ledger.database.read() as connection:
        erasure = _erasure(connection, tenant, erasure_id)
        its = (erasure_marks.c.tenant == tenant, erasure_marks.c.erasure == erasure_id)
        marks = connection.scalars(sa.select(erasure_marks.c.mark).where(*its)).all()
    copy = {"tenant": tenant, "erasure_id": erasure_id, "source": erasure.source, "key": erasure.key}
    store.put(f"{_COPIES}/{erasure_id}.json", orjson.dumps(copy | {"marks": marks, "counts": erasure.counts}))


def reapply_copies(ledger: Ledger, store: Store) -> int:
    """Erases again whatever a restore has brought back. Returns how many erasures the ledger lacked."""
    applied = 0
    for name in store.list(_COPIES):
        if not name.endswith(".json") or not (data := store.get(name)):
            continue
        copy = orjson.loads(data)
        with ledger.writing(copy.pop("tenant")) as transaction:
            known = sa.exists().where(*_this(transaction.tenant, copy["erasure_id"]))
            if not transaction.connection.scalar(sa.select(known)):
                _apply(transaction, **copy)
                applied += 1
    return applied


def _apply(
    transaction: Transaction, erasure_id: str, source: str, key: str, marks: Sequence[str], counts: dict[str, int]
) -> None:
    connection, tenant = transaction.connection, transaction.tenant
    document = _document(transaction, key)
    position = transaction.append("erased", source, key, erasure=erasure_id)
    row: dict[str, Any] = {"tenant": tenant, "id": erasure_id, "source": source, "key": key, "counts": counts}
    row |= {"state": "hidden", "position": position, "hash": transaction.hash, "hidden_us": transaction.time_us}
    if document:
        row |= {"document": document.number, "first_position": document.first_position}
        _delete_rows(transaction, document.number)
    insert(connection, erasures, [row])
    insert_missing(connection, erasure_marks, [{"tenant": tenant, "mark": m, "erasure": erasure_id} for m in marks])
    # Each of these may hold the document's name.
    update_source(connection, tenant, source, cursor=None, last_scan=None, last_error=None)


def _delete_rows(transaction: Transaction, number: int) -> None:
    connection, tenant = transaction.connection, transaction.tenant
    revisions = sa.select(contents.c.position).where(*_its(contents, tenant, number))
    for table in (texts, payloads):
        connection.execute(table.delete().where(table.c.tenant == tenant, table.c.position.in_(revisions)))
    deleted = passages.delete().where(*_its(passages, tenant, number)).returning(passages.c.hash)
    drop_unused(transaction, set(connection.scalars(deleted)))
    for table in (contents, changes, versions):
        connection.execute(table.delete().where(*_its(table, tenant, number)))
    connection.execute(documents.delete().where(documents.c.tenant == tenant, documents.c.number == number))


def _counts(ledger: Ledger, transaction: Transaction, number: int) -> dict[str, int]:
    tenant, count = transaction.tenant, sa.select(sa.func.count())
    revisions = sa.select(contents.c.position).where(*_its(contents, tenant, number))
    queries = {
        "revisions": count.where(*_its(contents, tenant, number)),
        "passages": count.where(*_its(passages, tenant, number)),
        "payloads": count.where(payloads.c.tenant == tenant, payloads.c.position.in_(revisions)),
    }
    counts = {name: transaction.connection.execute(query).scalar_one() for name, query in queries.items()}
    with ledger.answers.read() as connection:
        return counts | {"answers": connection.execute(count.where(*_its(citations, tenant, number))).scalar_one()}


def _its(table: sa.Table, tenant: str, number: int) -> tuple[sa.ColumnElement[bool], ...]:
    return table.c.tenant == tenant, table.c.document == number


def _this(tenant: str, erasure_id: str) -> tuple[sa.ColumnElement[bool], ...]:
    return erasures.c.tenant == tenant, erasures.c.id == erasure_id


def _document(transaction: Transaction, key: str) -> Row | None:
    query = sa.select(documents).where(documents.c.tenant == transaction.tenant, documents.c.key == key)
    return transaction.connection.execute(query).first()


def _erasure(connection: sa.Connection, tenant: str, erasure_id: str) -> Row:
    row = connection.execute(sa.select(erasures).where(*_this(tenant, erasure_id))).first()
    if row is None:
        raise NotFound("there is no erasure with that id")
    return row


def _receipt(ledger: Ledger, row: Row) -> Erasure:
    return Erasure(
        erasure_id=row.id,
        state=row.state,
        source=row.source,
        counts=row.counts,
        hidden_at=to_datetime(row.hidden_us),
        purged_at=maybe_datetime(row.purged_us),
        ledger=Head(ledger_id=ledger.id, position=row.position, hash=row.hash),
    )
