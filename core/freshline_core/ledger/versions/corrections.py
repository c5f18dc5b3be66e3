"""What a version remembers of earlier revisions. Each part is for those who could read what it replaced."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from freshline_core import access
from freshline_core.ledger.sources.policies import Policy

Audience = list[Any] | None
"""A version's access, with its source's as it was then. `None` is everyone."""


class Corrections(NamedTuple):
    """Of consecutive revisions that had one audience."""

    audience: Audience
    replaced: bytes
    """The prints of the latest sentences that were replaced."""
    times: list[list[int]]
    """Each passage that took the place of another, and when."""


def audience_of(version: Mapping[str, Any], policy: Policy) -> Audience:
    registers = [version[name] for name in ("access", "served_access", "grants")]
    is_open = policy.allow is None and access.LISTED not in registers[:2]
    return None if is_open else [*registers, policy.allow, policy.access_from]


def includes(audience: Audience, principals: Collection[str]) -> bool:
    if audience is None:
        return True
    mode, served_mode, grants, allow, access_from = audience
    of_source = Policy(allow=allow, access_from=access_from).admits(principals)
    return access.admits(mode, served_mode, grants, of_source, principals)
