"""A table's changes, by logical replication. The log says which keys have changed, and their rows are then read.

So a row is always whole and as a listing would give it, whatever the log leaves out of it, and a state that its
transaction has passed through is never served.
"""

import re
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import psycopg

from freshline_core.clock import to_us
from freshline_core.freshness.cursors import Reached
from freshline_pipelines.connectors.common.postgresql.pgoutput import (
    Begin,
    Commit,
    Idle,
    Replication,
    RowChange,
    Truncated,
    spell_lsn,
    to_lsn,
)
from freshline_pipelines.connectors.common.postgresql.table import SLOT_IN_USE, Connection, Table, connect, explaining
from freshline_pipelines.connectors.contract import Delta, Expired, Log, SourceError, Subscriber, Taken

Key = tuple[str | None, ...]

MAX_KEYS = 20_000
"""A transaction that changes more rows is left to a listing, which all of the cluster's workers share."""
_KEYS_AT_ONCE = 500
_VISIBLE_WITHIN_S = _SLOT_WITHIN_S = 30
_PASSING = ("08", "53", "55", "57")
"""The classes of SQLSTATE for a lost connection, a lack of resources, something in use, and a shutdown."""

_SLOT = """
SELECT confirmed_flush_lsn::text, wal_status = 'lost', pg_current_wal_lsn() - restart_lsn
FROM pg_replication_slots WHERE slot_name = %s
"""
_IN_USE = "SELECT 1 FROM pg_replication_slots WHERE slot_name = %s AND active"
# A commit that does not wait for the disk is flushed within three of the writer's delays.
_FLUSHED = (
    "SELECT pg_current_wal_flush_lsn()::text, 3000 * setting::int FROM pg_settings WHERE name = 'wal_writer_delay'"
)


@dataclass
class _Transaction:
    begin: Begin
    keys: dict[Key, None] = field(default_factory=dict)
    needs_listing: bool = False
    end_lsn: int = 0


