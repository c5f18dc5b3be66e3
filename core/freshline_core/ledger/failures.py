"""Which background tasks are failing for a tenant, for its status."""

import sqlalchemy as sa

from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.schema.tables import failures
from freshline_core.ledger.sql.database import Connection, Row, insert_missing


def note_outcome(ledger: Ledger, tenant: str, task: str, error: str | None) -> None:
    """Writes only if that is news."""
    this = (failures.c.tenant == tenant, failures.c.task == task)
    with ledger.database.read() as connection:
        if connection.scalar(sa.select(failures.c.error).where(*this)) == error:
            return
    with ledger.database.write() as connection:
        connection.execute(failures.delete().where(*this))
        if error:
            row = {"tenant": tenant, "task": task, "error": error, "since_us": ledger.clock()}
            insert_missing(connection, failures, [row])


def failing(connection: Connection, tenant: str) -> list[Row]:
    return list(connection.execute(sa.select(failures).where(failures.c.tenant == tenant).order_by(failures.c.task)))


def failing_anywhere(ledger: Ledger) -> list[tuple[str, str]]:
    with ledger.database.read() as connection:
        return [(row.tenant, row.task) for row in connection.execute(sa.select(failures))]
