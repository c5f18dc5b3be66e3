"""Gives a world the real embedder, rerankers and reader."""

from functools import cache

from freshline_core.config import RerankerConfig
from freshline_core.models import Embedder, prepare
from freshline_core.query.reranking.models import RerankerModels
from freshline_core.query.searcher import Searcher
from tests.core.world import MODEL


@cache
def _models():
    return Embedder(MODEL), RerankerModels(RerankerConfig(), lambda: 0, 1)


def give_models(world):
    world.embedder, rerankers = _models()
    rerankers.clock = world.clock

    async def judge(case):
        return rerankers.judge(case)

    world.judge = judge
    world.searcher = Searcher(world.ledger, world.config, world, prepare(RerankerConfig().model, "reranker"))
    return rerankers
