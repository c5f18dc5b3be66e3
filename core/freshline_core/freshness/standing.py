"""Whether one piece of evidence is fresh. Stale does not mean old: it means not confirmed lately."""

from typing import Any, NamedTuple

from freshline.api.search import MAX_BUDGET_MS
from freshline_core.clock import NEVER, SECOND_US, spell
from freshline_core.ledger.sources.policies import Source
from freshline_core.ledger.versions.evidence import Hit

UNREACHED, MISSING = 1, 2
"""Doubts about a document, which the watermark then does not confirm. A scan could say nothing of the first, so it
ages. The second was not where a scan looked, and is stale while its removal is held."""

_AHEAD_US = MAX_BUDGET_MS * 1_000
"""A query that waits its turn reads what was confirmed after it arrived."""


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


def believed(time_us: Any, now_us: int) -> Any:
    """A time or an array of them, with 0 for any in the future: a clock that was wrong confirms nothing."""
    return time_us * (time_us <= now_us + _AHEAD_US)


def believed_watermark(source: Source, now_us: int) -> int | None:
    return believed(source.watermark_us or 0, now_us) or None


def standing(
    hit: Hit, rules: SourceRules, now_us: int, max_staleness_s: float | None, refetched_us: int = 0
) -> Standing:
    pending = hit.outdated_us != NEVER
    # Once a newer revision is known, nothing confirms this one any further.
    later_us = () if pending else (refetched_us,) if hit.doubt else (refetched_us, rules.watermark_us or 0)
    confirmed_us = max(believed(each, now_us) for each in (hit.confirmed_us, *later_us))
    staleness_s = max(now_us - confirmed_us, 0) / SECOND_US
    limit_s = min((limit for limit in (rules.max_staleness_s, max_staleness_s) if limit is not None), default=None)
    cause = None
    if hit.doubt == MISSING:
        cause = f"the last scan of {hit.source} did not find it, and its removal is held; see `freshline status`"
    elif hit.failed:
        cause = f"a newer revision could not be indexed; see `freshline status`, then `freshline retry {hit.source}`"
    elif pending and now_us - hit.outdated_us > rules.objective_s * SECOND_US:
        cause = f"a newer revision has waited longer than the objective of {spell(rules.objective_s)}; try again soon"
    elif limit_s is not None and staleness_s > limit_s:
        when = f"{spell(staleness_s)} ago" if confirmed_us else "by a clock that was wrong"
        cause = f"it was last confirmed {when}, and the limit is {spell(limit_s)}; {_remedy(hit, rules)}"
    return Standing(confirmed_us, staleness_s, pending, cause, cause is not None and rules.on_stale != "label")


def _remedy(hit: Hit, rules: SourceRules) -> str:
    if hit.doubt:
        return f"scans of {hit.source} no longer reach it"
    return f"send {hit.source} a heartbeat" if rules.is_pushed else f"run `freshline sync {hit.source}`"
