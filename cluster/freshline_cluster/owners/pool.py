"""Reaching shards' owners.

A few standing owners divide the tenants' shared shards among them. A source's own shard gets an actor of its own, while
the cluster has cores for one. Until that answers, a standing owner stands in, so no write waits for a process to start.
"""

import random
import secrets
import threading
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError

from freshline.errors import FreshlineError, Unavailable
from freshline.retrying import Backoff
from freshline_cluster.launcher.runtime import NAMESPACE
from freshline_cluster.owners.actor import LANES, Owner
from freshline_core.config import Config
from freshline_core.layout import PROBE_SOURCE, PROBE_TENANT, SHARED, Shard, shards_of
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import Analysis, Policy, get_source
from freshline_core.shards.changes import Change, Result, Work
from freshline_core.shards.routing import Reply, Request, route
from freshline_core.shards.writer import Fenced
from freshline_core.telemetry import carrier

_BACKOFF = Backoff(0.02, 1)
_PATIENCE_S = 120
_CPUS_PER_STANDING_OWNER = 4
_OWN_ACTORS_PER_CPU = 2
_RECOUNT_S = 10

_Actor: Any = ray.remote(num_cpus=0, concurrency_groups=LANES)(Owner)  # type: ignore[call-overload]


class _Known(NamedTuple):
    handle: Any
    warmed: Any
    """Resolves once it has started; `None` once that has been seen."""


