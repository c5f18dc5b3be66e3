"""Format 2."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    for table, column in (("versions", "slot"), ("passages", "slot"), ("passages", "source")):
        op.add_column(table, sa.Column(column, sa.BigInteger))
