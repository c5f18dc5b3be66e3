"""The answer log's part of format 2."""

from freshline.ledger.database import Connection


def upgrade(connection: Connection, ledger: Connection) -> None:
    """`ledger` has format 2 already. On PostgreSQL, and for the unused tables of `ledger.db`, it is `connection`."""
