"""A document as queries saw it over a range of positions, for following single documents without an index."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from freshline_core import access
from freshline_core.clock import NEVER
from freshline_core.ledger.encryption.sealed import opened, select_sealed
from freshline_core.ledger.schema.tables import erasures, events, policies, versions
from freshline_core.ledger.sources.policies import Policy
from freshline_core.ledger.sql.database import Connection, Row, Select, among, each_among, of_tenant, pages, unindexed
from freshline_core.ledger.sql.prepared import PreparedStatement

_PAGE = 2_000
_TURNS = versions.c["starts_us", "ends_us"]
_TIME = PreparedStatement(sa.select(events.c.time_us).where(of_tenant(events), events.c.position == sa.bindparam("at")))


class State(NamedTuple):
    """A row of `versions`."""

    since: int
    until: int
    document: int
    content: int
    lead: int
    access: int
    served_access: int
    grants: bytes
    valid_from_us: int
    valid_until_us: int
    embargo_us: int | None
    ended_us: int | None

    def admits(self, policy: Policy, principals: Collection[str]) -> bool:
        registers = self.access, self.served_access, self.grants
        is_served = self.lead > 0 and not policy.retired
        return is_served and access.admits(*registers, policy.admits(principals), principals)

    def is_embargoed(self, has_embargo: bool, at_us: int) -> bool:
        return bool(access.is_embargoed(has_embargo, max(self.valid_from_us, self.embargo_us or -NEVER), at_us))

    def is_visible(self, policy: Policy, principals: Collection[str], at_us: int) -> bool:
        return self.admits(policy, principals) and not self.is_embargoed(policy.embargo, at_us)

    def is_valid(self, at_us: int) -> bool:
        return bool(access.is_valid(self.valid_from_us, self.valid_until_us, at_us))

    @property
    def terms(self) -> tuple[object, ...]:
        """All that decides to whom and when it is served."""
        window = self.valid_from_us, self.valid_until_us, self.embargo_us
        return self.lead > 0, self.access, self.served_access, self.grants, *window


_ENDED_US = (
    sa.select(events.c.time_us).where(of_tenant(events), events.c.position == versions.c.until).scalar_subquery()
)
_STATES = select_sealed(
    versions, *(column for column in versions.c if column.name in State._fields), _ENDED_US.label("ended_us")
)
_AT = _STATES.where(
    versions.c.document == sa.bindparam("document"),
    unindexed(versions.c.since) <= sa.bindparam("position"),
    unindexed(versions.c.until) > sa.bindparam("position"),
)
_NUMBERED = _STATES.where(among(versions.c.since))
_LAST_READING = (
    _STATES.where(versions.c.document == sa.bindparam("document"), versions.c.content == sa.bindparam("content"))
    .order_by(unindexed(versions.c.since).desc())
    .limit(1)
)
_HAS_WINDOW = versions.c.valid_until_us < sa.literal_column(str(NEVER))
"""Spelled as in the partial index."""


def _read(connection: Connection, tenant: str, query: Select, **bound: int) -> list[State]:
    return _states(connection.execute(query, {"of": tenant, **bound}).all())


def _states(rows: Iterable[Row]) -> list[State]:
    return [State(*(row[name] for name in State._fields)) for row in opened(versions, rows)]


def state_at(connection: Connection, tenant: str, document: int, position: int) -> State | None:
    return next(iter(_read(connection, tenant, _AT, document=document, position=position)), None)


def before_commit(connection: Connection, tenant: str, document: int, position: int) -> State | None:
    """The state before the commit that has this position. Only events of one commit share a time."""
    time_us, state = time_at(connection, tenant, position), state_at(connection, tenant, document, position - 1)
    while state and time_at(connection, tenant, state.since) == time_us:
        state = state_at(connection, tenant, document, state.since - 1)
    return state


def after_commit(connection: Connection, tenant: str, document: int, position: int) -> State | None:
    """The state that it left. No one has seen those on the way, such as git's commits between two scans."""
    state = state_at(connection, tenant, document, position)
    time_us = state and state.ended_us and time_at(connection, tenant, position)
    while state and time_us and state.ended_us == time_us:
        state = state_at(connection, tenant, document, state.until)
    return state


def last_reading(connection: Connection, tenant: str, document: int, content: int) -> State | None:
    """The last state that served this content."""
    return next(iter(_read(connection, tenant, _LAST_READING, document=document, content=content)), None)


def ends(connection: Connection, tenant: str, after: int, through: int, limit: int) -> list[Row]:
    """The `since`, `until` and `document` of the first states that ended between two positions."""
    query = sa.select(*versions.c["since", "until", "document"]).where(of_tenant(versions))
    query = query.where(versions.c.until.between(after + 1, through)).order_by(versions.c.until).limit(limit)
    return list(connection.execute(query, {"of": tenant}))


def numbered(connection: Connection, tenant: str, numbers: Collection[int]) -> list[State]:
    """A state goes by the position at which it began."""
    return _states(each_among(connection, _NUMBERED, numbers, of=tenant))


