"""One document's events, with their clocks and the difference that each correction made."""

import difflib
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import orjson
import sqlalchemy as sa

from freshline.api.audit import Clocks, History, HistoryEvent
from freshline.clock import NEVER, SECOND_US, maybe_datetime, to_datetime
from freshline.embedding.choice import read_choice
from freshline.errors import NotFound
from freshline.ledger.bodies import read_body
from freshline.ledger.database import Row, among, each_among, of_tenant
from freshline.ledger.ledger import Ledger
from freshline.ledger.schema import changes, contents, documents, events, passages, texts, vectors
from freshline.ledger.sources import as_source, source_row

_MAX_DIFF_LINES = 20_000
_CONTENT = sa.select(contents).where(of_tenant(contents), contents.c.position == sa.bindparam("at"))


def history(ledger: Ledger, tenant: str, source: str, id: str, before: int | None = None, limit: int = 200) -> History:
    """The latest `limit` events before a position, oldest first. An erasure leaves nothing but itself."""
    key = ledger.document_key(tenant, source, id)
    its = (events.c.tenant == tenant, events.c.document == key)
    with ledger.database.snapshot() as connection:
        skew_s = as_source(source_row(connection, tenant, source)).policy.freshness.clock_skew
        erased = connection.scalar(sa.select(sa.func.max(events.c.position)).where(*its, events.c.kind == "erased"))
        page = sa.select(events).where(*its, events.c.position >= (erased or 0), events.c.position < (before or NEVER))
        rows = connection.execute(page.order_by(events.c.position.desc()).limit(limit + 1)).all()
        if not rows and before is None:
            raise NotFound(f"source {source} has never had a document with that id")
        number = connection.scalar(
            sa.select(documents.c.number).where(documents.c.tenant == tenant, documents.c.key == key)
        )
        details = _Details(connection, tenant, number or 0, skew_s, rows[:limit])
        found = [details.describe(row) for row in reversed(rows[:limit])]
    return History(source=source, id=id, events=found, next_cursor=found[0].position if len(rows) > limit else None)


def clocks(change: Row, embedded_us: int | None, skew_s: float) -> Clocks:
    """A date without a time gives no detection delay: the day is too coarse for it."""
    is_exact = change.changed_at is not None and "T" in change.changed_at
    marks = (change.changed_us if is_exact else None, change.observed_us, change.indexed_us, change.served_us)
    delays = [None if a is None or b is None else (b - a) / SECOND_US for a, b in pairwise(marks)]
    return Clocks(
        changed_at=change.changed_at,
        changed_precision=change.changed_at and ("time" if is_exact else "day"),
        observed_at=to_datetime(change.observed_us),
        extracted_at=maybe_datetime(change.extracted_us),
        split_at=maybe_datetime(change.split_us),
        indexed_at=maybe_datetime(change.indexed_us),
        embedded_at=maybe_datetime(embedded_us),
        served_at=maybe_datetime(change.served_us),
        detection_s=delays[0],
        processing_s=delays[1],
        visibility_s=delays[2],
        negative_delay=any(delay is not None and delay < -skew_s for delay in delays),
    )


def _subject(event: Row) -> int:
    """The position of the change that an event is about."""
    return int(orjson.loads(event.body).get("of", event.position))


class _Details:
    """The erasable rows behind a page of events."""

    def __init__(
        self, connection: sa.Connection, tenant: str, document: int, skew_s: float, page: Sequence[Row]
    ) -> None:
        self._connection, self._tenant, self._skew_s = connection, tenant, skew_s
        self._lines = lru_cache(2)(self._read_lines)  # One diff's new side is the next one's old side.
        positions = {_subject(event) for event in page}
        self._changes, self._contents = (
            {
                row.position: row
                for row in each_among(
                    connection, sa.select(table).where(table.c.tenant == tenant, among(table.c.position)), positions
                )
            }
            for table in (changes, contents)
        )
        same = (vectors.c.tenant == tenant, vectors.c.model == read_choice(connection).active)
        self._passages = connection.execute(
            sa.select(passages.c.since, passages.c.until, vectors.c.time_us)
            .outerjoin(vectors, sa.and_(*same, vectors.c.hash == passages.c.hash))
            .where(passages.c.tenant == tenant, passages.c.document == document)
            .where(passages.c.until > min(positions, default=NEVER))
        ).all()

    def describe(self, event: Row) -> HistoryEvent:
        body: dict[str, Any] = orjson.loads(event.body)
        described = HistoryEvent(
            position=event.position,
            hash=event.hash,
            at=to_datetime(event.time_us),
            kind=event.kind,
            revision=body.get("revision"),
            digest=body.get("digest"),
            previous_digest=body.get("previous_digest"),
            parser=body.get("parser"),
        )
        described.correction = event.kind == "committed" and described.previous_digest not in (None, described.digest)
        if content := self._contents.get(_subject(event)):
            described.title, described.uri = content.title, content.uri
        if change := self._changes.get(_subject(event)):
            described.revision_label, described.allow, described.reason = (
                change.revision_label,
                change.allow,
                change.reason,
            )
            described.state = "superseded" if change.state == "pending" and change.ended_us else change.state
            described.clocks = clocks(change, self._embedded_us(change), self._skew_s)
        if described.correction:
            described.diff = self._diff(body["replaces"], body["of"])
        return described

    def _embedded_us(self, change: Row) -> int | None:
        if change.op != "upsert" or change.indexed_position is None:
            return None
        times = [time_us for since, until, time_us in self._passages if since <= change.indexed_position < until]
        return None if not times or None in times else int(max(*times, change.indexed_us))

    def _diff(self, old: int, new: int) -> str | None:
        sides = [self._lines(position) for position in (old, new)]
        if sides[0] is None or sides[1] is None or len(sides[0]) + len(sides[1]) > _MAX_DIFF_LINES:
            return None
        return "\n".join(difflib.unified_diff(sides[0], sides[1], "before", "after", lineterm=""))

    def _read_lines(self, position: int) -> list[str] | None:
        """The text, after those attributes that a correction may also change."""
        text = read_body(self._connection, texts, self._tenant, position)
        if text is None:
            return None
        content = self._connection.execute(_CONTENT, {"of": self._tenant, "at": position}).one()
        window = {
            "valid_from": maybe_datetime(content.valid_from_us),
            "valid_until": maybe_datetime(content.valid_until_us),
        }
        fields = {"title": content.title, "uri": content.uri, **window}
        fields |= {f"metadata.{name}": value for name, value in sorted(content.metadata.items())}
        return [f"{name}: {value}" for name, value in fields.items() if value is not None] + text.decode().splitlines()
