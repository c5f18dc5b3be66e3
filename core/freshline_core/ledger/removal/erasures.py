"""Erasures, the marks that keep what they removed from coming back, and the removal itself."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress

import sqlalchemy as sa

from freshline.errors import NotFound, Unavailable
from freshline_core.ledger.chain import proof
from freshline_core.ledger.encryption.keyring import ring_of_document, rotate
from freshline_core.ledger.encryption.sealed import Fields, read_sealed
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.passages.vectors import delete_runs
from freshline_core.ledger.schema.tables import (
    changes,
    contents,
    documents,
    erasure_marks,
    erasures,
    keyring,
    passages,
    payloads,
    texts,
    versions,
)
from freshline_core.ledger.sources.notes import destroy_notes
from freshline_core.ledger.sql.database import Connection, Row, among, each_among, insert, insert_missing, of_tenant

_REWRITE_TRIES = 8
_REWRITE_PAUSE_S = 0.15
_ANY_MARK = sa.select(erasure_marks.c.mark).where(of_tenant(erasure_marks)).limit(1)
_MARKED = sa.select(erasure_marks.c.mark).where(of_tenant(erasure_marks), among(erasure_marks.c.mark))


def has_marks(connection: Connection, tenant: str) -> bool:
    return connection.scalar(_ANY_MARK, {"of": tenant}) is not None


def marked(connection: Connection, tenant: str, marks: Iterable[str]) -> set[str]:
    return {row.mark for row in each_among(connection, _MARKED, marks, of=tenant)}


def marks_of(connection: Connection, tenant: str, erasure_id: str) -> list[str]:
    return sorted(connection.scalars(sa.select(erasure_marks.c.mark).where(*_its_marks(tenant, erasure_id))))


def find(connection: Connection, tenant: str, erasure_id: str) -> Row | None:
    return connection.execute(sa.select(erasures).where(*_this(tenant, erasure_id))).first()


def get(connection: Connection, tenant: str, erasure_id: str) -> Row:
    if row := find(connection, tenant, erasure_id):
        return row
    raise NotFound("there is no erasure with that id")


def standing_against(connection: Connection, tenant: str, marks: Collection[str]) -> Row | None:
    """One that has not been lifted, and that keeps out one of these names."""
    marking = sa.select(erasure_marks.c.erasure).where(
        erasure_marks.c.tenant == tenant, erasure_marks.c.mark.in_(marks)
    )
    return connection.execute(
        sa.select(erasures).where(erasures.c.tenant == tenant, erasures.c.id.in_(marking))
    ).first()


def newest(connection: Connection, tenant: str, sources: Collection[str] | None, before: int, limit: int) -> list[Row]:
    query = sa.select(erasures).where(erasures.c.tenant == tenant, erasures.c.position < before)
    query = query if sources is None else query.where(erasures.c.source.in_(sources))
    return list(connection.execute(query.order_by(erasures.c.position.desc()).limit(limit)))


def unfinished(ledger: Ledger) -> list[Row]:
    with ledger.database.read() as connection:
        return list(connection.execute(sa.select(erasures).where(sa.text("state = 'hidden'"))))


def every(connection: Connection) -> list[Row]:
    return list(connection.execute(sa.select(erasures)))


def document_of(connection: Connection, tenant: str, key: str) -> Fields | None:
    return next(iter(read_sealed(connection, documents, tenant, "key", [key])), None)


def contents_of(connection: Connection, tenant: str, number: int) -> list[Fields]:
    return read_sealed(connection, contents, tenant, "document", [number])


def count_rows(connection: Connection, tenant: str, number: int) -> dict[str, int]:
    count, revisions = sa.select(sa.func.count()), sa.select(contents.c.position).where(*_its(contents, tenant, number))
    queries = {
        "revisions": count.where(*_its(contents, tenant, number)),
        "passages": sa.select(sa.func.coalesce(sa.func.sum(passages.c["count"]), 0)).where(
            *_its(passages, tenant, number)
        ),
        "payloads": count.where(payloads.c.tenant == tenant, payloads.c.position.in_(revisions)),
    }
    return {name: int(connection.execute(query).scalar_one()) for name, query in queries.items()}


def apply(
    transaction: Transaction,
    erasure_id: str,
    source: str,
    key: str,
    marks: Collection[str],
    counts: dict[str, int],
) -> None:
    """Deletes the document's rows and gives its ring a new secret. `forget_secrets` must follow."""
    connection, tenant = transaction.connection, transaction.tenant
    position = transaction.append("erased", source, key, erasure=erasure_id, marks=proof.marks_digest(marks))
    row: Fields = {"tenant": tenant, "id": erasure_id, "source": source, "key": key, "counts": counts}
    row |= {"state": "hidden", "position": position, "hash": transaction.hash, "hidden_us": transaction.time_us}
    if document := document_of(connection, tenant, key):
        row |= {"document": document["number"], "first_position": document["first_position"]}
        _delete_rows(transaction, document["number"])
        rotate(connection, tenant, ring_of_document(document["number"]))
    insert(connection, erasures, [row])
    insert_missing(connection, erasure_marks, [{"tenant": tenant, "mark": m, "erasure": erasure_id} for m in marks])
    destroy_notes(transaction, source)


