"""How ranges of positions are cut into segments and merged, so that each row is rewritten only a few times."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from freshline.index.span import Span
from freshline.ledger.database import unindexed
from freshline.ledger.schema import passages, vectors, versions

MAX_SEGMENT_ROWS = 100_000


class Tier(NamedTuple):
    span: Span
    rows: int


def merge(tiers: Sequence[Tier], alive_at: int, *, floor_rows: int, max_rows: int) -> list[Tier]:
    """Joins neighbours of like size. Tiers that are joined are to be read again as of `alive_at`."""
    merged: list[Tier] = []
    for tier in tiers:
        while merged and merged[-1].rows <= 2 * max(tier.rows, floor_rows) and merged[-1].rows + tier.rows <= max_rows:
            left = merged.pop()
            tier = Tier(Span(left.span.after, tier.span.through, alive_at), left.rows + tier.rows)
        merged.append(tier)
    return merged


def cut(connection: sa.Connection, tenant: str, model: str, after: int, through: int) -> list[Tier]:
    """Covers (`after`, `through`] with spans of about `MAX_SEGMENT_ROWS` rows at most."""
    starts = (
        (versions.c.since, sa.and_(versions.c.tenant == tenant, unindexed(versions.c.until) > through)),
        (passages.c.since, sa.and_(passages.c.tenant == tenant, unindexed(passages.c.until) > through)),
        (vectors.c.position, sa.and_(vectors.c.tenant == tenant, vectors.c.model == model)),
    )
    tiers = []
    while after < through:
        end, rows = through, 0
        for start, wanted in starts:
            first = sa.select(start.label("start")).where(wanted, start > after, start <= end).order_by(start)
            page = first.limit(MAX_SEGMENT_ROWS).subquery()
            count, last = connection.execute(sa.select(sa.func.count(), sa.func.max(page.c.start))).one()
            end, rows = last if count == MAX_SEGMENT_ROWS else end, max(rows, count)
        tiers.append(Tier(Span(after, end, through), rows))
        after = end
    return tiers