def lapsed(connection: Connection, tenant: str, after_us: int, through_us: int) -> Iterator[list[State]]:
    """Pages of the states whose validity ran out while they held, in that order."""
    key = versions.c["valid_until_us", "since"]
    mine = unindexed(versions.c.tenant) == tenant  # Not by a tenant's index, which would read all of its versions.
    due = sa.select(*key).where(mine, _HAS_WINDOW, versions.c.valid_until_us.between(after_us + 1, through_us))
    for page in pages(connection, due, list(key), _PAGE):
        found = numbered(connection, tenant, [row.since for row in page])
        held = (each for each in found if (each.ended_us or NEVER) > each.valid_until_us)
        yield sorted(held, key=lambda each: each.valid_until_us)


def tenants_lapsing(connection: Connection, after_us: int, through_us: int) -> set[str]:
    """Those in which a window has ended, or an edition has come into effect or ceased to have any."""
    query = sa.select(versions.c.tenant).where(_HAS_WINDOW, versions.c.valid_until_us.between(after_us + 1, through_us))
    turning = (sa.select(versions.c.tenant).where(each.between(after_us + 1, through_us)) for each in _TURNS)
    return set(connection.scalars(query.union(*turning)))


class Turning(NamedTuple):
    """A version that may change which edition is in force, for those who read the ledger before `position`."""

    version: int
    time_us: int
    position: int


def begun(
    connection: Connection, tenant: str, after: int, through: int, but: Collection[int]
) -> Iterator[list[Turning]]:
    """Without those that the same commit ended, and those of the sources that `but` numbers."""
    start = events.alias("start")
    query = sa.select(versions.c.since, start.c.time_us).join(
        start, sa.and_(of_tenant(start), start.c.position == versions.c.since)
    )
    has_lasted = _ENDED_US.is_distinct_from(start.c.time_us)
    query = query.where(of_tenant(versions), versions.c.since.between(after + 1, through), has_lasted)
    query = query.where(unindexed(versions.c.source).not_in(but))
    for page in pages(connection, query, [versions.c.since], _PAGE, of=tenant):
        yield [Turning(since, time_us, since) for since, time_us in page]


def turned(
    connection: Connection, tenant: str, after_us: int, through_us: int, head: int
) -> list[Iterator[list[Turning]]]:
    """Those that came into effect between two times, and those that ceased to have any."""
    mine = (unindexed(versions.c.tenant) == tenant, unindexed(versions.c.until) > head)

    def by(turn: sa.Column[int]) -> Iterator[list[Turning]]:
        query = sa.select(turn, versions.c.since).where(*mine, turn.between(after_us + 1, through_us))
        for page in pages(connection, query, [turn, versions.c.since], _PAGE):
            yield [Turning(since, time_us, head + 1) for time_us, since in page]

    return [by(each) for each in _TURNS]


def held(connection: Connection, tenant: str, source: int, position: int, time_us: int) -> Iterator[list[Turning]]:
    """All of a source's, for a change to its settings."""
    holds = (versions.c.since <= position, unindexed(versions.c.until) > position, versions.c.source == source)
    query = sa.select(versions.c.since).where(of_tenant(versions), *holds)
    for page in pages(connection, query, [versions.c.since], _PAGE, of=tenant):
        yield [Turning(since, time_us, position) for (since,) in page]


def current(connection: Connection, tenant: str, sources: Collection[int], limit: int) -> list[int]:
    """The numbers of the versions that hold now."""
    query = sa.select(versions.c.since).where(of_tenant(versions), versions.c.until == NEVER, versions.c.lead > 0)
    return list(connection.scalars(query.where(versions.c.source.in_(sources)).limit(limit), {"of": tenant}))


def erased(connection: Connection, tenant: str, after: int, through: int) -> list[tuple[int, int, int]]:
    """The time, position and document of each erasure between two positions. It leaves no state behind."""
    between = (erasures.c.tenant == tenant, erasures.c.position.between(after + 1, through))
    query = sa.select(*erasures.c["hidden_us", "position", "document"]).where(*between, erasures.c.document > 0)
    return [tuple(row) for row in connection.execute(query)]


def policy_changes(connection: Connection, tenant: str, after: int, through: int) -> list[tuple[int, str]]:
    """The position and source of each."""
    between = (policies.c.tenant == tenant, policies.c.position.between(after + 1, through))
    return [tuple(row) for row in connection.execute(sa.select(*policies.c["position", "name"]).where(*between))]


def policy_at(connection: Connection, tenant: str, source: str, position: int) -> Policy | None:
    its = (policies.c.tenant == tenant, policies.c.name == source, policies.c.position <= position)
    found = connection.scalar(sa.select(policies.c.policy).where(*its).order_by(policies.c.position.desc()).limit(1))
    return Policy.model_validate(found) if found else None


def time_at(connection: Connection, tenant: str, position: int) -> int:
    return row[0] if (row := _TIME(connection, of=tenant, at=position)) else 0
