"""The part of the index that one process holds. Tenants load on first use, and leave when idle."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from cachetools import TTLCache

from freshline.errors import FreshlineError
from freshline_core.index.replicas import cache
from freshline_core.index.replicas.follower import Follower
from freshline_core.index.replicas.gather import Moved, Question, ScatterGather, Send, View, nowhere
from freshline_core.index.replicas.placement import Placement
from freshline_core.index.replicas.status import ReplicaStatus
from freshline_core.index.search.local_shards import LocalShards
from freshline_core.index.search.scope import Scope
from freshline_core.index.segments.manifest import Catalog, read_catalog
from freshline_core.index.snapshot import Snapshot
from freshline_core.layout import Shard
from freshline_core.ledger.index import manifests
from freshline_core.ledger.ledger import Ledger
from freshline_core.storage import Store

log = logging.getLogger(__name__)

WARM_TENANTS = 8
"""So many stay however idle they are: a service with a few tenants never makes a query wait for one to load."""
_IDLE_S = 60
_HOUSEKEEPING_S = 1
_SWEEP_S = 60
_RETRY_S = 5


class Replica:
    def __init__(
        self,
        ledger: Ledger,
        store: Store,
        folder: Path,
        load_model: Callable[[str], object] = str,
        send: Send = nowhere,
    ) -> None:
        self._ledger, self._store, self._folder, self._load_model, self._send = ledger, store, folder, load_model, send
        self.placement = Placement()
        self._lock = threading.Lock()
        self._followers: dict[str, Follower] = {}
        self._used: dict[str, float] = {}
        self._followed: dict[str, int] = {}
        self._failures: dict[str, tuple[str, float]] = {}
        """By tenant: why it could not be followed, and when to try again."""
        self._local_shards: TTLCache[tuple[str, frozenset[Shard]], LocalShards] = TTLCache(32, 1)
        """So that a query's later questions find the masks of its first."""
        self._housekeeping_at = self._sweep_at = 0.0

    def follower(self, tenant: str) -> Follower:
        with self._lock:
            self._used[tenant] = time.monotonic()
            return self._follower(tenant)

    def loaded(self, tenant: str) -> Snapshot | None:
        """As it stands, which may be behind the ledger."""
        return follower.snapshot if (follower := self._followers.get(tenant)) else None

    def corpus(self, now: Snapshot, snapshot: Snapshot, scope: Scope, left_s: float) -> ScatterGather:
        """Of `snapshot`, which is `now` or one of its earlier positions."""
        placement = self.placement
        elsewhere = {
            shard: [member for member in holders if member != placement.me]
            for shard, holders in placement.holders(now.tenant, now.catalog).items()
            if shard not in now.shards
        }
        if not all(elsewhere.values()):
            raise Moved("the shards are being placed anew; try again")
        view = View(secrets.token_hex(8), now.tenant, now.edition, snapshot.position, snapshot.model, scope)
        return ScatterGather(view, snapshot, elsewhere, self._send, left_s)

    def answer(self, question: Question) -> Any:
        """For another replica's query."""
        view, shards = question.view, question.shards
        with self._lock:
            local = self._local_shards.get((view.id, shards))
        if local is None:
            follower = self.follower(view.tenant)
            if (now := follower.current(shards)).edition != view.edition:
                follower.reopen()
                now = follower.current(shards)
            if now.edition != view.edition or not now.shards >= shards:
                raise Moved("the shards are being laid out anew; try again")
            local = LocalShards(follower.at(now, view.position, view.model), shards, view.scope)
            with self._lock:
                self._local_shards[view.id, shards] = local
        return getattr(local, question.method)(*question.arguments)

    def catch_up(self) -> bool:
        """The work that queries should not have to do. Returns whether anything had changed."""
        if time.monotonic() >= self._housekeeping_at:
            self._housekeeping_at = time.monotonic() + _HOUSEKEEPING_S
            self._keep_house()
        followers = self._followers.copy()
        with self._ledger.database.read() as connection:
            standing = manifests.standing(connection, followers)
        has_changed = False
        for tenant, (position, version) in standing.items():
            follower, (_, retry_at) = followers[tenant], self._failures.get(tenant, ("", 0))
            if (self._followed.get(tenant) != position or not follower.holds(version)) and retry_at <= time.monotonic():
                has_changed |= self._follow(tenant, follower, position, version)
        return has_changed

    def status(self, tenant: str) -> ReplicaStatus:
        follower = self._followers.get(tenant)
        snapshot = follower.snapshot if follower else None
        shards = [str(shard) for shard in snapshot.shards] if snapshot else []
        return ReplicaStatus(
            self.placement.me,
            shards,
            sorted(follower.damaged) if follower else [],
            self._failures.get(tenant, (None,))[0],
        )

    def reconcile(self, tenant: str) -> int:
        """How many passages it had wrong. A tenant that is not loaded stays so."""
        return follower.reconcile() if (follower := self._followers.get(tenant)) else 0

    def _follower(self, tenant: str) -> Follower:
        if tenant not in self._followers:
            assigned = partial(self._assigned, tenant)
            self._followers[tenant] = Follower(
                self._ledger, self._store, self._folder, tenant, assigned, self._load_model
            )
        return self._followers[tenant]

    def _assigned(self, tenant: str, catalog: Catalog) -> list[Shard]:
        return self.placement.mine(tenant, catalog)

    def _follow(self, tenant: str, follower: Follower, position: int, version: int) -> bool:
        try:
            if not follower.holds(version):
                follower.reopen()
            follower.current()
            follower.merge_tail()
        except Exception as error:  # It stays with this tenant. Only Freshline's own messages are free of text.
            cause = str(error) if isinstance(error, FreshlineError) else f"an unexpected {type(error).__name__}"
            log.warning("the index of tenant %s cannot follow the ledger: %s", tenant, cause)
            self._failures[tenant] = (cause, time.monotonic() + _RETRY_S)
            return False
        self._failures.pop(tenant, None)
        self._followed[tenant] = position
        return True

    def _keep_house(self) -> None:
        now = time.monotonic()
        with self._lock:
            self._local_shards.expire()
            by_use = sorted(self._followers, key=lambda tenant: self._used.get(tenant, 0), reverse=True)
            idle = [tenant for tenant in by_use[WARM_TENANTS:] if self._used.get(tenant, -_IDLE_S) <= now - _IDLE_S]
            for tenant in idle:
                for known in (self._followers, self._used, self._followed, self._failures):
                    known.pop(tenant, None)
        for tenant in idle:
            cache.forget(self._folder, tenant)
        if len(self._followers) < WARM_TENANTS:
            self._load_latest()
        if now >= self._sweep_at:
            self._sweep_at = now + _SWEEP_S
            cache.sweep(self._ledger, self._folder)

    def _load_latest(self) -> None:
        with self._ledger.database.read() as connection:
            for tenant in manifests.latest_tenants(connection, WARM_TENANTS):
                is_wanted = tenant not in self._followers and len(self._followers) < WARM_TENANTS
                if is_wanted and (
                    not self.placement.members or self.placement.expects(tenant, read_catalog(connection, tenant))
                ):
                    with self._lock:
                        self._follower(tenant)
