"""The feed of outdated answers. It follows the ledger from behind, so a commit does no work for it.

Each commit is judged by the state that it left, not by today's: the feed is the same however late it is made.
"""

import heapq
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from freshline.api.audit import ChangeKind, CitationChange, OutdatedAnswer, OutdatedPage
from freshline.errors import Invalid, NotFound
from freshline_core.audit.outdated.edits import Revisions, quotation_in
from freshline_core.audit.outdated.families import FamilyReader
from freshline_core.audit.outdated.feed_time import feed_time
from freshline_core.audit.outdated.succession import Successions
from freshline_core.clock import NEVER, to_datetime
from freshline_core.ledger.answers import feed, log
from freshline_core.ledger.answers.feed import Entry, FeedCheckpoint, Finding
from freshline_core.ledger.answers.records import Record
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import Policy, sources_at
from freshline_core.ledger.sql.database import Connection, Row
from freshline_core.ledger.versions import by_number, states
from freshline_core.ledger.versions.evidence import Hit, hydrate
from freshline_core.ledger.versions.states import State

_STEP_ENDS = 2_000
_FINDINGS_AT_ONCE = 500
_CATCH_UP_S = 2

Cited = tuple[int, int]
"""A passage and its version."""
Compared = tuple[Hit | None, Hit | None]
"""A passage as it was cited, and its document's new state."""


class _Turn(NamedTuple):
    """Something that happened to a document. It concerns the searches that read the ledger before `position`."""

    time_us: int
    position: int
    document: int
    before: State | None = None
    """The state that it ended, if it is an event of the document's own."""
    lapsed: State | None = None
    of_editions: Callable[[Record], ChangeKind | None] | None = None


def page(ledger: Ledger, tenant: str, cursor: str | None, limit: int, newest: bool = False) -> OutdatedPage:
    """Catches up first, so that a caller finds the effect of a write that it has just made."""
    parts = re.fullmatch(r"([0-9a-f]{16})-(\d{1,18})", cursor or f"{ledger.id}-0")
    if parts is None:
        raise Invalid("cursor: expected a `next_cursor` of this feed")
    after = int(parts[2]) if parts[1] == ledger.id else 0  # A restored ledger numbers its feed anew.
    give_up = time.monotonic() + _CATCH_UP_S
    while not advance(ledger, tenant) and time.monotonic() < give_up:
        pass
    entries = feed.entries(ledger, tenant, after, limit, backwards=newest)
    last = entries[-1].number if entries else after
    return OutdatedPage(answers=named(ledger, tenant, entries), next_cursor=f"{ledger.id}-{last}")


def named(ledger: Ledger, tenant: str, entries: list[Entry]) -> list[OutdatedAnswer]:
    """Ids are looked up as the feed is read, so an erasure finds none in it."""
    with ledger.database.read() as connection:
        names = by_number.names(connection, tenant, (change[0] for entry in entries for change in entry.changes))
    return [
        OutdatedAnswer(
            answer_id=entry.answer_id,
            at=to_datetime(entry.time_us),
            changes=[
                CitationChange(source=source, id=names[number].id if number in names else None, change=change)
                for number, source, change in entry.changes
            ],
        )
        for entry in entries
    ]


def advance(ledger: Ledger, tenant: str) -> bool:
    """One bounded step, which is safe to repeat or to run twice at once. Returns whether it reached the present."""
    stored, start = feed.resume(ledger, tenant)
    head, now_us = ledger.tip(tenant).position, feed_time(ledger)
    if ledger.clock() + feed.AHEAD_US < stored.time_us < NEVER:
        feed.take_back(ledger, tenant, now_us)
        stored, start = feed.resume(ledger, tenant)
    reached, findings = start, list[Finding]()
    if start.position != NEVER:  # Otherwise nothing has been cited yet.
        with ledger.database.read() as connection:
            reached, findings = _Step(ledger, connection, tenant, head, now_us).run(start)
    if findings or reached[:2] != stored[:2]:
        feed.publish(ledger, tenant, findings, reached)
    return reached.position >= head


def _terms(policy: Policy) -> tuple[object, ...]:
    """All in it that decides who is served."""
    return policy.allow, policy.retired, policy.access_from, policy.embargo


