"""Reaching shard owners. They start on demand, and leave when idle: each is a process."""

import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import ray
import sqlalchemy as sa
from ray.exceptions import GetTimeoutError, RayError, RayTaskError

from freshline.clock import SECOND_US
from freshline.config import Config
from freshline.errors import FreshlineError, Unavailable
from freshline.ledger.ledger import Ledger
from freshline.ledger.schema import owners
from freshline.ledger.sources import Policy, get_source
from freshline.shards.changes import Change, Result, Work
from freshline.shards.routing import Reply, Request, route
from freshline.shards.shard import Fenced
from freshline_cluster.launcher.runtime import NAMESPACE
from freshline_cluster.owner import CONCURRENCY, Owner

_PATIENCE_S = 120
_WARM_OWNERS = 6
_LONG_IDLE_US = 3_600 * SECOND_US
_SHORT_IDLE_US = 5 * SECOND_US

_Actor: Any = ray.remote(num_cpus=0)(Owner)


def _prefix(ledger: Ledger) -> str:
    return f"owner {ledger.id[:8]} "


class Owners:
    """A `Committer`. It replaces an owner that has died and sends the request again, which is always safe."""

    def __init__(self, config: Config, ledger: Ledger) -> None:
        self._config, self._ledger = config, ledger
        self._handles: dict[str, Any] = {}
        self._lock = threading.Lock()

    def submit(self, tenant: str, source: str, work: Sequence[Work]) -> list[Result]:
        return self.send(tenant, source, get_source(self._ledger, tenant, source).policy, work).results if work else []

    def send(self, tenant: str, source: str, policy: Policy, work: Sequence[Work], key: str | None = None) -> Reply:
        """Shards work side by side, each through its requests in order. `key` names the batch across retries."""
        key = key or secrets.token_hex(16)
        results: dict[int, Result] = {}
        heads = []
        plan = route(work, policy.shards)
        for turn, wave in enumerate(zip_longest(*plan.values())):
            calls = []
            for shard, places in zip(plan, wave, strict=True):
                if places:
                    items = [work[place] for place in places]
                    by_arrival = any(isinstance(item, Change) and item.revision is None for item in items)
                    request = Request(items, f"{key}/{turn}" if by_arrival else None)
                    calls.append((places, _Call(self, (tenant, source, shard), request, policy.language)))
            for places, call in calls:
                reply = call.result()
                results.update(zip(places, reply.results, strict=True))
                heads.append(reply.head)
        head = max(heads, key=lambda each: each.position) if heads else self._ledger.head(self._ledger.tip(tenant))
        return Reply([results[place] for place in range(len(work))], head)

    def warm(self, tenant: str, source: str) -> None:
        self.handle((tenant, source, 0)).warm.remote()

    def handle(self, shard: tuple[str, str, int], dead: Any = None) -> Any:
        name = _prefix(self._ledger) + "/".join(map(str, shard))
        with self._lock:
            if self._handles.get(name, dead) is dead:
                options = {"name": name, "namespace": NAMESPACE, "lifetime": "detached", "get_if_exists": True}
                self._handles[name] = _Actor.options(**options, max_concurrency=CONCURRENCY).remote(
                    self._config, *shard
                )
            return self._handles[name]


class _Call:
    def __init__(self, router: Owners, shard: tuple[str, str, int], request: Request, language: str) -> None:
        self._router, self._shard, self._arguments = router, shard, (request, language)
        self._deadline = time.monotonic() + _PATIENCE_S
        self._send(None)

    def result(self) -> Reply:
        pause_s = 0.0
        while (left_s := self._deadline - time.monotonic()) > 0:
            try:
                reply: Reply = ray.get(self._pending, timeout=left_s)
            except GetTimeoutError:
                break
            except RayTaskError as error:
                if not isinstance(error.cause, Fenced):
                    raise error.cause if isinstance(error.cause, FreshlineError) else error from None
            except RayError:
                pass
            else:
                return reply
            time.sleep(pause_s)
            pause_s = min(pause_s * 2 + 0.02, 1)
            self._send(self._handle)
        raise Unavailable(f"the owner of shard {self._shard[2]} of {self._shard[1]} does not answer")

    def _send(self, dead: Any) -> None:
        self._handle = self._router.handle(self._shard, dead)
        self._pending = self._handle.apply.remote(*self._arguments)


class Reaper:
    """Keeps the few most recently used owners warm, and ends the others soon after their last commit."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._first_seen_us: dict[str, int] = {}

    def reap(self) -> None:
        prefix, now_us = _prefix(self._ledger), self._ledger.clock()
        named: Any = ray.util.list_named_actors(all_namespaces=True)
        alive = [each["name"] for each in named if each["namespace"] == NAMESPACE and each["name"].startswith(prefix)]
        self._first_seen_us = {name: self._first_seen_us.get(name, now_us) for name in alive}
        with self._ledger.database.read() as connection:
            rows = connection.execute(sa.select(*owners.c["tenant", "source", "shard", "used_us"]))
            used_us = {f"{prefix}{tenant}/{source}/{shard}": at for tenant, source, shard, at in rows}
        by_use = sorted(
            ((max(used_us.get(name, 0), seen), name) for name, seen in self._first_seen_us.items()), reverse=True
        )
        warm = _WARM_OWNERS * sum(node["Alive"] for node in ray.nodes())  # type: ignore[no-untyped-call]
        for rank, (last_us, name) in enumerate(by_use):
            # One that has not committed yet is still starting, or busy with its first request.
            is_starting = used_us.get(name, 0) < self._first_seen_us[name] - _SHORT_IDLE_US
            idle_us = _LONG_IDLE_US if rank < warm else _SHORT_IDLE_US * (6 if is_starting else 1)
            if now_us - last_us > idle_us:
                with suppress(ValueError):
                    ray.kill(ray.get_actor(name, NAMESPACE))
