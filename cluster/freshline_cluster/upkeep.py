"""Deciding when purging, compaction and retention are due for each tenant, and keeping its failures to itself."""

from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal

import ray

from freshline.clock import SECOND_US
from freshline.config import Config, RetentionConfig
from freshline.index.due import due
from freshline.ledger import erasures
from freshline.ledger.ledger import Ledger
from freshline.shards.growth import APART_FROM_PASSAGES, grow
from freshline.storage import Store
from freshline_cluster import priority
from freshline_cluster.attempts import Attempts, cause_of
from freshline_cluster.context import Context

Chore = tuple[str, Literal["compaction", "retention"]]
"""By tenant."""

_ATTENTIVE_US = 10 * SECOND_US
"""A tenant is looked at in every step for this long after a commit, and otherwise in its turn."""
_TURNS_PER_STEP = 20
_TURN_US = 10 * SECOND_US
_FIRST_EXPIRY_US = 120 * SECOND_US


class Upkeep:
    def __init__(
        self,
        ledger: Ledger,
        store: Store,
        retention: Callable[[], RetentionConfig],
        purge: Callable[[str], object],
        do_chores: Callable[[list[Chore]], Mapping[Chore, str | None]],
    ) -> None:
        """`do_chores` gives the cause of each that failed."""
        self._ledger, self._store, self._retention = ledger, store, retention
        self._purge, self._do_chores, self._attempts = purge, do_chores, Attempts(ledger)
        self._turns: deque[str] = deque()
        self._round_us = 0
        self._expiry_us = ledger.clock() + min(self._expiry_period_us(), _FIRST_EXPIRY_US)
        self._sized: dict[str, int] = {}

    def step(self) -> float:
        attempts, tips = self._attempts, self._ledger.tips()
        for tenant in {erasure.tenant for erasure in erasures.unfinished(self._ledger)}:
            attempts.run(tenant, "purge", partial(self._purge, tenant))
        now_us = self._ledger.clock()
        if not self._turns and abs(now_us - self._round_us) > _TURN_US:
            self._turns, self._round_us = deque(tips), now_us
        in_turn = {self._turns.popleft() for _ in range(min(_TURNS_PER_STEP, len(self._turns)))}
        chores: list[Chore] = [
            (tenant, "compaction")
            for tenant, tip in tips.items()
            if tenant in in_turn or now_us - tip.time_us < _ATTENTIVE_US
            if attempts.run(tenant, "upkeep", partial(self._needs_compaction, tenant, tip.passages, tenant in in_turn))
        ]
        if now_us >= self._expiry_us:
            self._expiry_us = now_us + self._expiry_period_us()
            chores += [(tenant, "retention") for tenant in tips]
        if chores := [chore for chore in chores if attempts.may_run(*chore)]:
            for chore, cause in self._do_chores(chores).items():
                attempts.note(*chore, cause)
        return 0.5

    def _needs_compaction(self, tenant: str, passages: int, check_files: bool) -> bool:
        if passages >= max(APART_FROM_PASSAGES, self._sized.get(tenant, 0) * 1.1):
            grow(self._ledger, tenant)
            self._sized[tenant] = passages
        return due(self._ledger, self._store, tenant, check_files=check_files)

    def _expiry_period_us(self) -> int:
        halves_s = (max(each / 2, 2) for each in dict(self._retention()).values() if each)
        return int(min([3_600, *halves_s]) * SECOND_US)


def do_chores(ledger: Ledger, store: Store, retention: RetentionConfig, chores: list[Chore]) -> dict[Chore, str | None]:
    # Imported here, so that the scheduler does not carry FAISS.
    from freshline.audit.retention import expire
    from freshline.index.compaction import collect, compact

    def do(tenant: str, chore: str) -> None:
        if chore == "retention":
            expire(ledger, store, retention, tenant)
        else:
            compact(ledger, store, tenant)
            collect(ledger, store, tenant)

    return {chore: cause_of(chore[1], partial(do, *chore)) for chore in chores}


def do_chores_in_own_process(config: Config, chores: list[Chore]) -> Mapping[Chore, str | None]:
    """It has the lowest priority, and gives its memory back when it ends."""
    try:
        outcomes: Mapping[Chore, str | None] = ray.get(_task.remote(config, chores))
    except ray.exceptions.RayError as error:
        if len(chores) == 1:
            return {chores[0]: f"its process died ({type(error).__name__})"}
        return {chore: do_chores_in_own_process(config, [chore])[chore] for chore in chores}
    return outcomes


def _upkeep(config: Config, chores: list[Chore]) -> dict[Chore, str | None]:
    priority.lower(priority.BACKGROUND)
    context = Context(config)
    return do_chores(context.ledger, context.store, config.retention, chores)


_task: Any = ray.remote(num_cpus=0, max_calls=1, max_retries=0)(_upkeep)
