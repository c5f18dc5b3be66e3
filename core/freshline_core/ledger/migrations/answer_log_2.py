"""The answer log's part of format 2: what was asked is sealed, and citations name their passages for the feed."""

from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

from freshline_core.ledger.answers.log import derived_rows, record_of, secret_of
from freshline_core.ledger.encryption.sealing import seal
from freshline_core.ledger.schema.answer_tables import answers, citations, feed_heads, outdated, webhooks
from freshline_core.ledger.sql.database import Connection, Row, insert, pages


def upgrade(connection: Connection, ledger: Connection) -> None:
    """`ledger` has format 2 already. On PostgreSQL, and for the unused tables of `ledger.db`, it is `connection`."""
    op.drop_table("citations")
    op.rename_table("answers", "old_answers")
    connection.execute(sa.schema.CreateTable(answers))
    for table in (citations, feed_heads, outdated, webhooks):
        table.create(connection)
    old = sa.Table("old_answers", sa.MetaData(), autoload_with=connection)
    for page in pages(connection, sa.select(old), [old.c.tenant, old.c.position], 500):
        converted = [_converted(ledger, row) for row in page]
        insert(connection, answers, [row for row, _ in converted])
        insert(connection, citations, [each for _, cited in converted for each in cited])
    old.drop(connection)  # Whole: to update its rows would leave their bytes behind.
    for index in answers.indexes:
        index.create(connection)


def _converted(ledger: Connection, row: Row) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    unread = row._asdict() | {"asked": None, "read_position": None, "read_us": None}
    with suppress(ValueError, KeyError):  # A damaged record is carried over, for `verify` to name.
        record = record_of(row)
        secret, (columns, cited) = secret_of(ledger, record), derived_rows(record, row.position)
        return unread | columns | {"asked": seal(secret, row.asked) if secret and row.asked else None}, cited
    return unread, []
