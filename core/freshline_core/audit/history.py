"""One document's events, with their clocks and the difference that each correction made."""

import difflib
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import orjson

from freshline.api.audit import Clocks, History, HistoryEvent
from freshline.errors import NotFound
from freshline_core.audit.finding import as_known
from freshline_core.audit.outdated.edits import corrects
from freshline_core.clock import NEVER, SECOND_US, maybe_datetime, to_datetime
from freshline_core.embedding.choice import read_choice
from freshline_core.ledger.documents.bodies import read_text
from freshline_core.ledger.encryption.sealed import Fields
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import as_source, source_row
from freshline_core.ledger.sql.database import Connection, Row
from freshline_core.ledger.versions import by_number, directory, timeline

_MAX_DIFF_LINES = 20_000


def history(ledger: Ledger, tenant: str, source: str, id: str, before: int | None = None, limit: int = 200) -> History:
    """The latest `limit` events before a position, oldest first. An erasure leaves nothing but itself."""
    with ledger.database.snapshot() as connection:
        meant = _meant_by(ledger, connection, tenant, source, id)
        id = meant.id if meant else id
        key = ledger.document_key(tenant, source, id)
        skew_s = as_source(source_row(connection, tenant, source)).policy.freshness.clock_skew
        rows = timeline.events_before(connection, tenant, key, before or NEVER, limit + 1)
        if not rows and before is None:
            raise NotFound(f"source {source} has no document with that id or path")
        details = _Details(connection, tenant, by_number.number_of(connection, tenant, key) or 0, skew_s, rows[:limit])
        found = [details.describe(row) for row in reversed(rows[:limit])]
    next_cursor = found[0].position if len(rows) > limit else None
    return History(
        source=source, id=id, document=as_known(meant) if meant else None, events=found, next_cursor=next_cursor
    )


def _meant_by(ledger: Ledger, connection: Connection, tenant: str, source: str, name: str) -> directory.Entry | None:
    """The document with this id, which is `None` once it is erased. Or else the file that has moved to this path."""
    meant = next(iter(directory.named(ledger, connection, tenant, [source], name)), None)
    is_id = timeline.events_before(connection, tenant, ledger.document_key(tenant, source, name), NEVER, 1)
    return None if meant and is_id and meant.id != name else meant


def _clocks(change: Fields, embedded_us: int | None, skew_s: float) -> Clocks:
    """A date without a time gives no detection delay, nor does the old date of a file that a scan first meets."""
    changed_us = change["changed_us"] if change["timed"] else None
    marks = (changed_us, change["observed_us"], change["indexed_us"], change["served_us"])
    delays = [None if a is None or b is None else (b - a) / SECOND_US for a, b in pairwise(marks)]
    stages = ("extracted", "split", "indexed", "served")
    return Clocks(
        changed_at=change["changed_at"],
        changed_precision=change["changed_at"] and ("time" if change["exact"] else "day"),
        observed_at=to_datetime(change["observed_us"]),
        **{f"{stage}_at": maybe_datetime(change[f"{stage}_us"]) for stage in stages},
        embedded_at=maybe_datetime(embedded_us),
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

    def __init__(self, connection: Connection, tenant: str, document: int, skew_s: float, page: Sequence[Row]) -> None:
        self._skew_s = skew_s
        self._text = lru_cache(2)(partial(read_text, connection, tenant))  # One diff's new side is the next one's old.
        positions = {_subject(event) for event in page}
        self._changes, self._contents = timeline.observed(connection, tenant, positions)
        commits = [event.position for event in page if event.kind == "committed"]
        versions = timeline.versions_around(connection, tenant, commits)
        self._begun, self._ended = ({each[end]: each for each in versions} for end in ("since", "until"))
        model = read_choice(connection).active
        self._passages = timeline.embedded(connection, tenant, model, document, min(positions, default=NEVER))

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
        if event.kind == "committed" and described.previous_digest not in (None, described.digest):
            described.correction = corrects(
                self._ended.get(event.position), self._begun.get(event.position), self._text
            )
        if content := self._contents.get(_subject(event)):
            described.title, described.uri, described.filename = content["title"], content["uri"], content["filename"]
        if change := self._changes.get(_subject(event)):
            described.revision_label, described.allow = change["revision_label"], change["allow"]
            described.state = "superseded" if change["state"] == "pending" and change["ended_us"] else change["state"]
            described.reason = change["reason"]
            described.clocks = _clocks(change, self._embedded_us(change), self._skew_s)
        if described.correction:
            described.diff = self._diff(event.position)
        return described

    def _embedded_us(self, change: Fields) -> int | None:
        if change["op"] != "upsert" or change["indexed_position"] is None:
            return None
        times = [time_us for since, until, time_us in self._passages if since <= change["indexed_position"] < until]
        return None if not times or None in times else int(max(*filter(None, times), change["indexed_us"]))

    def _diff(self, position: int) -> str | None:
        old, new = self._lines(self._ended.get(position)), self._lines(self._begun.get(position))
        if old is None or new is None or len(old) + len(new) > _MAX_DIFF_LINES:
            return None
        return "\n".join(difflib.unified_diff(old, new, "before", "after", lineterm=""))

    def _lines(self, version: Fields | None) -> list[str] | None:
        """The text, after those attributes that a correction may also change."""
        if version is None or (text := self._text(version["text"])) is None:
            return None
        window = dict(zip(("valid_from", "valid_until"), map(maybe_datetime, version["window"]), strict=True))
        fields = {"title": version["title"], "uri": version["uri"], **window}
        fields |= {f"metadata.{name}": value for name, value in sorted(version["metadata"].items())}
        return [f"{name}: {value}" for name, value in fields.items() if value is not None] + text.splitlines()
