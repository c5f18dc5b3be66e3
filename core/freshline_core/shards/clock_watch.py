"""Undoing what a clock that ran ahead has confirmed.

A time in the future confirms nothing. But the future arrives, so once the clock is back, such times are replaced.
"""

import time
from collections.abc import Callable

from freshline_core.clock import SECOND_US
from freshline_core.freshness.watermarks import retract
from freshline_core.ledger import chronology
from freshline_core.ledger.ledger import Ledger, Tip
from freshline_core.ledger.sources.policies import source_rows
from freshline_core.shards.changes import Change, Committer

_TOLERANCE_US = 10 * SECOND_US
"""Nodes' clocks may differ by less."""
_UNSURE_S = 600


class ClockWatch:
    """Watches the clock against a steady one. Every step is safe to repeat, and to cut short."""

    def __init__(self, ledger: Ledger, committer: Committer, steady: Callable[[], float] = time.monotonic) -> None:
        self._ledger, self._committer, self._steady = ledger, committer, steady
        self._least_lead_us = self._lead_us()
        self._started_s = self._sure_from_s = steady()
        self._mended: dict[str, tuple[int, bool]] = {}

    def step(self) -> float:
        # A clock that has only returned to where it was is right. One that went further back has to stay there.
        if (lead_us := self._lead_us()) < self._least_lead_us - _TOLERANCE_US:
            self._least_lead_us, self._sure_from_s = lead_us, self._steady() + _UNSURE_S
        is_sure = self._steady() >= self._sure_from_s
        for tenant, tip in self._ledger.tips().items():
            is_ahead = tip.time_us > self._ledger.clock() + _TOLERANCE_US
            if is_ahead and self._mended.get(tenant) != (tip.position, is_sure) and self._mend(tenant, tip, is_sure):
                self._mended[tenant] = tip.position, is_sure
        return 1

    def _lead_us(self) -> int:
        return self._ledger.clock() - int(self._steady() * SECOND_US)

    def _mend(self, tenant: str, tip: Tip, is_sure: bool) -> bool:
        """To confirm less is safe whichever clock was wrong. The chain's times go back only if it was the earlier.

        Returns false if it is too soon to tell.
        """
        ledger, now_us = self._ledger, self._ledger.clock()
        with ledger.database.read() as connection:
            leap = chronology.leap_past(connection, tenant, now_us + _TOLERANCE_US)
            if leap is None:
                return True
            # What came after the leap must fit into the time that has passed since, or else since this start.
            passed_us = now_us - leap.from_us if leap.position else int((self._steady() - self._started_s) * SECOND_US)
            latest_us = leap.to_us + passed_us + _TOLERANCE_US
            if not leap.position and not (is_sure and tip.time_us <= latest_us):
                return False  # A clock that starts from 1970 finds every chain ahead from its first event.
            ahead = chronology.confirmed_ahead(connection, tenant, leap.position, now_us + _TOLERANCE_US)
        for row in source_rows(ledger, tenant):
            retract(ledger, tenant, row.name, leap.position, now_us + _TOLERANCE_US)
            if changes := [Change("backdate", id, min(leap.from_us, now_us)) for id in ahead.get(row.name, ())]:
                self._committer.submit(tenant, row.name, changes)
        with ledger.writing(tenant) as transaction:
            if is_sure and transaction.time_us <= latest_us:
                transaction.set_back()
        return True
