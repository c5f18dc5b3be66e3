"""A manifest names the sealed segments that cover a tenant's ledger up to a position."""

import zlib
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict

from freshline.api.common import Head
from freshline.errors import Conflict
from freshline.index.span import Span
from freshline.ledger.database import insert, of_tenant
from freshline.ledger.ledger import Ledger
from freshline.ledger.schema import manifests
from freshline.storage import Blob, Store

LAYOUT = 1
"""Of segment files. Those of another layout are not migrated but built again."""

_CURRENT = sa.select(manifests).where(of_tenant(manifests))


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    span: Span
    rows: int
    size: int
    crc32: int

    def is_in(self, stored: Mapping[str, Blob]) -> bool:
        return self.name in stored and stored[self.name].size == self.size

    def fetch(self, store: Store) -> bytes | None:
        """`None` if the file is missing or damaged."""
        data = store.get(self.name)
        return data if data is not None and (len(data), zlib.crc32(data)) == (self.size, self.crc32) else None


class Manifest(BaseModel):
    version: int = 0
    time_us: int = 0
    layout: int = LAYOUT
    model: str | None = None
    head: Head | None = None
    entries: list[Entry] = []

    @property
    def position(self) -> int:
        return self.entries[-1].span.through if self.entries else 0


def segment_folder(tenant: str) -> str:
    return f"segments/{tenant.encode().hex() if tenant != tenant.lower() else tenant}"  # A disk may ignore case.


def read_manifest(connection: sa.Connection, tenant: str) -> Manifest:
    row = connection.execute(_CURRENT, {"of": tenant}).first()
    if row is None:
        return Manifest()
    body: dict[str, Any] = row.body if row.body["layout"] == LAYOUT else {}
    return Manifest(version=row.version, time_us=row.time_us, model=row.model, **body)


def get_manifest(ledger: Ledger, tenant: str) -> Manifest:
    with ledger.database.read() as connection:
        return read_manifest(connection, tenant)


def publish(ledger: Ledger, tenant: str, manifest: Manifest) -> None:
    """Replaces the manifest that this one was derived from, and no other."""
    with ledger.writing(tenant) as transaction:
        connection = transaction.connection
        if read_manifest(connection, tenant).version != manifest.version:
            raise Conflict("another compaction published first")
        connection.execute(manifests.delete().where(manifests.c.tenant == tenant))
        body = manifest.model_dump(mode="json", exclude={"version", "time_us", "model"})
        row = {"tenant": tenant, "version": manifest.version + 1, "time_us": transaction.time_us, "body": body}
        insert(connection, manifests, [row | {"model": manifest.model}])
