"""Everything that is stored, in the groups in which it is checked against the chain."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from freshline_core.ledger.encryption.sealed import Fields, opened, read_sealed, select_sealed
from freshline_core.ledger.schema import tables
from freshline_core.ledger.schema.tables import documents, events, heads, passages, policies, sources, vectors
from freshline_core.ledger.sql.database import Connection, Row, among, each_among, of_tenant, pages, stream

_DOCUMENTS_AT_ONCE = 200
_EVENTS = sa.select(*events.c["document", "position", "kind", "source", "body"]).where(
    of_tenant(events), among(events.c.document)
)


class Dossier(NamedTuple):
    """A document's rows, but for its texts and payloads."""

    document: Fields
    events: list[Row]
    changes: list[Fields]
    contents: list[Fields]
    versions: list[Fields]
    passages: list[Fields]
    vectors: list[Fields]


def tenants(connection: Connection) -> list[str]:
    return sorted(connection.scalars(sa.union(sa.select(heads.c.tenant), sa.select(events.c.tenant))))


def all_events(connection: Connection, tenant: str) -> Iterator[Row]:
    return stream(connection, events, tenant, "position")


def event_body(connection: Connection, tenant: str, position: int) -> str | None:
    query = sa.select(events.c.body).where(events.c.tenant == tenant, events.c.position == position)
    return connection.execute(query).scalar()


def has_event(connection: Connection, hash: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(events.c.hash == hash))))


def all_sources(connection: Connection, tenant: str) -> list[Row]:
    return list(connection.execute(sa.select(sources).where(sources.c.tenant == tenant)))


def all_policies(connection: Connection, tenant: str) -> list[Row]:
    return list(connection.execute(sa.select(policies).where(policies.c.tenant == tenant)))


def first_without_document(connection: Connection, tenant: str) -> int | None:
    """The position of an event whose document is gone, though it was not erased."""
    later = events.alias()
    is_there = sa.exists().where(of_tenant(documents), documents.c.key == events.c.document)
    is_erased = sa.exists().where(
        of_tenant(later),
        later.c.document == events.c.document,
        later.c.position >= events.c.position,
        later.c.kind == "erased",
    )
    lost = (events.c.document.is_not(None), events.c.kind != "erasure-lifted", ~is_there, ~is_erased)
    query = sa.select(sa.func.min(events.c.position)).where(of_tenant(events), *lost)
    return connection.execute(query, {"of": tenant}).scalar()


def first_stray(connection: Connection, tenant: str) -> int | None:
    """Where a version or a passage began that belongs to no document."""
    for table in (tables.versions, passages):
        is_owned = sa.exists().where(of_tenant(documents), documents.c.number == table.c.document)
        stray = sa.select(sa.func.min(table.c.since)).where(of_tenant(table), ~is_owned)
        if (position := connection.scalar(stray, {"of": tenant})) is not None:
            return int(position)
    return None


def dossiers(connection: Connection, tenant: str) -> Iterator[Dossier]:
    for page in pages(connection, select_sealed(documents), [documents.c.number], _DOCUMENTS_AT_ONCE, of=tenant):
        found = {each["number"]: each for each in opened(documents, page)}
        history: defaultdict[str, list[Row]] = defaultdict(list)
        for event in each_among(connection, _EVENTS, (each["key"] for each in found.values()), of=tenant):
            history[event.document].append(event)
        rows: defaultdict[tuple[int, str], list[Fields]] = defaultdict(list)
        kinds = ("changes", "contents", "versions", "passages")
        for kind in kinds:
            for row in read_sealed(connection, tables.metadata.tables[kind], tenant, "document", found):
                rows[row["document"], kind].append(row)
        owners = {run["number"]: number for number in found for run in rows[number, "passages"]}
        for row in read_sealed(connection, vectors, tenant, "number", owners):
            rows[owners[row["number"]], "vectors"].append(row)
        for number, document in found.items():
            in_order = sorted(history[document["key"]], key=lambda event: event.position)
            its = {kind: rows[number, kind] for kind in (*kinds, "vectors")}
            yield Dossier(document, in_order, **its)
