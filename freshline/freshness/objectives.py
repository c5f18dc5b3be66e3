"""Delays and objectives, counted for each change in a window of time."""

from typing import Any, Literal, NamedTuple

import numpy as np
import sqlalchemy as sa

from freshline.api.status import Canary, Delays, Objective, Percentiles, Slo
from freshline.clock import SECOND_US, to_us
from freshline.config import FreshnessClass
from freshline.ledger.database import unindexed
from freshline.ledger.schema import changes

TARGET = 0.99
SAMPLE_CHANGES = 10_000
"""Counts cover the whole window; percentiles, this many of its latest changes."""


def _us(name: str) -> sa.BindParameter[int]:
    return sa.bindparam(name, type_=sa.BigInteger)


_MINE = (changes.c.tenant == sa.bindparam("tenant"), changes.c.source == sa.bindparam("source"))
_WAITING = (changes.c.served_us.is_(None), changes.c.ended_us.is_(None))
_RECENT = sa.select(changes).where(*_MINE, changes.c.observed_us >= _us("from_us"))
# A change that is still not served counts for as long as that lasts.
_OVERDUE = sa.select(changes).where(*_MINE, *_WAITING, unindexed(changes.c.observed_us) < _us("from_us"))


def _measures(rows: sa.Subquery) -> dict[str, sa.ColumnElement[Any]]:
    """Each is microseconds, or null for a change that it says nothing about."""
    c = rows.c
    elapsed = sa.func.coalesce(c.served_us, c.ended_us, _us("now_us")) - sa.case(
        (c.timed, c.changed_us), else_=c.observed_us
    )
    objective_us = sa.case((c.op == "upsert", _us("content")), else_=_us("access"))
    # One that failed has missed already. One that is on its way, or was overtaken, counts once it is late.
    counted = sa.case(
        (sa.or_(c.served_us.is_not(None), elapsed > objective_us), elapsed),
        (sa.and_(c.state == "failed", c.ended_us.is_(None)), objective_us + 1),
    )
    return {
        "detection": sa.case((c.timed, c.observed_us - c.changed_us)),
        "processing": c.indexed_us - c.observed_us,
        "visibility": c.served_us - c.indexed_us,
        "content": sa.case((c.op == "upsert", counted)),
        "access": sa.case((c.op != "upsert", counted)),
    }


def _totals() -> sa.Select[*tuple[Any, ...]]:
    rows = sa.union_all(_RECENT, _OVERDUE).subquery()
    measures, c = _measures(rows), rows.c
    waiting = sa.and_(c.served_us.is_(None), c.ended_us.is_(None))
    conditions = {
        **{f"{name}_count": measure.is_not(None) for name, measure in measures.items()},
        **{f"{name}_missed": measure > _us(name) for name, measure in measures.items()},
        "content_unserved": sa.and_(waiting, c.op == "upsert"),
        "access_unserved": sa.and_(waiting, c.op != "upsert"),
        "unknown": c.changed_at.is_(None),
        "day": sa.func.length(c.changed_at) == len("2026-01-01"),
        "negative": sa.and_(c.changed_at.contains("T"), c.observed_us - c.changed_us < -_us("skew")),
    }
    return sa.select(*(sa.func.count().filter(condition).label(name) for name, condition in conditions.items()))


_TOTALS = _totals()
_SAMPLE_MEASURES = _measures(_RECENT.order_by(changes.c.observed_us.desc()).limit(SAMPLE_CHANGES).subquery())
_SAMPLE = sa.select(*(measure.label(name) for name, measure in _SAMPLE_MEASURES.items()))


class Figures(NamedTuple):
    delays: Delays
    slo: Slo


def measure(
    connection: sa.Connection,
    tenant: str,
    source: str,
    rules: FreshnessClass,
    now_us: int,
    window_s: float,
    canary: Canary | None,
) -> Figures:
    budgets_s = {stage: rules.budget_s(stage) for stage in ("detection", "processing", "visibility")}
    budgets_s |= {"content": rules.objective, "access": rules.access_objective}
    from_us = now_us - int(window_s * SECOND_US)
    bound = {name: int(seconds * SECOND_US) for name, seconds in (budgets_s | {"skew": rules.clock_skew}).items()}
    bound_all = bound | {"tenant": tenant, "source": source, "now_us": now_us, "from_us": from_us}
    totals = connection.execute(_TOTALS, bound_all).one()._asdict()
    sample = np.array([tuple(row) for row in connection.execute(_SAMPLE, bound_all)], float).reshape(-1, len(budgets_s))
    spread = {
        name: _percentiles(seconds, budgets_s[name], totals[f"{name}_count"], totals[f"{name}_missed"])
        for name, seconds in zip(_SAMPLE_MEASURES, sample.T / SECOND_US, strict=True)
    }
    canary = canary if canary and to_us(canary.at) >= from_us else None
    content, access = (
        Objective(**dict(spread[name]), state=_state(spread[name], canary), unserved=totals[f"{name}_unserved"])
        for name in ("content", "access")
    )
    delays = Delays(
        **{stage: spread[stage] for stage in ("detection", "processing", "visibility")},
        unknown_change_time=totals["unknown"],
        day_precision=totals["day"],
        negative=totals["negative"],
    )
    return Figures(delays, Slo(**dict(content), window_s=window_s, access=access))


def _percentiles(seconds: np.ndarray, budget_s: float, count: int, missed: int) -> Percentiles:
    found = Percentiles(count=count, budget_s=budget_s, missed=missed)
    if count:
        found.error_budget_left = round(1 - missed / (count * (1 - TARGET)), 4)
    if len(known := seconds[~np.isnan(seconds)]):
        found.p50, found.p95, found.p99 = np.percentile(known, [50, 95, 99], method="inverted_cdf").round(3).tolist()
    return found


def _state(spread: Percentiles, canary: Canary | None) -> Literal["met", "breached", "no data"]:
    if spread.error_budget_left is not None:
        return "met" if spread.error_budget_left >= 0 else "breached"
    return "no data" if canary is None else "met" if canary.ok else "breached"
