"""How long changes took, counted where they are stored."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from freshline_core.ledger.schema.tables import changes, events, vectors
from freshline_core.ledger.sql.database import Connection, Select, unindexed

SAMPLE_CHANGES = 10_000
"""Counts cover the whole window; percentiles, this many of its latest changes."""
_READ = ("committed", "reprocessed", "quarantined")
_LATEST_READINGS = 200


def _us(name: str) -> sa.BindParameter[int]:
    return sa.bindparam(name, type_=sa.BigInteger)


_CLOCKS = [column for column in changes.c if column.name != "sealed"]
_MINE = (changes.c.tenant == sa.bindparam("tenant"), changes.c.source == sa.bindparam("source"))
_WAITING = (changes.c.served_us.is_(None), changes.c.ended_us.is_(None))
_RECENT = sa.select(*_CLOCKS).where(*_MINE, changes.c.observed_us >= _us("from_us"))
# A change that is still not served counts for as long as that lasts.
_OVERDUE = sa.select(*_CLOCKS).where(*_MINE, *_WAITING, unindexed(changes.c.observed_us) < _us("from_us"))


def _measures(rows: sa.Subquery, with_failures: bool) -> dict[str, sa.ColumnElement[Any]]:
    """Each is microseconds, or null for a change that it says nothing about."""
    c = rows.c
    elapsed = sa.func.coalesce(c.served_us, c.ended_us, _us("now_us")) - sa.case(
        (c.timed, c.changed_us), else_=c.observed_us
    )
    objective_us = sa.case((c.op == "upsert", _us("content")), else_=_us("access"))
    # One that is on its way, or was overtaken, counts once it is late.
    cases = [(sa.or_(c.served_us.is_not(None), elapsed > objective_us), elapsed)]
    if with_failures:  # They have missed already, but have taken no such time, so only the totals count them.
        cases.append((sa.and_(c.state == "failed", c.ended_us.is_(None)), objective_us + 1))
    counted = sa.case(*cases)
    return {
        "detection": sa.case((c.timed, c.observed_us - c.changed_us)),
        "processing": c.indexed_us - c.observed_us,
        "visibility": c.served_us - c.indexed_us,
        "content": sa.case((c.op == "upsert", counted)),
        "access": sa.case((c.op != "upsert", counted)),
    }


def _totals() -> Select:
    rows = sa.union_all(_RECENT, _OVERDUE).subquery()
    measures, c = _measures(rows, with_failures=True), rows.c
    waiting = sa.and_(c.served_us.is_(None), c.ended_us.is_(None))
    conditions = {
        **{f"{name}_count": measure.is_not(None) for name, measure in measures.items()},
        **{f"{name}_missed": measure > _us(name) for name, measure in measures.items()},
        "content_unserved": sa.and_(waiting, c.op == "upsert"),
        "access_unserved": sa.and_(waiting, c.op != "upsert"),
        "unknown": c.changed_us.is_(None),
        "day": sa.and_(c.changed_us.is_not(None), ~c.exact),
        "negative": sa.and_(c.exact, c.observed_us - c.changed_us < -_us("skew")),
    }
    return sa.select(*(sa.func.count().filter(condition).label(name) for name, condition in conditions.items()))


_TOTALS = _totals()
_SAMPLE_MEASURES = _measures(
    _RECENT.order_by(changes.c.observed_us.desc()).limit(SAMPLE_CHANGES).subquery(), with_failures=False
)
_SAMPLE = sa.select(*(measure.label(name) for name, measure in _SAMPLE_MEASURES.items()))


_UNSERVED = sa.select(sa.func.min(changes.c.indexed_us)).where(*_MINE, *_WAITING)
_LAST_OBSERVED = sa.select(sa.func.max(changes.c.observed_us)).where(*_MINE)


class Measured(NamedTuple):
    totals: dict[str, int]
    samples_us: dict[str, np.ndarray]
    """NaN where a change says nothing about that delay."""


class Activity(NamedTuple):
    parsed: int
    committed: int


def measure(
    connection: Connection, tenant: str, source: str, window_us: range, limits_us: Mapping[str, int]
) -> Measured:
    """`limits_us` has the budget of each measure, and the `skew` that a clock may have."""
    bound = {**limits_us, "tenant": tenant, "source": source, "from_us": window_us.start, "now_us": window_us.stop}
    sample = np.array([tuple(row) for row in connection.execute(_SAMPLE, bound)], float)
    by_measure = dict(zip(_SAMPLE_MEASURES, sample.reshape(-1, len(_SAMPLE_MEASURES)).T, strict=True))
    return Measured(connection.execute(_TOTALS, bound).one()._asdict(), by_measure)


def unserved_since_us(connection: Connection, tenant: str, source: str) -> int | None:
    return connection.execute(_UNSERVED, {"tenant": tenant, "source": source}).scalar()


def last_observed_us(connection: Connection, tenant: str, source: str) -> int | None:
    return connection.execute(_LAST_OBSERVED, {"tenant": tenant, "source": source}).scalar()


def activity(connection: Connection, tenant: str, after: int) -> Activity:
    """What has been done since a position."""
    since = sa.select(events.c.kind, sa.func.count()).where(events.c.tenant == tenant, events.c.position > after)
    kinds = {kind: count for kind, count in connection.execute(since.group_by(events.c.kind))}  # noqa: C416
    return Activity(
        sum(kinds.get(kind, 0) for kind in _READ),
        sum(kinds.get(kind, 0) for kind in ("committed", "reprocessed", "access-changed", "tombstone")),
    )


def embeddings(connection: Connection, tenant: str, model: str, after: int) -> list[tuple[int, int]]:
    """The time of each commit of vectors since a position, and their number."""
    added = (vectors.c.tenant == tenant, vectors.c.model == model, vectors.c.since > after)
    query = sa.select(vectors.c.time_us, sa.func.sum(vectors.c["count"])).where(*added).group_by(vectors.c.time_us)
    return [(time_us, int(count)) for time_us, count in connection.execute(query)]


def readings(connection: Connection, tenant: str, source: str, after: int) -> list[tuple[int, int]]:
    """The same for the latest of a source's documents to have been read."""
    its = (events.c.tenant == tenant, events.c.position > after, events.c.source == source, events.c.kind.in_(_READ))
    query = sa.select(events.c.time_us).where(*its).order_by(events.c.position.desc()).limit(_LATEST_READINGS)
    return [*Counter(connection.scalars(query)).items()]
