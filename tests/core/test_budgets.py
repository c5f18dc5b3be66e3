"""What gives way when time is short or a stage fails, and what never does."""

import asyncio
import threading

import pytest

from freshline.errors import Overloaded, Unavailable
from freshline_core.audit.answers.log import load_answer
from freshline_core.ledger.answers import log
from freshline_core.query import context
from freshline_core.query.admission import Admission
from freshline_core.query.retrieval import fetching
from freshline_core.query.retrieval.turns import Turns
from tests.core.judged import give_models
from tests.core.world import TENANT, upsert


@pytest.fixture
def rerankers(world):
    rerankers = give_models(world)
    world.send(*(upsert(str(n), f"Refunds take {n} days.") for n in range(16)))
    world.embed()
    return rerankers


@pytest.mark.parametrize(("budget_ms", "depths"), [(500, [12]), (1_000, [16]), (5_000, [16, 8])])
def test_the_budget_sets_how_much_is_reranked_and_a_replay_does_the_same(world, rerankers, budget_ms, depths):
    cases, judge = [], world.judge
    world.judge = lambda case: cases.append(len(case.texts)) or judge(case)
    found = world.search("how long do refunds take", budget_ms=budget_ms)
    assert (found.degraded, "rerank" in found.timings_ms, world.replay(found).identical) == ([], True, True)
    assert cases == depths * 2


def test_reranking_stops_at_the_deadline_and_replay_stops_there_too(world, rerankers, monkeypatch):
    score = rerankers.models["reranker"]
    monkeypatch.setitem(rerankers.models, "reranker", lambda *pair: world.clock.advance(20) or score(*pair))
    found = world.search("how many days do refunds take")
    assert (found.status, found.degraded) == ("evidence-ready", ["rerank"])
    assert load_answer(world.ledger, TENANT, found.answer_id).body["depths"]["reranker"] == 3
    assert world.replay(found).identical


def test_searches_rerank_less_while_the_disk_is_slow(world, rerankers, monkeypatch):
    append, score, wrap = log._append, rerankers.models["reranker"], asyncio.wrap_future
    is_awaited = threading.Semaphore(0)

    def slowly(*entries):
        assert is_awaited.acquire(timeout=60)
        world.clock.advance(0.2)
        append(*entries)

    def awaited(durable):
        is_awaited.release()
        return wrap(durable)

    monkeypatch.setattr(log, "_append", slowly)
    monkeypatch.setattr(asyncio, "wrap_future", awaited)
    monkeypatch.setitem(rerankers.models, "reranker", lambda *pair: world.clock.advance(0.015) or score(*pair))
    found = [world.search(f"how many days do refunds take{'?' * turn}", budget_ms=250) for turn in range(3)]
    depths = [load_answer(world.ledger, TENANT, each.answer_id).body["depths"].get("reranker", 0) for each in found]
    assert {each.status for each in found} == {"evidence-ready"}
    assert depths[0] > depths[1] > depths[2]


@pytest.mark.parametrize("fault", ["hangs", "dies"])
def test_a_broken_reranker_degrades_the_answer_and_is_soon_left_alone(world, rerankers, fault):
    calls = []

    async def judge(_):
        calls.append(1)
        if fault == "dies":
            raise Unavailable("lost")
        await asyncio.sleep(3_600)

    world.judge = judge
    for _ in range(5):
        found = world.search("refunds", budget_ms=150)
        assert (found.status, "rerank" in found.degraded) == ("evidence-ready", True)
    assert len(calls) == 3
    found = world.search("refunds", budget_ms=150, answer=True)
    assert (found.degraded, "Refunds take" in found.answer.text) == (["rerank", "reading"], True)


@pytest.mark.parametrize(
    ("waited_s", "status", "degraded"), [(59.945, "evidence-ready", ["dense"]), (60, "budget-exceeded", [])]
)
def test_then_the_dense_stage_gives_way_and_then_the_search(world, rerankers, monkeypatch, waited_s, status, degraded):
    retrieve = world.retriever.retrieve
    monkeypatch.setattr(world.retriever, "retrieve", lambda query: world.clock.advance(waited_s) or retrieve(query))
    found = world.search("refunds", rerank=False)
    assert (found.status, found.degraded) == (status, degraded)
    assert load_answer(world.ledger, TENANT, found.answer_id).body["status"] == status


def test_a_search_that_could_only_miss_its_deadline_is_refused_at_once():
    admission = Admission()
    for _ in range(20):
        admission.enter(left_ms=1_000)
    with pytest.raises(Overloaded):
        admission.enter(left_ms=50)


@pytest.mark.parametrize(("patience_s", "expected"), [(60, ["first", "second"]), (0.001, ["second", "first"])])
def test_a_search_waits_for_the_one_ahead_only_as_long_as_its_patience(patience_s, expected):
    turns, ended = Turns(patience_s), []

    def search():
        with turns.take():
            ended.append("second")

    with turns.take():
        (second := threading.Thread(target=search)).start()
        second.join(0.1 if patience_s > 1 else 60)
        ended.append("first")
    second.join()
    assert ended == expected


def test_with_the_ledger_unreachable_there_is_no_evidence(world, monkeypatch):
    def unreachable():
        raise Unavailable("no route")

    world.send(upsert("a", "refunds"))
    assert world.ids("refunds") == ["a"]
    monkeypatch.setattr(world.ledger.database, "read", unreachable)
    with pytest.raises(Unavailable):
        world.search("refunds")


@pytest.mark.parametrize("query", ["refunds", None])
def test_a_response_too_large_for_its_budget_is_cut_and_says_so(world, monkeypatch, query):
    world.send(*(upsert(f"{n:03}", f"Refunds take {n} days.\fThey go to card {n}.") for n in range(400)))
    asked = {"filters": {}, "k": 400, "max_per_document": 1_000, "context": 10, "min_relevance": 0}
    whole = world.search(query, **asked)
    assert (len(whole.evidence), whole.degraded, all(each.context for each in whole.evidence)) == (400, [], True)

    for module, name in ((fetching, "hydrate"), (context, "around")):
        read = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, read=read: world.clock.advance(1) or read(*given))
    cut = world.search(query, **asked, budget_ms=8_000)
    assert (len(cut.evidence), cut.degraded, cut.timings_ms["total"] < 8_000) == (200, ["k", "context"], True)
    assert (cut.evidence[0].context, cut.evidence[-1].context) == (whole.evidence[0].context, None)
    assert world.replay(cut).identical
    if query is None:
        assert world.ids(**asked, cursor=cut.next_cursor) == [each.id for each in whole.evidence[200:]]
