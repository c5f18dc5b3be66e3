"""Whether the backlog is better left to others."""

from freshline.clock import SECOND_US
from freshline.embedding.queue import Lane
from freshline.ledger import vectors
from freshline.ledger.ledger import Ledger

_WINDOW_US = 3 * SECOND_US
_OUTPACED_PER_THREAD_S = 100
"""More passages a second than a core embeds."""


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
