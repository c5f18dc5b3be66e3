"""Documents by what people know them by, in any state and whoever may read them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from freshline_core.clock import NEVER
from freshline_core.ledger.documents.current import located, path_of
from freshline_core.ledger.encryption.sealed import opened, select_sealed
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.schema.tables import documents, versions
from freshline_core.ledger.sql.database import Connection, Row, among, each_among
from freshline_core.ledger.versions import revisions

_ENTRIES = select_sealed(documents, *documents.c["key", "source", "number", "state"])
_TITLES = select_sealed(versions, versions.c.document).where(among(versions.c.since))


class Entry(NamedTuple):
    key: str
    source: str
    id: str
    path: str | None
    title: str | None
    """Of the last revision that was served, or else as the source gave it."""
    state: str


def named(ledger: Ledger, connection: Connection, tenant: str, sources: Collection[str], name: str) -> list[Entry]:
    """Those that have this id, then those that are at this path, and then those that were when they were deleted."""
    keys = [ledger.document_key(tenant, source, name) for source in sources]
    places = [located(ledger, tenant, source, name) for source in sources]
    by_id = each_among(connection, _ENTRIES.where(among(documents.c.key)), keys, of=tenant)
    by_path = each_among(connection, _ENTRIES.where(among(documents.c.located)), places, of=tenant)
    rows = {row.key: row for row in (*by_id, *sorted(by_path, key=lambda row: (row.state == "absent", -row.number)))}
    return _entries(connection, tenant, [*rows.values()])


def following(connection: Connection, tenant: str, sources: Collection[str], key: str, limit: int) -> list[Entry]:
    """In the order of their keys, which says nothing of them."""
    its = (documents.c.key > key, (documents.c.source + sa.literal_column("''")).in_(sources))  # Not by their index.
    query = _ENTRIES.where(*its).order_by(documents.c.key).limit(limit)
    return _entries(connection, tenant, connection.execute(query, {"of": tenant}).all())


def _entries(connection: Connection, tenant: str, rows: Sequence[Row]) -> list[Entry]:
    latest = revisions.latest_versions(connection, tenant, [row.number for row in rows], NEVER)
    read = opened(versions, each_among(connection, _TITLES, [since for since, _ in latest.values()], of=tenant))
    titles = {each["document"]: each["title"] for each in read}
    return [
        Entry(
            it["key"], it["source"], it["id"], path_of(it), titles.get(it["number"]) or it["given_title"], it["state"]
        )
        for it in opened(documents, rows)
    ]
