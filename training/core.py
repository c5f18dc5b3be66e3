"""One collection in Freshline's core, in this process and with no deadline."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from freshline.api.search import AnswerResult, Evidence, SearchRequest, SearchResult, Turn
from freshline_core import ranking
from freshline_core.clock import NEVER, SECOND_US
from freshline_core.config import parse_config
from freshline_core.embedding.choice import adopt_model
from freshline_core.embedding.queue import embed_next
from freshline_core.evaluation import Collection, read_collection
from freshline_core.index.publishing.compaction import compact
from freshline_core.index.replicas.replica import Replica
from freshline_core.index.search.hybrid import Corpus
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.migrations import upgrade
from freshline_core.ledger.sources.policies import declare_sources
from freshline_core.ledger.tokens import Caller
from freshline_core.ledger.versions.evidence import Hit, hydrate
from freshline_core.models import prepare
from freshline_core.query.conversation import Conversation
from freshline_core.query.messages import Part, Query, Retrieval
from freshline_core.query.plan import plan
from freshline_core.query.quoting import Heard, hear
from freshline_core.query.recording.record import Origin
from freshline_core.query.reranking.client import as_read
from freshline_core.query.reranking.models import Case
from freshline_core.query.retrieval.candidates import Asking, Candidates, earlier_words, find_candidates
from freshline_core.query.retrieval.retriever import Retriever
from freshline_core.query.run import Run
from freshline_core.query.searcher import Searcher
from freshline_core.ranking.signals import Scores
from freshline_core.shards.events import read_event
from freshline_core.shards.extractor import Extractor
from freshline_core.shards.local import LocalCommitter
from freshline_core.storage import open_store
from freshline_core.text.passages import Splitter
from freshline_pipelines.ingest import Ingest
from freshline_pipelines.scanning.scan import Scanner
from training.memory import Memory

_TENANT, SOURCE, _BATCH = "default", "corpus", 500
_NOW_US = 1_800_000_000 * SECOND_US


class Core:
    """Also the `Stages` that Ray would provide, and as much of a client as `evaluate` needs. Its clock stands still."""

    def __init__(self, data: Path, folder: Path, memory: Memory) -> None:
        self._embedder, model = memory.embedder, memory.embedder.info.name
        self.collection = collection = read_collection(folder)
        self.ids = {id: each.title for id, each in collection.documents.items()} | dict.fromkeys(collection.files)
        """With their titles."""
        is_loaded, self._memory = (data / "loaded").exists(), memory
        data.mkdir(parents=True, exist_ok=True)
        source = {"kind": "folder", "path": str(folder / "docs")} if collection.files else {"kind": "push"}
        settings = {"data": ".", "embedding": {"model": model}, "sources": {SOURCE: source | {"class": "static"}}}
        self._config = parse_config(settings, data)
        self.ledger, store = Ledger.open(self._config, lambda: _NOW_US), open_store(self._config)
        if not is_loaded:
            self._load(collection, model)
            compact(self.ledger, store, _TENANT)
            (data / "loaded").touch()
        self._replica = Replica(self.ledger, store, data / "cache")
        self._retriever = Retriever(self.ledger, self._replica, lambda _: self._embedder)
        self._searcher = Searcher(self.ledger, self._config, self, prepare(self._config.reranker.name, "reranker"))

    def _load(self, collection: Collection, model: str) -> None:
        upgrade(self.ledger)
        adopt_model(self.ledger, self._config)
        declare_sources(self.ledger, self._config)
        extractor = Extractor(Splitter(model), self.ledger.clock)
        committer = LocalCommitter(self.ledger, lambda: extractor)
        if collection.files:
            Scanner(Ingest(self.ledger, committer, lambda: extractor), self._config, SOURCE).scan()
        events = [
            read_event({"op": "upsert", "id": id, "title": each.title or None, "text": each.text}, _NOW_US)
            for id, each in collection.documents.items()
        ]
        for start in range(0, len(events), _BATCH):
            committer.submit(_TENANT, SOURCE, events[start : start + _BATCH])
        while embed_next(self.ledger, model, self._embedder.passages, _BATCH) is not None:
            pass

    def candidates(self, text: str, filters: dict[str, Any] | None, dense: bool = True) -> Candidates:
        return find_candidates(*self._asking(text, filters, dense))

    def earlier_words(self, found: Candidates, asked: Sequence[str]) -> Scores:
        earlier = Conversation("", [Turn(role="user", content=each) for each in asked]).earlier
        corpus, asking = self._asking(earlier, None, dense=False)
        return earlier_words(corpus, asking._replace(earlier=earlier), found.scored["passage"])

    def _asking(self, text: str, filters: dict[str, Any] | None, dense: bool) -> tuple[Corpus, Asking]:
        snapshot = self._replica.follower(_TENANT).current()
        corpus = self._replica.corpus(snapshot, snapshot, _plan(text, filters=filters).scope, 60)
        languages, embed = corpus.survey([], True).languages or {"en"}, self._embedder.query if dense else None
        return corpus, Asking(text, languages, self._embedder.info, embed, ranking.NOMINEES, _NOW_US)

    def hits(self, found: Candidates, count: int) -> list[Hit]:
        pairs = zip(found.scored["passage"][:count].tolist(), found.versions[:count].tolist(), strict=True)
        return [*filter(None, hydrate(self.ledger, _TENANT, list(pairs)))]

    def scores(self, text: str, hits: list[Hit]) -> list[float]:
        """The reranker's, if it reads the query."""
        model = self._searcher.reranker.models["reranker"]
        logits = (
            self._memory.judge(Case("reranker", _TENANT, text, as_read(text, hits), NEVER))
            if ranking.reads(model, text) and not ranking.is_pasted(text)
            else []
        )
        return ranking.Opinion(model, (), logits).scaled.tolist()

    def run(self, text: str, filters: dict[str, Any] | None = None, rerank: bool | None = None) -> Run:
        """A search with time for every model, as an answer has."""
        return asyncio.run(self._searcher.run(_plan(text, True, filters=filters, rerank=rerank), _NOW_US))

    def hear(self, run: Run, part: Part, evidence: list[Evidence]) -> Heard:
        return asyncio.run(hear(self._searcher.reranker, run, run.found, part, evidence, _NOW_US + 60 * SECOND_US))

    def search(self, text: str, **options: Any) -> SearchResult:
        return asyncio.run(self._searcher.search(_plan(text, **options), Origin("training"), _NOW_US))

    def answer(self, text: str, **options: Any) -> AnswerResult:
        return asyncio.run(self._searcher.answer(_plan(text, True, **options), Origin("training"), _NOW_US))

    async def retrieve(self, query: Query) -> Retrieval:
        return self._retriever.retrieve(query)

    async def judge(self, case: Case) -> list[Any]:
        return self._memory.judge(case)

    async def visible(self, query: Query, documents: list[int]) -> bool:
        return True

    async def refetch(self, source: str, ids: list[str]) -> dict[int, int]:
        return {}


def _plan(text: str, answering: bool = False, **options: Any) -> Query:
    given = {name: value for name, value in options.items() if value is not None}
    return plan(
        Caller("training", _TENANT, ["reader"], [], None), SearchRequest(query=text, **given), _NOW_US, answering
    )
