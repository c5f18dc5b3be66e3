"""The order in which writes arrive, across all Gateways.

A write takes its tenant's next ticket before its body is read, and is under way until its commit has ended. Events
without a revision are ordered by their tickets, whichever queue or owner they then take, and a heartbeat waits for the
writes with lower ones. Tickets are counted in the database, so no clock can reorder them.
"""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, Self

import sqlalchemy as sa

from freshline.errors import Overloaded
from freshline_core.background import repeat
from freshline_core.clock import SECOND_US
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.schema.answer_tables import arrivals, tickets
from freshline_core.ledger.schema.tables import documents
from freshline_core.ledger.sql.database import Connection, insert, insert_missing, of_tenant
from freshline_core.ledger.sql.group_commit import GroupCommit
from freshline_core.ledger.sql.prepared import PreparedStatement

SILENCE_S = 15
"""A write whose Gateway has given no sign of life for this long has died with it."""
_PULSE_S = 2
_CAPACITY = 8_192

_THIS = sa.and_(of_tenant(arrivals), arrivals.c.ticket == sa.bindparam("number"))
_NEXT = PreparedStatement(
    tickets.update().where(of_tenant(tickets)).values(last=tickets.c.last + 1).returning(tickets.c.last)
)
_UPDATE, _DELETE = PreparedStatement(arrivals.update().where(_THIS)), PreparedStatement(arrivals.delete().where(_THIS))
_FIRST = PreparedStatement(
    sa.select(sa.func.min(arrivals.c.ticket + 0).label("ticket")).where(
        of_tenant(arrivals), arrivals.c.batch == sa.bindparam("name")
    )
)
_UNDER_WAY = sa.select(arrivals.c.ticket, arrivals.c.pulse_us).where(
    of_tenant(arrivals), arrivals.c.source == sa.bindparam("source"), arrivals.c.pulse_us.is_not(None)
)

_Step = tuple[str, Callable[[Connection], Any]]
"""With its tenant."""


class Arrivals:
    """Those at one Gateway."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._steps = GroupCommit(self._commit, name="arrivals", capacity=_CAPACITY, group=_CAPACITY)
        self.under_way: set[Arrival] = set()
        repeat("keeping arrivals alive", self._pulse, delay_s=_PULSE_S)

    def arrive(self, tenant: str, source: str) -> "Arrival":
        """It does not wait."""
        return Arrival(self, tenant, source)

    def take(self, tenant: str, step: Callable[[Connection], Any]) -> Future[Any]:
        return self._steps.submit((tenant, step))

    def _commit(self, steps: list[_Step]) -> list[Any]:
        with self.ledger.answers.write() as connection:
            # Every Gateway locks the tenants' counters in the same order.
            in_turn = sorted(enumerate(steps), key=lambda pair: pair[1][0])
            results = {place: step(connection) for place, (_, step) in in_turn}
        return [results[place] for place in range(len(steps))]

    def _pulse(self) -> float:
        for arrival in self.under_way.copy():
            arrival.pulse()
        return _PULSE_S


class Arrival:
    def __init__(self, at: Arrivals, tenant: str, source: str) -> None:
        self._at, self._ledger, self.tenant, self.source = at, at.ledger, tenant, source
        self._batch: str | None = None
        self._is_handed_on = False
        self._number: int | None = None
        """Known from within the commit on, for the steps that share it."""
        self._ticket: Future[int] = at.take(tenant, self._begin)
        at.under_way.add(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._is_handed_on:
            self.end()

    def hand_to(self, work: Future[Any]) -> None:
        """It then ends with this work, whether that is before or after its request does."""
        self._is_handed_on = True
        work.add_done_callback(lambda _: self.end())

    def ticket(self, batch: str | None = None) -> int:
        """`batch` names the write across retries, each of which takes the place of the first."""
        ticket = self._ticket.result()
        if batch is None:
            return ticket
        name = self._ledger.opaque("request", self.source, batch)
        with self._ledger.answers.read() as connection:
            if (first := _FIRST(connection, of=self.tenant, name=name)) and first.ticket:
                return min(int(first.ticket), ticket)
        self._batch = name
        self._at.take(self.tenant, partial(_UPDATE, of=self.tenant, number=ticket, batch=name)).result()
        return ticket

    def is_next(self) -> bool:
        """Whether all that arrived for its source before it has ended."""
        ticket, now_us = self.ticket(), self._ledger.clock()
        with self._ledger.answers.read() as connection:
            rows = connection.execute(_UNDER_WAY, {"of": self.tenant, "source": self.source}).all()
        return not any(row.ticket < ticket and abs(now_us - row.pulse_us) < SILENCE_S * SECOND_US for row in rows)

    def pulse(self) -> None:
        def renew(connection: Connection, **row: Any) -> None:
            if self in self._at.under_way:
                _UPDATE(connection, **row, pulse_us=self._ledger.clock())

        self._later(renew)

    def end(self) -> None:
        self._at.under_way.discard(self)
        self._later(partial(_UPDATE, pulse_us=None) if self._batch else _DELETE)

    def _begin(self, connection: Connection) -> int:
        while (row := _NEXT(connection, of=self.tenant)) is None:
            insert_missing(connection, tickets, [{"tenant": self.tenant, "last": self._highest_used(connection)}])
        now_us, place = self._ledger.clock(), {"tenant": self.tenant, "ticket": row.last, "source": self.source}
        insert(connection, arrivals, [place | {"time_us": now_us, "pulse_us": now_us}])
        self._number = int(row.last)
        return self._number

    def _highest_used(self, connection: Connection) -> int:
        """The count goes on from there after a restore, or in a new answer log."""
        highest = (sa.func.max(column) for column in documents.c["content_ticket", "access_ticket"])
        with self._ledger.database.read() as ledger:
            found = ledger.execute(sa.select(*highest).where(documents.c.tenant == self.tenant)).one()
        kept = connection.scalar(sa.select(sa.func.max(arrivals.c.ticket)).where(arrivals.c.tenant == self.tenant))
        return max(each or 0 for each in (*found, kept))

    def _later(self, statement: Callable[..., Any]) -> None:
        """No one waits for it. If it is lost, the write falls silent, which ends it too."""

        def step(connection: Connection) -> None:
            has_failed = self._ticket.done() and self._ticket.exception()  # Its number may be another's by now.
            if self._number and not has_failed:
                statement(connection, of=self.tenant, number=self._number)

        with suppress(Overloaded):
            self._at.take(self.tenant, step)


def expire(ledger: Ledger, tenant: str, before_us: int) -> None:
    with ledger.answers.write() as connection:
        connection.execute(arrivals.delete().where(arrivals.c.tenant == tenant, arrivals.c.time_us < before_us))


def recount(ledger: Ledger) -> None:
    """A backup's count may be behind the tickets of its documents, and none of its writes is under way."""
    with ledger.answers.write() as connection:
        connection.execute(tickets.delete())
        connection.execute(arrivals.update().values(pulse_us=None))
