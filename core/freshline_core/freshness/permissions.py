"""How long permissions hold. Those that a source supplies go out of date when it falls silent, and then fail closed."""

from typing import NamedTuple

from freshline_core.clock import NEVER, SECOND_US
from freshline_core.freshness.standing import believed
from freshline_core.ledger.sources.policies import Source

_SCANS = 3
"""Between two listings' starts and the second's end lie two scans and one rest."""


class Lapse(NamedTuple):
    """The times after which a document's own access must have been confirmed, if it is to count."""

    listed_us: int = -NEVER
    """For a document with a list of its own."""
    inherited_us: int = -NEVER
    """For one that follows its source's `allow`."""
    doubted_us: int = -NEVER
    """For one that its source's scans do not vouch for."""


def access_limit_s(source: Source) -> float | None:
    """`None` where access comes from the configuration alone, which never goes out of date."""
    return min((limit_s for _, limit_s in _limits(source)), default=None)


def lapse(source: Source, now_us: int) -> Lapse:
    policy = source.policy
    if policy.suspended:
        return Lapse(NEVER, NEVER)
    # That a page has no restriction is its source's word too.
    vouches_for_open = policy.access_from == "restrictions"
    if policy.restored:
        return Lapse(NEVER, NEVER if policy.allow is not None or vouches_for_open else -NEVER)
    lapsed_us = doubted_us = -NEVER
    for vouched_us, limit_s in _limits(source):
        oldest_us = now_us - int(limit_s * SECOND_US)
        doubted_us = max(doubted_us, oldest_us)
        if believed(vouched_us or 0, now_us) <= oldest_us:
            lapsed_us = max(lapsed_us, oldest_us)
    return Lapse(lapsed_us, lapsed_us if vouches_for_open else -NEVER, doubted_us)


def _limits(source: Source) -> list[tuple[int | None, float]]:
    """Each time at which the source vouched for all of its permissions, with how long that holds."""
    policy, rules = source.policy, source.policy.freshness
    limits = []
    if policy.access_from != "settings":
        scan_s = max(policy.interval_s or 0, (source.scan_us or 0) / SECOND_US)
        limits.append((source.listed_us or source.watermark_us, max(rules.access_objective, _SCANS * scan_s)))
    if rules.max_access_staleness and (limits or policy.kind == "push"):
        limits.append((source.watermark_us, rules.max_access_staleness))
    return limits
