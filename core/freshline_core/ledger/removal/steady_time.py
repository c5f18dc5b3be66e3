"""The time by which things are deleted. It follows the clock, but takes a leap forward only once that has lasted.

A leap may be a wrong clock or a long stop. Waiting costs the second a little, and saves the data from the first.
"""

from typing import NamedTuple

from freshline_core.clock import SECOND_US
from freshline_core.ledger.ledger import Ledger, read_setting, write_setting

SETTING = "steady_time"
LASTED_US = 12 * 3_600 * SECOND_US


class Steady(NamedTuple):
    seen_us: int
    """The clock's last reading."""
    leapt_us: int = 0
    """How much of that is not believed yet."""
    lasted_us: int = 0
    """For how long the clock has run on evenly since."""

    def at(self, now_us: int, longest_step_us: int) -> "Steady":
        step_us = now_us - self.seen_us
        if not 0 <= step_us <= longest_step_us:
            return Steady(now_us, max(self.leapt_us + step_us, 0), 0 if step_us > self.leapt_us else self.lasted_us)
        if self.lasted_us + step_us >= LASTED_US:
            return Steady(now_us)
        return Steady(now_us, self.leapt_us, self.lasted_us + step_us)


def steady_now(ledger: Ledger, longest_step_us: int) -> int:
    """The caller reads it at least every `longest_step_us` while the service runs."""
    with ledger.database.write() as connection:
        steady = Steady(*read_setting(connection, SETTING)).at(ledger.clock(), longest_step_us)
        write_setting(connection, SETTING, list(steady))
    return steady.seen_us - steady.leapt_us
