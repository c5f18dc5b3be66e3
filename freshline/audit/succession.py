"""The feed's part for editions: which cited documents have given way, and to what.

It has no index, so it judges each pair alone: a cited document, and a version that has begun or come into effect.
"""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from functools import cached_property, lru_cache, partial
from itertools import takewhile
from typing import NamedTuple

from cachetools import LRUCache

from freshline.api.audit import ChangeKind
from freshline.clock import NEVER, to_day, to_us
from freshline.editions.families import OUT_OF_FORCE, Families, Verdict
from freshline.editions.keys import RELEASE, sought
from freshline.ledger import feed, revisions, states
from freshline.ledger.database import Connection
from freshline.ledger.ledger import Ledger
from freshline.ledger.records import Record
from freshline.ledger.sources import Policy, sources_at
from freshline.query.members import Kept, read_kept

_keys: LRUCache[tuple[str, str, int], list[int]] = LRUCache(200_000)
"""Of versions, by ledger, tenant and number."""
_lock = threading.Lock()
_END_US = to_us(date(9000, 1, 1))
_MOST_READ, _MOST_KIN = 50_000, 64

Pair = list[tuple[Kept, Policy]]


class Succession(NamedTuple):
    time_us: int
    position: int
    document: int
    pair: Pair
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
        self._by_source: dict[str, dict[int, list[int]]] = {}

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
                    pairs = [self._pair(it, new, position) for it in sorted(cited)]
                    if position == version and -new.member.document in self._cited:
                        pairs += self._pairs_of_marked(new, position)
                    found = (Succession(time_us, position, it[0][0].member.document, it) for it in pairs if it)
                    # A request may have asked about a later time.
                    yield from (it for it in found if it.verdict(time_us) or it.verdict(_END_US))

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

    def _pair(self, document: int, new: Kept, position: int) -> Pair:
        if document == new.member.document:
            return self._ruled([new], position)
        return self._ruled([*cited, new], position) if (cited := self._at(document, position)) else []

    def _pairs_of_marked(self, cited: Kept, position: int) -> list[Pair]:
        """A cited document whose marks have changed may give way to one that was there before."""
        member = cited.member
        if any(each.member.marks == member.marks for each in self._at(member.document, position - 1)):
            return []
        holding = self._holding(member.source)
        keys = {each for key in member.marks.keys if not key & RELEASE for each in sought(key)}
        versions = {it for key in keys if len(held := holding.get(key, ())) <= _MOST_KIN for it in held}
        others = sorted({each.member.document for each in self._read(versions)} - {member.document})
        return [self._ruled([cited, other], position) for each in others for other in self._at(each, position)]

    def _ruled(self, pair: list[Kept], position: int) -> Pair:
        return [(each, policy) for each in pair if (policy := self._policy(each.member.source, position))]

    def _at(self, document: int, position: int) -> list[Kept]:
        state = states.state_at(self._connection, self._tenant, document, position)
        return self._read({state.since}) if state else []

    def _holding(self, source: str) -> dict[int, list[int]]:
        """Its present versions by key, unless there are too many to read."""
        if source not in self._by_source:
            its = sources_at(self._connection, self._tenant, NEVER, {}).get(source)
            versions = states.current(self._connection, self._tenant, [its.number], _MOST_READ + 1) if its else []
            found = self._by_source[source] = defaultdict(list)
            for version, keys in self._keys_of(versions if len(versions) <= _MOST_READ else ()).items():
                for key in keys:
                    found[key].append(version)
        return self._by_source[source]

    def _keys_of(self, versions: Collection[int]) -> dict[int, list[int]]:
        mine = self._ledger.id, self._tenant
        with _lock:
            known = {version: _keys[*mine, version] for version in versions if (*mine, version) in _keys}
        new: dict[int, list[int]] = {version: [] for version in versions if version not in known}
        unread = list(new)
        for start in range(0, len(unread), 1_000):
            new |= {
                each.member.version: each.member.marks.keys for each in self._read(set(unread[start : start + 1_000]))
            }
        with _lock:
            _keys.update({(*mine, version): keys for version, keys in new.items()})
        return known | new

    @cached_property
    def _cited(self) -> dict[int, set[int]]:
        """The watched documents, by the keys under which they are found, and by their own numbers with a minus."""
        watched = feed.watched_versions(self._ledger, self._tenant)
        # One may have been renamed since, or have gained its marks.
        latest = revisions.latest_versions(self._connection, self._tenant, {each for each, _ in watched}, NEVER)
        watched += [(document, since) for document, (since, _) in latest.items()]
        known = self._keys_of({version for _, version in watched})
        found: dict[int, set[int]] = defaultdict(set)
        for document, version in watched:
            for key in (-document, *(sought(key)[0] if key & RELEASE else key for key in known[version])):
                found[key].add(document)
        return found

    def _read(self, versions: set[int]) -> list[Kept]:
        return [*read_kept(self._ledger, self._tenant, versions)]
