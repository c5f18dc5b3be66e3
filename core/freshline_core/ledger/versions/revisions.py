"""Where documents' texts began, were replaced and ended."""

from collections.abc import Collection
from typing import NamedTuple

import orjson
import sqlalchemy as sa

from freshline_core.ledger.encryption.sealed import Fields, read_one
from freshline_core.ledger.schema.tables import events, versions
from freshline_core.ledger.sql.database import Connection, among, each_among, of_tenant, unindexed
from freshline_core.ledger.sql.prepared import PreparedStatement


class Step(NamedTuple):
    """From one version of a document to the next, where their texts may differ."""

    position: int
    document: int
    old: int | None
    """`None` if there was none, or retention has removed it."""
    is_deletion: bool
    source: int
    made_us: int | None
    """When the source says that the new text was written, or else when that was confirmed."""


_OLD, _NEW = versions.alias("old"), versions.alias("new")
_AFTER, _THROUGH = sa.bindparam("after", type_=sa.BigInteger), sa.bindparam("through", type_=sa.BigInteger)
_SOURCES = sa.bindparam("sources", type_=sa.BigInteger, expanding=True)
_DOCUMENT = sa.bindparam("document", type_=sa.BigInteger)
_FOLLOWS = sa.and_(_OLD.c.until == _NEW.c.since, unindexed(_OLD.c.document) == unindexed(_NEW.c.document))
_BEGUN = (
    sa.select(_NEW.c.since, _NEW.c.document, _OLD.c.since, sa.false(), _NEW.c.source, _NEW.c.dated_us)
    .select_from(_NEW)
    .outerjoin(_OLD, sa.and_(of_tenant(_OLD), _FOLLOWS))
    .where(of_tenant(_NEW), sa.or_(_OLD.c.since.is_(None), _OLD.c.content != _NEW.c.content))
)
_DELETED = sa.select(_OLD.c.until, _OLD.c.document, _OLD.c.since, sa.true(), _OLD.c.source, sa.null()).where(
    of_tenant(_OLD), ~sa.exists().where(of_tenant(_NEW), _FOLLOWS)
)
_BETWEEN = sa.union_all(
    _BEGUN.where(_NEW.c.since > _AFTER, _NEW.c.since <= _THROUGH, unindexed(_NEW.c.source).in_(_SOURCES)),
    _DELETED.where(_OLD.c.until > _AFTER, _OLD.c.until <= _THROUGH, unindexed(_OLD.c.source).in_(_SOURCES)),
)
_OF_DOCUMENT = [
    query.where(its.document == _DOCUMENT, unindexed(at) > _AFTER, unindexed(at) <= _THROUGH)
    .order_by(unindexed(at).desc())
    .limit(sa.bindparam("limit"))
    for query, its, at in ((_BEGUN, _NEW.c, _NEW.c.since), (_DELETED, _OLD.c, _OLD.c.until))
]
_NEWEST = sa.func.max(unindexed(versions.c.since))
_LATEST = (
    sa.select(versions.c.document, _NEWEST, sa.func.max(unindexed(versions.c.until)))
    .where(of_tenant(versions), among(versions.c.document), unindexed(versions.c.since) <= _THROUGH)
    .group_by(versions.c.document)
)
_LAST_READING = sa.select(_NEWEST).where(
    of_tenant(versions),
    versions.c.document == _DOCUMENT,
    versions.c.content == sa.bindparam("content"),
    unindexed(versions.c.since) <= _THROUGH,
)
_LAST_COMMIT = PreparedStatement(
    sa.select(*events.c["time_us", "body"])
    .where(of_tenant(events), events.c.document == sa.bindparam("key"))
    .where(events.c.position <= _THROUGH, events.c.kind == "committed")
    .order_by(events.c.position.desc())
    .limit(1)
)


def steps_between(
    connection: Connection, tenant: str, sources: Collection[int], after: int, through: int
) -> list[Step]:
    """Newest first. `sources` are by number."""
    bound = {"of": tenant, "sources": list(sources), "after": after, "through": through}
    return sorted((Step(*row) for row in connection.execute(_BETWEEN, bound)), reverse=True)


def steps_of(connection: Connection, tenant: str, document: int, after: int, through: int, limit: int) -> list[Step]:
    """One document's last, newest first."""
    bound = {"of": tenant, "document": document, "after": after, "through": through, "limit": limit}
    found = (Step(*row) for query in _OF_DOCUMENT for row in connection.execute(query, bound))
    return sorted(found, reverse=True)[:limit]


def latest_versions(
    connection: Connection, tenant: str, documents: Collection[int], position: int
) -> dict[int, tuple[int, int]]:
    """The start and end of each document's last version that had begun by a position."""
    rows = each_among(connection, _LATEST, documents, of=tenant, through=position)
    return {document: (since, until) for document, since, until in rows}


def version(connection: Connection, tenant: str, number: int) -> Fields | None:
    return read_one(connection, versions, tenant, number)


def last_reading(connection: Connection, tenant: str, first: Fields, position: int) -> Fields | None:
    """The last version, up to a position, with the same content. A newer parser or OCR may have read it since."""
    if first["until"] > position:
        return first
    bound = {"of": tenant, "document": first["document"], "content": first["content"], "through": position}
    number = connection.scalar(_LAST_READING, bound) or 0
    return first if number == first["since"] else version(connection, tenant, number)


def is_first(connection: Connection, tenant: str, key: str, position: int, time_us: int) -> bool:
    """Whether a document's text appeared here, as opposed to its earlier versions having expired."""
    commit = _LAST_COMMIT(connection, of=tenant, key=key, through=position)
    return commit is not None and commit.time_us == time_us and not orjson.loads(commit.body).get("previous_digest")
