"""What an operator sees of each source, and which stage, if any, is late."""

from collections.abc import Sequence
from typing import NamedTuple

from freshline.api.ingest import ScanManifest
from freshline.api.status import (
    Canary,
    Failure,
    Log,
    Partition,
    Quarantined,
    ServiceStatus,
    Skipped,
    SourceStatus,
    Stage,
)
from freshline_core.clock import SECOND_US, maybe_datetime, to_datetime
from freshline_core.config import FreshnessClass
from freshline_core.embedding.choice import read_choice
from freshline_core.freshness.objectives import measure
from freshline_core.freshness.permissions import access_limit_s
from freshline_core.freshness.progress import Loads, throughput
from freshline_core.freshness.scans import is_running, last_error
from freshline_core.freshness.standing import believed, believed_watermark
from freshline_core.freshness.watermarks import partitions_of
from freshline_core.layout import slot_of
from freshline_core.ledger import failures
from freshline_core.ledger.documents import current
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.passages import unembedded
from freshline_core.ledger.sources import delays
from freshline_core.ledger.sources.notes import read_notes
from freshline_core.ledger.sources.policies import as_source, source_rows
from freshline_core.ledger.sources.streams import read_stream
from freshline_core.ledger.sql.database import Connection, Row
from freshline_core.ledger.tokens import Caller

_MAX_NAMED, _MAX_STALLED = 1_000, 10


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
        model = read_choice(connection).active
        backlog, rates = unembedded.awaiting(connection, tenant, model), throughput(ledger, tenant, model)
        sources = {
            row.name: _source_status(connection, row, now_us, window_s, *backlog.get(row.name, (0, None)))
            for row in rows
        }
        failing = failures.failing(connection, tenant)
        loads = Loads(connection, tenant, model, now_us)
        for row in rows:
            sources[row.name].progress = loads.of(row, sources[row.name].updates_pending)
    return ServiceStatus(
        tenant=tenant,
        generated_at=to_datetime(now_us),
        ledger=ledger.head(ledger.tip(tenant)),
        embedding_model=model,
        sources=sources,
        throughput=rates,
        failures=[Failure(task=each.task, error=each.error, since=to_datetime(each.since_us)) for each in failing],
    )


def _source_status(
    connection: Connection, row: Row, now_us: int, window_s: float, vectors_pending: int, queued_us: int | None
) -> SourceStatus:
    def age_s(time_us: int | None) -> float:
        return 0 if time_us is None else (now_us - time_us) / SECOND_US

    source = as_source(row)
    policy, watermark_us = source.policy, believed_watermark(source, now_us)
    rules, this = policy.freshness, (connection, row.tenant, row.name)
    counts, notes = current.counts(*this), read_notes(*this)
    pending = current.pending_since(*this) if counts.pending else []
    failed = current.quarantined(*this, _MAX_NAMED) if counts.failed else []
    # Without a watermark, each document is confirmed only by its own arrival; the source is as fresh as the latest.
    partitions, stream = _partitions(*this, now_us, rules), read_stream(*this)
    claimed_us = source.watermark_us or (None if partitions else delays.last_observed_us(*this))
    confirmed_us = claimed_us and believed(claimed_us, now_us)
    canary = row.canary and Canary.model_validate(row.canary)
    last_scan = ScanManifest.model_validate(notes.last_scan) if notes.last_scan else None
    scanning, live = is_running(row, now_us), counts.indexed + counts.pending + counts.failed
    stream = stream if stream and stream.kind == policy.kind else None
    stalled = [each.name or "(unnamed)" for each in partitions if each.stalled]
    # Where only scans confirm the source, a log that fails costs time and no more.
    failure = stream.error if stream else None
    log_error, log_warning = (failure, None) if stream and stream.confirms else (None, failure)
    status = SourceStatus(
        kind=policy.kind,
        class_=policy.class_,
        documents=counts.served,
        passages=counts.passages,
        vectors_pending=vectors_pending,
        passages_embedded=row.passages_embedded,
        updates_pending=counts.pending,
        quarantined=[Quarantined(**each._asdict()) for each in failed],
        partly_read=[Quarantined(**each._asdict()) for each in current.partly_read(*this, _MAX_NAMED)],
        skipped=[Skipped(uri=uri, reason=reason) for uri, reason in notes.skipped],
        skipped_count=last_scan.skipped if last_scan else 0,
        warnings=[*(last_scan.warnings if last_scan else []), *filter(None, [log_warning])],
        quarantined_count=counts.failed,
        coverage=counts.indexed / live if live else None,
        watermark=maybe_datetime(watermark_us),
        shard_watermarks=[*map(maybe_datetime, _shard_watermarks(watermark_us, policy.own_shards or 1, pending))],
        watermark_held=row.watermark_held or _stalling(stalled),
        partitions=partitions,
        log=stream and Log(position=stream.position, retained_bytes=stream.retained_bytes),
        staleness_s=round(age_s(confirmed_us), 3) if confirmed_us else None,
        max_staleness_s=rules.max_staleness,
        access_limit_s=access_limit_s(source),
        stale=bool(stalled) or (rules.max_staleness is not None and age_s(confirmed_us) > rules.max_staleness),
        **measure(connection, row.tenant, row.name, rules, now_us, window_s, canary)._asdict(),
        canary=canary,
        reconciliation=row.reconciliation,
        scanning=scanning,
        last_scan=last_scan,
        late_stage=None,
        last_error=log_error or last_error(row, notes, now_us),
    )
    waits = Waits(
        detection=age_s(watermark_us) if rules.max_staleness or policy.kind != "push" else 0,
        fetch=age_s(row.scanning["listed_us"] if scanning else None),
        processing=age_s(min((observed_us for _, observed_us in pending), default=None)),
        embedding=age_s(queued_us),
        visibility=age_s(delays.unserved_since_us(*this)),
    )
    status.late_stage = late_stage(status, waits, rules)
    status.queue_delays_s = {stage: round(it, 3) for stage, it in waits._asdict().items() if stage != "detection"}
    return status


def _partitions(
    connection: Connection, tenant: str, source: str, now_us: int, rules: FreshnessClass
) -> list[Partition]:
    """None for a source that has never named one."""
    found = partitions_of(connection, tenant, source)
    return [
        Partition(
            name=name,
            watermark=maybe_datetime(believed(each.watermark_us or 0, now_us) or None),
            offset=each.offset,
            stalled=each.is_stalled(now_us, rules.max_staleness),
            held=each.held,
        )
        for name, each in (found.items() if any(found) else ())
    ]


def _stalling(names: list[str]) -> str | None:
    listed = ", ".join(names[:_MAX_STALLED]) + (" and more" if len(names) > _MAX_STALLED else "")
    return f"no word has come from the partition{'s' * (len(names) > 1)} {listed}" if names else None


def _shard_watermarks(watermark_us: int | None, shards: int, pending: Sequence[tuple[str, int]]) -> list[int | None]:
    """A shard is complete only up to the oldest revision that it has observed and not yet indexed."""
    if watermark_us is None:
        return [None] * shards
    marks = [watermark_us] * shards
    for key, observed_us in pending:
        shard = slot_of(key) % shards
        marks[shard] = min(marks[shard], observed_us)
    return [*marks]
