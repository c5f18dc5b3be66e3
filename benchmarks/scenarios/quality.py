"""Ranking and abstention with the default settings, measured as `freshline eval` does."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness.bench import CORPUS, Bench
from benchmarks.harness.figures import Figure, Target
from benchmarks.harness.service import freshline_up
from freshline.client import Client
from freshline_core.evaluation import Collection, evaluate, load

_NDCG_TARGETS = {"scifact": 0.74, "squad2-dev": 0.91, "cmrc2018-dev": 0.98}
_ONE_QUESTION_IN = {"squad2-dev": 12, "cmrc2018-dev": 4}
"""In these sets a question is about one article, so leaving articles out makes subjects that the corpus lacks."""
_HALF = "half"


def run(bench: Bench) -> Iterator[Figure]:
    with bench.loaded() as service:
        bench.warmed(service)
        yield from _ranking(service.client, bench.main_set.name, bench.collection, "")
    for name, every in _ONE_QUESTION_IN.items():
        if (bench.data / name).is_dir():
            collection = bench.read(bench.data / name, every)
            with freshline_up(bench.copy(bench.kept(f"{name}-halved", partial(_load, collection)))) as service:
                bench.warmed(service)
                yield from _ranking(service.client, name, collection, f", 1 in {every}" if every > 1 else "")
                yield _refusal(service.client, name, _half(collection))


def _ranking(client: Client, name: str, collection: Collection, sample: str) -> Iterator[Figure]:
    served = evaluate(client, CORPUS, collection, answers=False)
    ranked = evaluate(client, CORPUS, collection, answers=False, min_relevance=0)
    target = Target("at least", _NDCG_TARGETS[name]) if name in _NDCG_TARGETS else None
    method = f"{served.questions} questions{sample}"
    yield Figure(f"nDCG@10, {name}", served.ndcg_at_10 or 0, "", target, method=f"{method}; an abstention counts as 0")
    yield Figure(f"nDCG@10 with no abstention, {name}", ranked.ndcg_at_10 or 0, "", target, method="min_relevance: 0")
    answered = 100 * (1 - (served.abstention_answerable.rate or 0))
    yield Figure(f"Answerable questions answered, {name}", answered, "%", Target("at least", 95), method=method)


def _refusal(client: Client, name: str, half: Collection) -> Figure:
    lacking = Collection(half.documents, [each for each in half.questions if not half.is_answerable(each)])
    abstention = evaluate(client, _HALF, lacking, answers=False).abstention_unanswerable
    refused = 100 * abstention.by_status.get("no-relevant-evidence", 0)
    method = f"{abstention.questions} questions on the half of the articles that was left out"
    return Figure(f"Unanswerable questions refused, {name}", refused, "%", Target("at least", 90), method=method)


def _load(collection: Collection, data: Path) -> None:
    with freshline_up(data) as service:
        for source, part in ((CORPUS, collection), (_HALF, _half(collection))):
            load(service.client, source, list(part.documents.values()))


def _half(collection: Collection) -> Collection:
    titles = set(sorted({document.title or "" for document in collection.documents.values()})[::2])
    documents = {id: document for id, document in collection.documents.items() if document.title in titles}
    return Collection(documents, collection.questions)
