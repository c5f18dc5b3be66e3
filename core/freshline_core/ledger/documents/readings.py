"""How far the reading of a file has got. One with scanned pages is served in part before OCR has read those."""

from collections import Counter

import sqlalchemy as sa

from freshline_core.ledger.encryption.sealed import Fields, opened, select_sealed
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.schema.tables import changes, documents
from freshline_core.ledger.sql.database import Connection, of_tenant, unindexed

BEFORE_OCR = " before-ocr"
"""Ends the name of the parser that gave such a part."""

_AWAITS_OCR = sa.and_(sa.text("partly_read"), documents.c.parser.endswith(BEFORE_OCR))


def sources_awaiting_ocr(ledger: Ledger) -> list[tuple[str, str]]:
    """By tenant and name."""
    with ledger.database.read() as connection:
        rows = connection.execute(sa.select(documents.c.tenant, documents.c.source).where(_AWAITS_OCR).distinct())
        return [(tenant, source) for tenant, source in rows]


def count_awaiting_ocr(connection: Connection, tenant: str) -> dict[str, int]:
    """By source."""
    mine = unindexed(documents.c.tenant) == tenant  # Not by a tenant's index, which would read all of its documents.
    return Counter(connection.scalars(sa.select(documents.c.source).where(mine, _AWAITS_OCR)))


def waiting_since_us(connection: Connection, tenant: str, source: str) -> int | None:
    """When the first of the revisions was observed that wait to be parsed, or for their OCR."""
    its = sa.select(documents.c.content_position).where(of_tenant(documents), documents.c.source == source)
    waiting = sa.union_all(its.where(documents.c.state == "pending"), its.where(_AWAITS_OCR))
    query = sa.select(sa.func.min(changes.c.observed_us)).where(of_tenant(changes), changes.c.position.in_(waiting))
    return connection.execute(query, {"of": tenant}).scalar()


def documents_awaiting_ocr(ledger: Ledger, tenant: str, source: str) -> list[Fields]:
    query = select_sealed(documents, documents.c.content_position)
    with ledger.database.read() as connection:
        query = query.where(of_tenant(documents), documents.c.source == source, _AWAITS_OCR)
        return list(opened(documents, connection.execute(query, {"of": tenant})))


def is_read(ledger: Ledger, tenant: str, source: str, id: str) -> bool:
    """Whether the document's newest revision is served, and waits for nothing."""
    return _is(ledger, tenant, source, id, documents.c.state == "indexed", ~_AWAITS_OCR)


def is_pending(ledger: Ledger, tenant: str, source: str, id: str) -> bool:
    """Whether nothing has been read yet of the document's newest revision."""
    return _is(ledger, tenant, source, id, documents.c.state == "pending")


def _is(ledger: Ledger, tenant: str, source: str, id: str, *conditions: sa.ColumnElement[bool]) -> bool:
    it = sa.exists().where(
        of_tenant(documents), documents.c.key == ledger.document_key(tenant, source, id), *conditions
    )
    with ledger.database.read() as connection:
        return bool(connection.scalar(sa.select(it), {"of": tenant}))
