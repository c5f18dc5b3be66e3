"""What the ledger knows today of the documents and passages that a record names by number."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import orjson
import sqlalchemy as sa

from freshline_core.clock import NEVER
from freshline_core.ledger.documents.current import path_of
from freshline_core.ledger.encryption.sealed import Fields, opened, read_sealed, select_sealed
from freshline_core.ledger.passages.runs import placed
from freshline_core.ledger.schema.tables import contents, documents, erasures, events, versions
from freshline_core.ledger.sql.database import Connection, among, each_among, of_tenant, unindexed

_ERASED = sa.select(erasures.c.document, erasures.c.source, sa.null(), erasures.c.key).where(
    of_tenant(erasures), among(erasures.c.document)
)


class Named(NamedTuple):
    source: str
    id: str | None
    """`None` once it is erased."""
    key: str
    path: str | None = None


class StoredPassage(NamedTuple):
    """A passage."""

    document: int
    identity: int
    until: int


class Later(NamedTuple):
    kind: str
    time_us: int
    revision: int | None


def names(connection: Connection, tenant: str, numbers: Iterable[int]) -> dict[int, Named]:
    """Leaves out the documents that a restore has lost."""
    wanted = set(numbers)
    rows = read_sealed(connection, documents, tenant, "number", wanted)
    found = {row["number"]: Named(row["source"], row["id"], row["key"], path_of(row)) for row in rows}
    erased = each_among(connection, _ERASED, wanted - set(found), of=tenant)
    return found | {number: Named(*rest) for number, *rest in erased}


def number_of(connection: Connection, tenant: str, key: str) -> int | None:
    return connection.execute(
        sa.select(documents.c.number).where(documents.c.tenant == tenant, documents.c.key == key)
    ).scalar()


def kept(connection: Connection, tenant: str, numbers: Iterable[int]) -> dict[int, StoredPassage]:
    """Those of the passages that have neither been erased nor expired."""
    return {number: StoredPassage(*rest) for number, *rest in placed(connection, tenant, set(numbers))}


def have_same_bytes(connection: Connection, tenant: str, content: int, other: int) -> bool:
    """Of two revisions, by the positions at which they were observed."""
    if content == other:
        return True
    hashes = [each["body_hash"] for each in read_sealed(connection, contents, tenant, "position", [content, other])]
    return len(hashes) == 2 and hashes[0] == hashes[1]


def given_metadata(connection: Connection, tenant: str, contents_at: Collection[int]) -> dict[int, Fields]:
    """Of the revisions that were observed at these positions, as their source gave it."""
    rows = read_sealed(connection, contents, tenant, "position", contents_at)
    return {each["position"]: each["metadata"] for each in rows}


def then_and_now(
    connection: Connection, tenant: str, document: int, version: int
) -> tuple[Fields | None, Fields | None]:
    """One version of a document, and the one that holds now."""
    wanted = sa.or_(unindexed(versions.c.since) == version, unindexed(versions.c.until) == NEVER)
    query = select_sealed(versions).where(versions.c.document == document, wanted)
    found = list(opened(versions, connection.execute(query, {"of": tenant}).all()))
    then = next((each for each in found if each["since"] == version), None)
    return then, next((each for each in found if each["until"] == NEVER), None)


def later_events(
    connection: Connection, tenant: str, key: str, after: int, kinds: Collection[str], limit: int
) -> list[Later]:
    """A document's first events of these kinds after a position; with a negative limit, its last."""
    its = (events.c.tenant == tenant, events.c.document == key, events.c.position > after, events.c.kind.in_(kinds))
    order = events.c.position.asc() if limit > 0 else events.c.position.desc()
    rows = connection.execute(
        sa.select(*events.c["kind", "time_us", "body"]).where(*its).order_by(order).limit(abs(limit))
    )
    return [Later(kind, time_us, orjson.loads(body).get("revision")) for kind, time_us, body in rows]


def has_lost_documents(connection: Connection, tenant: str, position: int) -> bool:
    """Whether a document that existed at this position has been erased since."""
    since = (erasures.c.tenant == tenant, erasures.c.position > position, erasures.c.first_position <= position)
    return bool(connection.scalar(sa.select(sa.exists().where(*since))))