class TableLog(Log):
    def __init__(
        self,
        address: Mapping[str, str],
        publication: str,
        timeout_s: float,
        describe: Callable[[Connection], Table],
        read_rows: Callable[[Connection, Table, Mapping[Key, datetime]], Delta],
        subscriber: Subscriber,
    ) -> None:
        self._address, self._publication, self._timeout_s = address, publication, timeout_s
        self._describe, self._read_rows, self._subscriber = describe, read_rows, subscriber
        self._slot = slot_of(subscriber)
        self._opened: list[Connection] = []
        self._open: _Transaction | None = None
        self._ended: deque[_Transaction] = deque()
        self._claims: deque[tuple[int, int]] = deque(maxlen=1_000)
        """Each a position, and the time through which the log is complete up to there."""
        self._last: list[int] | None = None
        """The last transaction that was given."""
        self._awaited: list[int] | None = None
        """That one, while the log is read again from before it. A server that was restored may have lost it."""
        self._through_us: int | None = None
        self._retained: int | None = None
        self._survey_at = 0.0

    def start(self, cursor: Mapping[str, Any]) -> None:
        """A listing that begins once the slot is there leaves no gap, and what both of them give is only read twice."""
        self._reading = self._connect(False)
        self._table, replicating = self._describe(self._reading), self._connect(True)
        system, timeline, flushed, _ = replicating.execute("IDENTIFY_SYSTEM").fetchall()[0]
        self._origin = f"{system} {timeline} {self._table.publication}"
        slot = self._reading.execute(_SLOT, [self._slot]).fetchone()
        lsn = to_lsn(slot[0]) if slot and slot[0] and not slot[1] else None
        # The cursor is behind the slot after our own restore, and may be ahead of the log after the server's.
        if lsn and cursor.get("origin") == self._origin and lsn <= to_lsn(cursor["lsn"]) <= to_lsn(flushed):
            self._needs_listing, self._last = cursor["shape"] != self._table.shape, cursor.get("last")
        elif self._reading.execute(_IN_USE, [self._slot]).fetchone():
            raise Taken(SLOT_IN_USE)
        elif "origin" in cursor:
            raise Expired("its slot is lost, or is no longer where it was")
        else:
            lsn, self._needs_listing = self._new_slot(is_there=bool(slot)), True
        self._awaited = self._last if self._last and self._last[0] >= lsn else None
        self._stream, self._given = Replication(replicating, self._slot, self._publication, lsn), lsn

    def wait(self) -> None:
        with explaining(), _decoding():
            self._receive()
            while not (self._ended or self._needs_listing) and (left_s := self._survey_at - time.monotonic()) > 0:
                self._stream.wait(left_s)
                self._receive()

    def read(self) -> Delta:
        with explaining():
            taken, keys = self._take()
            self._await_visible([each.begin.xid for each in taken])
            self._needs_listing |= any(each.needs_listing for each in taken)
            if self._needs_listing or time.monotonic() >= self._survey_at:
                self._survey()
            try:
                delta = self._read_rows(self._reading, self._table, keys) if keys else Delta()
            except (psycopg.DataError, psycopg.IntegrityError):  # A key from before its column had another type.
                delta = Delta(needs_listing=True)
        if taken and not (self._awaited or (self._last and self._last[0] > taken[-1].begin.lsn)):
            self._last = _named(taken[-1].begin)
        while self._claims and self._claims[0][0] <= self._given and not self._awaited:
            self._through_us = self._claims.popleft()[1]
        delta.cursor = {**self._address, "slot": self._slot, "lsn": spell_lsn(self._given)}
        delta.cursor |= {"origin": self._origin, "shape": self._table.shape, "last": self._last}
        delta.ahead = {"last": self._last}
        delta.revision, delta.reached = taken[-1].begin.lsn if taken else 0, {"": Reached(self._through_us)}
        delta.position, delta.retained_bytes = spell_lsn(self._given), self._retained
        delta.needs_listing, self._needs_listing = delta.needs_listing or self._needs_listing, False
        return delta

    def committed(self, cursor: Mapping[str, Any]) -> None:
        with explaining():
            self._stream.report(to_lsn(cursor["lsn"]))

    def close(self) -> None:
        for each in self._opened:
            each.close()

    def _connect(self, replicating: bool) -> Connection:
        self._opened.append(connect(self._address, self._timeout_s, replicating=replicating))
        return self._opened[-1]

    def _new_slot(self, is_there: bool) -> int:
        if is_there:
            self._reading.execute("SELECT pg_drop_replication_slot(%s)", [self._slot])
        made = "SELECT lsn::text FROM pg_create_logical_replication_slot(%s, 'pgoutput')"
        try:
            with self._reading.transaction():
                patience_s = min(_SLOT_WITHIN_S * 2 ** min(self._subscriber.failures, 10), self._timeout_s)
                self._reading.execute(f"SET LOCAL statement_timeout = '{patience_s:f}s'")
                return to_lsn(self._reading.execute(made, [self._slot]).fetchall()[0][0])
        except psycopg.errors.QueryCanceled:
            raise SourceError("its slot cannot be made until the server's open transactions have ended") from None
        except psycopg.errors.ConfigurationLimitExceeded:
            remedy = "ALTER SYSTEM SET max_replication_slots to more, and restart the server"
            raise SourceError(f"all of PostgreSQL's replication slots are in use; drop one, or {remedy}") from None

    def _receive(self) -> None:
        """Reading stops while there is enough to do, and the server then waits."""
        if sum(len(each.keys) for each in self._ended) >= _KEYS_AT_ONCE:
            return
        for message in self._stream.messages():
            match message, self._open:
                case RowChange(relation, _), _Transaction(needs_listing=False) as it if (
                    relation in self._table.relations
                ):
                    self._note_keys(it, message)
                case Begin(), _:
                    self._open = _Transaction(message)
                    self._awaited = None if self._awaited == _named(message) else self._awaited
                case Truncated(relations), _Transaction() as it:
                    it.needs_listing |= not self._table.relations.isdisjoint(relations)
                case Commit(end_lsn), _Transaction() as it:
                    it.end_lsn, self._stream.received, self._open = end_lsn, end_lsn, None
                    self._ended += [it] * bool(it.keys or it.needs_listing)
                case Idle(lsn), None:
                    self._stream.received = max(self._stream.received, lsn)
        if self._awaited and self._stream.received > self._awaited[0]:
            self._awaited, self._last, self._needs_listing = None, None, True

    def _note_keys(self, transaction: _Transaction, touched: RowChange) -> None:
        """A key that an update leaves out of the new row is in the old one. Only a change of the table leaves none."""
        names = self._table.key
        rows = [row for row in self._stream.values(touched) if row.keys() >= set(names)]
        transaction.keys |= dict.fromkeys(tuple(row[name] for name in names) for row in rows)
        if not rows or len(transaction.keys) > MAX_KEYS:
            transaction.keys, transaction.needs_listing = {}, True

    def _take(self) -> tuple[list[_Transaction], dict[Key, datetime]]:
        """The next keys, each with when it last changed. The cursor passes a transaction once all of its are taken."""
        taken, keys = [], dict[Key, datetime]()
        while self._ended and len(keys) < _KEYS_AT_ONCE:
            taken.append(first := self._ended[0])
            while first.keys and len(keys) < _KEYS_AT_ONCE:
                keys[first.keys.popitem()[0]] = first.begin.committed_at
            if not first.keys:
                self._given = self._ended.popleft().end_lsn
        if not self._ended:
            self._given = self._stream.received
        return taken, keys

    def _await_visible(self, xids: Sequence[int]) -> None:
        """A commit is in the log a moment before others can see it, or much longer while it waits for a standby."""
        give_up = time.monotonic() + _VISIBLE_WITHIN_S
        while xids:
            _, next_xid, running = (
                self._reading.execute("SELECT pg_current_snapshot()::text").fetchall()[0][0].split(":")
            )
            unseen = {int(each) % 2**32 for each in running.split(",") if each}
            if xids := [xid for xid in xids if xid in unseen or (xid - int(next_xid)) % 2**32 < 2**31]:
                if time.monotonic() > give_up:
                    raise SourceError("a commit is in the log and cannot be read yet; is a synchronous standby down?")
                time.sleep(0.002)

    def _survey(self) -> None:
        now_us, self._survey_at = self._subscriber.clock(), time.monotonic() + self._subscriber.tick_s
        flushed, unflushed_us = self._reading.execute(_FLUSHED).fetchall()[0]
        before, self._table = self._table, self._describe(self._reading)
        if before.publication != self._table.publication:
            raise SourceError("the table or its publication has been replaced, so it is listed again")
        self._needs_listing |= before.shape != self._table.shape
        self._claims.append((to_lsn(flushed), now_us - unflushed_us))
        self._retained = retained_by(self._reading, self._slot)
        self._stream.report(asks=True)


