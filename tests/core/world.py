"""The whole of Freshline in one process, without Ray, on a clock that the test moves."""

import asyncio
import re
import zlib
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

import numpy as np

from freshline.api.ingest import Heartbeat
from freshline.api.search import SearchRequest
from freshline_core.audit.answers.log import load_answer
from freshline_core.audit.answers.replay import replay
from freshline_core.audit.erasure.purge import purge
from freshline_core.audit.served import observe
from freshline_core.clock import SECOND_US, to_datetime, to_us
from freshline_core.config import EmbeddingConfig, FreshnessClass, SourceConfig
from freshline_core.embedding.choice import adopt_model
from freshline_core.embedding.queue import embed_next
from freshline_core.freshness.status import service_status
from freshline_core.freshness.watermarks import heartbeat
from freshline_core.index.publishing.compaction import compact
from freshline_core.index.replicas.cache import sweep
from freshline_core.index.replicas.replica import Replica
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.migrations import upgrade
from freshline_core.ledger.sources.policies import Policy, declare_sources, put_source
from freshline_core.ledger.tokens import Caller
from freshline_core.models import prepare
from freshline_core.query.plan import plan
from freshline_core.query.recording.record import Origin
from freshline_core.query.retrieval.retriever import Retriever
from freshline_core.query.searcher import Searcher
from freshline_core.shards.backlog import Unfinished
from freshline_core.shards.changes import Change, Content
from freshline_core.shards.clock_watch import ClockWatch
from freshline_core.shards.events import read_event, result_of
from freshline_core.shards.extractor import Extractor
from freshline_core.shards.local import LocalCommitter
from freshline_core.storage import open_store
from freshline_core.text.passages import Splitter
from freshline_pipelines.ingest import Ingest
from freshline_pipelines.scanning.scan import Scanner

MODEL = EmbeddingConfig().model
TENANT = "default"
START = datetime(2030, 3, 1, 9, tzinfo=UTC)
splitter = cache(Splitter)


class Clock:
    """Moves a millisecond at each reading, so that no two things happen at once."""

    def __init__(self):
        self.now_us, self._jumped_us = to_us(START), 0

    def __call__(self):
        self.now_us += 1_000
        return self.now_us

    def advance(self, seconds):
        self.now_us += int(seconds * SECOND_US)

    def jump(self, seconds):
        """Unlike `advance`, no time passes."""
        self.advance(seconds)
        self._jumped_us += int(seconds * SECOND_US)

    def steady(self):
        return (self.now_us - self._jumped_us) / SECOND_US

    def moment(self):
        return to_datetime(self())


class WordEmbedder:
    """Stands in for the model where its quality is beside the point: a text is the sum of its words' random vectors."""

    def __init__(self):
        self.info = prepare(MODEL, "embedder")

    def query(self, text):
        vector = sum(map(_word_vector, re.findall(r"\w+", text.lower())), _word_vector("") / 100)
        return (vector / np.linalg.norm(vector)).astype(np.float32)

    def passages(self, texts):
        return np.stack([self.query(text) for text in texts])


@cache
def _word_vector(word):
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(384)


def upsert(id, text, revision=None, **more):
    return {"op": "upsert", "id": id, "text": text, "revision": revision, **more}


def delete(id, revision=None):
    return {"op": "delete", "id": id, "revision": revision}


def access(id, allow, revision=None):
    return {"op": "access", "id": id, "allow": allow, "revision": revision}


def upload(world, id, payload, revision=None, **more):
    """Observes a file, and returns the step that parses and commits it."""
    change = Change("upsert", id, world.clock(), revision, content=Content(payload=payload, filename="a.txt"), **more)
    (result,) = world.submit(TENANT, "kb", [change])
    return lambda: world.ingest.stored(TENANT, "kb", [Unfinished(id, result.awaits)])


