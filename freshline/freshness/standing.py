"""Whether one piece of evidence is fresh. Stale does not mean old: it means not confirmed lately."""

from typing import NamedTuple

from freshline.clock import NEVER, SECOND_US, spell
from freshline.ledger.evidence import Hit


class SourceRules(NamedTuple):
    """What the freshness gate needs of a source."""

    position: int
    watermark_us: int | None
    objective_s: float
    max_staleness_s: float | None
    on_stale: str
    is_pushed: bool


class Standing(NamedTuple):
    confirmed_us: int
    staleness_s: float
    update_pending: bool
    cause: str | None
    """Why it is stale, with the remedy; `None` if it is fresh."""
    withheld: bool


def standing(
    hit: Hit, rules: SourceRules, now_us: int, max_staleness_s: float | None, refetched_us: int = 0
) -> Standing:
    pending = hit.outdated_us != NEVER
    # Once a newer revision is known, nothing confirms this one any further.
    confirmed_us = hit.confirmed_us if pending else max(hit.confirmed_us, rules.watermark_us or 0, refetched_us)
    staleness_s = max(now_us - confirmed_us, 0) / SECOND_US
    limit_s = min((limit for limit in (rules.max_staleness_s, max_staleness_s) if limit is not None), default=None)
    cause = None
    if hit.failed:
        cause = f"a newer revision could not be indexed; see `freshline status`, then `freshline retry {hit.source}`"
    elif pending and now_us - hit.outdated_us > rules.objective_s * SECOND_US:
        cause = f"a newer revision has waited longer than the objective of {spell(rules.objective_s)}; try again soon"
    elif limit_s is not None and staleness_s > limit_s:
        remedy = f"send {hit.source} a heartbeat" if rules.is_pushed else f"run `freshline sync {hit.source}`"
        cause = f"it was last confirmed {spell(staleness_s)} ago, and the limit is {spell(limit_s)}; {remedy}"
    return Standing(confirmed_us, staleness_s, pending, cause, cause is not None and rules.on_stale != "label")
