"""Removes what is past its retention period. Events, tombstones and current content are kept for good."""

import sqlalchemy as sa

from freshline.clock import SECOND_US
from freshline.config import RetentionConfig
from freshline.embedding.choice import get_choice
from freshline.embedding.queue import drop_unused
from freshline.index.compaction import compact
from freshline.ledger.ledger import Ledger
from freshline.ledger.schema import (
    answer_heads,
    answers,
    citations,
    contents,
    passages,
    payloads,
    receipts,
    texts,
    vectors,
    versions,
)
from freshline.storage import Store

RECEIPT_PERIOD_S = 86_400
_STEP_POSITIONS = 5_000
"""Each transaction covers this many, so that writers are never held up for long."""


def expire(ledger: Ledger, store: Store, retention: RetentionConfig) -> None:
    def ago(period_s: float) -> int:
        return ledger.clock() - int(period_s * SECOND_US)

    for tenant in ledger.tips():
        if retention.payloads:
            _expire_payloads(ledger, tenant, ledger.position_at(tenant, ago(retention.payloads)))
        if retention.old_text:
            _expire_text(ledger, store, tenant, ago(retention.old_text))
        if retention.answers:
            _expire_answers(ledger, tenant, ago(retention.answers))
    with ledger.database.write() as connection:
        connection.execute(receipts.delete().where(receipts.c.time_us < ago(RECEIPT_PERIOD_S)))


def _ended(table: sa.Table, tenant: str, position: int) -> sa.ColumnElement[bool]:
    return sa.and_(table.c.tenant == tenant, table.c.until <= position)


def _delete_bodies(connection: sa.Connection, table: sa.Table, tenant: str, position: int) -> None:
    revisions = sa.select(contents.c.position).where(_ended(contents, tenant, position))
    connection.execute(table.delete().where(table.c.tenant == tenant, table.c.position.in_(revisions)))


def _expire_payloads(ledger: Ledger, tenant: str, position: int) -> None:
    with ledger.writing(tenant) as transaction:
        _delete_bodies(transaction.connection, payloads, tenant, position)


def _expire_text(ledger: Ledger, store: Store, tenant: str, before_us: int) -> None:
    horizon = ledger.position_at(tenant, before_us)
    retired = [model for model, until_us in get_choice(ledger).earlier if until_us < before_us]
    with ledger.writing(tenant) as transaction:
        unused = set(retired) - set(get_choice(ledger).models)
        transaction.connection.execute(vectors.delete().where(vectors.c.tenant == tenant, vectors.c.model.in_(unused)))
    if _first_end(ledger, tenant, horizon) is not None:
        compact(ledger, store, tenant, alive_at=horizon)  # A segment learns that a row has ended from the row itself.
    while (first := _first_end(ledger, tenant, horizon)) is not None:
        step = min(first + _STEP_POSITIONS, horizon)
        with ledger.writing(tenant) as transaction:
            connection = transaction.connection
            transaction.horizon = max(transaction.horizon, step)
            transaction.append("expired", through=step)
            for table in (texts, payloads):
                _delete_bodies(connection, table, tenant, step)
            deleted = passages.delete().where(_ended(passages, tenant, step)).returning(passages.c.hash)
            drop_unused(transaction, set(connection.scalars(deleted)))
            for table in (contents, versions):
                connection.execute(table.delete().where(_ended(table, tenant, step)))


def _first_end(ledger: Ledger, tenant: str, horizon: int) -> int | None:
    with ledger.database.read() as connection:
        ends = [
            connection.scalar(sa.select(sa.func.min(table.c.until)).where(_ended(table, tenant, horizon)))
            for table in (contents, versions, passages)
        ]
    return min((end for end in ends if end is not None), default=None)


def _expire_answers(ledger: Ledger, tenant: str, before_us: int) -> None:
    """Only ever the start of the chain, whose last hash is kept so that the rest still verifies."""
    old = sa.select(answers.c.position, answers.c.hash).where(answers.c.tenant == tenant, answers.c.time_us < before_us)
    while True:
        with ledger.answers.write() as connection:
            rows = connection.execute(old.order_by(answers.c.time_us).limit(_STEP_POSITIONS // 5)).all()
            if not rows:
                return
            position, link = max(rows)
            head = answer_heads.update().where(answer_heads.c.tenant == tenant)
            connection.execute(head.values(expired=position, expired_hash=link))
            for table in (answers, citations):
                connection.execute(table.delete().where(table.c.tenant == tenant, table.c.position <= position))
