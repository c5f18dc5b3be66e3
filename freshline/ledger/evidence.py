"""Fetches the text and clocks of the few passages that matter. The index itself holds no text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from freshline.ledger.database import among, each_among, of_tenant
from freshline.ledger.ledger import Ledger
from freshline.ledger.schema import changes, contents, documents, passages, versions


class Hit(NamedTuple):
    """A passage with its document's version, as the ledger holds them."""

    passage: int
    version: int
    document: int
    content: int
    identity: int
    key: str
    source: str
    id: str
    revision: int
    revision_label: str | None
    digest: str
    title: str | None
    uri: str | None
    heading: str | None
    page: int | None
    text: str
    metadata: dict[str, Any]
    valid_from_us: int | None
    valid_until_us: int | None
    changed_at: str | None
    observed_us: int
    indexed_us: int
    confirmed_us: int
    outdated_us: int
    failed: bool
    start: int | None = None
    end: int | None = None
    """Its place in the document's text."""
    path: str | None = None
    ocr: bool = False
    secret: bytes = b""
    """Its document's, for sealing what quotes it."""


def _joined(table: sa.Table, column: str, to: sa.Column[int]) -> tuple[sa.Table, sa.ColumnElement[bool]]:
    return table, sa.and_(table.c.tenant == versions.c.tenant, table.c[column] == to)


_PASSAGES = sa.select(*passages.c["number", "identity", "title", "heading", "page", "text"]).where(
    of_tenant(passages), among(passages.c.number)
)
_VERSIONS = (
    sa.select(
        versions.c.since.label("version"),
        *versions.c["document", "content", "confirmed_us", "outdated_us", "failed"],
        *documents.c["key", "source", "id"],
        *changes.c["revision", "revision_label", "changed_at", "observed_us", "indexed_us"],
        *contents.c["digest", "uri", "metadata", "valid_from_us", "valid_until_us"],
    )
    .select_from(versions)
    # Outer joins keep SQLite from starting anywhere but at the versions asked for.
    .outerjoin(*_joined(documents, "number", versions.c.document))
    .outerjoin(*_joined(changes, "position", versions.c.content))
    .outerjoin(*_joined(contents, "position", versions.c.content))
    .where(of_tenant(versions), among(versions.c.since))
)
_VERSION_FIELDS = list(_VERSIONS.selected_columns.keys())


def hydrate(ledger: Ledger, tenant: str, wanted: Sequence[tuple[int, int]]) -> list[Hit | None]:
    """For each (passage, version), its hit, or `None` if it has been erased or has expired."""
    with ledger.database.read() as connection:
        texts = {row[0]: row for row in each_among(connection, _PASSAGES, {pair[0] for pair in wanted}, of=tenant)}
        found = each_among(connection, _VERSIONS, {pair[1] for pair in wanted}, of=tenant)
    states = {row[0]: dict(zip(_VERSION_FIELDS, row, strict=True)) for row in found}
    hits: list[Hit | None] = []
    for passage, version in wanted:
        if passage in texts and version in states and states[version]["digest"] is not None:
            _, identity, title, heading, page, text = texts[passage]
            hits.append(
                Hit(passage, identity=identity, title=title, heading=heading, page=page, text=text, **states[version])
            )
        else:
            hits.append(None)
    return hits
