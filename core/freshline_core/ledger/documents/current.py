"""Questions about a source's documents as they stand."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from freshline_core.ledger.documents.bodies import read_payload, read_text
from freshline_core.ledger.encryption.sealed import Fields, opened, read_sealed, select_sealed, unsealed
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.schema.tables import changes, contents, documents, sources
from freshline_core.ledger.sql.database import Connection, Select, among, as_needed, each_among, of_tenant

_OF_SOURCE = sa.and_(of_tenant(documents), documents.c.source == sa.bindparam("source"))
_state = documents.c.state
_LIVE = _state.in_(["pending", "indexed", "failed"])
_NAMED = select_sealed(
    documents,
    *documents.c["state", "content_position", "content_revision", "parser", "pipeline"],
    *documents.c["doubt", "doubted_by"],
)
_READERS = select_sealed(documents, documents.c.source).where(
    among(documents.c.source),
    _state == sa.bindparam("state"),
    documents.c.hidden_until_revision < 0,
    documents.c.doubt.is_(None),
)
_SECRETS = select_sealed(documents, documents.c.number).where(among(documents.c.number))
_OBSERVED_US = (
    sa.select(changes.c.observed_us)
    .where(of_tenant(changes), changes.c.position == documents.c.content_position)
    .scalar_subquery()
)
_COUNTS = sa.select(
    sa.func.count().filter(sa.or_(_state == "indexed", documents.c.passages > 0)),
    *(sa.func.count().filter(_state == state) for state in ("indexed", "pending", "failed")),
    sa.func.coalesce(sa.func.sum(documents.c.passages), 0),
).where(_OF_SOURCE)


class LiveDocument(NamedTuple):
    """A document that is not deleted."""

    id: str
    locator: str
    """Held documents are a scan's, which gives each one."""
    fingerprint: str | None
    content_position: int
    allow: list[str] | None
    doubt: int | None
    doubted_by: int | None


class DocumentCounts(NamedTuple):
    served: int
    indexed: int
    pending: int
    failed: int
    passages: int


class Flawed(NamedTuple):
    id: str
    uri: str | None
    reason: str
    path: str | None


def secrets_of(connection: Connection, tenant: str, numbers: Iterable[int]) -> dict[int, bytes]:
    """Of those that have not been erased."""
    return {row.number: unsealed(row)[0] for row in each_among(connection, _SECRETS, set(numbers), of=tenant)}


def live_documents(
    ledger: Ledger,
    tenant: str,
    source: str,
    *,
    locators: Collection[str] | None = None,
    ids: Collection[str] | None = None,
) -> list[LiveDocument]:
    """All of the source's, or just those at these locators or with these ids."""
    with ledger.database.read() as connection:
        if ids is not None:
            keys = (ledger.document_key(tenant, source, id) for id in ids)
            rows = each_among(connection, _NAMED.where(_LIVE, among(documents.c.key)), keys, of=tenant)
        elif locators is not None:
            places = (located(ledger, tenant, source, locator) for locator in locators)
            rows = each_among(connection, _NAMED.where(_LIVE, among(documents.c.located)), places, of=tenant)
        else:
            rows = list(connection.execute(_NAMED.where(_OF_SOURCE, _LIVE), {"of": tenant, "source": source}))
    return [LiveDocument(*(each[name] for name in LiveDocument._fields)) for each in opened(documents, rows)]


def path_of(document: Fields) -> str | None:
    """Of its file. One that could not be fetched has no name but the place where it was listed."""
    locator, filename = document["locator"], document["filename"]
    path: str | None = (locator or filename) if filename or locator != document["id"] else None
    return path


def located(ledger: Ledger, tenant: str, source: str, locator: str) -> str:
    return ledger.opaque("locator", tenant, source, locator)


def _named(ledger: Ledger, tenant: str, source: str, query: Select) -> list[Fields]:
    with ledger.database.read() as connection:
        return list(opened(documents, connection.execute(query.where(_OF_SOURCE), {"of": tenant, "source": source})))


def pending_documents(ledger: Ledger, tenant: str, source: str, observed_by_us: int) -> list[Fields]:
    return _named(ledger, tenant, source, _NAMED.where(_state == "pending", observed_by_us >= _OBSERVED_US))


def failed_documents(ledger: Ledger, tenant: str, source: str) -> list[Fields]:
    return _named(ledger, tenant, source, _NAMED.where(_state == "failed"))


