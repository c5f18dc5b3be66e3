"""Hosted embedders and rerankers, against a stand-in on loopback."""

import subprocess
import sys
import threading
from functools import cache, partial

import numpy as np
import pytest

from benchmarks.harness.endpoint import hosted_models, most_at_once
from freshline.errors import Conflict, Invalid, Unavailable
from freshline.retrying import Backoff
from freshline_core.config import parse_config
from freshline_core.embedding.choice import adopt_model, get_choice, requested_model
from freshline_core.embedding.hosting import Watch, recall_reranker
from freshline_core.embedding.pace import claim_backlog, unclaimed_lane
from freshline_core.embedding.queue import Lane, queued
from freshline_core.embedding.weights import begin_move, finish_move, model_for, open_embedder
from freshline_core.freshness.status import service_status
from freshline_core.ledger.tokens import Caller
from freshline_core.models import Embedder, hosted, prepare
from freshline_core.query.reranking.models import RerankerModels, models_by_role
from freshline_core.query.retrieval.retriever import Retriever
from freshline_core.query.searcher import Searcher
from freshline_core.shards.extractor import Extractor
from freshline_core.text.passages import Splitter
from freshline_pipelines.embedding import embed_turn, hosted_stride
from freshline_serve.setup import check, prepare_vectors
from tests.core.world import MODEL, TENANT, upsert

KEY = "sk-a-secret-key"
FERRY, QUESTION = "The ferry leaves the harbour at nine.", "When does the ferry leave the harbour?"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("MODELS_KEY", KEY)
    monkeypatch.setattr("freshline.retrying._BACKOFF", Backoff(0, 0))
    with hosted_models() as server:
        yield server


def configured(server, base, **embedding):
    section = {"url": server.url, "model": "m", "api_key_env": "MODELS_KEY"}
    return parse_config({"data": "data", "embedding": section | embedding, "reranker": section}, base)


@pytest.fixture
def embedder(server, tmp_path):
    embedder = Embedder(configured(server, tmp_path, batch_size=4, concurrency=3).embedding.name)
    server.exchanges.clear()
    return embedder


def start(world, server, **embedding):
    """As the service does, in processes that know only what the ledger holds."""
    world.config = config = configured(server, world.config.base, **embedding)
    prepare_vectors(config, adopt_model(world.ledger, config))
    hosted.reranker_at.cache_clear()
    world.reranker = recall_reranker(world.ledger, config.reranker.name)
    world.restart()
    world.open = cache(partial(open_embedder, world.ledger))
    world.retriever = Retriever(world.ledger, world.replica, world.open)
    world.retriever.warm(get_choice(world.ledger).active)
    world.extractor = Extractor(Splitter(config.embedding.name), world.clock)
    rerankers = RerankerModels(config.reranker, world.clock, 1)

    async def judge(case):
        return rerankers.judge(case)

    world.judge = judge
    world.searcher = Searcher(world.ledger, config, world, prepare(config.reranker.name, "reranker"))


def drain(world):
    model = get_choice(world.ledger).models[-1]
    return sum(embed_turn(world.ledger, model, world.open(model), hosted_stride(world.config.embedding)))


def failures(world):
    Watch(world.ledger, "embedder").step([world.open(get_choice(world.ledger).active).hosted])
    Watch(world.ledger, "reranker").step([world.reranker])
    status = service_status(world.ledger, Caller("test", TENANT, ["admin"], [], None), 86_400)
    return {each.task: each.error for each in status.failures}


@pytest.fixture
def loaded(world, server, tmp_path, monkeypatch):
    monkeypatch.setenv("FRESHLINE_MODELS", str(tmp_path / "models"))
    start(world, server)
    world.send(
        upsert("ferry", FERRY), upsert("bus", "The bus leaves the harbour at ten."), upsert("tea", "Tea is free.")
    )
    assert drain(world) == 3
    return world


