"""What the Gateway's routes work with."""

import asyncio
from functools import partial
from typing import Any

from freshline_cluster.owners.pool import Owners
from freshline_core.config import Config
from freshline_core.embedding.hosting import recall_reranker
from freshline_core.ledger.ledger import Ledger
from freshline_core.models import prepare
from freshline_core.query.searcher import Searcher
from freshline_core.storage import open_store
from freshline_core.telemetry import export_spans
from freshline_core.text.languages import guess_language
from freshline_serve import reloading
from freshline_serve.metrics import Metrics
from freshline_serve.oidc import SignIn
from freshline_serve.stages import Stages
from freshline_serve.writes import Writes


class Service:
    def __init__(self, config: Config, stages: Stages, scheduler: Any) -> None:
        export_spans(config)
        self.stages, self.scheduler = stages, scheduler
        self.ledger, self.store = Ledger.open(config), open_store(config)
        self._stamp, self._following = reloading.stamp(self.ledger), asyncio.Lock()
        self.config = config = reloading.in_force(config)
        if config.reranker.url:
            recall_reranker(self.ledger, config.reranker.name)
        model = prepare(config.reranker.name, "reranker") if config.reranker.model else None
        self.admission = stages.admission
        guess_language("first question")  # Its word lists take a second to load.
        self._new_searcher = partial(Searcher, self.ledger, stages=stages, reranker=model)
        self.searcher = self._new_searcher(config)
        self.sign_in = SignIn(self.ledger.clock)
        self.owners = Owners(config, self.ledger)
        self.writes = Writes(self.ledger, self.owners)
        self.metrics = Metrics()

    async def follow(self, stamp: str | None) -> None:
        """Takes up the configuration that was published under this stamp."""
        if stamp == self._stamp:
            return
        async with self._following:
            if stamp != self._stamp:
                config = await asyncio.to_thread(reloading.in_force, self.config)
                if (config.generator, config.redact) != (self.config.generator, self.config.redact):
                    self.searcher = self._new_searcher(config)
                self.config, self._stamp = config, stamp
