"""Gives a world the real embedder, rerankers and reader."""

from functools import cache

from freshline.config import RerankerConfig
from freshline.models import Embedder, prepare
from freshline.query.judges import Judges
from freshline.query.searcher import Searcher
from tests.core.world import MODEL


@cache
def _models():
    return Embedder(MODEL), Judges(RerankerConfig(), lambda: 0, 1)


def give_models(world):
    world.embedder, judges = _models()
    judges.clock = world.clock

    async def judge(case):
        return judges.judge(case)

    world.judge = judge
    world.searcher = Searcher(world.ledger, world.config, world, prepare(RerankerConfig().model, "reranker"))
    return judges