class Owners:
    """A `Committer`. It replaces an owner that has died and sends the request again, which is always safe."""

    def __init__(self, config: Config, ledger: Ledger) -> None:
        self._config, self._ledger = config, ledger
        self._known: dict[str, _Known] = {}
        self._full_until = 0.0
        self._lock = threading.Lock()

    def submit(self, tenant: str, source: str, work: Sequence[Work]) -> list[Result]:
        return self.send(tenant, source, get_source(self._ledger, tenant, source).policy, work).results if work else []

    def send(self, tenant: str, source: str, policy: Policy, work: Sequence[Work], key: str | None = None) -> Reply:
        """Shards work side by side, each through its requests in order. `key` names the batch across retries."""
        key, plan = key or secrets.token_hex(16), route(self._ledger, tenant, source, policy, work)
        calls: dict[int, list[tuple[list[int], _Call]]] = {}
        for shard, requests in plan.items():
            for turn, places in enumerate(requests):
                items = [work[place] for place in places]
                by_arrival = any(isinstance(item, Change) and item.revision is None for item in items)
                request = Request(source, policy.analysis, items, key if by_arrival else None, places, carrier())
                calls.setdefault(turn, []).append((places, _Call(self, (tenant, shard), tenant, shard, request)))
        results: dict[int, Result] = {}
        heads = []
        for turn, wave in calls.items():
            for _, call in wave:
                call.send()
            for _, call in calls.get(turn + 1, ()):
                call.prepare_elsewhere()
            for places, call in wave:
                reply = call.result(_PATIENCE_S)
                results.update(zip(places, reply.results, strict=True))
                heads.append(reply.head)
        head = max(heads, key=lambda each: each.position) if heads else self._ledger.head(self._ledger.tip(tenant))
        return Reply([results[place] for place in range(len(work))], head)

    def probe(self, tenant: str, source: str, work: Sequence[Work], timeout_s: float) -> Reply:
        """One of the source's owners commits this, in the canaries' tenant."""
        shard = random.choice(shards_of(source, get_source(self._ledger, tenant, source).policy.own_shards))
        call = _Call(self, (tenant, shard), PROBE_TENANT, SHARED, Request(PROBE_SOURCE, Analysis("en"), work))
        call.send()
        return call.result(timeout_s)

    def keep_standing(self) -> None:
        """Starts the standing owners, or keeps them from leaving."""
        for name in self._standing:
            if self._is_up(name):
                handle = self._reach(name).handle
                try:
                    with suppress(GetTimeoutError, RayTaskError):
                        ray.get(handle.warm.remote(), timeout=1)
                except RayError:
                    self.forget(name, handle)

    def owners_of(self, tenant: str, shard: Shard, *, start: bool) -> list[tuple[str, Any]]:
        """Those that are up, in the order in which they take the shard; or else the one to wait for."""
        first = zlib.crc32(f"{tenant}/{shard.source}".encode()) + shard.part
        names = [self._standing[(first + n) % len(self._standing)] for n in range(len(self._standing))]
        own = f"{self._prefix}{tenant}/{shard}"
        has_own = shard != SHARED and (own in self._known or (start and self._has_room_for(own)))
        ready = [name for name in [own] * has_own + names if self._is_up(name)]
        return [(name, self._reach(name).handle) for name in ready or names[:1]]

    def forget(self, name: str, handle: Any) -> None:
        with self._lock:
            if name in self._known and self._known[name].handle is handle:
                del self._known[name]

    @cached_property
    def _prefix(self) -> str:
        return f"owner {self._config.origin.launch[:8]} "

    @cached_property
    def _standing(self) -> list[str]:
        return [f"{self._prefix}#{number}" for number in range(max(_cpus() // _CPUS_PER_STANDING_OWNER, 2))]

    def _has_room_for(self, name: str) -> bool:
        if time.monotonic() < self._full_until:
            return False
        named: Any = ray.util.list_named_actors(all_namespaces=True)
        alive = {each["name"] for each in named if each["name"].startswith(self._prefix)} - set(self._standing)
        if name in alive or len(alive) < _cpus() * _OWN_ACTORS_PER_CPU:
            return True
        self._full_until = time.monotonic() + _RECOUNT_S
        return False

    def _is_up(self, name: str) -> bool:
        known = self._reach(name)
        if known.warmed is not None and ray.wait([known.warmed], timeout=0)[0]:
            try:
                with suppress(RayTaskError):  # It runs, and will say what is wrong when it is asked to commit.
                    ray.get(known.warmed)
            except RayError:
                self.forget(name, known.handle)
                return False
            with self._lock:
                self._known[name] = known = known._replace(warmed=None)
        return known.warmed is None

    def _reach(self, name: str) -> _Known:
        with self._lock:
            if name not in self._known:
                options = {"name": name, "namespace": NAMESPACE, "lifetime": "detached", "get_if_exists": True}
                handle = _Actor.options(**options).remote(self._config, name.removeprefix(self._prefix))
                self._known[name] = _Known(handle, handle.warm.remote())
            return self._known[name]


class _Call:
    def __init__(self, owners: Owners, by: tuple[str, Shard], tenant: str, shard: Shard, request: Request) -> None:
        self._owners, self._by, self._target, self._request = owners, by, (tenant, shard), request
        self._argument: Any = request

    def prepare_elsewhere(self) -> None:
        """While its owner commits the request before it."""
        if helpers := self._owners.owners_of(*self._by, start=False)[1:]:
            helper = random.choice(helpers)[1].prepare.options(concurrency_group="content")
            self._argument = helper.remote(self._target[0], self._request)

    def send(self) -> None:
        self._owner = self._owners.owners_of(*self._by, start=self._by == self._target)[0]
        lane = "withdrawals" if self._request.only_withdraws else "content"
        self._pending = self._owner[1].apply.options(concurrency_group=lane).remote(*self._target, self._argument)

    def result(self, patience_s: float) -> Reply:
        deadline, retries = time.monotonic() + patience_s, 0
        while (left_s := deadline - time.monotonic()) > 0:
            try:
                reply: Reply = ray.get(self._pending, timeout=left_s)
            except GetTimeoutError:
                break
            except RayTaskError as error:
                if not isinstance(error.cause, Fenced | RayError):  # The second is the death of a helper.
                    raise error.cause if isinstance(error.cause, FreshlineError) else error from None
            except RayError:
                self._owners.forget(*self._owner)
            else:
                return reply
            time.sleep(_BACKOFF.after(retries))
            retries, self._argument = retries + 1, self._request
            self.send()
        raise Unavailable(
            f"the owner of {self._request.source} has not answered in {patience_s:g} s; "
            "the write may still be committed, and is safe to repeat"
        )


def _cpus() -> int:
    return max(int(ray.cluster_resources().get("CPU", 1)), 1)
