"""The bulk of a revision: its text and, for a file, its raw payload."""

import zlib
from typing import NamedTuple

from freshline_core.ledger.encryption.sealed import read_one
from freshline_core.ledger.schema.tables import payloads, texts
from freshline_core.ledger.sql.database import Connection

_COMPRESS_FROM_BYTES = 512


class Body(NamedTuple):
    compressed: bool
    data: bytes

    @classmethod
    def of(cls, data: bytes) -> "Body":
        return cls(True, zlib.compress(data, 1)) if len(data) >= _COMPRESS_FROM_BYTES else cls(False, data)

    def whole(self) -> bytes:
        return zlib.decompress(self.data) if self.compressed else self.data


def read_text(connection: Connection, tenant: str, position: int) -> str | None:
    """`None` if there never was one, or retention has removed it."""
    row = read_one(connection, texts, tenant, position)
    return Body(row["compressed"], row["data"]).whole().decode() if row else None


def read_payload(connection: Connection, tenant: str, position: int) -> bytes | None:
    row = read_one(connection, payloads, tenant, position)
    return Body(row["compressed"], row["data"]).whole() if row else None
