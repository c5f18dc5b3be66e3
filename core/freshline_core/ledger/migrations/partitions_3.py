"""A source's offsets become those of its one partition, which has no name."""

import sqlalchemy as sa
from alembic import op

from freshline_core.ledger.schema import tables
from freshline_core.ledger.schema.columns import Json
from freshline_core.ledger.sql.database import Connection, insert


def upgrade(connection: Connection) -> None:
    offsets = sa.column("offsets", Json)
    counted = sa.select(*tables.sources.c["tenant", "name", "watermark_us"], offsets).where(offsets.is_not(None))
    for row in connection.execute(counted).all():
        state = row.offsets | {"since_us": 0, "watermark_us": row.watermark_us, "is_confirmed": True}
        insert(connection, tables.partitions, [{"tenant": row.tenant, "source": row.name, "name": "", "state": state}])
    op.execute("ALTER TABLE sources DROP COLUMN offsets")
