"""The feed's part for editions: which cited documents have given way, and to what.

It has no index, so it judges each pair alone: a cited document, and a version that has begun or come into effect.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from cachetools import LRUCache

from freshline.clock import to_day
from freshline.editions.families import OUT_OF_FORCE, Families, Member
from freshline.editions.keys import RELEASE, sought
from freshline.ledger import feed, states
from freshline.ledger.database import Connection
from freshline.ledger.evidence import read_marked
from freshline.ledger.ledger import Ledger
from freshline.ledger.records import Record
from freshline.query.members import as_member, ruled

_keys: LRUCache[tuple[str, str, int], list[int]] = LRUCache(200_000)
"""Of cited versions, by ledger, tenant and number."""
_lock = threading.Lock()


class Succession(NamedTuple):
    time_us: int
    position: int
    document: int
    by: Member
    """The document itself, where it has been marked or moved."""


def was_in_force(record: Record, document: int) -> bool:
    return any(
        record.edition_state(each.passage) not in OUT_OF_FORCE for each in record.cited if each.document == document
    )


class Successions:
    def __init__(self, ledger: Ledger, connection: Connection, tenant: str) -> None:
        self._ledger, self._connection, self._tenant = ledger, connection, tenant

    def among(self, turning: Iterator[list[states.Turning]]) -> Iterator[Succession]:
        releases: set[int] = set()
        for page in turning:
            members = {each.version: each for each in self._members({each.version for each in page})}
            for version, time_us, position in page:
                if new := members.get(version):
                    # One page tells of its release as well as all do.
                    own = [key for key in new.marks.keys if key not in releases]
                    releases.update(key for key in own if key & RELEASE)
                    cited = {it for key in own for each in sought(key) for it in self._cited.get(each, ())}
                    cited.update(self._cited.get(-new.document, ()))
                    yield from (
                        Succession(time_us, position, each, new)
                        for each in sorted(cited)
                        if self._gives_way(each, new, time_us, position)
                    )

    def is_seen(self, succession: Succession, record: Record) -> bool:
        """A successor that the caller could not see changes nothing for them."""
        by, settings, at = succession.by, record.settings, (self._connection, self._tenant)
        state = states.state_at(*at, by.document, by.version)
        policy = states.policy_at(*at, by.source, succession.position)
        is_shown = (
            state and policy and state.admits(policy, settings["principals"]) and state.is_valid(succession.time_us)
        )
        return bool(is_shown) and by.source in (settings["sources"] or [by.source]) and not settings["valid_at_us"]

    def _gives_way(self, document: int, new: Member, time_us: int, position: int) -> bool:
        state = states.state_at(self._connection, self._tenant, document, position)
        found = [new] if document == new.document else self._members({state.since}) if state else []
        pair = [
            member
            for each in dict.fromkeys([*found, new])
            if (policy := states.policy_at(self._connection, self._tenant, each.source, position))
            if (member := ruled(each, policy))
        ]
        if not pair or pair[0].document != document:
            return False
        verdict = Families.of(pair, to_day(time_us)).verdict(pair[0])
        # What it says of itself was found when it said so.
        is_news = document == new.document or verdict != Families.of(pair[:1], to_day(time_us)).verdict(pair[0])
        return is_news and verdict.state in OUT_OF_FORCE

    @cached_property
    def _cited(self) -> dict[int, set[int]]:
        """The watched documents, by the keys under which they are found, and by their own numbers with a minus."""
        watched, mine = feed.watched_versions(self._ledger, self._tenant), (self._ledger.id, self._tenant)
        with _lock:
            known = {version: _keys[*mine, version] for _, version in watched if (*mine, version) in _keys}
        new = {version for _, version in watched} - known.keys()
        known |= {version: [] for version in new} | {each.version: each.marks.keys for each in self._members(new)}
        with _lock:
            _keys.update({(*mine, version): known[version] for version in new})
        found: dict[int, set[int]] = defaultdict(set)
        for document, version in watched:
            for key in (-document, *(sought(key)[0] if key & RELEASE else key for key in known[version])):
                found[key].add(document)
        return found

    def _members(self, versions: set[int]) -> list[Member]:
        return [*filter(None, map(as_member, read_marked(self._ledger, self._tenant, versions)))]
