"""Metrics. Source figures come from the ledger and are the same on every Gateway; search counts are each Gateway's own,
and also go to Ray's metrics, where Prometheus sees all replicas."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from ray.serve import metrics as ray_metrics

from freshline.api.search import AnswerResult, Evidence, SearchResult
from freshline.api.status import ServiceStatus, SourceStatus

_BUCKETS_S = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10]
_AGE_BUCKETS_S = [1, 10, 60, 300, 900, 3_600, 21_600, 86_400, 7 * 86_400, 30 * 86_400, 365 * 86_400]
_AGES_SAMPLED = 2
_AGE = (
    "freshline_evidence_age_seconds",
    "Of cited evidence, since its source last `confirmed`, `changed` or `corrected` it",
)
_GAUGES: dict[str, tuple[str, Callable[[SourceStatus], float | None]]] = {
    "documents": ("Documents served", lambda s: s.documents),
    "passages": ("Passages served", lambda s: s.passages),
    "vectors_pending": ("Passages that have no vector yet", lambda s: s.vectors_pending),
    "updates_pending": ("Revisions observed and not yet indexed", lambda s: s.updates_pending),
    "quarantined": ("Documents whose newest revision failed", lambda s: s.quarantined_count),
    "coverage_ratio": ("Share of documents whose newest revision is indexed", lambda s: s.coverage),
    "watermark_timestamp_seconds": ("The watermark", lambda s: s.watermark.timestamp() if s.watermark else None),
    "staleness_seconds": ("Time since the source was confirmed", lambda s: s.staleness_s),
    "max_staleness_seconds": ("The class's limit", lambda s: s.max_staleness_s),
    "stale": ("1 if the source is past its limit", lambda s: s.stale),
    "scan_failed": ("1 if the last scan failed or was held", lambda s: s.last_error is not None),
    "canary_ok": ("1 if the last canary passed", lambda s: s.canary.ok if s.canary else None),
    "correction_age_seconds": (
        "How long the oldest change that is known, and not yet served, has waited",
        lambda s: max(s.queue_delays_s.get(stage, 0) for stage in ("fetch", "processing", "visibility")),
    ),
    "log_retained_bytes": (
        "Log that the source keeps for Freshline",
        lambda s: s.log.retained_bytes if s.log else None,
    ),
    "drift": (
        "Differences that the last reconciliation found",
        lambda s: s.reconciliation.source_drift + s.reconciliation.index_drift if s.reconciliation else None,
    ),
}


class _Sources(Collector):
    def __init__(self, status: ServiceStatus) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        def gauge(name: str, about: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"freshline_{name}", about, labels=["tenant", "source", *labels])

        plain = {name: gauge(name, about) for name, (about, _) in _GAUGES.items()}
        late = gauge("late_stage", "1 for the stage that is late", "stage")
        delay = gauge("delay_seconds", "Delays over the objective's window", "stage", "quantile")
        budget = gauge("error_budget_ratio", "Error budget left; below 0 the objective is breached", "stage")
        queue = gauge("queue_delay_seconds", "How long the oldest work has waited in a stage's queue", "stage")
        stalled = gauge("partition_stalled", "1 if the partition is past the class's limit", "partition")
        embedded = CounterMetricFamily("freshline_passages_embedded", "Model runs", labels=["tenant", "source"])
        for name, source in self._status.sources.items():
            labels = [self._status.tenant, name]
            for metric, (_, read) in _GAUGES.items():
                if (value := read(source)) is not None:
                    plain[metric].add_metric(labels, float(value))
            embedded.add_metric(labels, source.passages_embedded)
            for stage, waited_s in source.queue_delays_s.items():
                queue.add_metric([*labels, stage], waited_s)
            for partition in source.partitions:
                stalled.add_metric([*labels, partition.name], partition.stalled)
            if source.late_stage:
                late.add_metric([*labels, source.late_stage], 1)
            stages = {stage: getattr(source.delays, stage) for stage in ("detection", "processing", "visibility")}
            for stage, spread in (stages | {"total": source.slo, "access": source.slo.access}).items():
                if spread.error_budget_left is not None:
                    budget.add_metric([*labels, stage], spread.error_budget_left)
                for quantile, seconds in (("0.5", spread.p50), ("0.95", spread.p95), ("0.99", spread.p99)):
                    if seconds is not None:
                        delay.add_metric([*labels, stage, quantile], seconds)
        yield from (*plain.values(), late, delay, budget, queue, stalled, embedded)


class _Searches:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.count = Counter("freshline_searches", "Searches, by status", ["status"], registry=self.registry)
        self.degraded = Counter("freshline_degraded", "Stages cut short", ["stage"], registry=self.registry)
        self.seconds = Histogram("freshline_search_seconds", "From arrival", buckets=_BUCKETS_S, registry=self.registry)
        self.age = cache(Histogram(*_AGE, ["since"], buckets=_AGE_BUCKETS_S, registry=self.registry).labels)


def evidence_ages(result: SearchResult) -> Iterator[tuple[str, float]]:
    """Two or three for each cited document. A look at the past says nothing of what is being served."""
    cited = result.evidence
    if isinstance(result, AnswerResult):
        cited = [cited[each.number - 1] for each in result.answer.citations] if result.answer else []
    for each in () if result.as_of else {(each.source, each.id): each for each in cited}.values():
        yield "confirmed", each.freshness.staleness_s
        yield "changed", max((result.generated_at - _changed_at(each)).total_seconds(), 0)
        if corrected_at := each.freshness.corrected_at:
            yield "corrected", max((result.generated_at - corrected_at).total_seconds(), 0)


def _changed_at(evidence: Evidence) -> datetime:
    """Its observation stands in for a time that the source did not give."""
    stated = evidence.freshness.changed_at
    moment = datetime.fromisoformat(stated) if stated else evidence.freshness.observed_at
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class Metrics:
    def __init__(self) -> None:
        self._by_tenant: defaultdict[str, _Searches] = defaultdict(_Searches)
        self._count = ray_metrics.Counter("freshline_searches", "Searches, by status", ("tenant", "status"))  # type: ignore[arg-type]
        self._seconds = ray_metrics.Histogram("freshline_search_seconds", "From arrival", _BUCKETS_S, ("tenant",))
        self._age = ray_metrics.Histogram(*_AGE, _AGE_BUCKETS_S, ("tenant", "since"))  # type: ignore[arg-type]

    def observe(self, tenant: str, result: SearchResult) -> None:
        searches, seconds = self._by_tenant[tenant], result.timings_ms["total"] / 1_000
        searches.count.labels(result.status).inc()
        searches.seconds.observe(seconds)
        for stage in result.degraded:
            searches.degraded.labels(stage).inc()
        self._count.inc(tags={"tenant": tenant, "status": result.status})
        self._seconds.observe(seconds, tags={"tenant": tenant})
        ages = list(evidence_ages(result))
        for since, age_s in ages:
            searches.age(since).observe(age_s)
        # A sample has the same quantiles. Ray takes them one by one, and all of them would slow every search.
        for since, age_s in random.sample(ages, min(len(ages), _AGES_SAMPLED)):
            self._age.observe(age_s, tags={"tenant": tenant, "since": since})

    def exposition(self, status: ServiceStatus) -> bytes:
        """Of one tenant only, like everything else that a token can see."""
        return generate_latest(_Sources(status)) + generate_latest(self._by_tenant[status.tenant].registry)
