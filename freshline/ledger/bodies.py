"""The bulk of a revision: its text and, for a file, its raw payload."""

import zlib

import sqlalchemy as sa


def pack(data: bytes) -> bytes:
    return zlib.compress(data, 1)


def unpack(data: bytes) -> bytes:
    return zlib.decompress(data)


def read_body(connection: sa.Connection, table: sa.Table, tenant: str, position: int) -> bytes | None:
    """From `texts` or `payloads`. `None` if it never had one, or retention has removed it."""
    data = connection.scalar(sa.select(table.c.data).where(table.c.tenant == tenant, table.c.position == position))
    return None if data is None else unpack(data)
