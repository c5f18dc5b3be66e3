"""One document's events, and the erasable rows behind them."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from freshline_core.ledger.encryption.sealed import Fields, opened, read_sealed, select_sealed
from freshline_core.ledger.old_formats import ADOPTED
from freshline_core.ledger.passages.vectors import ITS_VECTORS
from freshline_core.ledger.schema.tables import changes, contents, events, passages, vectors, versions
from freshline_core.ledger.sql.database import Connection, Row, among, each_among, of_tenant


class Embedded(NamedTuple):
    """A run's range, and when it got its vectors."""

    since: int
    until: int
    time_us: int | None


def events_before(connection: Connection, tenant: str, key: str, before: int, limit: int) -> list[Row]:
    """Newest first, back to the last erasure, which leaves nothing but itself."""
    its = (events.c.tenant == tenant, events.c.document == key)
    erased = connection.scalar(sa.select(sa.func.max(events.c.position)).where(*its, events.c.kind == "erased"))
    page = sa.select(events).where(*its, events.c.kind != ADOPTED, events.c.position.between(erased or 0, before - 1))
    return list(connection.execute(page.order_by(events.c.position.desc()).limit(limit)))


def observed(
    connection: Connection, tenant: str, positions: Collection[int]
) -> tuple[dict[int, Fields], dict[int, Fields]]:
    """The changes and the contents that were observed at these positions."""
    found_changes, found_contents = (
        {each["position"]: each for each in read_sealed(connection, table, tenant, "position", positions)}
        for table in (changes, contents)
    )
    return found_changes, found_contents


def versions_around(connection: Connection, tenant: str, positions: Collection[int]) -> list[Fields]:
    """Those that began or ended at these positions."""
    queries = (select_sealed(versions).where(among(column)) for column in versions.c["since", "until"])
    return [each for query in queries for each in opened(versions, each_among(connection, query, positions, of=tenant))]


def embedded(connection: Connection, tenant: str, model: str, document: int, alive_at: int) -> list[Embedded]:
    query = (
        sa.select(passages.c.since, passages.c.until, vectors.c.time_us)
        .outerjoin(vectors, ITS_VECTORS)
        .where(of_tenant(passages), passages.c.document == document, passages.c.until > alive_at)
    )
    return [Embedded(*row) for row in connection.execute(query, {"of": tenant, "for_model": model})]
