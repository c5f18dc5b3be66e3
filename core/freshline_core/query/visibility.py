"""Whose changes a caller may see, and which of their earlier texts."""

from collections.abc import Collection
from typing import NamedTuple

from freshline_core import access
from freshline_core.index.search.eligibility import Access
from freshline_core.index.search.filters import compile_filters
from freshline_core.index.segments.reader import read_numbered
from freshline_core.ledger.encryption.sealed import Fields
from freshline_core.ledger.sources.policies import Policy, sources_at
from freshline_core.ledger.sql.database import Connection
from freshline_core.ledger.versions import revisions, states
from freshline_core.query.messages import Query


class Seen(NamedTuple):
    """A document's present version, or the last of one that is deleted."""

    version: int
    lead: int
    deleted_at: int | None


class Visibility:
    def __init__(self, connection: Connection, query: Query, position: int, is_auditor: bool) -> None:
        self.connection, self.query, self.position, self._is_auditor = connection, query, position, is_auditor
        known = sources_at(connection, query.tenant, position, {})
        self._access = Access(known, query.scope)
        self._filter = compile_filters(query.filters) if query.filters else None
        self.sources = {each.number: each for each in known.values() if self._access.in_scope[each.number]}

    def documents(self, numbers: Collection[int]) -> dict[int, Seen]:
        """Those that a search could serve. No reader can read a deleted one, so only auditors learn of those."""
        query = self.query
        latest = revisions.latest_versions(self.connection, query.tenant, numbers, self.position)
        ends = {since: until if until <= self.position else None for since, until in latest.values()}
        wanted = [since for since, end in ends.items() if end is None or self._is_auditor]
        if not wanted or not len(versions := read_numbered(self.connection, query.tenant, wanted)):
            return {}
        mask = self._access.permitted(versions)
        if (lapsed := self._access.lapsed(versions)) is not None:
            mask &= ~lapsed
        if self._filter:
            mask &= self._filter(versions)
        if not query.any_validity:
            mask &= access.is_valid(versions.valid_from_us, versions.valid_until_us, query.at_us)
        rows = zip(*(each[mask].tolist() for each in (versions.document, versions.number, versions.lead)), strict=True)
        return {document: Seen(number, lead, ends[number]) for document, number, lead in rows}

    def shows_earlier(self, version: Fields) -> bool:
        """The text of a version that has been replaced."""
        is_open = self.sources[version["source"]].policy.history == "readers"
        return self._is_auditor or (is_open and self._could_read(version))

    def knows_of(self, version: Fields) -> bool:
        """Whether they may learn that it was edited, without a word of it."""
        return self._is_auditor or self._could_read(version)

    def _could_read(self, version: Fields) -> bool:
        """At the last moment at which it was served."""
        tenant, source, end = self.query.tenant, self.sources[version["source"]], version["until"]
        policy: Policy | None = source.policy
        if end <= source.position:
            policy = states.policy_at(self.connection, tenant, source.name, end - 1)
        state = states.State(**{name: version.get(name, 0) for name in states.State._fields})
        if policy is None or not state.admits(policy, self.query.principals):
            return False
        if not (policy.embargo or source.policy.embargo) or end > self.position:
            return True
        return not state.is_embargoed(True, min(states.time_at(self.connection, tenant, end), self.query.now_us))
