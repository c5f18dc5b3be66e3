"""Masks are reused only for the very snapshot, scope and stretch of time that they were computed for."""

import threading
from dataclasses import replace

from cachetools import LRUCache

from freshline.index.eligibility import Eligible, Scope, Work
from freshline.index.snapshot import Snapshot

_BYTES_PER_ROW = 8
_CAPACITY_BYTES = 256 * 2**20
_EARLIER_SCOPES = 16


def _size(entry: tuple[int, Eligible]) -> int:
    rows = sum(segment.size for segment in entry[1].snapshot.segments) + len(entry[1].version_of)
    return min(max(rows * _BYTES_PER_ROW, 2**19), _CAPACITY_BYTES)


class MaskCache:
    def __init__(self) -> None:
        self._entries: LRUCache[tuple[Snapshot, str], tuple[int, Eligible]] = LRUCache(_CAPACITY_BYTES, _size)
        self._earlier: LRUCache[tuple[str, str], Work] = LRUCache(_EARLIER_SCOPES)
        self._newest: dict[str, Snapshot] = {}
        self._lock = threading.Lock()

    def get(self, snapshot: Snapshot, scope: Scope) -> Eligible:
        name = repr(replace(scope, now_us=0))
        with self._lock:
            from_us, eligible = self._entries.get((snapshot, name), (0, None))
            earlier = self._earlier.get((snapshot.tenant, name))
        if eligible is None or not from_us <= scope.now_us < eligible.holds_until_us:
            eligible = Eligible(snapshot, scope, earlier)
            with self._lock:
                self._forget_before(snapshot)
                self._entries[snapshot, name] = (scope.now_us, eligible)
                self._earlier[snapshot.tenant, name] = eligible.work
        return eligible

    def _forget_before(self, snapshot: Snapshot) -> None:
        """So that masks do not keep replaced segments in memory."""
        newest = self._newest.get(snapshot.tenant)
        if newest is not snapshot and (newest is None or newest.position <= snapshot.position):
            self._newest[snapshot.tenant] = snapshot
            for key in [key for key in self._entries if key[0].tenant == snapshot.tenant]:
                del self._entries[key]
