"""Where each source's log has been read to: the cursor of its follower, and the offsets of its partitions."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.schema.tables import partitions, sources, streams
from freshline_core.ledger.sql.database import Connection, insert, of_tenant


class Stream(NamedTuple):
    """It holds no document's text or id, so an erasure leaves it alone."""

    kind: str
    rules: str
    version: str
    """Digests of the settings under which the cursor was made: those that decide access, and all of them."""
    cursor: dict[str, Any]
    owed: int | None = None
    """The log leaves something out, and confirms nothing until a scan of a later generation than this completes."""
    confirms: bool = False
    error: str | None = None
    position: str | None = None
    retained_bytes: int | None = None
    is_released: bool = False
    """Its source is out of service, and holds nothing on a server any more."""

    def awaits_scan(self, floor: int) -> bool:
        """`floor` is the generation of its source's last complete scan."""
        return self.owed is not None and self.owed >= floor


def _of_source(table: sa.Table) -> sa.ColumnElement[bool]:
    return sa.and_(of_tenant(table), table.c.source == sa.bindparam("its"))


_STREAM = sa.select(streams.c.state).where(_of_source(streams))
_PARTITIONS = sa.select(partitions.c.name, partitions.c.state).where(_of_source(partitions))
_PARTITION = sa.and_(_of_source(partitions), partitions.c.name == sa.bindparam("part"))
_WITH_POLICIES = sa.select(streams, sources.c.policy).join(
    sources, sa.and_(sources.c.tenant == streams.c.tenant, sources.c.name == streams.c.source)
)


def read_stream(connection: Connection, tenant: str, source: str) -> Stream | None:
    state = connection.execute(_STREAM, {"of": tenant, "its": source}).scalar()
    return Stream(**state) if state else None


def write_stream(connection: Connection, tenant: str, source: str, stream: Stream) -> None:
    bound = {"of": tenant, "its": source, "state": stream._asdict()}
    if not connection.execute(streams.update().where(_of_source(streams)), bound).rowcount:
        insert(connection, streams, [{"tenant": tenant, "source": source, "state": stream._asdict()}])


def abandoned_streams(ledger: Ledger) -> list[tuple[str, str, Stream]]:
    """Each after its tenant and source, which has left the configuration or is now of another kind."""
    with ledger.database.read() as connection:
        rows = connection.execute(_WITH_POLICIES).all()
    ended = (row for row in rows if row.policy["retired"] or row.policy["kind"] != row.state["kind"])
    return [(row.tenant, row.source, Stream(**row.state)) for row in ended if not row.state["is_released"]]


def read_partitions(connection: Connection, tenant: str, source: str) -> dict[str, dict[str, Any]]:
    return {row.name: row.state for row in connection.execute(_PARTITIONS, {"of": tenant, "its": source})}


def write_partitions(
    connection: Connection, tenant: str, source: str, states: Mapping[str, Mapping[str, Any] | None]
) -> None:
    """`None` removes one."""
    if states:
        named = [{"of": tenant, "its": source, "part": name} for name in states]
        connection.execute(partitions.delete().where(_PARTITION), named)
    kept = [{"tenant": tenant, "source": source, "name": name, "state": it} for name, it in states.items() if it]
    insert(connection, partitions, kept)


def forget_partitions(connection: Connection, tenant: str, source: str) -> None:
    connection.execute(partitions.delete().where(_of_source(partitions)), {"of": tenant, "its": source})


def forget_stream(connection: Connection, tenant: str, source: str) -> None:
    connection.execute(streams.delete().where(_of_source(streams)), {"of": tenant, "its": source})
    forget_partitions(connection, tenant, source)
