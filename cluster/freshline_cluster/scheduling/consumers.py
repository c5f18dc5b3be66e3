"""What follows the ledger from behind: the served clock, the feed of outdated answers, and its webhooks."""

import time
from collections.abc import Callable
from functools import partial

import httpx

from freshline_cluster.scheduling.attempts import Attempts
from freshline_core.audit import served
from freshline_core.audit.outdated import webhooks
from freshline_core.audit.outdated.feed import advance
from freshline_core.audit.outdated.feed_time import feed_time
from freshline_core.background import KeyedPool
from freshline_core.config import Config
from freshline_core.layout import PROBE_TENANT
from freshline_core.ledger.answers import feed
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.versions.states import tenants_lapsing

_RESTS_PER_SAMPLE = 4
"""During a load, sampling takes a fifth of the time at most, unless that would make changes look late."""
_LONGEST_REST_S = 2


class LedgerConsumers:
    """While nothing is written, each loop costs one or two queries, however many tenants there are."""

    def __init__(self, ledger: Ledger, config: Callable[[], Config], retrieve: served.Retrieve) -> None:
        self._ledger, self._config, self._retrieve = ledger, config, retrieve
        self._sampling = KeyedPool("sampling what is served", 8)
        self._feeding = KeyedPool("finding outdated answers", 4)
        self._delivering, self._http = KeyedPool("delivering webhooks", 64), httpx.Client()
        self._attempts = Attempts(ledger)
        self._sampled: dict[str, int] = {}
        self._fed: dict[str, tuple[int, int]] = {}
        self._lapsing: set[str] = set()
        self._swept_us = feed_time(ledger)

    def loops(self) -> dict[str, Callable[[], float]]:
        return {"the served clock": self._sample_all, "the feed": self._feed_all, "webhooks": self._deliver_all}

    def _sample_all(self) -> float:
        for tenant, tip in self._ledger.tips().items():
            if self._sampled.get(tenant) != tip.position:
                sample = partial(self._sample, tenant, tip.position)
                self._sampling.start(tenant, partial(self._attempts.run, tenant, "the served clock", sample))
        return 0.25

    def _sample(self, tenant: str, position: int) -> float:
        started = time.monotonic()
        if not served.observe(self._ledger, tenant, self._retrieve):
            return _LONGEST_REST_S
        self._sampled[tenant] = position
        return min((time.monotonic() - started) * _RESTS_PER_SAMPLE, _LONGEST_REST_S)

    def _feed_all(self) -> float:
        now_us, tips = feed_time(self._ledger), self._ledger.tips()
        if now_us < self._swept_us - feed.AHEAD_US:  # The clock is back, and each feed has to take back what it found.
            self._lapsing.update(tips)
        with self._ledger.database.read() as connection:
            self._lapsing |= tenants_lapsing(connection, self._swept_us, now_us)
        self._swept_us = now_us
        for tenant, answers in feed.log_heads(self._ledger).items():
            if tenant != PROBE_TENANT and tenant in tips and self._feeding.is_free(tenant):
                heads = answers, tips[tenant].position
                if tenant in self._lapsing or self._fed.get(tenant) != heads:
                    self._lapsing.discard(tenant)
                    self._fed.pop(tenant, None)
                    follow = partial(self._feed, tenant, heads)
                    self._feeding.start(tenant, partial(self._attempts.run, tenant, "the feed", follow))
        return 1

    def _feed(self, tenant: str, heads: tuple[int, int]) -> None:
        give_up = time.monotonic() + 1  # The other tenants' turn.
        while time.monotonic() < give_up:
            if advance(self._ledger, tenant):
                self._fed[tenant] = heads
                return

    def _deliver_all(self) -> float:
        for hook in self._config().webhooks:
            self._delivering.start((hook.tenant, hook.url), partial(webhooks.deliver, self._ledger, self._http, hook))
        return 0.5
