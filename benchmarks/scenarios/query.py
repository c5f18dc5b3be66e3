"""Searches of the main set, in turn and from many clients, beside LanceDB and an empty handler."""

from collections.abc import Iterator
from itertools import repeat
from statistics import fmean

from benchmarks.harness.bench import AMPLE_MS, Bench, isolated
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.load import Load, Reply, latency_ms
from benchmarks.peers.empty_serve import empty_serve
from benchmarks.peers.rows import Rows, Searches
from freshline_core.evaluation import Question
from freshline_core.evaluation.report import ndcg, percentile

_CLIENTS = 16
_TEN_DOCUMENTS = {"k": 10, "max_per_document": 1, "min_relevance": 0, "budget_ms": AMPLE_MS}
_TWENTY_RERANKED_MS = 1_000
"""A budget that has 20 passages reranked, and by the first model alone."""
_RERANKED_ONE_IN = 4
"""The peer would take minutes for them all."""
_INT8 = "LanceDB with our encoder"


def run(bench: Bench) -> Iterator[Figure]:
    questions = [question for question in bench.collection.questions if question.gains]
    texts, seconds = [question.text for question in questions], bench.size(5, 1)
    some = texts[::_RERANKED_ONE_IN]
    with bench.loaded() as service:
        load, queries = bench.warmed(service)
        plain = load.in_turn(texts, rerank=False, **_TEN_DOCUMENTS)
        rate = _rate(*load.closed(queries, _CLIENTS, seconds, rerank=False, **_TEN_DOCUMENTS))
    with bench.loaded() as service:  # A new one, which has none of these questions' vectors cached.
        reranked = bench.warmed(service)[0].in_turn(some, **_TEN_DOCUMENTS | {"budget_ms": _TWENTY_RERANKED_MS})
        memory_gb = service.memory_gb()
    with bench.loaded() as service:
        by_default = bench.warmed(service)[0].in_turn(some, **_TEN_DOCUMENTS | {"budget_ms": None})
    yield Figure("Memory while searching", memory_gb, "GB", Target("at most", 3.5), method="PSS of all processes")

    peer, rates = isolated("peers.lance:compare", Rows.of(bench), texts, some, bench.sentences, _CLIENTS, seconds)
    method = f"{len(texts)} questions on {len(bench.documents):,} documents, ten results each"
    yield from _latencies("Query", plain, "LanceDB", peer["torch"], Target("faster", 4), method)
    yield from _latencies("Query", plain, _INT8, peer["int8"], Target("faster", 1.4), "the same")
    method = f"{len(some)} of those; the peer reranks its top 20 with the same model"
    yield from _latencies("Reranked query", reranked, "LanceDB", peer["reranked"], Target("faster", 3), method)
    work, method = "Reranked query at the default budget", "we rerank fewer passages; the peer still reranks 20"
    yield from _latencies(work, by_default, "LanceDB", peer["reranked"], Target("faster", 40), method)
    yield _quality("nDCG@10", questions, plain, peer["torch"])
    yield _quality("nDCG@10, reranked", questions[::_RERANKED_ONE_IN], reranked, peer["reranked"])
    yield _quality("nDCG@10, at the default budget", questions[::_RERANKED_ONE_IN], by_default, peer["reranked"])
    work = f"Queries, {_CLIENTS} clients"
    yield Figure(work, rate, "/s", Target("ahead", 2), Baseline("LanceDB", rates["torch"]), "no reranking")
    yield Figure(work, rate, "/s", Target("ahead", 1.4), Baseline(_INT8, rates["int8"]), "the same")

    with empty_serve(bench.folder()) as server:
        load = Load(server.url, "none")
        floor_ms = latency_ms(load.in_turn(texts), 50)
        floor_rate = _rate(*load.closed(repeat(texts[0]), _CLIENTS, seconds))
    yield Figure("Query p50", latency_ms(plain, 50), "ms", None, Baseline("an empty Serve handler", floor_ms))
    yield Figure(work, rate, "/s", None, Baseline("an empty Serve handler", floor_rate))


def _rate(replies: list[Reply], seconds: float) -> float:
    return sum(reply.is_whole for reply in replies) / seconds


def _latencies(
    work: str, ours: list[Reply], name: str, theirs: Searches, target: Target | None, method: str
) -> Iterator[Figure]:
    for percent in (50, 95):
        baseline = Baseline(name, percentile(theirs.times_ms, percent))
        yield Figure(f"{work} p{percent}", latency_ms(ours, percent), "ms", target, baseline, method)


def _quality(work: str, questions: list[Question], ours: list[Reply], theirs: Searches) -> Figure:
    def score(rankings: list[list[str]]) -> float:
        return fmean(ndcg(ranked, question.gains) for ranked, question in zip(rankings, questions, strict=True))

    value = score([[evidence["id"] for evidence in reply.result()["evidence"]] for reply in ours])
    method = "of the timed searches, with no abstention"
    return Figure(work, value, "", Target("ahead", 1), Baseline("LanceDB", score(theirs.rankings)), method)
