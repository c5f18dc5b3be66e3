"""What the Gateway's routes work with."""

from typing import Any

from freshline.config import Config
from freshline.ledger.ledger import Ledger
from freshline.models import prepare
from freshline.query.searcher import Searcher
from freshline.storage import open_store
from freshline.telemetry import export_spans
from freshline_cluster.owners import Owners
from freshline_serve.channel import Channel, private_folder
from freshline_serve.metrics import Metrics
from freshline_serve.stages import RemoteStages
from freshline_serve.writes import Writes


class Service:
    def __init__(self, config: Config, retriever: Any, reranker: Any, scheduler: Any, short_cut: bool) -> None:
        export_spans(config)
        self.config, self.retriever, self.scheduler = config, retriever, scheduler
        self.ledger, self.store = Ledger.open(config), open_store(config)
        model = prepare(config.reranker.model, "reranker") if config.reranker.model else None
        channel = Channel(private_folder(), config.serving.retrievers.min) if short_cut else None
        stages = RemoteStages(self.ledger.clock, retriever, reranker, scheduler, channel)
        self.admission = stages.admission
        self.searcher = Searcher(self.ledger, config, stages, model)
        self.owners = Owners(config, self.ledger)
        self.writes = Writes(self.ledger, self.owners)
        self.metrics = Metrics()
