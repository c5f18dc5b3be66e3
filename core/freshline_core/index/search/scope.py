"""Who is asking, when, and about what: all that decides the mask."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Scope:
    principals: Collection[str]
    now_us: int
    sources: Collection[str] | None = None
    filters: Mapping[str, Any] | None = None
    valid_at_us: int | None = None
    any_validity: bool = False
    is_probe: bool = False
    """It shows nothing to anyone, so it also sees what has lapsed or is under embargo."""
    without: Collection[int] = ()
    """Documents that are no longer wanted, though they may be seen."""
