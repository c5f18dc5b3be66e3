"""The feed's part for editions: which cited documents have given way, and to what.

It has no index, so it judges each pair alone: a cited document, and a version that has begun or come into effect.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from functools import cached_property, lru_cache, partial
from itertools import takewhile
from typing import NamedTuple

from cachetools import LRUCache

from freshline.api.audit import ChangeKind
from freshline.clock import to_day, to_us
from freshline.editions.families import OUT_OF_FORCE, Families, Verdict
from freshline.editions.keys import RELEASE, sought
from freshline.ledger import feed, states
from freshline.ledger.database import Connection
from freshline.ledger.ledger import Ledger
from freshline.ledger.records import Record
from freshline.ledger.sources import Policy
from freshline.query.members import Kept, read_kept

_keys: LRUCache[tuple[str, str, int], list[int]] = LRUCache(200_000)
"""Of cited versions, by ledger, tenant and number."""
_lock = threading.Lock()
_END_US = to_us(date(9000, 1, 1))


class Succession(NamedTuple):
    time_us: int
    position: int
    document: int
    pair: list[tuple[Kept, Policy]]
    """The document, and then the other, unless it has itself been marked or moved."""

    def verdict(self, at_us: int) -> Verdict | None:
        """If it is not current, and this is why. What it says of itself was found when it said so."""
        pair = [*filter(None, (each.at(at_us, policy) for each, policy in self.pair))]
        if len(pair) < len(self.pair):
            return None
        verdict, own = (Families.of(each, to_day(at_us)).verdict(pair[0]) for each in (pair, pair[:1]))
        return verdict if verdict.state != "current" and (len(pair) == 1 or verdict != own) else None


def has_given_way(record: Record, document: int, state: str, has_successor: bool) -> bool:
    """Whether it stands lower than when it was cited."""
    cited = (record.editions.get(each.passage, ["current", None]) for each in record.cited if each.document == document)
    return state != "current" and any(
        then in ("current", "behind")
        or (state in OUT_OF_FORCE and then not in OUT_OF_FORCE)
        or (has_successor and not successor and state != "future")
        for then, successor, *_ in cited
    )


class Successions:
    def __init__(self, ledger: Ledger, connection: Connection, tenant: str) -> None:
        self._ledger, self._connection, self._tenant = ledger, connection, tenant
        self._policy = lru_cache(64)(partial(states.policy_at, connection, tenant))

    def among(self, turning: Iterator[list[states.Turning]]) -> Iterator[Succession]:
        releases: set[int] = set()
        for page in takewhile(lambda _: self._cited, turning):
            kept = {each.member.version: each for each in self._read({each.version for each in page})}
            for version, time_us, position in page:
                if new := kept.get(version):
                    # One page tells of its release as well as all do.
                    own = [key for key in new.member.marks.keys if key not in releases]
                    releases.update(key for key in own if key & RELEASE)
                    cited = {it for key in own for each in sought(key) for it in self._cited.get(each, ())}
                    cited.update(self._cited.get(-new.member.document, ()))
                    found = (Succession(time_us, position, it, self._pair(it, new, position)) for it in sorted(cited))
                    # A request may have asked about a later time.
                    yield from (it for it in found if it.pair and (it.verdict(time_us) or it.verdict(_END_US)))

    def change(self, succession: Succession, record: Record) -> ChangeKind | None:
        """A successor that the caller could not see changes nothing for them."""
        (time_us, _, document, pair), settings = succession, record.settings
        at_us, (by, policy) = settings["valid_at_us"] or time_us, pair[-1]
        verdict = succession.verdict(at_us)
        if not (verdict and has_given_way(record, document, verdict.state, verdict.in_force is not None)):
            return None
        state = states.state_at(self._connection, self._tenant, by.member.document, by.member.version)
        if not (state and state.admits(policy, settings["principals"]) and state.is_valid(at_us)):
            return None
        if (policy.embargo and state.is_secret(time_us)) or by.member.source not in (
            record.reach or [by.member.source]
        ):
            return None
        return "expired" if pair[0][0].window.is_over(at_us) else "superseded"

    def _pair(self, document: int, new: Kept, position: int) -> list[tuple[Kept, Policy]]:
        pair = [new]
        if document != new.member.document:
            state = states.state_at(self._connection, self._tenant, document, position)
            if not (state and (cited := self._read({state.since}))):
                return []
            pair = [*cited, new]
        return [(each, policy) for each in pair if (policy := self._policy(each.member.source, position))]

    @cached_property
    def _cited(self) -> dict[int, set[int]]:
        """The watched documents, by the keys under which they are found, and by their own numbers with a minus."""
        watched, mine = feed.watched_versions(self._ledger, self._tenant), (self._ledger.id, self._tenant)
        with _lock:
            known = {version: _keys[*mine, version] for _, version in watched if (*mine, version) in _keys}
        new = {version for _, version in watched} - known.keys()
        known |= {version: [] for version in new} | {it.member.version: it.member.marks.keys for it in self._read(new)}
        with _lock:
            _keys.update({(*mine, version): known[version] for version in new})
        found: dict[int, set[int]] = defaultdict(set)
        for document, version in watched:
            for key in (-document, *(sought(key)[0] if key & RELEASE else key for key in known[version])):
                found[key].add(document)
        return found

    def _read(self, versions: set[int]) -> list[Kept]:
        return [*read_kept(self._ledger, self._tenant, versions)]
