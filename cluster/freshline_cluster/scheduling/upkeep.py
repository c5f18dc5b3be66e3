"""Deciding when purging, compaction and retention are due for each tenant, and keeping its failures to itself."""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import Any, Literal

import ray

from freshline_cluster import priority
from freshline_cluster.context import Context
from freshline_cluster.scheduling.attempts import Attempts, cause_of
from freshline_core.clock import SECOND_US, spell
from freshline_core.config import Config, RetentionConfig
from freshline_core.index.publishing.due import due
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.removal import erasures
from freshline_core.shards.growth import APART_FROM_PASSAGES, grow
from freshline_core.storage import Store

Chore = tuple[str, Literal["compaction", "retention"]]
"""By tenant."""

_ATTENTIVE_US = 10 * SECOND_US
"""A tenant is attended to for this long after a commit, and otherwise looked at in its turn."""
_ATTENTION_US = 2 * SECOND_US
"""Not in every step, as counting a busy tenant's tail takes tens of milliseconds."""
_TURNS_PER_STEP = 20
_TURN_US = 10 * SECOND_US
_FIRST_EXPIRY_US = 120 * SECOND_US
_STEP_S = 0.5
_FIRST_TIMEOUT_S = 3_600
"""Doubled for a chore each time that it runs out, so that the largest tenant's is done in the end."""
_IDLE_S, _BUSY_IDLE_S = 2, 60
"""The second holds where the last process was needed again within it, since a start costs seconds of CPU."""


class Upkeep:
    def __init__(
        self,
        ledger: Ledger,
        store: Store,
        retention: Callable[[], RetentionConfig],
        purge: Callable[[str], object],
        do_chore: Callable[[Chore], str | None],
    ) -> None:
        """`do_chore` gives the cause, if it fails."""
        self._ledger, self._store, self._retention = ledger, store, retention
        self._purge, self._do_chore, self._attempts = purge, do_chore, Attempts(ledger)
        self._turns: deque[str] = deque()
        self._round_us = self._attended_us = 0
        self._expiry_us = ledger.clock() + min(self._expiry_period_us(), _FIRST_EXPIRY_US)
        self._sized: dict[str, int] = {}
        self._thread = ThreadPoolExecutor(1, "chores")

    def step(self) -> float:
        self._purge_all()
        attempts, tips, now_us = self._attempts, self._ledger.tips(), self._ledger.clock()
        if not self._turns and abs(now_us - self._round_us) > _TURN_US:
            self._turns, self._round_us = deque(tips), now_us
        in_turn = {self._turns.popleft() for _ in range(min(_TURNS_PER_STEP, len(self._turns)))}
        if is_attending := abs(now_us - self._attended_us) >= _ATTENTION_US:
            self._attended_us = now_us
        chores: list[Chore] = [
            (tenant, "compaction")
            for tenant, tip in tips.items()
            if tenant in in_turn or (is_attending and abs(now_us - tip.time_us) < _ATTENTIVE_US)
            if attempts.run(tenant, "upkeep", partial(self._needs_compaction, tenant, tip.passages, tenant in in_turn))
        ]
        if not 0 < self._expiry_us - now_us <= self._expiry_period_us():  # It is due, or the clock was set back.
            self._expiry_us = now_us + self._expiry_period_us()
            chores += [(tenant, "retention") for tenant in tips]
        for chore in chores:
            if attempts.may_run(*chore):
                self._do(chore)
        return _STEP_S

    def _do(self, chore: Chore) -> None:
        """Other tenants are purged meanwhile. Its own has to wait, as it may still write a file with the document."""
        running = self._thread.submit(self._do_chore, chore)
        while not wait([running], _STEP_S).done:
            cause_of("purge", partial(self._purge_all, but=chore[0]))
        self._attempts.note(*chore, running.result())
        self._purge_all()

    def _purge_all(self, but: str | None = None) -> None:
        for tenant in {erasure.tenant for erasure in erasures.unfinished(self._ledger)} - {but}:
            self._attempts.run(tenant, "purge", partial(self._purge, tenant))

    def _needs_compaction(self, tenant: str, passages: int, check_files: bool) -> bool:
        if passages >= max(APART_FROM_PASSAGES, self._sized.get(tenant, 0) * 1.1):
            grow(self._ledger, tenant)
            self._sized[tenant] = passages
        return due(self._ledger, self._store, tenant, check_files=check_files)

    def _expiry_period_us(self) -> int:
        halves_s = (max(each / 2, 2) for each in dict(self._retention()).values() if each)
        return int(min([3_600, *halves_s]) * SECOND_US)


def do_chore(ledger: Ledger, store: Store, retention: RetentionConfig, chore: Chore) -> str | None:
    # Imported here, so that the scheduler does not carry FAISS.
    from freshline_core.audit.erasure.retention import expire
    from freshline_core.index.publishing.compaction import collect, compact

    tenant, task = chore

    def do() -> None:
        if task == "retention":
            expire(ledger, store, retention, tenant)
        else:
            compact(ledger, store, tenant)
            collect(ledger, store, tenant)

    return cause_of(task, do)


class _Worker:
    def __init__(self, config: Config) -> None:
        priority.lower(priority.BACKGROUND)
        self._context = Context(config)

    def do(self, retention: RetentionConfig, chore: Chore) -> str | None:
        return do_chore(self._context.ledger, self._context.store, retention, chore)


class _OwnProcess:
    """It has the lowest priority, and ends soon after a run of chores, which gives its memory back."""

    def __init__(self) -> None:
        self._actor: Any = None
        self._lock, self._timeouts = threading.Lock(), Counter[Chore]()
        self._idle, self._idle_s, self._ended_at = threading.Timer(_IDLE_S, self._rest), _IDLE_S, -math.inf

    def __call__(self, config: Config, chore: Chore) -> str | None:
        with self._lock:
            self._idle.cancel()
            if not self._actor:
                self._idle_s = _BUSY_IDLE_S if time.monotonic() - self._ended_at < _BUSY_IDLE_S else _IDLE_S
            cause = self._do(config, chore)
            self._idle = threading.Timer(self._idle_s, self._rest)
            self._idle.start()
        return cause

    def _do(self, config: Config, chore: Chore) -> str | None:
        self._actor, timeout_s = self._actor or _Actor.remote(config), _FIRST_TIMEOUT_S * 2 ** self._timeouts[chore]
        try:
            cause: str | None = ray.get(self._actor.do.remote(config.retention, chore), timeout=timeout_s)
        except ray.exceptions.GetTimeoutError:
            self._timeouts[chore] += 1
            cause = f"it was stopped after {spell(timeout_s)}, and is tried again with twice as long"
            self._end()
        except ray.exceptions.RayError as error:
            cause = f"its process died ({type(error).__name__})"
            self._end()
        return cause

    def _rest(self) -> None:
        with self._lock:
            self._end()

    def _end(self) -> None:
        if self._actor:
            ray.kill(self._actor)
            self._ended_at = time.monotonic()
        self._actor = None


_Actor: Any = ray.remote(num_cpus=0)(_Worker)
do_chore_in_own_process = _OwnProcess()
