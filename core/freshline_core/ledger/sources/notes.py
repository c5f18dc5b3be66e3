"""What scans leave on a source. It may name documents, so it is sealed, and goes with any erasure in that source."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from freshline_core.ledger.encryption.keyring import drop_ring, ensure_rings, ring_of_source
from freshline_core.ledger.encryption.sealing import seal_value, unseal_value
from freshline_core.ledger.ledger import Transaction
from freshline_core.ledger.schema.tables import keyring, sources
from freshline_core.ledger.sources.policies import source_row, update_source
from freshline_core.ledger.sql.database import Connection, of_tenant

_NOTES = (
    sa.select(keyring.c.secret, sources.c.notes)
    .join(keyring, sa.and_(of_tenant(keyring), keyring.c.ring == -1 - sources.c.number))
    .where(of_tenant(sources), sources.c.name == sa.bindparam("source"), sources.c.notes.is_not(None))
)


class Notes(NamedTuple):
    cursor: dict[str, Any] | None = None
    last_scan: dict[str, Any] | None = None
    last_error: str | None = None
    skipped: Sequence[Sequence[str]] = ()
    """The first few, each a URI and a reason."""
    shown: int | None = None
    """The last scan whose held removals were reported to someone who asked for it."""


def read_notes(connection: Connection, tenant: str, source: str) -> Notes:
    row = connection.execute(_NOTES, {"of": tenant, "source": source}).first()
    return Notes(**unseal_value(*row)) if row else Notes()


def amend_notes(transaction: Transaction, source: str, **changed: Any) -> None:
    connection, tenant = transaction.connection, transaction.tenant
    notes = read_notes(connection, tenant, source)._replace(**changed)
    ring = ring_of_source(source_row(connection, tenant, source).number)
    secret = ensure_rings(connection, tenant, {ring})[ring]
    update_source(connection, tenant, source, notes=seal_value(secret, notes._asdict()))


def destroy_notes(transaction: Transaction, source: str) -> None:
    """A scan that is under way loses its lease, and with it the right to leave any."""
    connection, tenant = transaction.connection, transaction.tenant
    number = connection.scalar(sa.select(sources.c.number).where(sources.c.tenant == tenant, sources.c.name == source))
    if number is not None:  # A restore may predate the source.
        drop_ring(connection, tenant, ring_of_source(number))
        update_source(connection, tenant, source, notes=None, scanning=None)
