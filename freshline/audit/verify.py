"""Checks both chains, the content that they vouch for, and the segment files."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import orjson
import sqlalchemy as sa

from freshline.api.common import Head
from freshline.errors import Invalid
from freshline.index.manifest import get_manifest
from freshline.ledger import answers, chain
from freshline.ledger.bodies import unpack
from freshline.ledger.database import Row, stream
from freshline.ledger.ledger import Ledger, read_tip
from freshline.ledger.schema import (
    changes,
    contents,
    documents,
    events,
    heads,
    passages,
    payloads,
    texts,
)
from freshline.shards.changes import claims_digest, content_digest, hash_body
from freshline.shards.extractor import hash_passage
from freshline.storage import Store
from freshline.text.passages import indexed_text


@dataclass
class Report:
    heads: dict[str, Head] = field(default_factory=dict)
    events: int = 0
    answers: int = 0
    segments: int = 0
    damage: list[str] = field(default_factory=list)
    """The first fault of each kind in each tenant."""


def verify(ledger: Ledger, store: Store | None, expect_head: str | None = None) -> Report:
    report = Report()
    with ledger.database.snapshot() as connection:
        for tenant in connection.scalars(sa.union(sa.select(heads.c.tenant), sa.select(events.c.tenant))).all():
            tip = read_tip(connection, tenant)
            report.heads[tenant], report.events = ledger.head(tip), report.events + tip.position
            for faults in (_events, _changes, _contents, _passages):
                _note(report, tenant, faults(connection, tenant))
        if expect_head:
            report.damage += _expected(connection, expect_head)
    for tenant, size in answers.sizes(ledger).items():
        report.answers += size
        _note(report, tenant, answers.faults(ledger, tenant))
    for tenant in report.heads if store else ():
        assert store
        _note(report, tenant, _segments(ledger, store, tenant, report))
    return report


def _note(report: Report, tenant: str, faults: Iterator[str]) -> None:
    if fault := next(faults, None):
        report.damage.append(f"tenant {tenant}: {fault}")


def _events(connection: sa.Connection, tenant: str) -> Iterator[str]:
    position, link = 0, chain.GENESIS
    for row in stream(connection, events, tenant, "position"):
        position += 1
        if row.position != position:
            yield f"the event at position {position} is missing"
        link = chain.link(
            link, tenant, position, row.time_us, row.kind, row.source, row.document, body=row.body.encode()
        )
        if row.hash != link:
            yield f"the event at position {position} does not match its hash"
    if read_tip(connection, tenant)[:2] != (position, link):
        yield f"the events end before position {position + 1}, which is not where the head says they do"


def _changes(connection: sa.Connection, tenant: str) -> Iterator[str]:
    query = (
        sa.select(changes, documents.c.salt, events.c.body)
        .outerjoin(documents, sa.and_(documents.c.tenant == tenant, documents.c.number == changes.c.document))
        .outerjoin(events, sa.and_(events.c.tenant == tenant, events.c.position == changes.c.position))
    )
    for row in stream(connection, changes, tenant, "position", query):
        if not (row.salt and row.body and claims_digest(row.salt, row._asdict()) in row.body):
            yield f"the access or change time observed at position {row.position} does not match its digest"


def _contents(connection: sa.Connection, tenant: str) -> Iterator[str]:
    def at(table: sa.Table) -> sa.ColumnElement[bool]:
        return sa.and_(table.c.tenant == tenant, table.c.position == contents.c.position)

    query = (
        sa.select(contents, *documents.c["id", "salt", "served_position"], events.c.body)
        .add_columns(texts.c.data.label("text"), payloads.c.data.label("payload"))
        .outerjoin(documents, sa.and_(documents.c.tenant == tenant, documents.c.number == contents.c.document))
        .outerjoin(events, at(events))
        .outerjoin(texts, at(texts))
        .outerjoin(payloads, at(payloads))
    )
    for row in stream(connection, contents, tenant, "position", query, page=100):
        if not _is_intact(row):
            yield f"the content observed at position {row.position} does not match its digest"


def _is_intact(row: Row) -> bool:
    if row.salt is None or row.body is None or (row.position == row.served_position and row.text is None):
        return False
    try:
        text = row.text and unpack(row.text).decode()
        body = text if row.filename is None else row.payload and unpack(row.payload)
        vouched = orjson.loads(row.body).get("digest")
    except (zlib.error, ValueError, TypeError):
        return False
    if body is not None and hash_body(body) != row.body_hash:
        return False
    return bool(content_digest(row.salt, row.id, row._asdict()) == row.digest == vouched)


def _passages(connection: sa.Connection, tenant: str) -> Iterator[str]:
    query = sa.select(*passages.c["number", "since", "hash", "title", "heading", "text"])
    for row in stream(connection, passages, tenant, "number", query):
        if hash_passage(indexed_text(row.title, row.heading, row.text)) != row.hash:
            yield f"a passage committed at position {row.since} does not match its hash"


def _segments(ledger: Ledger, store: Store, tenant: str, report: Report) -> Iterator[str]:
    for entry in get_manifest(ledger, tenant).entries:
        report.segments += 1
        # A compaction may have replaced it meanwhile.
        if entry.fetch(store) is None and entry in get_manifest(ledger, tenant).entries:
            yield f"{entry.name}, from position {entry.span.after + 1}, is missing or damaged; run `freshline rebuild`"


def _expected(connection: sa.Connection, head: str) -> list[str]:
    if not (found := re.search(r"[0-9a-f]{64}", head.lower())):
        raise Invalid("--expect-head: expected a hash, or POSITION:HASH as `verify` prints it")
    if connection.scalar(sa.select(sa.exists().where(events.c.hash == found[0]))):
        return []
    return [f"no event has the expected head {head}: the ledger was truncated or rewritten"]
