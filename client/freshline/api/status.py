"""The state of each source, for operators."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from freshline.api.audit import WebhookStatus
from freshline.api.common import Head, Response
from freshline.api.ingest import ScanManifest
from freshline.api.shards import ShardStatus

Stage = Literal[
    "undiscovered", "fetch backlog", "parse failure", "embedding backlog", "unpublished", "replica lag", "stale cache"
]


class Quarantined(Response):
    id: str
    uri: str | None
    reason: str
    path: str | None = Field(default=None, description="Where its file is. One that has moved keeps its `id`.")


class Skipped(Response):
    uri: str
    reason: str


class Progress(Response):
    stage: Literal["listing", "reading", "embedding"]
    done: int
    total: int | None
    per_second: float | None
    eta_s: float | None


class Throughput(Response):
    """Over the last minute."""

    parsed_per_s: float = 0
    committed_per_s: float = 0
    embedded_per_s: float = 0
    queries_per_s: float = 0


class Failure(Response):
    """A background task whose last run for this tenant failed."""

    task: str
    error: str
    since: datetime


class Percentiles(Response):
    """Seconds. Null where nothing was measured."""

    count: int = 0
    p50: float | None = None
    p95: float | None = None
    p99: float | None = None
    budget_s: float
    missed: int = 0
    error_budget_left: float | None = Field(
        default=None, description="1 with no misses, 0 at 1% of them, then negative."
    )


class Delays(Response):
    detection: Percentiles
    processing: Percentiles
    visibility: Percentiles
    unknown_change_time: int
    day_precision: int
    negative: int


class Objective(Percentiles):
    """From the source's change (or its observation, if that time is unknown) to served."""

    state: Literal["met", "breached", "no data"]
    unserved: int = 0


class Slo(Objective):
    window_s: float
    access: Objective = Field(description="The same for deletes and changes of access.")


class Canary(Response):
    ok: bool
    at: datetime
    seconds: dict[str, float] = Field(
        description="How long `update`, `revoke` and `delete` took to show, and a `source write` and `source delete`."
    )
    late_stage: Stage | None = None
    error: str | None = None


class Reconciliation(Response):
    at: datetime
    sampled: int
    source_drift: int = Field(description="Documents that differed from the source unnoticed. They were repaired.")
    index_drift: int = Field(description="Passages on which the index and the ledger disagreed. It was rebuilt.")


class Partition(Response):
    name: str = Field(description="Empty for what is sent without one.")
    watermark: datetime | None
    offset: int | None = Field(description="The highest up to which all have arrived.")
    stalled: bool = Field(description="It has not been confirmed within the class's limit, so the source is stale.")
    held: str | None = Field(description="Why its watermark cannot move on, if that is known.")


class Log(Response):
    """Of a source whose changes are followed from a cursor."""

    position: str | None = Field(description="How far it has been committed, in the source's own terms.")
    retained_bytes: int | None = Field(description="How much log the source keeps for Freshline's sake.")


class SourceStatus(Response):
    kind: str
    class_: str = Field(alias="class")
    documents: int
    passages: int
    vectors_pending: int
    passages_embedded: int
    updates_pending: int
    quarantined: list[Quarantined] = Field(description="The first 1,000.")
    quarantined_count: int
    partly_read: list[Quarantined] = Field(default=[], description="Served, but for the pages named. The first 1,000.")
    skipped: list[Skipped] = Field(default=[], description="What the last scan passed over. The first 1,000.")
    skipped_count: int = 0
    warnings: list[str] = Field(default=[], description="What the last scan found amiss, though it could go on.")
    progress: Progress | None = Field(default=None, description="Null at rest.")
    coverage: float | None = Field(description="The share of documents whose newest revision is indexed.")
    watermark: datetime | None
    shard_watermarks: list[datetime | None]
    watermark_held: str | None
    partitions: list[Partition] = Field(default=[], description="The source's watermark is the lowest of theirs.")
    log: Log | None = None
    queue_delays_s: dict[str, float] = Field(
        default={}, description="How long the oldest work has waited, in each stage that has a queue."
    )
    staleness_s: float | None
    max_staleness_s: float | None
    access_limit_s: float | None = Field(
        default=None, description="How long the permissions that the source supplies hold unconfirmed."
    )
    stale: bool
    delays: Delays
    slo: Slo
    canary: Canary | None
    reconciliation: Reconciliation | None
    scanning: bool
    last_scan: ScanManifest | None
    late_stage: Stage | None
    last_error: str | None

    @property
    def healthy(self) -> bool:
        breached = "breached" in (self.slo.state, self.slo.access.state)
        is_held = self.log is not None and self.watermark_held
        return not (is_held or self.late_stage or self.stale or self.last_error or breached)


class ServiceStatus(Response):
    tenant: str
    generated_at: datetime
    ledger: Head
    embedding_model: str
    dashboard_url: str | None = None
    sources: dict[str, SourceStatus]
    throughput: Throughput = Throughput()
    failures: list[Failure] = []
    shards: list[ShardStatus] = []
    webhooks: list[WebhookStatus] = []
