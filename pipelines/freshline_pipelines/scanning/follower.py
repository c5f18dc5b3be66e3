"""Follows a source's log: commits what has changed since the cursor, and then the cursor with what it confirms.

Whatever lies between the two after a crash is read again, which does no harm. A connector gives rows as they now are,
under a later generation, or else events that have the revisions that they had before.
"""

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from freshline.errors import FreshlineError
from freshline.retrying import Backoff
from freshline_core.clock import SECOND_US
from freshline_core.freshness import cursors, scans
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import get_source
from freshline_core.ledger.sources.streams import Stream, abandoned_streams
from freshline_core.shards.changes import Change, Sighting
from freshline_core.shards.removal import forget_some
from freshline_core.telemetry import span
from freshline_pipelines.connectors import connector_of
from freshline_pipelines.connectors.contract import Delta, Expired, Log, SourceError, Subscriber, Taken
from freshline_pipelines.fetching import explained
from freshline_pipelines.scanning import canaries
from freshline_pipelines.scanning.reader import SourceReader, confirmed_us

log = logging.getLogger(__name__)

_QUIET_CHECKPOINT_S = 5
"""While nothing changes. Each is an event in the chain."""
_POLLS_PER_INTERVAL, _RESTS_PER_POLL = 10, 10
_BACKOFF = Backoff(0.25, 10)


