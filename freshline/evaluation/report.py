"""The measures. They are kept apart because each points at a different stage when it falls."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from freshline.api.common import Response
from freshline.api.search import Status

NDCG_DEPTH = 10
RECALL_DEPTHS = (1, 10, 100)


class Trial(NamedTuple):
    """One question's outcome. Documents are named once each, best first."""

    gains: Mapping[str, float]
    """Empty if the corpus cannot answer it."""
    status: Status
    candidates: list[str]
    evidence: list[str]
    cited: list[str]
    degraded: bool
    latency_ms: float
    queue_ms: float | None
    citation_age_s: float | None


class Spread(Response):
    p50: float
    p95: float


class Abstention(Response):
    questions: int
    rate: float | None
    by_status: dict[Status, float]


class Report(Response):
    """A measure is null where no question bears on it."""

    questions: int
    candidate_recall: dict[int, float | None]
    ndcg_at_10: float | None
    citation_precision: float | None
    abstention_answerable: Abstention
    abstention_unanswerable: Abstention
    degraded_rate: float | None
    latency_ms: Spread | None
    queue_ms: Spread | None
    newest_citation_age_s: Spread | None


def summarise(trials: Sequence[Trial]) -> Report:
    answerable = [trial for trial in trials if trial.gains]
    return Report(
        questions=len(trials),
        candidate_recall={
            depth: _mean(recall(trial.candidates[:depth], trial.gains) for trial in answerable)
            for depth in RECALL_DEPTHS
        },
        ndcg_at_10=_mean(ndcg(trial.evidence, trial.gains) for trial in answerable),
        citation_precision=_mean(id in trial.gains for trial in trials for id in trial.cited),
        abstention_answerable=_abstention(answerable),
        abstention_unanswerable=_abstention([trial for trial in trials if not trial.gains]),
        degraded_rate=_mean(trial.degraded for trial in trials),
        latency_ms=_spread(trial.latency_ms for trial in trials),
        queue_ms=_spread(trial.queue_ms for trial in trials),
        newest_citation_age_s=_spread(trial.citation_age_s for trial in trials),
    )


def recall(found: Sequence[str], gains: Mapping[str, float]) -> float:
    return len(gains.keys() & found) / len(gains)


def ndcg(ranked: Sequence[str], gains: Mapping[str, float]) -> float:
    """As trec_eval has it: a document's gain is its grade."""
    return _dcg([gains.get(id, 0) for id in ranked]) / _dcg(sorted(gains.values(), reverse=True))


def percentile(values: Sequence[float], percent: float) -> float:
    """By nearest rank, so it is always a value that was seen."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def _dcg(gains: list[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains[:NDCG_DEPTH], 1))


def _abstention(trials: list[Trial]) -> Abstention:
    counts = Counter(trial.status for trial in trials if trial.status != "evidence-ready")
    return Abstention(
        questions=len(trials),
        rate=counts.total() / len(trials) if trials else None,
        by_status={status: count / len(trials) for status, count in counts.most_common()},
    )


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None


def _spread(values: Iterable[float | None]) -> Spread | None:
    known = [value for value in values if value is not None]
    return Spread(p50=percentile(known, 50), p95=percentile(known, 95)) if known else None
