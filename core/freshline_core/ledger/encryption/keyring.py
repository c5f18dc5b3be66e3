"""Documents' secrets are stored sealed under those of their rings, which are all in one small table.

To destroy a document's secret is therefore to give its ring a new one and to rewrite that table, and the work is the
same however many documents there are. Each source has a ring too, for its notes.
"""

from collections.abc import Iterable

import sqlalchemy as sa

from freshline_core.ledger.encryption.sealing import new_secret, seal, unseal
from freshline_core.ledger.schema.tables import documents, keyring
from freshline_core.ledger.sql.database import Connection, among, each_among, insert, of_tenant

RING_DOCUMENTS = 2_048

_RINGS = sa.select(keyring.c.ring, keyring.c.secret).where(of_tenant(keyring), among(keyring.c.ring))
_RESEAL = documents.update().where(of_tenant(documents), documents.c.number == sa.bindparam("at"))


def ring_of_document(number: int) -> int:
    return number // RING_DOCUMENTS


def ring_of_source(number: int) -> int:
    return -1 - number


def read_rings(connection: Connection, tenant: str, rings: Iterable[int]) -> dict[int, bytes]:
    return {row.ring: row.secret for row in each_among(connection, _RINGS, rings, of=tenant)}


def ensure_rings(connection: Connection, tenant: str, rings: set[int]) -> dict[int, bytes]:
    """For a holder of the tenant's lock, as is all below."""
    found = read_rings(connection, tenant, rings)
    made = {ring: new_secret() for ring in rings - found.keys()}
    insert(connection, keyring, [{"tenant": tenant, "ring": ring, "secret": made[ring]} for ring in made])
    return found | made


def drop_ring(connection: Connection, tenant: str, ring: int) -> None:
    connection.execute(keyring.delete().where(keyring.c.tenant == tenant, keyring.c.ring == ring))


def rotate(connection: Connection, tenant: str, ring: int) -> None:
    """Only the documents that are still there get their secrets sealed under the new one."""
    old = ensure_rings(connection, tenant, {ring})[ring]
    drop_ring(connection, tenant, ring)
    new = ensure_rings(connection, tenant, {ring})[ring]
    inside = documents.c.number.between(ring * RING_DOCUMENTS, (ring + 1) * RING_DOCUMENTS - 1)
    held = connection.execute(sa.select(*documents.c["number", "wrapped"]).where(documents.c.tenant == tenant, inside))
    if rows := [{"of": tenant, "at": number, "wrapped": seal(new, unseal(old, wrapped))} for number, wrapped in held]:
        connection.execute(_RESEAL, rows)
