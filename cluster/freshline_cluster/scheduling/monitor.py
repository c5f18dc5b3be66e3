"""Runs each source's canary and reconciliation when they are due, and notes their results on it."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

import httpx

from freshline.api.status import Reconciliation
from freshline_cluster.scheduling import canary
from freshline_cluster.scheduling.attempts import Attempts
from freshline_cluster.scheduling.watcher import Watcher
from freshline_core.background import KeyedPool
from freshline_core.clock import SECOND_US, to_datetime, to_us
from freshline_core.config import Config
from freshline_core.layout import PROBE_TENANT
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import note, source_rows
from freshline_core.ledger.sql.database import Row
from freshline_core.shards.changes import Work
from freshline_core.shards.routing import Reply
from freshline_pipelines.scanning import canaries

SAMPLE_DOCUMENTS = 50
CANARIES_PER_INTERVAL = 60
"""Each is written to the ledger, so beyond this many sources they take turns."""
_FAILED_CANARY_RETRY_S = 15
_LOOK_AGAIN_S = 3


class Monitor:
    def __init__(
        self,
        ledger: Ledger,
        config: Callable[[], Config],
        watchers: Mapping[str, Watcher],
        http: httpx.Client,
        probe: Callable[[str, str, Sequence[Work], float], Reply],
        reconcile_index: Callable[[str], int],
    ) -> None:
        self._ledger, self._config, self._watchers = ledger, config, watchers
        self._http, self._probe, self._reconcile_index = http, probe, reconcile_index
        self._probing, self._reconciling = KeyedPool("canaries", CANARIES_PER_INTERVAL), KeyedPool("reconciliation", 4)
        self._attempts = Attempts(ledger)
        self._started_us = self._allowed_us = ledger.clock()
        self._allowance = float(CANARIES_PER_INTERVAL)
        self._is_serving = False
        self._due_since_us: dict[tuple[str, str], int] = {}

    def loops(self) -> dict[str, Callable[[], float]]:
        return {"canaries": self.canaries, "reconciliation": self.reconciliation}

    def canaries(self) -> float:
        """Starts one at most: for the newest source that has had none, or else the one that has waited longest."""
        if (interval_s := self._config().monitoring.canary_interval) is None:
            return _LOOK_AGAIN_S
        now_us = self._ledger.clock()
        earned = (now_us - self._allowed_us) / SECOND_US / interval_s * CANARIES_PER_INTERVAL
        self._allowance, self._allowed_us = min(self._allowance + max(earned, 0), CANARIES_PER_INTERVAL), now_us
        due = {(row.tenant, row.name): row for row in self._sources() if self._is_canary_due(row, interval_s)}
        self._due_since_us = {key: self._due_since_us.get(key, now_us) for key in due}
        if not due or self._allowance < 1:
            return min(interval_s, _LOOK_AGAIN_S)
        if self._has_started():
            self._allowance -= 1
            key = max(due, key=lambda key: self._due_since_us[key] * (-1 if due[key].canary else 1))
            self._probing.start(key, partial(self._run_canary, due[key], interval_s))
        return min(interval_s / 10, 1)

    def reconciliation(self) -> float:
        if (interval_s := self._config().monitoring.reconcile_interval) is None:
            return _LOOK_AGAIN_S
        due = [row for row in self._sources() if self._age_s(row.reconciliation, self._started_us) >= interval_s]
        for tenant, rows in itertools.groupby(due, lambda row: row.tenant):
            reconcile = partial(self._reconcile, tenant, list(rows))
            self._reconciling.start(tenant, partial(self._attempts.run, tenant, "reconciliation", reconcile))
        return min(interval_s, 60)

    def _run_canary(self, row: Row, interval_s: float) -> None:
        lane = canary.WritePath(
            self._ledger.opaque("canary", row.tenant, row.name), partial(self._probe, row.tenant, row.name)
        )
        if watcher := self._watcher(row):
            patience_s = min(row.policy["freshness"]["objective"], max(interval_s, canary.TIMEOUT_S))
            lane = lane._replace(takes_a_turn=partial(watcher.takes_a_turn, patience_s))
            if watcher.connector.canary_locator and row.watermark_us:  # A first load is not late.
                id, objective_s = (
                    canaries.id_of(self._ledger, row.tenant, row.name),
                    row.policy["freshness"]["objective"],
                )
                lane = lane._replace(in_source=canary.InSource(watcher.connector.write_canary, id, objective_s))
        result = canary.run_canary(self._ledger, self._http, lane)
        note(self._ledger, row.tenant, row.name, canary=result.model_dump(mode="json"))

    def _reconcile(self, tenant: str, rows: list[Row]) -> None:
        index_drift = self._reconcile_index(tenant)
        for row in rows:
            watcher = self._watcher(row)
            sampled, drift = watcher.reconcile(SAMPLE_DOCUMENTS) if watcher else (0, 0)
            at = to_datetime(self._ledger.clock())
            result = Reconciliation(at=at, sampled=sampled, source_drift=drift, index_drift=index_drift)
            note(self._ledger, tenant, row.name, reconciliation=result.model_dump(mode="json"))

    def _watcher(self, row: Row) -> Watcher | None:
        return self._watchers.get(row.name) if row.policy["declared"] else None

    def _is_canary_due(self, row: Row, interval_s: float) -> bool:
        has_failed = row.canary and not row.canary["ok"]
        wait_s = min(interval_s, _FAILED_CANARY_RETRY_S) if has_failed else interval_s
        return self._age_s(row.canary, 0) >= wait_s and self._probing.is_free((row.tenant, row.name))

    def _sources(self) -> list[Row]:
        return [row for row in source_rows(self._ledger) if row.tenant != PROBE_TENANT]

    def _age_s(self, result: dict[str, Any] | None, otherwise_us: int) -> float:
        at_us = to_us(datetime.fromisoformat(result["at"])) if result else otherwise_us
        return abs(self._ledger.clock() - at_us) / SECOND_US  # The clock may have been set back.

    def _has_started(self) -> bool:
        """A service that is still starting is not late."""
        if not self._is_serving:
            try:
                self._is_serving = self._http.get("/readyz").is_success
            except httpx.HTTPError:
                return False
        return self._is_serving