class _Step:
    def __init__(self, ledger: Ledger, connection: Connection, tenant: str, head: int, now_us: int) -> None:
        self._ledger, self._connection, self._tenant = ledger, connection, tenant
        self._head, self._now_us = head, now_us
        self._reader = FamilyReader(ledger, connection, tenant)
        self._revisions, self._successions = Revisions(ledger, tenant), Successions(self._reader)
        self._found_edited: set[Cited] = set()
        """They stay watched until their findings are published, and every later edit would compare them again."""

    def run(self, start: FeedCheckpoint) -> tuple[FeedCheckpoint, list[Finding]]:
        """Returns how far it got, and the findings that it has not published on the way."""
        connection, tenant, head, now_us = self._connection, self._tenant, self._head, self._now_us
        after = min(start.position, head)
        ends = states.ends(connection, tenant, after, head, _STEP_ENDS)
        through = ends[-1].until if len(ends) == _STEP_ENDS else head
        through_us = now_us if through == head else self._dated(states.time_at(connection, tenant, through))
        # A commit's time is earlier than the moment it shows, so its windows may have ended before the last step.
        first_end_us = ends and states.time_at(connection, tenant, ends[0].until)
        after_us = min(self._dated(start.time_us), first_end_us or NEVER)
        turns = self._of_ends(ends)
        turns += self._watched([_Turn(*each) for each in states.erased(connection, tenant, after, through)])
        # First, since a page that is edited to say "withdrawn" is more than edited.
        begun = self._of_editions(
            states.begun(connection, tenant, after, through, [*self._reader.without_editions.values()])
        )
        turns = sorted([*begun, *self._whole(turns), *self._of_policies(after, through)], key=lambda turn: turn[1:3])
        timed = map(self._of_editions, states.turned(connection, tenant, after_us, through_us, head))
        turns = [turn._replace(time_us=self._dated(turn.time_us)) for turn in turns]
        findings: list[Finding] = []
        for turn in heapq.merge(turns, self._lapses(after_us, through_us), *timed, key=lambda turn: turn.time_us):
            for finding in self._judge(turn):
                findings.append(finding)
                if len(findings) == _FINDINGS_AT_ONCE:
                    feed.publish(self._ledger, tenant, findings)
                    findings = []
        return FeedCheckpoint(start.answers, through, max(through_us, after_us)), findings

    def _dated(self, time_us: int) -> int:
        """What a clock dated in the future has happened by now."""
        return self._now_us if time_us > self._now_us + feed.AHEAD_US else time_us

    def _watched(self, turns: list[_Turn]) -> list[_Turn]:
        watched = feed.watched_among(self._ledger, self._tenant, (turn.document for turn in turns))
        return [turn for turn in turns if turn.document in watched]

    def _of_ends(self, ends: list[Row]) -> list[_Turn]:
        """Few documents are watched, and only their states are read."""
        watched = feed.watched_among(self._ledger, self._tenant, (each.document for each in ends))
        ended = states.numbered(self._connection, self._tenant, [it.since for it in ends if it.document in watched])
        return [_Turn(it.ended_us or 0, it.until, it.document, it) for it in sorted(ended, key=lambda it: it.until)]

    def _whole(self, turns: list[_Turn]) -> Iterator[_Turn]:
        """One for each commit and document, from the state that the commit found to the one that it left."""
        taken: set[tuple[int, int]] = set()
        for turn in turns:
            if (commit := (turn.time_us, turn.document)) not in taken:
                taken.add(commit)
                left = states.after_commit(self._connection, self._tenant, turn.document, turn.position)
                yield turn._replace(position=left.since) if left else turn

    def _of_editions(self, turning: Iterator[list[states.Turning]]) -> Iterator[_Turn]:
        return (_Turn(*each[:3], of_editions=each.change) for each in self._successions.among(turning))

    def _lapses(self, after_us: int, through_us: int) -> Iterator[_Turn]:
        for lapsed in states.lapsed(self._connection, self._tenant, after_us, through_us):
            held = [s for s in lapsed if s.until > self._head or not self._is_misdated(s.until)]
            yield from self._watched([_Turn(s.valid_until_us, s.until, s.document, lapsed=s) for s in held])

    def _is_misdated(self, position: int) -> bool:
        """Whether this event is dated in the future, or after the head."""
        its_us, head_us = (states.time_at(self._connection, self._tenant, at) for at in (position, self._head))
        return its_us > min(self._now_us + feed.AHEAD_US, head_us)

    def _of_policies(self, after: int, through: int) -> Iterator[_Turn]:
        """A source's access or its rules of editions have changed, or it was retired."""
        connection, tenant = self._connection, self._tenant
        watched = cache(lambda: by_number.names(connection, tenant, feed.watched_documents(self._ledger, tenant)))
        for position, source in states.policy_changes(connection, tenant, after, through):
            before, now = (states.policy_at(connection, tenant, source, at) for at in (position - 1, position))
            if not (before and now) or (_terms(now), now.editions) == (_terms(before), before.editions):
                continue
            time_us = states.time_at(connection, tenant, position)
            if _terms(now) != _terms(before):
                yield from (_Turn(time_us, position, number) for number, it in watched().items() if it.source == source)
            if its := sources_at(connection, tenant, position, {}).get(source):
                yield from self._of_editions(states.held(connection, tenant, its.number, position, time_us))

    def _judge(self, turn: _Turn) -> Iterator[Finding]:
        connection, tenant, document = self._connection, self._tenant, turn.document
        if turn.of_editions:
            source = by_number.names(connection, tenant, [document])[document].source
            for position, record in feed.watchers(self._ledger, tenant, document, turn.position, None):
                if (record.position or 0) < turn.position and (change := turn.of_editions(record)):
                    yield Finding(turn.time_us, position, record.id, document, source, change)
            return
        state = turn.lapsed or states.after_commit(connection, tenant, document, turn.position)
        is_new = state and turn.before and state.content != turn.before.content
        edited = self._edited(turn, state) if state and is_new else {}
        # Records are only read where they can matter: a much cited document is mostly edited elsewhere.
        has_same_terms = state and turn.before and state.terms == turn.before.terms
        only = sorted({passage for passage, _ in edited}) if has_same_terms else None
        if only == []:
            return
        source = by_number.names(connection, tenant, [document])[document].source
        policy = None if turn.lapsed else states.policy_at(connection, tenant, source, turn.position)
        for position, record in feed.watchers(self._ledger, tenant, document, turn.position, only):
            if (record.position or 0) < turn.position and (change := self._change(record, turn, state, policy, edited)):
                yield Finding(turn.time_us, position, record.id, document, source, change)

    def _edited(self, turn: _Turn, state: State) -> dict[Cited, Compared]:
        """Those of the watched passages that the new state no longer holds, or has with other fields."""
        watched = feed.watched_passages(self._ledger, self._tenant, turn.document, turn.position)
        pairs = [pair for pair in watched if pair not in self._found_edited]
        kept = by_number.kept(self._connection, self._tenant, (passage for passage, _ in pairs))
        if not (turn.before and self._has_other_fields(turn.before, state)):
            pairs = [pair for pair in pairs if pair[0] not in kept or kept[pair[0]].until <= turn.position]
        wanted = [(passage or self._lead(turn.document, version), version) for passage, version in pairs]
        now, *cited = hydrate(self._ledger, self._tenant, [(state.lead, state.since), *wanted])
        edited = {
            pair: (then, now)
            for pair, then in zip(pairs, cited, strict=True)
            if self._revisions.differ(then, now, whole=not pair[0])
        }
        self._found_edited.update(edited)
        return edited

    def _has_other_fields(self, before: State, state: State) -> bool:
        given = by_number.given_metadata(self._connection, self._tenant, [before.content, state.content])
        return given.get(before.content) != given.get(state.content)

    def _lead(self, document: int, version: int) -> int:
        state = states.state_at(self._connection, self._tenant, document, version)
        return state.lead if state else 0

    def _change(
        self, record: Record, turn: _Turn, state: State | None, policy: Policy | None, edited: dict[Cited, Compared]
    ) -> ChangeKind | None:
        settings = record.settings
        is_visible = state and policy and state.is_visible(policy, settings["principals"], turn.time_us)
        if state is None or not (turn.lapsed or is_visible):
            return "withdrawn"
        valid_at_us = settings["valid_at_us"]
        if not state.is_valid(
            max(turn.time_us, self._dated(settings["now_us"])) if valid_at_us is None else valid_at_us
        ):
            return "expired"
        if not (pairs := [each[1:] for each in record.citations if each[1:] in edited]):
            return None
        quote = self._quotation(record)
        if quote is None or any(self._revisions.differ(*edited[pair], quote=quote) for pair in pairs):
            return "edited"
        self._found_edited.difference_update(pairs)  # This record goes on watching them.
        return None

    def _quotation(self, record: Record) -> str | None:
        with suppress(NotFound):  # It has just expired.
            if record.body["versions"]["generator"] == "extractive":
                return quotation_in(log.load(self._ledger, self._tenant, record.id))
        return None
