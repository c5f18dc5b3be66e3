"""What the sources have to do with an abstention: a load in progress, a scan that fails, a time before they were read.

Only an abstention comes here. It speaks of sources that the caller may know of, and of documents that they may see.
"""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from freshline_core import access
from freshline_core.clock import NEVER, SECOND_US, to_datetime
from freshline_core.freshness.permissions import lapse
from freshline_core.freshness.scans import has_been_scanned, has_failed
from freshline_core.ledger.documents import current
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.passages import unembedded
from freshline_core.ledger.sources.policies import (
    OF_EVENTS,
    Source,
    as_source,
    created_us,
    first_confirmed,
    source_rows,
)
from freshline_core.ledger.sql.database import Connection, Row
from freshline_core.ledger.versions import states
from freshline_core.query.gate import Decision
from freshline_core.query.messages import Query, Retrieval
from freshline_core.query.visibility import Visibility

T = TypeVar("T")

_MOST_NAMED = 3
_PATIENCE_US = SECOND_US // 20
"""For looking past documents that the caller may not see."""
_NOTHING_THEN = (
    "there was nothing in scope at `as_of` that this caller may see, and it reaches back only to when a document was "
    "first read; ask about a later time, or check the token's principals and sources"
)


def explained(ledger: Ledger, query: Query, found: Retrieval, decision: Decision) -> str:
    """The reason, with any cause that lies in a source. What will pass comes before it, and a lasting flaw after."""
    rows = [row for row in source_rows(ledger, query.tenant) if query.sources is None or row.name in query.sources]
    usual = [decision.reason or ""]
    with ledger.database.read() as connection:
        if query.is_past:
            passing, lasting = [*_too_early(connection, query, found, rows)], []
            usual = usual if found.sees_any or found.hints else [_NOTHING_THEN]
        else:
            present = _Present(ledger, connection, query, found, [row for row in rows if row.name in found.sources])
            passing, lasting = [*present.loads()], [*present.failures(), *present.quarantines()]
    if decision.status == "stale-evidence":
        return "; ".join([*usual, *lasting[:_MOST_NAMED]])
    if (passing or lasting) and not found.sees_any:
        return "; ".join([*passing[:_MOST_NAMED], *lasting[:_MOST_NAMED], *found.hints])
    return "; ".join([*passing[:_MOST_NAMED], *usual, *lasting[:_MOST_NAMED]])


def _too_early(connection: Connection, query: Query, found: Retrieval, rows: list[Row]) -> Iterator[str]:
    if query.knows_sources and not found.position and (started_us := states.time_at(connection, query.tenant, 1)):
        yield (
            f"`as_of` is before Freshline first started, at {_when(started_us)}, and it knows nothing of that time; "
            "for what was in force then, set `valid_at` instead"
        )
        return
    for name, _, policy, *_ in map(as_source, rows):
        if rules := found.sources.get(name):
            if not (rules.is_pushed or rules.watermark_us):
                first = first_confirmed(connection, query.tenant, name)
                end = f"ended, at {_when(first.time_us)}" if first else "has ended"
                yield f"`as_of` is before the first scan of {name} {end}"
            continue
        is_known = query.knows_sources and policy.admits(query.principals)[0] and not policy.suspended
        if is_known and (added_us := created_us(connection, query.tenant, name)) > query.now_us:
            yield f"`as_of` is before {name} was added, at {_when(added_us)}"


def _when(time_us: int) -> str:
    """Rounded up, so that it will do as an `as_of`."""
    return f"{to_datetime(time_us + SECOND_US - 1):%Y-%m-%dT%H:%M:%SZ}"


class _Present:
    def __init__(self, ledger: Ledger, connection: Connection, query: Query, found: Retrieval, rows: list[Row]) -> None:
        self._clock, self._connection, self._query, self._found = ledger.clock, connection, query, found
        self._give_up_us = min(ledger.clock() + _PATIENCE_US, query.deadline_us)
        self._sources = {row.name: as_source(row) for row in rows}
        scanned = [row for row in rows if self._sources[row.name].policy.kind != "push"]
        self._failed = [row.name for row in scanned if has_failed(connection, row, query.now_us)]
        self._new = [row.name for row in scanned if row.name not in self._failed and not has_been_scanned(row)]

    def loads(self) -> Iterator[str]:
        for name in self._new:
            yield f"{name} is still loading, as its first scan has not ended; try again soon, or see `freshline status`"
        told = set(self._new)
        if (name := self._with_document("pending", told)) is not None:
            told.add(name)
            yield f"{name} is still loading, and some documents wait to be read; try again soon"
        if self._query.text and (name := self._without_vector(told)) is not None:
            yield f"{name} is still loading, and some passages are as yet found only by their words; try again soon"

    def failures(self) -> Iterator[str]:
        """Without the scan's own error, which may name any document."""
        for name in self._failed:
            yield f"{name} cannot be read, as its last scan failed; `freshline status` says why"

    def quarantines(self) -> Iterator[str]:
        if (name := self._with_document("failed", set())) is not None:
            yield f"documents of {name} cannot be read, and are quarantined; `freshline status` says why"

    def _with_document(self, state: str, but: set[str]) -> str | None:
        """A source that has one in this state for the caller. It is not indexed, so its own register decides.

        A rejected event may have meant to restrict its document, with an `allow` that was misspelt or unreadable.
        """
        query = self._query
        admits = {name: _surely_admits(source, query) for name, source in self._sources.items() if name not in but}
        for page in self._in_time(current.readers_of(self._connection, query.tenant, admits, state)):
            for name, allow in page:
                may_be_rejected = state == "failed" and self._sources[name].policy.kind in OF_EVENTS
                if allow is None and may_be_rejected and not query.knows_sources:
                    continue
                if access.admits_list(allow, admits[name], query.principals):
                    return name
        return None

    def _without_vector(self, but: set[str]) -> str | None:
        """A source in which the caller may see a passage that has none yet."""
        query, found = self._query, self._found
        names = sorted(self._sources.keys() - but)
        for page in self._in_time(unembedded.documents_of(self._connection, query.tenant, found.model, names)):
            if seen := Visibility(self._connection, query, found.position, is_auditor=False).documents([*page]):
                return min(page[document] for document in seen)
        return None

    def _in_time(self, pages: Iterable[T]) -> Iterator[T]:
        for page in pages:
            yield page
            if self._clock() > self._give_up_us:
                return


def _surely_admits(source: Source, query: Query) -> tuple[bool, bool]:
    """As `Policy.admits`, but no where an embargo or lapsed permissions might hide a document."""
    (by_default, if_listed), lapsed = source.policy.admits(query.principals), lapse(source, query.now_us)
    if source.policy.embargo:
        return False, False
    return by_default and lapsed.inherited_us == -NEVER, if_listed and lapsed.listed_us == -NEVER
