"""What each worker process builds from the configuration."""

import time
from functools import cached_property

from freshline_core.config import Config
from freshline_core.embedding.choice import get_choice
from freshline_core.ledger.ledger import Ledger
from freshline_core.shards.extractor import Extractor
from freshline_core.storage import Store, open_store
from freshline_core.telemetry import export_spans
from freshline_core.text.passages import Splitter

_MODEL_CHECK_S = 1


class Context:
    """Constructing it touches no storage: Ray never restarts an actor whose constructor raises."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.ledger = Ledger.open(config)
        self._extractors: dict[str, Extractor] = {}
        self._model, self._name, self._model_expires = "", "", 0.0
        export_spans(config)

    @cached_property
    def store(self) -> Store:
        return open_store(self.config)

    def extractor(self) -> Extractor:
        """For the model in use, which a reindex may change."""
        if time.monotonic() >= self._model_expires:
            choice = get_choice(self.ledger)
            self._model, self._name = choice.active, choice.name_of(choice.active)
            self._model_expires = time.monotonic() + _MODEL_CHECK_S
        model = self._model
        if model not in self._extractors:
            self._extractors[model] = Extractor(Splitter(self._name), self.ledger.clock)
        return self._extractors[model]