def test_a_search_uses_both_and_nothing_is_downloaded(loaded, server, tmp_path):
    result = loaded.search(QUESTION)
    assert (result.evidence[0].id, result.degraded) == ("ferry", [])
    assert {"dense", "rerank"} <= result.timings_ms.keys()
    assert {(each.path, each.authorization, *sorted(each.body)) for each in server.exchanges} == {
        ("/v1/embeddings", f"Bearer {KEY}", "encoding_format", "input", "model"),
        ("/v1/rerank", f"Bearer {KEY}", "documents", "model", "query", "top_n"),
    }
    assert "nine" in loaded.search(QUESTION, answer=True).answer.text
    assert not (tmp_path / "models").exists()
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_an_outage_costs_recall_but_no_freshness_even_across_a_restart(loaded, server):
    server.reply = lambda path, body: (503, {}, {"error": [KEY, body]})
    start(loaded, server)
    loaded.send(upsert("ferry", "The ferry leaves the harbour at noon."))
    with pytest.raises(Unavailable):
        drain(loaded)
    result = loaded.search(QUESTION)
    assert ("noon" in result.evidence[0].text, result.degraded) == (True, ["dense", "rerank"])
    assert failures(loaded) == {
        f"hosted {kind}": f"the hosted {kind} replied with HTTP 503" for kind in ("embedder", "reranker")
    }
    del server.reply
    loaded.clock.advance(31)
    assert (failures(loaded), drain(loaded), loaded.search(QUESTION).degraded) == ({}, 1, [])


def test_an_endpoint_that_hangs_leaves_a_query_its_evidence(loaded, server):
    release = threading.Event()
    loaded.search("tea")
    server.reply = lambda *_: (release.wait(30), (500, {}, {}))[1]
    result = loaded.search(QUESTION, budget_ms=1_000)
    release.set()
    assert (result.evidence[0].id, result.degraded) == ("ferry", ["dense", "rerank"])


def test_the_default_budget_leaves_time_for_an_ordinary_endpoint(loaded, server):
    def slow(*request, reply=server.reply):
        loaded.clock.advance(0.3)
        return reply(*request)

    server.reply = slow
    result = loaded.search(QUESTION, budget_ms=None)
    assert (result.status, result.degraded) == ("evidence-ready", [])
    assert not parse_config({}, loaded.config.base).has_hosted_model


def test_a_reranker_that_has_changed_is_asked_no_more_often_than_before(loaded, server):
    watch, server.weights = Watch(loaded.ledger, "reranker"), 1
    server.exchanges.clear()
    for _ in range(10):
        loaded.clock.advance(watch.step([loaded.reranker]))
    assert (len(server.exchanges), loaded.search(QUESTION).degraded[-1]) == (1, "rerank")
    server.weights = 0
    loaded.clock.advance(600)
    watch.step([loaded.reranker])
    assert loaded.search(QUESTION).degraded == []


def test_with_no_hosted_model_the_watch_clears_the_status_once_and_rests(world, monkeypatch):
    watch, reports = Watch(world.ledger, "embedder"), []
    monkeypatch.setattr("freshline_core.embedding.hosting.report", lambda *given: reports.append(given[1:]))
    for _ in range(3):
        watch.step([])
        world.clock.advance(60)
    assert reports == [("embedder", None)]


def test_a_process_with_no_hosted_model_loads_no_http_client():
    script = "import sys, freshline_core.shards.extractor, freshline_core.embedding.weights\n"
    script += "sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_former_host_is_never_sent_the_new_ones_key(loaded, server):
    with hosted_models() as other:
        with pytest.raises(Conflict, match="api_key_env"):
            adopt_model(loaded.ledger, configured(other, loaded.config.base, model="n"))
        for allowed in ({"url": other.url, "api_key_env": "OTHER_KEY"}, {}):
            config = configured(server, loaded.config.base, model="n", **allowed)
            assert adopt_model(loaded.ledger, config) == loaded.config.embedding.name


def test_a_replay_asks_no_endpoint(loaded, server):
    result = loaded.search(QUESTION)
    start(loaded, server)
    server.exchanges.clear()
    replayed = loaded.replay(result)
    assert (replayed.identical, server.exchanges) == (True, [])
    assert sorted(replayed.excused) == ["the embedder hosted:m", "the reranker hosted:m"]


