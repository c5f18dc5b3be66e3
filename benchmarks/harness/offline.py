"""A data folder that is filled through the core, with no service and no model."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness.bench import CORPUS, EMBEDDER
from freshline_core.clock import system_clock
from freshline_core.config import Config, SourceSettings
from freshline_core.embedding.choice import adopt_model
from freshline_core.embedding.queue import Embed, embed_next
from freshline_core.index.publishing.compaction import compact
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.migrations import upgrade
from freshline_core.ledger.sources.policies import Policy, put_source
from freshline_core.models import prepare
from freshline_core.models.runtimes import unit_length
from freshline_core.shards.changes import Change, Content, Work
from freshline_core.shards.extractor import Extractor
from freshline_core.shards.local import LocalCommitter
from freshline_core.storage import open_store
from freshline_core.text.passages import Splitter

_LEASE = 5_000


class Offline:
    def __init__(self, config: Config, ledger: Ledger) -> None:
        self._config, self._ledger, self._rng = config, ledger, np.random.default_rng(0)
        self._committer = LocalCommitter(ledger, cache(lambda: Extractor(Splitter(EMBEDDER), system_clock)))
        self._dimensions = prepare(EMBEDDER, "embedder").dimensions

    def fill(self, tenant: str, batches: Iterable[dict[str, Content]]) -> None:
        """Commits these documents, by id, to the tenant's source `CORPUS`, with random vectors."""
        upserts = ([Change("upsert", id, system_clock(), content=batch[id]) for id in batch] for batch in batches)
        self.commit(tenant, upserts, self._vectors)

    def commit(self, tenant: str, batches: Iterable[Sequence[Work]], embed: Embed) -> None:
        ledger, settings = self._ledger, SourceSettings.model_validate({"class": "static"})
        put_source(ledger, tenant, CORPUS, Policy.of(settings, self._config))
        for batch in batches:
            self._committer.submit(tenant, CORPUS, batch)
            while embed_next(ledger, EMBEDDER, embed, _LEASE) is not None:
                pass
        compact(ledger, open_store(self._config), tenant)

    def _vectors(self, texts: list[str]) -> NDArray[np.float32]:
        return unit_length(self._rng.standard_normal((len(texts), self._dimensions), np.float32))


@contextmanager
def offline(data: Path) -> Iterator[Offline]:
    config = Config(data=data)
    with closing(Ledger.open(config)) as ledger:
        upgrade(ledger)
        adopt_model(ledger, config)
        yield Offline(config, ledger)
