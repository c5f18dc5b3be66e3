"""Whether the backlog is better left to others, and whether live edits should leave the cores to commits."""

from freshline_core.clock import SECOND_US, Clock
from freshline_core.embedding.queue import LEASE_US, Lane
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.passages import vectors

_WINDOW_US = 3 * SECOND_US
_OUTPACED_PER_THREAD_S = 100
"""More passages a second than a core embeds."""
_BURST_PER_THREAD, _STEADY_PER_THREAD_S = 120, 10
"""Passages. The second keeps about a quarter of a core busy."""


def claim_backlog(ledger: Ledger, model: str, period_us: int = LEASE_US) -> None:
    """A job takes a hosted model's backlog from the live lane, so that the two keep to one concurrency."""
    if not period_us or _claimed_us(ledger, model) < period_us // 2:
        ledger.put_setting(f"backlog of {model}", {"until_us": ledger.clock() + period_us})


def unclaimed_lane(ledger: Ledger, model: str) -> Lane:
    return Lane.LIVE if _claimed_us(ledger, model) else Lane.BACKFILL


def _claimed_us(ledger: Ledger, model: str) -> int:
    claim = ledger.setting(f"backlog of {model}")
    left_us: int = claim["until_us"] - ledger.clock() if claim else 0
    return left_us if 0 < left_us <= LEASE_US else 0


class Pace:
    """Beside a GPU, a node's cores add little, and take turns at the ledger's lock from it. This goes by the vectors
    that others have just stored, so it ends when they stop, for whatever reason."""

    def __init__(self, ledger: Ledger, threads: int) -> None:
        self._ledger, self._outpaced_per_s = ledger, threads * _OUTPACED_PER_THREAD_S
        self._since_us, self._known, self._last_lane = 0, 0, Lane.BACKFILL

    def stored(self, count: int) -> None:
        """By this worker."""
        self._known += count

    def last_lane(self) -> Lane:
        now_us = self._ledger.clock()
        if (elapsed_us := abs(now_us - self._since_us)) >= _WINDOW_US:
            made = vectors.made(self._ledger)
            is_outpaced = (made - self._known) * SECOND_US > self._outpaced_per_s * elapsed_us
            self._since_us, self._known, self._last_lane = now_us, made, Lane.LIVE if is_outpaced else Lane.BACKFILL
        return self._last_lane


class Precedence:
    """A burst of edits is embedded at once. A steady stream of them, in however small commits, gets only idle cores,
    since its vectors would otherwise take the time in which its next texts are to be committed."""

    def __init__(self, clock: Clock, threads: int) -> None:
        self._clock, self._burst, self._per_s = clock, threads * _BURST_PER_THREAD, threads * _STEADY_PER_THREAD_S
        self._owed, self._at_us = 0.0, clock()

    def admits(self, passages: int) -> bool:
        """Counts them either way."""
        now_us = self._clock()
        owed = max(self._owed - abs(now_us - self._at_us) * self._per_s / SECOND_US, 0)
        self._owed, self._at_us = min(owed + passages, 2 * self._burst), now_us
        return owed < self._burst