def test_a_model_that_changes_behind_its_name_adds_no_vector_until_the_data_moves(loaded, server):
    server.weights = 1
    loaded.send(upsert("new", "A new ferry"))
    with pytest.raises(hosted.Changed):
        drain(loaded)
    assert ["no longer" in cause for cause in failures(loaded).values()] == [True, True]
    assert (loaded.search(QUESTION).degraded, queued(loaded.ledger, "hosted:m")) == (["dense", "rerank"], 1)
    with pytest.raises(Conflict, match="hosted:m has changed"):
        start(loaded, server)
    start(loaded, server, on_change="reembed")
    assert get_choice(loaded.ledger).active.startswith("hosted:m#")
    assert (drain(loaded), failures(loaded)) == (4, {})
    loaded.compact()
    assert loaded.search(QUESTION).degraded == []


def test_rounding_is_no_change_of_model(loaded, server):
    def rounded(path, body, reply=server.reply):
        status, headers, content = reply(path, body)
        for each in content.get("data", []):
            each["embedding"] = each["embedding"].round(3)
        for each in content.get("results", []):
            each["relevance_score"] = round(each["relevance_score"], 3)
        return status, headers, content

    server.reply = rounded
    assert (failures(loaded), loaded.search(QUESTION).degraded) == ({}, [])


def test_the_same_model_at_another_address_keeps_its_vectors(loaded):
    with hosted_models() as other:
        start(loaded, other, concurrency=2)
        assert (get_choice(loaded.ledger).active, queued(loaded.ledger, "hosted:m")) == ("hosted:m", 0)
        assert loaded.search(QUESTION, rerank=False).degraded == []
        assert other.exchanges[-1].body["input"][1:] == [QUESTION]


def test_data_moves_to_the_configured_endpoint_and_to_no_other(world, server):
    world.send(upsert("ferry", FERRY))
    local = world.config
    start(world, server)
    assert get_choice(world.ledger).active == MODEL
    elsewhere = configured(server, local.base, api_key_env="HOME").embedding.name
    with pytest.raises(Invalid, match="configuration"):
        requested_model(world.config, elsewhere)
    model = model_for(world.ledger, requested_model(world.config, "m"))
    begin_move(world.ledger, model)
    assert drain(world) == 1
    finish_move(world.ledger, model)
    with pytest.raises(Conflict, match=r"embedding\.url"):
        adopt_model(world.ledger, local)


def test_texts_go_in_batches_within_the_concurrency_and_come_back_in_order(embedder, server):
    texts, server.latency_s = [f"word{number}" for number in range(20)], 0.02
    vectors = embedder.passages(texts)
    assert sorted(len(each.body["input"]) for each in server.exchanges) == [3, *[4] * 6]
    assert most_at_once(server.exchanges) <= 3
    assert np.allclose(vectors, [server._vector(text) for text in texts], atol=1e-6)


@pytest.mark.parametrize("status", [400, 500])
def test_a_text_that_is_refused_is_cut_and_the_others_are_not(embedder, server, status):
    reply = server.reply
    server.reply = lambda path, body: (status, {}, body) if "zebra" in str(body) else reply(path, body)
    vectors = embedder.passages(["one two", "three four zebra zoo", ""])
    assert np.allclose(vectors, [server._vector(text) for text in ("one two", "three four", ".")], atol=1e-6)


def test_retry_after_is_waited_out_if_short_and_kept_to_if_long(embedder, server):
    reply, waits = server.reply, ["0.05"]
    server.reply = lambda *request: (429, {"Retry-After": waits.pop()}, {}) if waits else reply(*request)
    embedder.passages(["one"])
    assert server.exchanges[1].began - server.exchanges[0].ended >= 0.05
    waits.append("300")
    for call in (partial(embedder.passages, ["one"]), partial(embedder.query, "one")):
        with pytest.raises(Unavailable, match="429"):
            call()
    assert len(server.exchanges) == 3


