"""Runs canaries and reconciliation when they are due, and notes their results on each source."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

import httpx

from freshline.api.status import Reconciliation
from freshline.clock import SECOND_US, to_datetime, to_us
from freshline.config import MonitoringConfig
from freshline.ledger.database import Row
from freshline.ledger.ledger import Ledger
from freshline.ledger.sources import note, source_rows
from freshline_cluster import canary
from freshline_cluster.watcher import Watcher

SAMPLE_DOCUMENTS = 50
_FAILED_CANARY_RETRY_S = 15


class Monitor:
    def __init__(
        self,
        ledger: Ledger,
        settings: MonitoringConfig,
        watchers: Mapping[str, Watcher],
        http: httpx.Client,
        reconcile_index: Callable[[str], int],
    ) -> None:
        self._ledger, self._settings, self._watchers = ledger, settings, watchers
        self._http, self._reconcile_index = http, reconcile_index
        self._started_us = ledger.clock()
        self._is_serving = False

    def canaries(self) -> float:
        if (interval_s := self._settings.canary_interval) is None:
            return 3_600
        rows = self._sources()
        if any(self._is_canary_due(row, interval_s) for row in rows):
            if not self._has_started():
                return 0.5
            # From the Gateway on, all sources share one path, so one run speaks for all of them.
            result = canary.run_canary(self._ledger, self._http).model_dump(mode="json")
            for row in rows:
                note(self._ledger, row.tenant, row.name, canary=result)
        return min(interval_s, 3)

    def reconciliation(self) -> float:
        if (interval_s := self._settings.reconcile_interval) is None:
            return 3_600
        due = [row for row in self._sources() if self._age_s(row.reconciliation, self._started_us) >= interval_s]
        index_drift = {tenant: self._reconcile_index(tenant) for tenant in {row.tenant for row in due}}
        for row in due:
            is_scanned = row.policy["declared"] and row.name in self._watchers
            sampled, drift = self._watchers[row.name].reconcile(SAMPLE_DOCUMENTS) if is_scanned else (0, 0)
            at = to_datetime(self._ledger.clock())
            result = Reconciliation(at=at, sampled=sampled, source_drift=drift, index_drift=index_drift[row.tenant])
            note(self._ledger, row.tenant, row.name, reconciliation=result.model_dump(mode="json"))
        return min(interval_s, 60)

    def _is_canary_due(self, row: Row, interval_s: float) -> bool:
        has_failed = row.canary and not row.canary["ok"]
        return self._age_s(row.canary, 0) >= (min(interval_s, _FAILED_CANARY_RETRY_S) if has_failed else interval_s)

    def _sources(self) -> list[Row]:
        return [row for row in source_rows(self._ledger) if row.tenant != canary.TENANT]

    def _age_s(self, result: dict[str, Any] | None, otherwise_us: int) -> float:
        at_us = to_us(datetime.fromisoformat(result["at"])) if result else otherwise_us
        return (self._ledger.clock() - at_us) / SECOND_US

    def _has_started(self) -> bool:
        """A service that is still starting is not late."""
        if not self._is_serving:
            try:
                self._is_serving = self._http.get("/readyz").is_success
            except httpx.HTTPError:
                return False
        return self._is_serving