def forget_secrets(ledger: Ledger) -> None:
    """Afterwards nothing that was sealed under the secret of an erased document can be read.

    It needs a gap between others' reads, such as a compaction's, and waits only briefly each time to hold no one up.
    """
    for _ in range(_REWRITE_TRIES - 1):
        with suppress(Unavailable):
            return ledger.database.rewrite(keyring)
        time.sleep(_REWRITE_PAUSE_S)
    return ledger.database.rewrite(keyring)


def finish(transaction: Transaction, erasure_id: str) -> None:
    connection, tenant = transaction.connection, transaction.tenant
    if (erasure := get(connection, tenant, erasure_id)).state == "hidden":
        transaction.append("purged", erasure.source, erasure=erasure_id)
        purged = {"state": "purged", "purged_us": transaction.time_us}
        connection.execute(erasures.update().where(*_this(tenant, erasure_id)).values(purged))


def lift(transaction: Transaction, erasure: Row) -> None:
    transaction.append("erasure-lifted", erasure.source, erasure.key, erasure=erasure.id)
    transaction.connection.execute(erasures.update().where(*_this(erasure.tenant, erasure.id)).values(state="lifted"))
    transaction.connection.execute(erasure_marks.delete().where(*_its_marks(erasure.tenant, erasure.id)))
    destroy_notes(transaction, erasure.source)  # Its cursor would tell the next scan that nothing has changed.


def _delete_rows(transaction: Transaction, number: int) -> None:
    connection, tenant = transaction.connection, transaction.tenant
    revisions = sa.select(contents.c.position).where(*_its(contents, tenant, number))
    read_again = sa.select(versions.c.text).where(*_its(versions, tenant, number))
    for table, positions in ((payloads, revisions), (texts, revisions), (texts, read_again)):
        connection.execute(table.delete().where(table.c.tenant == tenant, table.c.position.in_(positions)))
    delete_runs(transaction, sa.and_(*_its(passages, tenant, number)))
    for table in (contents, changes, versions):
        connection.execute(table.delete().where(*_its(table, tenant, number)))
    connection.execute(documents.delete().where(documents.c.tenant == tenant, documents.c.number == number))


def _its(table: sa.Table, tenant: str, number: int) -> tuple[sa.ColumnElement[bool], ...]:
    return table.c.tenant == tenant, table.c.document == number


def _this(tenant: str, erasure_id: str) -> tuple[sa.ColumnElement[bool], ...]:
    return erasures.c.tenant == tenant, erasures.c.id == erasure_id


def _its_marks(tenant: str, erasure_id: str) -> tuple[sa.ColumnElement[bool], ...]:
    return erasure_marks.c.tenant == tenant, erasure_marks.c.erasure == erasure_id
