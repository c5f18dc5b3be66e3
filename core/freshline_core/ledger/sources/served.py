"""The fourth clock's rows: which changes have not been seen served, and stamping them once they have."""

from typing import NamedTuple

import sqlalchemy as sa

from freshline_core.ledger.encryption.sealed import read_sealed
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.schema.tables import changes, documents
from freshline_core.ledger.sql.database import among, each_among, of_tenant

_STAMPED_AT_ONCE = 10_000

_UNSERVED = (of_tenant(changes), changes.c.served_us.is_(None), changes.c.ended_us.is_(None))
_NEWEST = (
    sa.select(sa.func.max(changes.c.position))
    .where(*_UNSERVED, changes.c.indexed_position.is_not(None))
    .group_by(changes.c.source)
)
_DOCUMENTS = sa.select(changes.c.document).where(of_tenant(changes), among(changes.c.position))
_HELD = (
    sa.select(changes.c.position)
    .where(*_UNSERVED, changes.c.source == sa.bindparam("name"), changes.c.indexed_position <= sa.bindparam("through"))
    .limit(_STAMPED_AT_ONCE)
    .correlate(None)
)
_STAMP = changes.update().where(of_tenant(changes), changes.c.position.in_(_HELD))


class Sample(NamedTuple):
    source: str
    document: int
    id: str
    readers: list[str]
    """Those whom the document's own access names."""


def samples(ledger: Ledger, tenant: str) -> list[Sample]:
    """The document of each source's newest change that is committed and has not been seen served."""
    with ledger.database.read() as connection:
        positions = connection.scalars(_NEWEST, {"of": tenant}).all()
        numbers = [row.document for row in each_among(connection, _DOCUMENTS, positions, of=tenant)]
        rows = read_sealed(connection, documents, tenant, "number", numbers)
    return [
        Sample(row["source"], row["number"], row["id"], [*(row["allow"] or ()), *(row["served_allow"] or ())])
        for row in rows
    ]


def stamp(ledger: Ledger, tenant: str, source: str, through: int, served_us: int) -> None:
    """For a source's changes up to a position."""
    bound = {"of": tenant, "name": source, "through": through, "served_us": served_us}
    stamped = _STAMPED_AT_ONCE
    while stamped == _STAMPED_AT_ONCE:
        with ledger.writing(tenant) as transaction:
            stamped = transaction.connection.execute(_STAMP, bound).rowcount