@pytest.mark.parametrize("status", [307, 400, 401, 404, 500])
def test_an_error_repeats_nothing_and_follows_no_redirect(embedder, server, status, caplog):
    caplog.set_level("INFO")
    server.reply = lambda path, body: (status, {"Location": f"{server.url}/elsewhere"}, [KEY, body])
    with pytest.raises(Unavailable, match=f"HTTP {status}") as caught:
        embedder.passages([FERRY])
    assert not any(secret in f"{caught.value}{caplog.text}" for secret in (KEY, "ferry", server.url))
    assert {each.path for each in server.exchanges} == {"/v1/embeddings"}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data.pop(0),
        lambda data: data.append(data[0]),
        lambda data: data[0].update(index=0),
        lambda data: data[0].pop("index"),
        lambda data: data[0].update(embedding=[1.0]),
        lambda data: data[0].update(embedding=[0.0] * 384),
        lambda data: data[0].update(embedding=[1e300] * 384),
        lambda data: data[0].update(embedding=[None] * 384),
        lambda data: [each.update(embedding="AAAA") for each in data],
        lambda data: [each.update(embedding=[1.0, 2.0]) for each in data],
    ],
)
def test_a_reply_that_is_not_one_good_vector_for_each_text_is_refused(embedder, server, spoil):
    def spoiled(*request, reply=server.reply):
        response = reply(*request)
        spoil(response[2]["data"])
        return response

    server.reply = spoiled
    with pytest.raises(Unavailable):
        embedder.passages(["one", "two"])


def test_prompts_are_sent_and_make_another_model(server, tmp_path):
    plain, prompted = (
        Embedder(configured(server, tmp_path, **prompts).embedding.name)
        for prompts in ({}, {"query_prompt": "query: ", "passage_prompt": "passage: "})
    )
    prompted.query("a"), prompted.passages(["b"])
    assert [each.body["input"][1] for each in server.exchanges[-2:]] == ["query: a", "passage: b"]
    assert not prompted.hosted.could_be(plain.hosted.known)
    assert plain.info.version != prompted.info.version


@pytest.mark.parametrize("text", ["The ferry leaves at nine. " * 400, "渡轮九点出发。" * 400, "x7Qz9" * 2_000])
def test_passages_are_sized_without_a_tokenizer(server, tmp_path, text):
    passages = Splitter(configured(server, tmp_path).embedding.name).split(None, text)
    assert "".join(each.text for each in passages).replace(" ", "") == text.replace(" ", "")
    assert (max(len(each.text) for each in passages) < 1_300, server.exchanges) == (True, [])


def test_a_job_has_the_backlog_to_itself_until_it_ends_or_dies(world):
    lanes = []
    for end in (lambda: claim_backlog(world.ledger, "m", 0), lambda: world.clock.advance(31)):
        claim_backlog(world.ledger, "m")
        lanes.append(unclaimed_lane(world.ledger, "m"))
        end()
        lanes.append(unclaimed_lane(world.ledger, "m"))
    assert lanes == [Lane.LIVE, Lane.BACKFILL] * 2


def test_local_judges_join_a_hosted_reranker_only_if_named(tmp_path):
    section = {"url": "https://models.example.com/v1", "model": "m"}
    roles = [
        [*models_by_role(parse_config({"reranker": section | more}, tmp_path).reranker)]
        for more in ({}, {"reading_model": "a/reader"})
    ]
    assert roles == [["reranker"], ["reranker", "reader"]]


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"url": "https://models.example.com"}, "needs a model"),
        ({"url": f"https://me:{KEY}@models.example.com", "model": "m"}, "password"),
        ({"url": "https://models.example.com", "model": "m", "api_key_env": KEY}, "api_key_env"),
        ({"api_key_env": "KEY"}, "needs a url"),
        ({"model": "hosted:m"}, "without `hosted:`"),
    ],
)
def test_bad_settings_are_refused(tmp_path, section, cause):
    with pytest.raises(Invalid, match=cause) as caught:
        parse_config({"embedding": section}, tmp_path)
    assert KEY not in str(caught.value)


def test_a_start_without_the_key_is_refused(server, tmp_path, monkeypatch):
    monkeypatch.delenv("MODELS_KEY")
    with pytest.raises(Unavailable, match="api_key_env"):
        check(configured(server, tmp_path), for_cluster=False)
