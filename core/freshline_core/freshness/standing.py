"""Whether evidence is fresh. Stale does not mean old: it means not confirmed lately.

`staleness` is the one rule. A search applies it to each piece of evidence, and a listing to whole arrays of versions.
"""

from math import ceil
from typing import Any, NamedTuple

import numpy as np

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

    @classmethod
    def of(cls, source: Source, now_us: int) -> "SourceRules":
        rules, is_pushed = source.policy.freshness, source.policy.kind == "push"
        watermark_us = believed_watermark(source, now_us)
        return cls(source.position, watermark_us, rules.objective, rules.max_staleness, rules.on_stale, is_pushed)

    def limit_s(self, asked_s: float | None) -> float | None:
        """A request may only tighten its source's limit."""
        return min((each for each in (self.max_staleness_s, asked_s) if each is not None), default=None)

    def cutoffs(self, now_us: int, asked_s: float | None) -> "Cutoffs":
        def before_now(age_s: float | None) -> int:
            return -1 if age_s is None else ceil(max(now_us - age_s * SECOND_US, -1))

        watermark_us = believed(self.watermark_us or 0, now_us)
        return Cutoffs(watermark_us, before_now(self.objective_s), before_now(self.limit_s(asked_s)))


class Cutoffs(NamedTuple):
    """Here and in the next two classes, each field is one value or an array of them."""

    watermark_us: Any
    outdated_us: Any
    """A newer revision that was observed before this has waited too long."""
    confirmed_us: Any
    """A version that was last confirmed before this is stale."""


class Confirmation(NamedTuple):
    """What the ledger holds of a version."""

    confirmed_us: Any
    outdated_us: Any
    doubt: Any
    failed: Any


class Staleness(NamedTuple):
    confirmed_us: Any
    is_missing: Any
    has_failed: Any
    is_overdue: Any
    is_unconfirmed: Any

    @property
    def is_stale(self) -> Any:
        return self.is_missing | self.has_failed | self.is_overdue | self.is_unconfirmed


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


def staleness(version: Confirmation, cutoffs: Cutoffs, now_us: int, refetched_us: int = 0) -> Staleness:
    """The watermark confirms no version that is in doubt, and nothing confirms one that has a newer revision."""
    later_us = np.maximum(cutoffs.watermark_us * (version.doubt == 0), believed(refetched_us, now_us))
    confirmed_us = np.maximum(believed(version.confirmed_us, now_us), later_us * (version.outdated_us == NEVER))
    return Staleness(
        confirmed_us,
        version.doubt == MISSING,
        version.failed != 0,
        version.outdated_us < cutoffs.outdated_us,
        confirmed_us < cutoffs.confirmed_us,
    )


def standing(
    hit: Hit, rules: SourceRules, now_us: int, max_staleness_s: float | None, refetched_us: int = 0
) -> Standing:
    version = Confirmation(hit.confirmed_us, hit.outdated_us, hit.doubt or 0, hit.failed)
    found = staleness(version, rules.cutoffs(now_us, max_staleness_s), now_us, refetched_us)
    confirmed_us = int(found.confirmed_us)
    staleness_s, cause = max(now_us - confirmed_us, 0) / SECOND_US, None
    if found.is_missing:
        cause = f"the last scan of {hit.source} did not find it, and its removal is held; see `freshline status`"
    elif found.has_failed:
        cause = f"a newer revision could not be indexed; see `freshline status`, then `freshline retry {hit.source}`"
    elif found.is_overdue:
        cause = f"a newer revision has waited longer than the objective of {spell(rules.objective_s)}; try again soon"
    elif found.is_unconfirmed:
        when = f"{spell(staleness_s)} ago" if confirmed_us else "by a clock that was wrong"
        limit = spell(rules.limit_s(max_staleness_s) or 0)
        cause = f"it was last confirmed {when}, and the limit is {limit}; {_remedy(hit, rules)}"
    is_withheld = cause is not None and rules.on_stale != "label"
    return Standing(confirmed_us, staleness_s, hit.outdated_us != NEVER, cause, is_withheld)


def _remedy(hit: Hit, rules: SourceRules) -> str:
    if hit.doubt:
        return f"scans of {hit.source} no longer reach it"
    return f"send {hit.source} a heartbeat" if rules.is_pushed else f"run `freshline sync {hit.source}`"
