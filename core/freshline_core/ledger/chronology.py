"""Which position a time stands for. Events' times rise, but for where a clock that had run ahead was set back."""

import bisect
from collections import defaultdict
from typing import NamedTuple

import sqlalchemy as sa

from freshline_core.clock import NEVER
from freshline_core.ledger.encryption.sealed import opened, select_sealed
from freshline_core.ledger.schema.tables import documents, events, heads, versions
from freshline_core.ledger.sql.database import Connection, of_tenant, unindexed

SET_BACK = "clock-set-back"

_TIME = sa.select(events.c.time_us).where(of_tenant(events), events.c.position == sa.bindparam("position"))
_HEAD = sa.select(heads.c.position).where(of_tenant(heads))
_SETBACKS = sa.select(events.c.position, events.c.time_us).where(
    of_tenant(events),
    sa.text(f"kind = '{SET_BACK}'"),  # Spelled as in the index.
)


class Leap(NamedTuple):
    position: int
    """The last before it. It and `from_us` are 0 if the chain began there."""
    from_us: int
    to_us: int


def position_at(connection: Connection, tenant: str, time_us: int) -> int:
    """The head as it was at that moment. What a clock dated in the future counts from when it was set back."""
    setbacks = connection.execute(_SETBACKS, {"of": tenant}).all()

    def time_of(position: int) -> int:
        return min([_time(connection, tenant, position), *(at_us for at, at_us in setbacks if at > position)])

    positions = range(1, (connection.scalar(_HEAD, {"of": tenant}) or 0) + 1)
    return bisect.bisect_right(positions, time_us, key=time_of)


def leap_past(connection: Connection, tenant: str, time_us: int) -> Leap | None:
    """Where the chain's times went past this one. `None` if they never did."""
    position = position_at(connection, tenant, time_us)
    from_us, to_us = _time(connection, tenant, position), _time(connection, tenant, position + 1)
    return Leap(position, from_us, to_us) if to_us else None


def confirmed_ahead(connection: Connection, tenant: str, after: int, time_us: int) -> dict[str, list[str]]:
    """By source, the ids of the documents whose version began after a position, and claims a later time than this."""
    is_ahead = (column.between(time_us, NEVER - 1) for column in versions.c["confirmed_us", "access_us", "outdated_us"])
    query = select_sealed(versions, documents.c.source).where(
        versions.c.since > after, unindexed(versions.c.until) == NEVER, sa.or_(*is_ahead)
    )
    found: dict[str, list[str]] = defaultdict(list)
    for version in opened(versions, connection.execute(query, {"of": tenant})):
        found[version["source"]].append(version["id"])
    return found


def _time(connection: Connection, tenant: str, position: int) -> int:
    return connection.scalar(_TIME, {"of": tenant, "position": position}) or 0
