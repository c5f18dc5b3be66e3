"""Revisions that the ledger holds and that still need parsing, or need it again."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import sqlalchemy as sa

from freshline.clock import SECOND_US
from freshline.ledger.bodies import read_body
from freshline.ledger.database import among, each_among
from freshline.ledger.ledger import Ledger
from freshline.ledger.schema import changes, contents, documents, payloads, texts
from freshline.shards.changes import Content

_ABANDONED_AFTER_US = 10 * SECOND_US


class Unfinished(NamedTuple):
    id: str
    position: int


def _of(tenant: str, source: str, state: str) -> sa.Select[str, int]:
    mine = (documents.c.tenant == tenant, documents.c.source == source, documents.c.state == state)
    return sa.select(documents.c.id, documents.c.content_position).where(*mine)


def abandoned(ledger: Ledger, tenant: str, source: str, before_us: int | None = None) -> list[Unfinished]:
    """Pending for so long that whoever observed them has probably died. Doing them twice is harmless."""
    observed_us = (
        sa.select(changes.c.observed_us)
        .where(changes.c.tenant == tenant, changes.c.position == documents.c.content_position)
        .scalar_subquery()
    )
    query = _of(tenant, source, "pending").where(observed_us <= (before_us or ledger.clock() - _ABANDONED_AFTER_US))
    with ledger.database.read() as connection:
        return [Unfinished(*row) for row in connection.execute(query)]


def quarantined(ledger: Ledger, tenant: str, source: str, ids: Collection[str] | None = None) -> list[Unfinished]:
    query = _of(tenant, source, "failed")
    with ledger.database.read() as connection:
        rows = (
            connection.execute(query)
            if ids is None
            else each_among(connection, query.where(among(documents.c.id)), ids)
        )
        return [Unfinished(*row) for row in rows]


def outmoded(
    ledger: Ledger, tenant: str, source: str, pipeline: str, parser_of: Callable[[str], str]
) -> list[Unfinished]:
    """Indexed by another version of the parser, splitter or analyser than today's."""
    query = _of(tenant, source, "indexed").add_columns(*documents.c["pipeline", "parser", "filename"])
    query = query.where(sa.or_(documents.c.pipeline != pipeline, documents.c.filename.is_not(None)))
    with ledger.database.read() as connection:
        return [
            Unfinished(row.id, row.content_position)
            for row in connection.execute(query)
            if row.pipeline != pipeline or row.parser != parser_of(row.filename)
        ]


def stored_content(ledger: Ledger, tenant: str, position: int) -> Content | None:
    """What parsing needs. `None` if the revision could not be read in the first place, or has been erased."""
    this = sa.select(contents.c.title, contents.c.filename).where(
        contents.c.tenant == tenant, contents.c.position == position
    )
    with ledger.database.read() as connection:
        row = connection.execute(this).first()
        body = row and read_body(connection, payloads if row.filename else texts, tenant, position)
    if row is None or not isinstance(body, bytes):
        return None
    if row.filename:
        return Content(payload=body, filename=row.filename, title=row.title)
    return Content(text=body.decode(), title=row.title)
