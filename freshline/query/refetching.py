"""Asks connectors whether documents that are withheld as stale are unchanged, where their class says to."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping

from freshline.freshness.standing import SourceRules, Standing
from freshline.ledger.evidence import Hit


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
    ask: Callable[[str, list[str]], Awaitable[dict[int, int]]], wanted: Mapping[str, list[str]], left_s: float
) -> tuple[dict[int, int], bool]:
    """When each was found unchanged, by content position, and whether every source replied in time."""
    asked = (asyncio.wait_for(ask(source, ids), left_s) for source, ids in wanted.items())
    replies = [each for each in await asyncio.gather(*asked, return_exceptions=True) if isinstance(each, dict)]
    return {content: at_us for each in replies for content, at_us in each.items()}, len(replies) == len(wanted)
