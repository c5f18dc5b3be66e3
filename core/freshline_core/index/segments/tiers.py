"""How stretches of the ledger are cut into segments and merged, so that each row is rewritten only a few times."""

from collections.abc import Sequence
from typing import NamedTuple

from freshline_core.index.segments.manifest import Stretch
from freshline_core.ledger.index import manifests
from freshline_core.ledger.index.rows import Extent
from freshline_core.ledger.sql.database import Connection

MAX_SEGMENT_ROWS = 100_000
_LIKE_SIZE = 4


class Tier(NamedTuple):
    stretch: Stretch
    rows: int


def merge(tiers: Sequence[Tier], *, fan_in: int, floor_rows: int, max_rows: int) -> list[Tier]:
    """Joins neighbours once `fan_in` of them are of like size, so a small newcomer never has large ones rewritten."""
    merged: list[Tier] = []
    for tier in tiers:
        merged.append(tier)
        count = fan_in
        while count <= len(merged) and (rows := sum(each.rows for each in merged[-count:])) <= max_rows:
            sizes = sorted((max(each.rows, floor_rows) for each in merged[-count:]), reverse=True)
            if sizes[0] <= _LIKE_SIZE * sizes[fan_in - 1]:
                merged[-count:] = [Tier(Stretch(merged[-count].stretch.after, tier.stretch.through), rows)]
                count = fan_in
            else:
                count += 1
    return merged


def cut(connection: Connection, tenant: str, model: str, extent: Extent) -> list[Tier]:
    """Covers the extent's rows with stretches of about `MAX_SEGMENT_ROWS` at most."""
    tiers = []
    while extent.after < extent.through:
        end, rows = manifests.first_rows(connection, tenant, model, extent, MAX_SEGMENT_ROWS)
        if rows:
            tiers.append(Tier(Stretch(extent.after, end), rows))
        extent = extent._replace(after=end)
    return tiers
