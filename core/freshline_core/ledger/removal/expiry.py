"""Deleting the rows of revisions that ended long ago."""

import sqlalchemy as sa

from freshline_core.clock import NEVER
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.passages.vectors import delete_runs
from freshline_core.ledger.schema.tables import contents, passages, payloads, texts, tokens, versions
from freshline_core.ledger.sql.database import among, each_among, of_tenant


def _ended(table: sa.Table, tenant: str, position: int) -> sa.ColumnElement[bool]:
    as_indexed = sa.text(f"{table.name}.until < {NEVER}")
    return sa.and_(table.c.tenant == tenant, table.c.until <= position, as_indexed)


def first_end(ledger: Ledger, tenant: str, through: int) -> int | None:
    """The earliest position, up to this one, at which a row that is still kept has ended."""
    with ledger.database.read() as connection:
        ends = [
            connection.scalar(sa.select(sa.func.min(table.c.until)).where(_ended(table, tenant, through)))
            for table in (contents, versions, passages)
        ]
    return min((end for end in ends if end is not None), default=None)


def delete_payloads(transaction: Transaction, through: int) -> None:
    ended = sa.select(contents.c.position).where(_ended(contents, transaction.tenant, through))
    transaction.connection.execute(
        payloads.delete().where(payloads.c.tenant == transaction.tenant, payloads.c.position.in_(ended))
    )


def delete_ended(transaction: Transaction, through: int) -> None:
    connection, tenant = transaction.connection, transaction.tenant
    transaction.horizon = max(transaction.horizon, through)
    transaction.append("expired", through=through)
    delete_payloads(transaction, through)
    delete_runs(transaction, _ended(passages, tenant, through))
    unwanted: set[int] = set()
    for table, text in ((contents, contents.c.position), (versions, versions.c.text)):
        unwanted.update(connection.scalars(table.delete().where(_ended(table, tenant, through)).returning(text)))
    # A file that was renamed keeps the text of its earlier revision.
    is_used = sa.exists().where(
        of_tenant(versions), versions.c.document == texts.c.document, versions.c.text == texts.c.position
    )
    each_among(
        connection, texts.delete().where(of_tenant(texts), among(texts.c.position), ~is_used), unwanted, of=tenant
    )


def delete_tokens(ledger: Ledger, tenant: str, expired_before_us: int) -> None:
    with ledger.database.write() as connection:
        connection.execute(tokens.delete().where(tokens.c.tenant == tenant, tokens.c.expires_us < expired_before_us))
