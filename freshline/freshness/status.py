"""What an operator sees of each source, and which stage, if any, is late."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from freshline.api.status import Canary, Quarantined, ServiceStatus, SourceStatus, Stage
from freshline.clock import SECOND_US, maybe_datetime, to_datetime
from freshline.config import FreshnessClass
from freshline.embedding.choice import get_choice
from freshline.embedding.queue import awaiting
from freshline.freshness.objectives import measure
from freshline.freshness.scans import is_running, last_error
from freshline.ledger.database import Row
from freshline.ledger.ledger import Ledger
from freshline.ledger.schema import changes, contents, documents
from freshline.ledger.sources import as_source, source_rows
from freshline.ledger.tokens import Caller
from freshline.shards.routing import shard_of

_MAX_QUARANTINED = 1_000


class Waits(NamedTuple):
    """For how many seconds the oldest work has waited at each stage."""

    detection: float
    fetch: float
    processing: float
    embedding: float
    visibility: float


def late_stage(status: SourceStatus, waits: Waits, rules: FreshnessClass) -> Stage | None:
    """What stops the whole source comes before what affects some documents, and a cause before its effect."""
    late = {stage for stage, waited_s in waits._asdict().items() if waited_s > rules.budget_s(stage)}
    blocked = status.quarantined_count > 0 and rules.on_quarantine == "block"
    findings: list[tuple[Stage | None, object]] = [
        ("unpublished", "processing" in late),
        ("fetch backlog", "fetch" in late),
        ("undiscovered", (status.last_error or status.stale) and not blocked),
        ("parse failure", status.quarantined_count),
        ("undiscovered", "detection" in late),
        ("replica lag", "visibility" in late),
        (status.canary.late_stage if status.canary else None, status.canary and not status.canary.ok),
        ("embedding backlog", "embedding" in late),
    ]
    return next((stage for stage, found in findings if found), None)


def service_status(ledger: Ledger, caller: Caller, window_s: float) -> ServiceStatus:
    tenant, now_us = caller.tenant, ledger.clock()
    rows = [row for row in source_rows(ledger, tenant) if caller.may_use(row.name)]
    with ledger.database.read() as connection:
        waiting = awaiting(connection, tenant).subquery()
        grouped = sa.select(waiting.c.source, sa.func.count(), sa.func.min(waiting.c.queued_us)).group_by(
            waiting.c.source
        )
        backlog = {source: (count, oldest_us) for source, count, oldest_us in connection.execute(grouped)}
        sources = {
            row.name: _source_status(connection, row, now_us, window_s, *backlog.get(row.name, (0, None)))
            for row in rows
        }
    return ServiceStatus(
        tenant=tenant,
        generated_at=to_datetime(now_us),
        ledger=ledger.head(ledger.tip(tenant)),
        embedding_model=get_choice(ledger).active,
        sources=sources,
    )


def _mine(table: sa.Table) -> sa.ColumnElement[bool]:
    return sa.and_(table.c.tenant == sa.bindparam("tenant"), table.c.source == sa.bindparam("source"))


def _newest(table: sa.Table) -> tuple[sa.Table, sa.ColumnElement[bool]]:
    return table, sa.and_(table.c.tenant == documents.c.tenant, table.c.position == documents.c.content_position)


_state, _count = documents.c.state, sa.func.count()
_COUNTS = sa.select(
    _count.filter(sa.or_(_state == "indexed", documents.c.passages > 0)).label("served"),
    *(_count.filter(_state == state).label(state) for state in ("indexed", "pending", "failed")),
    sa.func.coalesce(sa.func.sum(documents.c.passages), 0).label("passages"),
).where(_mine(documents))
_UNFINISHED = (
    sa.select(documents.c.id, contents.c.uri, changes.c.reason, changes.c.observed_us)
    .select_from(documents)
    .outerjoin(*_newest(contents))
    .outerjoin(*_newest(changes))
    .where(_mine(documents), _state == sa.bindparam("state"))
)
_UNSERVED = sa.select(sa.func.min(changes.c.indexed_us)).where(
    _mine(changes), changes.c.served_us.is_(None), changes.c.ended_us.is_(None)
)
_LAST_OBSERVED = sa.select(sa.func.max(changes.c.observed_us)).where(_mine(changes))


def _source_status(
    connection: sa.Connection, row: Row, now_us: int, window_s: float, vectors_pending: int, queued_us: int | None
) -> SourceStatus:
    def age_s(time_us: int | None) -> float:
        return 0 if time_us is None else (now_us - time_us) / SECOND_US

    _, _, policy, watermark_us, _ = as_source(row)
    rules, bound = policy.freshness, {"tenant": row.tenant, "source": row.name}
    counts = connection.execute(_COUNTS, bound).one()
    pending = connection.execute(_UNFINISHED, bound | {"state": "pending"}).all() if counts.pending else []
    failed = (
        connection.execute(_UNFINISHED.limit(_MAX_QUARANTINED), bound | {"state": "failed"}) if counts.failed else ()
    )
    # Without a watermark, each document is confirmed only by its own arrival; the source is as fresh as the latest.
    confirmed_us = watermark_us or connection.scalar(_LAST_OBSERVED, bound)
    canary = row.canary and Canary.model_validate(row.canary)
    scanning, live = is_running(row, now_us), counts.indexed + counts.pending + counts.failed
    status = SourceStatus(
        kind=policy.kind,
        class_=policy.class_,
        documents=counts.served,
        passages=counts.passages,
        vectors_pending=vectors_pending,
        passages_embedded=row.passages_embedded,
        updates_pending=counts.pending,
        quarantined=[Quarantined(id=each.id, uri=each.uri, reason=each.reason) for each in failed],
        quarantined_count=counts.failed,
        coverage=counts.indexed / live if live else None,
        watermark=maybe_datetime(watermark_us),
        shard_watermarks=[*map(maybe_datetime, _shard_watermarks(watermark_us, policy.shards, pending))],
        watermark_held=row.watermark_held,
        staleness_s=None if confirmed_us is None else round(age_s(confirmed_us), 3),
        max_staleness_s=rules.max_staleness,
        stale=rules.max_staleness is not None and age_s(confirmed_us) > rules.max_staleness,
        **measure(connection, row.tenant, row.name, rules, now_us, window_s, canary)._asdict(),
        canary=canary,
        reconciliation=row.reconciliation,
        scanning=scanning,
        last_scan=row.last_scan,
        late_stage=None,
        last_error=last_error(row, now_us),
    )
    waits = Waits(
        detection=age_s(watermark_us) if rules.max_staleness or policy.kind != "push" else 0,
        fetch=age_s(row.scanning["listed_us"] if scanning else None),
        processing=age_s(min((each.observed_us for each in pending), default=None)),
        embedding=age_s(queued_us),
        visibility=age_s(connection.scalar(_UNSERVED, bound)),
    )
    status.late_stage = late_stage(status, waits, rules)
    return status


def _shard_watermarks(watermark_us: int | None, shards: int, pending: Sequence[Row]) -> list[int | None]:
    """A shard is complete only up to the oldest revision that it has observed and not yet indexed."""
    if watermark_us is None:
        return [None] * shards
    marks = [watermark_us] * shards
    for each in pending:
        shard = shard_of(each.id, shards)
        marks[shard] = min(marks[shard], each.observed_us)
    return [*marks]