class World:
    """Also the `Committer` and the `Stages` that Ray would otherwise provide."""

    def __init__(self, config, clock=None):
        self.config, self.clock, self.embedder = config, clock or Clock(), WordEmbedder()
        self.ledger, self.store = Ledger.open(config, self.clock), open_store(config)
        upgrade(self.ledger)
        adopt_model(self.ledger, config)
        self.extractor = Extractor(splitter(MODEL), self.clock)
        self.ingest = Ingest(self.ledger, self, lambda: self.extractor)
        self.searcher = Searcher(self.ledger, config, self, None)
        self.clock_watch = ClockWatch(self.ledger, self, self.clock.steady)
        self.restart()

    def reopen(self):
        """After its storage has been replaced."""
        World.__init__(self, self.config, self.clock)

    def restart(self):
        """Forgets all that is not in storage."""
        self.replica = Replica(self.ledger, self.store, self.config.data / "cache")
        self.retriever = Retriever(self.ledger, self.replica, lambda model: self.embedder)

    def source(self, name="kb", tenant=TENANT, rules=None, **settings):
        put_source(self.ledger, tenant, name, Policy(freshness=FreshnessClass(**rules or {}), **settings))

    def declare(self, name, rules=None, **settings):
        sources = self.config.sources | {name: SourceConfig(**settings, **{"class": name})}
        classes = self.config.classes | {name: FreshnessClass(**rules or {})}
        self.config = self.config.model_copy(update={"sources": sources, "classes": classes})
        declare_sources(self.ledger, self.config)
        return Scanner(self.ingest, self.config, name)

    def submit(self, tenant, source, work):
        return LocalCommitter(self.ledger, lambda: self.extractor).submit(tenant, source, work)

    def send(self, *events, source="kb", tenant=TENANT, ticket=None):
        """The outcome of each."""
        read = [read_event(event, self.clock()) for event in events]
        changes = [replace(each, ticket=ticket) for each in read if isinstance(each, Change)]
        results = iter(self.submit(tenant, source, changes))
        return [(result_of(each, next(results)) if isinstance(each, Change) else each).outcome for each in read]

    def beat(self, source="kb", **fields):
        return heartbeat(self.ledger, TENANT, source, Heartbeat(**fields), self.clock())

    def embed(self):
        """How many passages went through the model."""
        return sum(iter(lambda: embed_next(self.ledger, MODEL, self.embedder.passages, 500), None))

    def compact(self):
        manifest = compact(self.ledger, self.store, TENANT)
        self.replica.catch_up()
        return manifest

    def serve(self):
        """Stamps the fourth clock, as the Scheduler does."""
        assert observe(self.ledger, TENANT, self.retriever.retrieve)

    def purge(self, tenant=TENANT):
        purge(self.ledger, self.store, self.config.data, tenant, lambda: sweep(self.ledger, self.config.data / "cache"))

    def search(self, query=None, principals=(), tenant=TENANT, answer=False, **fields):
        caller, arrived_us = Caller("test", tenant, ["admin"], list(principals), None), self.clock()
        request = SearchRequest(query=query, **{"budget_ms": 60_000} | fields)
        run = self.searcher.answer if answer else self.searcher.search
        query = plan(caller, request, arrived_us, answer, self.config.has_hosted_model)
        return asyncio.run(run(query, Origin("test"), arrived_us))

    def ids(self, query=None, principals=(), **fields):
        return [each.id for each in self.search(query, principals, **fields).evidence]

    def texts(self, query=None, principals=(), **fields):
        return [each.text for each in self.search(query, principals, **fields).evidence]

    def replay(self, result, tenant=TENANT):
        return asyncio.run(replay(self.ledger, self.searcher, load_answer(self.ledger, tenant, result.answer_id)))

    def status(self, source="kb"):
        return service_status(self.ledger, Caller("test", TENANT, ["admin"], [], None), 86_400).sources[source]

    async def retrieve(self, query):
        with self.retriever.expecting(query):
            return self.retriever.retrieve(query)

    async def visible(self, query, documents):
        return self.retriever.visible(query, documents)

    async def refetch(self, source, ids):
        return Scanner(self.ingest, self.config, source).refetch(ids)
