"""Asks connectors for the documents that are withheld as stale, where their class says to."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import NamedTuple

from freshline_core.freshness.standing import SourceRules, Standing
from freshline_core.ledger.versions.evidence import Hit


class Refetched(NamedTuple):
    unchanged: dict[int, int]
    """When each was found so, by content position."""
    has_committed: bool = False
    """Others had changed, and their new revisions are in the ledger."""


def worth_refetching(
    withheld: Iterable[tuple[Hit, Standing]], rules: Mapping[str, SourceRules]
) -> dict[str, list[str]]:
    """Their ids, by source."""
    wanted = defaultdict(list)
    for hit, stands in withheld:
        if (its := rules[hit.source]).on_stale == "refetch" and not (its.is_pushed or stands.update_pending):
            wanted[hit.source].append(hit.id)
    return wanted


async def refetch(
    ask: Callable[[str, list[str]], Awaitable[Refetched]], wanted: Mapping[str, list[str]], left_s: float
) -> tuple[Refetched, bool]:
    """With whether every source replied in time."""
    asked = (asyncio.wait_for(ask(source, ids), left_s) for source, ids in wanted.items())
    replies = [each for each in await asyncio.gather(*asked, return_exceptions=True) if isinstance(each, Refetched)]
    unchanged = {content: at_us for each in replies for content, at_us in each.unchanged.items()}
    return Refetched(unchanged, any(each.has_committed for each in replies)), len(replies) == len(wanted)
