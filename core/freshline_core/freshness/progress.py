"""How fast work is going, and how far a load has come. Both are read off the ledger, so every Gateway agrees."""

from functools import cached_property
from typing import Literal

from freshline.api.status import Progress, Throughput
from freshline_core.clock import SECOND_US
from freshline_core.embedding.choice import get_choice
from freshline_core.embedding.queue import queued
from freshline_core.freshness.pace import marks_of, per_second
from freshline_core.freshness.scans import is_running
from freshline_core.ledger.answers import log
from freshline_core.ledger.chronology import position_at
from freshline_core.ledger.documents import current, readings
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.passages import unembedded
from freshline_core.ledger.sources import delays
from freshline_core.ledger.sources.policies import source_row
from freshline_core.ledger.sql.database import Connection, Row

_WINDOW_S = 60
_READING_WINDOW_S = 3_600
"""OCR may take minutes over one file."""


def throughput(ledger: Ledger, tenant: str, model: str) -> Throughput:
    after = ledger.position_at(tenant, ledger.clock() - _WINDOW_S * SECOND_US)
    with ledger.database.read() as connection:
        parsed, committed = delays.activity(connection, tenant, after)
        embedded = sum(count for _, count in delays.embeddings(connection, tenant, model, after))
    return Throughput(
        parsed_per_s=round(parsed / _WINDOW_S, 3),
        committed_per_s=round(committed / _WINDOW_S, 3),
        embedded_per_s=round(embedded / _WINDOW_S, 3),
        queries_per_s=log.queries_per_s(ledger, tenant),
    )


class Loads:
    """Those of one tenant's sources."""

    def __init__(self, connection: Connection, tenant: str, model: str, now_us: int) -> None:
        self._connection, self._tenant, self._model, self._now_us = connection, tenant, model, now_us

    def of(self, row: Row, pending: int) -> Progress | None:
        """The earliest stage that has work left. `pending` is how many of its documents wait to be parsed."""
        scan = row.scanning if is_running(row, self._now_us) else {}
        rate = per_second(scan.get("marks", ()), self._now_us)
        if scan.get("stage") == "reading":
            return _progress("reading", scan["done"], scan["total"], rate)
        if waiting := pending + self._awaiting_ocr.get(row.name, 0):
            return self._reading(row.name, waiting)
        if row.name in self._line:
            return self._embedding(row.name)
        return _progress("listing", scan.get("done", 0), scan.get("total"), rate) if scan else None

    def _reading(self, source: str, waiting: int) -> Progress:
        """Of uploads, and of the files that a scan has put aside for OCR."""
        this = self._connection, self._tenant, source
        counts = current.counts(*this)
        total = counts.indexed + counts.pending + counts.failed
        since_us = max(readings.waiting_since_us(*this) or 0, self._now_us - _READING_WINDOW_S * SECOND_US)
        commits = delays.readings(*this, position_at(self._connection, self._tenant, since_us))
        return _progress("reading", max(total - waiting, 0), total, per_second(marks_of(commits), self._now_us))

    def _embedding(self, source: str) -> Progress:
        """The sources share one queue, so each is done once all that is ahead of its last passage is."""
        left, through, _ = self._line[source]
        passages = current.counts(self._connection, self._tenant, source).passages
        share = self._embedding_per_s and self._embedding_per_s * left / through
        return _progress("embedding", max(passages - left, 0), max(passages, left), share)

    @cached_property
    def _awaiting_ocr(self) -> dict[str, int]:
        return readings.count_awaiting_ocr(self._connection, self._tenant)

    @cached_property
    def _line(self) -> dict[str, unembedded.Waiting]:
        return unembedded.line(self._connection, self._tenant, self._model)

    @cached_property
    def _embedding_per_s(self) -> float | None:
        """Since the oldest passage was queued. Before that, the embedder may have stood idle between its commits."""
        since_us = min(each.since_us for each in self._line.values())
        commits = _embeddings(self._connection, self._tenant, self._model, self._now_us)
        return per_second(marks_of(each for each in commits if each[0] >= since_us), self._now_us)


def load_of(ledger: Ledger, tenant: str, source: str) -> Progress | None:
    model = get_choice(ledger).active
    with ledger.database.read() as connection:
        pending = current.counts(connection, tenant, source).pending
        return Loads(connection, tenant, model, ledger.clock()).of(source_row(connection, tenant, source), pending)


def move_to(ledger: Ledger, model: str) -> Progress:
    """Of all tenants' passages to a model."""
    now_us, total = ledger.clock(), current.passage_count(ledger)
    busy = [tenant for tenant, tip in ledger.tips().items() if tip.time_us > now_us - _WINDOW_S * SECOND_US]
    with ledger.database.read() as connection:
        commits = [each for tenant in busy for each in _embeddings(connection, tenant, model, now_us)]
    return _progress("embedding", max(total - queued(ledger, model), 0), total, per_second(marks_of(commits), now_us))


def _embeddings(connection: Connection, tenant: str, model: str, now_us: int) -> list[tuple[int, int]]:
    return delays.embeddings(connection, tenant, model, position_at(connection, tenant, now_us - _WINDOW_S * SECOND_US))


def _progress(
    stage: Literal["listing", "reading", "embedding"], done: int, total: int | None, rate: float | None
) -> Progress:
    eta_s = round(max(total - done, 0) / rate, 1) if rate and total else None
    return Progress(stage=stage, done=done, total=total, per_second=rate and round(rate, 3), eta_s=eta_s)
