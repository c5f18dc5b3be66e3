"""A tenant that is spread over the Retrievers."""

from functools import cache

import pytest
import yaml

from freshline_core.config import load_config
from freshline_core.index.replicas.replica import Replica
from freshline_core.ledger.sources.policies import change_source
from freshline_core.models import Embedder
from freshline_core.query.gate import decide
from freshline_core.query.messages import Query
from freshline_core.query.retrieval.retriever import Retriever
from freshline_core.storage import open_store
from tests.core.test_index import prose
from tests.running import eventually

RETRIEVER = "freshline:Retriever"
SHARDS = 12
QUERIES = prose(3, seed=1)


def shares(service):
    held = {}
    reply = service.root.get("/v1/status")
    for shard in reply.json()["shards"] if reply.is_success else ():
        for member in shard["served_by"] if shard["name"].startswith("wide/") else ():
            held.setdefault(member, set()).add(shard["name"])
    return held


def settled(service, members):
    """Each member's shards, once there are just two copies of every one."""

    def both_copies():
        held = shares(service)
        return len(held) == members and sum(map(len, held.values())) == 2 * SHARDS and held

    return eventually(both_copies, timeout_s=240, pause_s=0.5)


def ranking(service, query):
    """`None` for a refusal."""
    asked = {"query": query, "sources": ["wide"], "rerank": False, "min_relevance": 0, "budget_ms": 20_000}
    reply = service.root.post("/v1/search", json=asked)
    assert reply.status_code in (200, 503), reply.text
    return [(each["id"], each["score"]) for each in reply.json()["evidence"]] if reply.is_success else None


@pytest.fixture(scope="module")
def on_one(service, ledger, tmp_path_factory):
    """The rankings of a replica that holds everything."""
    service.root.call("PUT", "/v1/sources/wide")
    events = [
        {"op": "upsert", "id": str(n), "text": text, "metadata": {"pad": "x" * 30_000}}
        for n, text in enumerate(prose(160))
    ]
    service.root.send("wide", *events, wait="embedded")
    change_source(ledger, "default", "wide", lambda policy: policy.model_copy(update={"grown": SHARDS}))
    replica = Replica(ledger, open_store(load_config(service.config_file)), tmp_path_factory.mktemp("cache"))
    retriever = Retriever(ledger, replica, cache(Embedder))
    queries = [Query("default", text, [], ledger.clock(), ["wide"], rerank=False, min_relevance=0) for text in QUERIES]
    decisions = [decide(query, retriever.retrieve(query), [], {}) for query in queries]
    return [[(each.hit.id, each.score) for each in decision.served] for decision in decisions]


def test_three_retrievers_share_a_tenant_and_rank_as_one(service, on_one):
    assert all(len(share) < SHARDS for share in settled(service, 3).values())
    assert [ranking(service, query) for query in QUERIES] == on_one


def test_a_reply_may_be_larger_than_grpc_allows_by_default(service, on_one):
    reply = service.root.post("/v1/search", json={"filters": {}, "sources": ["wide"], "k": 1_000, "budget_ms": 60_000})
    assert (len(reply.json()["evidence"]), len(reply.content) > 4 * 2**20) == (160, True)


def test_a_retriever_is_killed_under_queries_and_writes(service, cluster, on_one, traffic):
    before = settled(service, 3)
    with traffic() as goes_on:
        cluster.processes(RETRIEVER)[0].kill()
        assert [ranking(service, query) for query in QUERIES] == on_one
        goes_on()
    assert settled(service, 3) == before


def test_a_retriever_is_added_and_takes_its_share(service, on_one):
    before, settings = settled(service, 3), yaml.safe_load(service.config_file.read_text())
    settings["serving"]["retrievers"] = {"min": 4, "max": 4}
    service.stop()  # It leaves the application deployed, and the next start deploys it anew.
    service.config_file.write_text(yaml.safe_dump(settings))
    after = settled(service.start(), 4)
    assert all(after[member] <= share for member, share in before.items())
    assert [ranking(service, query) for query in QUERIES] == on_one
