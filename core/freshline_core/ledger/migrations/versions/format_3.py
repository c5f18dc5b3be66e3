"""Format 3: passages are stored in runs, arrivals have tickets, logs have cursors, and doubts are marked."""

import sqlalchemy as sa
from alembic import context, op

from freshline_core.ledger.migrations import partitions_3, runs_3, sealing_3
from freshline_core.ledger.migrations.additions_3 import COLUMNS, INDEXES, TABLES

revision = "3"
down_revision = "2"


def upgrade() -> None:
    connection = op.get_bind()
    for column in COLUMNS:
        op.add_column(column.table.name, sa.Column(column.name, column.type))
    for index in INDEXES:
        index.create(connection)
    for table in TABLES:
        table.create(connection)
    partitions_3.upgrade(connection)
    runs_3.upgrade(connection)
    sealing_3.upgrade(connection, context.config.attributes["ledger"])
    op.execute("DELETE FROM manifests")  # Segments have a new column, and are built again.