class LogFollower:
    def __init__(self, reader: SourceReader, interval_s: float, ask_for_scan: Callable[[], None]) -> None:
        self._reader, self._ledger, self._connector = reader, reader.ledger, reader.connector
        self._this = reader.ledger, reader.tenant, reader.name
        self._interval_s, self._tick_s, self._ask_for_scan = interval_s, min(interval_s / 2, 1), ask_for_scan
        self._log: Log | None = None
        self._stream: Stream | None = None
        self._opened_us = self._checkpoint_us = 0
        self._committer = ThreadPoolExecutor(1, f"committing {reader.name}")
        self._committing: Future[object] | None = None
        self._previous: Delta | None = None
        self._has_news = self._has_expired = False
        self._asked: object = None
        self._failures = 0
        self._reads_s = deque([0.0, 0.0], maxlen=2)
        """How long the last two took. One slow read may be this machine's doing, as while the service starts."""

    def step(self) -> float:
        """Takes one delta, and returns how long to rest. A failure goes to the status, and the log is opened anew."""
        if self._ledger.clock() < self._reader.not_before_us:
            return 1
        try:
            if not self._take(self._log or self._open()):
                self.close()
        except Exception as error:
            self.close()
            self._note(error)
            self._failures += 1
            self._has_expired |= isinstance(error, Expired)
            return _BACKOFF.after(self._failures) if self._connector.LOG == "whole" else max(self._interval_s, 1)
        self._failures = 0
        if self._connector.LOG == "whole":
            return 0
        return max(self._interval_s / _POLLS_PER_INTERVAL, 1, min(self._reads_s) * _RESTS_PER_POLL)

    def close(self) -> None:
        opened, self._log, self._committing, self._previous = self._log, None, None, None
        if opened:
            opened.close()

    def _open(self) -> Log:
        reader = self._reader
        if reader.require_current().retired:
            raise SourceError("the source is no longer in the configuration")
        name = f"{reader.name}_{self._ledger.opaque('follower', reader.tenant, reader.name)[:12]}"
        subscriber, stream = (
            Subscriber(name, self._ledger.clock, self._tick_s, self._failures),
            cursors.load(*self._this),
        )
        if stream and stream.rules != reader.rules:
            release(stream)
        if stream is None or stream.rules != reader.rules or not stream.cursor or self._has_expired:
            stream = self._start_over(stream, subscriber)
        self._opened_us, self._checkpoint_us = self._ledger.clock(), 0
        try:
            self._log = self._connector.follow(stream.cursor, subscriber)
        except Expired:
            stream = self._start_over(stream, subscriber)
            self._log = self._connector.follow(stream.cursor, subscriber)
        self._stream = stream
        if self._connector.IS_LISTED and self._connector.LOG == "whole":
            reader.ingest.warm()
        cursors.commit(*self._this, stream, stream._replace(is_released=False), {})  # It may have been, meanwhile.
        if not (stream.cursor or self._connector.IS_LISTED):
            self._start_empty()
        return self._log

    def _start_over(self, stream: Stream | None, subscriber: Subscriber) -> Stream:
        first = self._with_cursor(self._connector.first_cursor(subscriber))._replace(error=stream and stream.error)
        if first != stream and not cursors.commit(*self._this, stream, first, {}):
            raise Taken("another process is following the source")
        self._has_expired = False
        return first

    def _with_cursor(self, cursor: dict[str, Any]) -> Stream:
        reader = self._reader
        return Stream(reader.settings.kind, reader.rules, reader.version, cursor, None, self._connector.LOG == "whole")

    def _start_empty(self) -> None:
        """The log is about to be read from its start, and is all that there is."""
        reader = self._reader
        if scans.remembers_any(*self._this):
            reader.note_in_policy(suspended=True)
        while reader.require_current().suspended:
            if forget_some(self._ledger, reader.ingest.committer, reader.tenant, reader.name, reader.rules) is None:
                break

    def _take(self, opened: Log) -> bool:
        """False if someone else has read the source meanwhile, and the log has to be read again from the cursor."""
        opened.wait()
        last, started_us = scans.last_generation(*self._this), self._ledger.clock()
        started = time.monotonic()
        delta = opened.read()
        self._reads_s.append(time.monotonic() - started)
        if delta.listing.items or delta.removed or delta.events or delta.cleared_by:
            self._has_news = True
            with span("follow", source=self._reader.name) as current:
                current.set_attribute("changes", len(delta.listing.items) + len(delta.removed) + len(delta.events))
                if not self._connector.IS_LISTED:
                    self._commit_events(delta)
                elif not self._commit(opened, delta, last, started_us):
                    return False
                elif self._connector.LOG == "whole" and self._checkpoint_us and not delta.needs_listing:
                    self._previous = delta  # But for the first, its cursor waits until the next has been read.
                    return True
        return self._checkpoint(opened, delta) if self._is_due(delta) else True

    def _commit(self, opened: Log, delta: Delta, last: int, started_us: int) -> bool:
        """It is read and split while the one before is being committed, so its generation is given to it afterwards."""
        reader, canary = self._reader, self._connector.canary_locator
        scan = reader.new_pass(0, confirmed_us(delta.listing, started_us))
        now_us, sighting = self._ledger.clock(), Sighting(scan.confirmed_us)
        gone = ((id, at) for id, at in delta.removed.items() if id != canary)
        changes = [(Change("delete", id, now_us, changed_at=at, sighting=sighting), False) for id, at in gone]
        changes += reader.ingest.fetch(scan, [(it, False) for it in delta.listing.items if it.locator != canary])
        self._await_commit()
        if self._previous and self._is_due(self._previous) and not self._checkpoint(opened, self._previous):
            return False
        with ExitStack() as held:
            held.enter_context(reader.committing)
            assert self._stream
            ahead = {} if delta.needs_listing else delta.ahead  # The old cursor has to show that, until it is owed.
            noting = self._stream, self._stream._replace(cursor=self._stream.cursor | ahead)
            if not (generation := cursors.reserve(*self._this, last, delta.revision, noting)):
                return False
            self._stream = noting[1]
            reader.require_current()
            scan = replace(scan, generation=generation)
            reader.without_canary(scan, delta.listing.items, is_covered=canary in delta.removed)
            numbered = [(replace(change, revision=generation), is_new) for change, is_new in changes]
            self._committing, let_go = self._committer.submit(reader.ingest.observe, scan, numbered), held.pop_all()
        self._committing.add_done_callback(lambda _: let_go.close())
        return True

    def _await_commit(self) -> None:
        committing, self._committing = self._committing, None
        if committing:
            committing.result()

    def _commit_events(self, delta: Delta) -> None:
        reader, canary = self._reader, self._connector.canary_locator
        reader.require_current()
        reader.submit([replace(each, rules=reader.rules) for each in delta.events if each.id != canary])
        if probes := [each for each in delta.events if each.id == canary]:
            canaries.take_events(reader.ingest, reader.tenant, reader.name, probes)
        if delta.cleared_by:
            blank = Change("delete", "", self._ledger.clock(), delta.cleared_by, rules=reader.rules)
            reader.submit([blank.as_op("delete", id) for id in reader.known()])

    def _is_due(self, delta: Delta) -> bool:
        waited_s = abs(self._ledger.clock() - self._checkpoint_us) / SECOND_US
        if delta.needs_listing or self._connector.LOG != "whole":
            return True
        if waited_s >= min(self._interval_s / 2, _QUIET_CHECKPOINT_S):
            return True
        # A `sync` of what has no listing waits for the cursor.
        is_awaited = not self._connector.IS_LISTED and scans.is_scanning(*self._this)
        return (self._has_news or is_awaited) and waited_s >= self._tick_s

    def _checkpoint(self, opened: Log, delta: Delta) -> bool:
        reader, before, confirms = self._reader, self._stream, self._connector.LOG == "whole"
        self._await_commit()
        policy, owed = reader.require_current(), before.owed if before else None
        is_new = before is None or before.version != reader.version
        if confirms and self._connector.IS_LISTED and (delta.needs_listing or is_new):
            owed = scans.last_generation(*self._this)
        shown: dict[str, Any] = {"position": delta.position, "retained_bytes": delta.retained_bytes}
        after = self._with_cursor(delta.cursor)._replace(owed=owed, **shown)
        if (after != before or delta.reached) and not cursors.commit(*self._this, before, after, delta.reached):
            return False
        self._stream, self._checkpoint_us, self._has_news = after, self._ledger.clock(), False
        self._previous = None
        opened.committed(delta.cursor)
        if delta.needs_listing or (confirms and self._asked != (owed,) and cursors.needs_scan(*self._this)):
            self._ask_for_scan()
        self._asked = (owed,)
        has_caught_up = delta.reached and all((it.time_us or 0) >= self._opened_us for it in delta.reached.values())
        if has_caught_up and not self._connector.IS_LISTED and (policy.suspended or policy.restored):
            reader.note_in_policy(suspended=False, restored=False)
        return True

    def _note(self, error: Exception) -> None:
        reader, confirms = self._reader, self._connector.LOG == "whole"
        reader.note_wait(error)
        if reader.stopped.is_set():
            return
        cause = str(explained(f"following {reader.name}", error))
        cause = cause if confirms else f"changes are found only by scans, since asking for them failed: {cause}"
        with suppress(FreshlineError):
            reader.require_current()
            confirmed_s = (self._ledger.clock() - (get_source(*self._this).watermark_us or 0)) / SECOND_US
            if isinstance(error, Taken) and confirmed_s < 3 * _QUIET_CHECKPOINT_S:
                return
            before = cursors.load(*self._this)
            after = (before or self._with_cursor({}))._replace(error=cause)
            if after != before:
                cursors.commit(*self._this, before, after, {})
            if (retained := self._connector.retained_bytes(after.cursor)) != after.retained_bytes:
                cursors.commit(*self._this, after, after._replace(retained_bytes=retained), {})
            if confirms and self._asked is None:  # So that the source is not said to be loading.
                self._asked = ()
                self._ask_for_scan()


def release(stream: Stream) -> bool:
    try:
        connector_of(stream.kind).release(stream.cursor)
    except SourceError as error:
        log.warning("%s", error)
        return False
    return True


def release_abandoned(ledger: Ledger) -> dict[str, str | None]:
    """Frees what sources that are out of service hold on their servers. By tenant, why some of it is still held."""
    causes: dict[str, str | None] = {}
    for tenant, source, stream in abandoned_streams(ledger):
        try:
            connector_of(stream.kind).release(stream.cursor)
        except SourceError as error:
            causes[tenant] = f"{source}: {error}"
        else:
            causes.setdefault(tenant, None)
            cursors.commit(ledger, tenant, source, stream, stream._replace(is_released=True), {})
    return causes
