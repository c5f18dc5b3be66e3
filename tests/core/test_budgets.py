"""What gives way when time is short or a stage fails, and what never does."""

import asyncio

import pytest

from freshline.answering import extract_answer
from freshline.audit.answers import load_answer
from freshline.config import RerankerConfig
from freshline.errors import Overloaded, Unavailable
from freshline.models import Reranker
from freshline.query.admission import Admission
from freshline.query.reranking import PairScorer
from tests.core.world import TENANT, access, upsert


@pytest.fixture(scope="module")
def reranker():
    return Reranker(RerankerConfig().model)


@pytest.fixture
def scorer(world, reranker):
    world.send(*(upsert(str(n), f"Refunds take {n} days.") for n in range(12)))
    world.embed()
    scorer = PairScorer(reranker, world.clock, 1)

    async def rerank(*arguments):
        return scorer.score(*arguments)

    world.searcher.reranker, world.rerank = reranker.info, rerank
    return scorer


def test_a_reranked_answer_replays(world, scorer):
    found = world.search("how long do refunds take")
    assert (found.degraded, "rerank" in found.timings_ms, world.replay(found).identical) == ([], True, True)


def test_reranking_stops_at_the_deadline_and_replay_stops_there_too(world, scorer, reranker, monkeypatch):
    score = reranker.score
    monkeypatch.setattr(reranker, "score", lambda *pair: world.clock.advance(20) or score(*pair))
    found = world.search("how long do refunds take")
    assert (found.status, found.degraded) == ("evidence-ready", ["rerank"])
    assert load_answer(world.ledger, TENANT, found.answer_id).body["depth"] == 3
    assert world.replay(found).identical


@pytest.mark.parametrize("fault", ["hangs", "dies"])
def test_a_broken_reranker_degrades_the_answer_and_is_soon_left_alone(world, scorer, fault):
    calls = []

    async def rerank(*_):
        calls.append(1)
        if fault == "dies":
            raise Unavailable("lost")
        await asyncio.sleep(3_600)

    world.rerank = rerank
    for _ in range(5):
        found = world.search("refunds", budget_ms=150)
        assert (found.status, "rerank" in found.degraded) == ("evidence-ready", True)
    assert len(calls) == 3


@pytest.mark.parametrize(
    ("waited_s", "status", "degraded"), [(59.945, "evidence-ready", ["dense"]), (60, "budget-exceeded", [])]
)
def test_then_the_dense_stage_gives_way_and_then_the_search(world, scorer, monkeypatch, waited_s, status, degraded):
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


def test_access_that_is_lost_during_generation_is_not_served(world):
    class Revoking:
        async def generate(self, tenant, question, evidence, policy):
            world.send(access("secret", []))
            return extract_answer(question, evidence)

    world.send(upsert("secret", "The launch date is in May."), upsert("open", "The launch needs a date."))
    world.searcher._generator = Revoking()
    found = world.search("launch date", answer=True)
    assert ([each.id for each in found.evidence], found.degraded) == (["open"], ["generation"])
    assert "May" not in found.answer.text


def test_with_the_ledger_unreachable_there_is_no_evidence(world, monkeypatch):
    def unreachable():
        raise Unavailable("no route")

    world.send(upsert("a", "refunds"))
    assert world.ids("refunds") == ["a"]
    monkeypatch.setattr(world.ledger.database, "read", unreachable)
    with pytest.raises(Unavailable):
        world.search("refunds")