@contextmanager
def _decoding() -> Iterator[None]:
    """The server reads its log with the catalog as it then was, so what it cannot decode now it never will."""
    try:
        yield
    except psycopg.Error as error:
        if error.sqlstate is None or error.sqlstate.startswith(_PASSING):
            raise
        raise Expired(f"PostgreSQL cannot decode its log ({type(error).__name__}), so it is listed again") from None


def _named(begin: Begin) -> list[int]:
    """A server that was restored gives out the same positions and ids again."""
    return [begin.lsn, begin.xid, to_us(begin.committed_at)]


def slot_of(subscriber: Subscriber) -> str:
    return f"freshline_{re.sub(r'[^a-z0-9]', '_', subscriber.name.lower())[-53:]}"


def retained_by(connection: Connection, slot: str) -> int | None:
    found = connection.execute(_SLOT, [slot]).fetchone()
    return int(found[2]) if found and found[2] is not None else None


def drop_slot(cursor: Mapping[str, Any]) -> None:
    """Its follower may take a moment to let go of it."""
    drop = "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = %s"
    give_up = time.monotonic() + 3
    try:
        with explaining(), connect(cursor, 10) as connection:
            while time.monotonic() < give_up and (connection.execute(_IN_USE, [cursor["slot"]]).fetchone()):
                time.sleep(0.05)
            connection.execute(drop, [cursor["slot"]])
    except SourceError as error:
        remedy = f"SELECT pg_drop_replication_slot('{cursor['slot']}');"
        raise SourceError(
            f"its slot still holds the server's log back ({error}); to free that, run: {remedy}"
        ) from None
