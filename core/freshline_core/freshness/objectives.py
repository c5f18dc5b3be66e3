"""Delays and objectives, counted for each change in a window of time."""

from typing import Literal, NamedTuple

import numpy as np

from freshline.api.status import Canary, Delays, Objective, Percentiles, Slo
from freshline_core.clock import SECOND_US, to_us
from freshline_core.config import FreshnessClass
from freshline_core.ledger.sources import delays
from freshline_core.ledger.sql.database import Connection

TARGET = 0.99


class Figures(NamedTuple):
    delays: Delays
    slo: Slo


def measure(
    connection: Connection,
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
    totals, samples_us = delays.measure(connection, tenant, source, range(from_us, now_us), bound)
    spread = {
        name: _percentiles(sample / SECOND_US, budgets_s[name], totals[f"{name}_count"], totals[f"{name}_missed"])
        for name, sample in samples_us.items()
    }
    canary = canary if canary and to_us(canary.at) >= from_us else None
    content, access = (
        Objective(**dict(spread[name]), state=_state(spread[name], canary), unserved=totals[f"{name}_unserved"])
        for name in ("content", "access")
    )
    stages = Delays(
        **{stage: spread[stage] for stage in ("detection", "processing", "visibility")},
        unknown_change_time=totals["unknown"],
        day_precision=totals["day"],
        negative=totals["negative"],
    )
    return Figures(stages, Slo(**dict(content), window_s=window_s, access=access))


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
