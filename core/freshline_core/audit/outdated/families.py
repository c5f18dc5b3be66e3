"""Versions and their kin, as one step of the feed reads them. It has no index, so it goes by the ledger."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from cachetools import LRUCache

from freshline.api.audit import ChangeKind
from freshline_core.clock import NEVER
from freshline_core.editions.families import Member
from freshline_core.editions.keys import RELEASE, sought
from freshline_core.ledger.answers.records import Record
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import Policy, sources_at
from freshline_core.ledger.sql.database import Connection
from freshline_core.ledger.versions import states
from freshline_core.query.editions.members import MarkedVersion, read_marked_versions

_keys: LRUCache[tuple[str, str, int], list[int]] = LRUCache(200_000)
"""Of versions, by ledger, tenant and number."""
_lock = threading.Lock()
_MOST_READ, _MOST_KIN = 50_000, 64

Ruled = tuple[MarkedVersion, Policy]


class Outdating(NamedTuple):
    """Something that has befallen a cited document through its editions."""

    time_us: int
    position: int
    document: int
    change: Callable[[Record], ChangeKind | None]


class FamilyReader:
    def __init__(self, ledger: Ledger, connection: Connection, tenant: str) -> None:
        self.ledger, self.connection, self.tenant = ledger, connection, tenant
        self._policy = lru_cache(64)(partial(states.policy_at, connection, tenant))
        self._by_source: dict[str, dict[int, list[int]]] = {}

    @cached_property
    def without_editions(self) -> dict[str, int]:
        """The numbers of such sources. Their documents replace nothing, and a table may change by the second."""
        sources = sources_at(self.connection, self.tenant, NEVER, {})
        return {name: each.number for name, each in sources.items() if not each.policy.has_editions}

    def read(self, versions: Collection[int]) -> list[MarkedVersion]:
        return [*read_marked_versions(self.ledger, self.tenant, set(versions))]

    def before(self, document: int, position: int) -> list[MarkedVersion]:
        """Its version before the commit that has this position, if it had one."""
        state = states.before_commit(self.connection, self.tenant, document, position)
        return self.read([state.since]) if state else []

    def after(self, document: int, position: int) -> list[MarkedVersion]:
        state = states.after_commit(self.connection, self.tenant, document, position)
        return self.read([state.since]) if state else []

    def ruled(self, versions: list[MarkedVersion], position: int) -> list[Ruled]:
        return [(each, policy) for each in versions if (policy := self._policy(each.member.source, position))]

    def namesakes(self, member: Member) -> set[int]:
        """The present versions in its source that may be of its family."""
        holding = self._holding(member.source)
        keys = {each for key in member.marks.keys if not key & RELEASE for each in sought(key)}
        return {it for key in keys if len(held := holding.get(key, ())) <= _MOST_KIN for it in held}

    def is_seen(self, version: Ruled, record: Record, time_us: int) -> bool:
        """Whether the record's request would find it at that time."""
        (marked, policy), settings = version, record.settings
        state = states.state_at(self.connection, self.tenant, marked.member.document, marked.member.version)
        if not (state and state.is_visible(policy, settings["principals"], time_us)):
            return False
        is_in_reach = not record.reach or marked.member.source in record.reach
        return is_in_reach and state.is_valid(settings["valid_at_us"] or time_us)

    def keys_of(self, versions: Collection[int]) -> dict[int, list[int]]:
        mine = self.ledger.id, self.tenant
        with _lock:
            known = {version: _keys[*mine, version] for version in versions if (*mine, version) in _keys}
        new: dict[int, list[int]] = {version: [] for version in versions if version not in known}
        unread = list(new)
        for start in range(0, len(unread), 1_000):
            new |= {each.member.version: each.member.marks.keys for each in self.read(unread[start : start + 1_000])}
        with _lock:
            _keys.update({(*mine, version): keys for version, keys in new.items()})
        return known | new

    def _holding(self, source: str) -> dict[int, list[int]]:
        """Its present versions by key, unless there are too many to read."""
        if source not in self._by_source:
            its = sources_at(self.connection, self.tenant, NEVER, {}).get(source)
            versions = states.current(self.connection, self.tenant, [its.number], _MOST_READ + 1) if its else []
            found = self._by_source[source] = defaultdict(list)
            for version, keys in self.keys_of(versions if len(versions) <= _MOST_READ else ()).items():
                for key in keys:
                    found[key].append(version)
        return self._by_source[source]