def remembered_ids(connection: Connection, tenant: str, source: str, limit: int) -> list[str]:
    """Of those that are not deleted, or whose revisions would still outrank an event."""
    query = _NAMED.where(_OF_SOURCE, sa.or_(_LIVE, documents.c.numbered.is_not(None))).limit(limit)
    return [each["id"] for each in opened(documents, connection.execute(query, {"of": tenant, "source": source}))]


def processed_otherwise(ledger: Ledger, tenant: str, source: str, pipeline: str) -> list[Fields]:
    """Those that another pipeline has indexed, that a parser has read, or that have failed."""
    is_doubtful = sa.or_(documents.c.pipeline != pipeline, documents.c.parser.is_not(None), _state == "failed")
    return _named(ledger, tenant, source, _NAMED.where(_state.in_(["indexed", "failed"]), is_doubtful))


def sources_with_pending(ledger: Ledger) -> list[tuple[str, str]]:
    """By tenant and name."""
    has_one = sa.exists().where(documents.c.tenant == sources.c.tenant, documents.c.source == sources.c.name)
    with ledger.database.read() as connection:
        rows = connection.execute(sa.select(*sources.c["tenant", "name"]).where(has_one.where(_state == "pending")))
        return [(tenant, source) for tenant, source in rows]


def stored_body(ledger: Ledger, tenant: str, position: int) -> tuple[Fields, bytes | str | None] | None:
    """A revision's content, with its payload or its text."""
    with ledger.database.read() as connection:
        for content in read_sealed(connection, contents, tenant, "position", [position]):
            return content, (read_payload if content["filename"] else read_text)(connection, tenant, position)
    return None


def counts(connection: Connection, tenant: str, source: str) -> DocumentCounts:
    return DocumentCounts(*map(int, connection.execute(_COUNTS, {"of": tenant, "source": source}).one()))


def passage_count(ledger: Ledger, tenant: str | None = None, source: str | None = None) -> int:
    query = sa.select(sa.func.coalesce(sa.func.sum(documents.c.passages), 0))
    for column, value in ((documents.c.tenant, tenant), (documents.c.source, source)):
        query = query if value is None else query.where(column == value)
    with ledger.database.read() as connection:
        return int(connection.execute(query).scalar_one())


def pending_since(connection: Connection, tenant: str, source: str) -> list[tuple[str, int]]:
    """The key of each document whose newest revision waits to be parsed, and when that was observed."""
    query = sa.select(documents.c.key, _OBSERVED_US).where(_OF_SOURCE, _state == "pending")
    return [(key, at_us) for key, at_us in connection.execute(query, {"of": tenant, "source": source})]


def readers_of(
    connection: Connection, tenant: str, sources: Collection[str], state: str
) -> Iterator[list[tuple[str, list[str] | None]]]:
    """Pages of the source and the `allow` of the documents in a state, but for those whose access is in doubt."""
    for rows in as_needed(connection, _READERS, sources, of=tenant, state=state):
        yield [(each["source"], each["allow"]) for each in opened(documents, rows)]


def has_quarantine(connection: Connection, tenant: str, source: str) -> bool:
    failed = sa.select(sa.exists().where(_OF_SOURCE, _state == "failed"))
    return bool(connection.scalar(failed, {"of": tenant, "source": source}))


def quarantined(connection: Connection, tenant: str, source: str, limit: int) -> list[Flawed]:
    return _flawed(connection, tenant, source, _NAMED.where(_state == "failed").limit(limit))


def partly_read(connection: Connection, tenant: str, source: str, limit: int) -> list[Flawed]:
    return _flawed(connection, tenant, source, _NAMED.where(sa.text("partly_read")).limit(limit))


def _flawed(connection: Connection, tenant: str, source: str, query: Select) -> list[Flawed]:
    rows = connection.execute(query.where(_OF_SOURCE), {"of": tenant, "source": source})
    found = {each["content_position"]: each for each in opened(documents, rows)}
    uris = {each["position"]: each["uri"] for each in read_sealed(connection, contents, tenant, "position", found)}
    reasons = {each["position"]: each["reason"] for each in read_sealed(connection, changes, tenant, "position", found)}
    return [
        Flawed(found[at]["id"], uris.get(at), reason, path_of(found[at])) for at, reason in reasons.items() if reason
    ]
