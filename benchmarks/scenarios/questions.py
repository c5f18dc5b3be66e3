"""Passages and answers on documents with labelled questions, beside LangChain's splitter with LanceDB."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.harness.bench import AMPLE_MS, CORPUS, Bench, isolated
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.service import freshline_up
from freshline.evaluation import Collection, Report, evaluate, load_collection, read_collection
from freshline.evaluation.report import percentile, right_passages

_TARGETS = {
    "docs-dev": {
        "Right passage first": Target("at least", 0.58),
        "Right passage in the top 3": Target("at least", 0.75),
        "Right passage in 500 words": Target("at least", 0.85),
        "Searches that abstain, answerable": Target("at most", 0.05),
        "Answers right": Target("at least", 0.58),
        "Answers wrong": Target("at most", 0.3),
        "Unanswerable refused": Target("at least", 0.5),
    },
    "wikitables": {"Right passage first": Target("at least", 0.88), "Answers right": Target("at least", 0.88)},
    "clapnq": {"Answers refused": Target("at most", 0.15), "Unanswerable refused": Target("at least", 0.65)},
}
_ONE_QUESTION_IN = {"clapnq": 4}
_WITH_PEER = "docs-dev"


def run(bench: Bench) -> Iterator[Figure]:
    for name, targets in _TARGETS.items():
        if not (bench.data / name).is_dir():
            continue
        collection = _read(bench, name)
        loaded, reports = bench.kept(name, partial(_load, collection)), {}
        for budget, budget_ms in (("ample budget", AMPLE_MS), ("default budget", None)):
            with freshline_up(bench.copy(loaded)) as service:  # A new one, which has no scores cached.
                bench.warmed(service)
                report = reports[budget] = evaluate(service.client, CORPUS, collection, budget_ms=budget_ms)
            measures, method = _measures(report), f"{report.questions} questions"
            for work, target in targets.items():
                yield Figure(
                    f"{work}, {name}, {budget}", measures[work] or 0, "", target if budget_ms else None, None, method
                )
        if name == _WITH_PEER:
            yield from _beside_peer(bench, collection, reports)


def _read(bench: Bench, name: str) -> Collection:
    whole = read_collection(bench.data / name)
    if not bench.quick:
        return replace(whole, questions=whole.questions[:: _ONE_QUESTION_IN.get(name, 1)])
    questions = whole.questions[:: len(whole.questions) // 5]
    ids = {id for question in questions for id in question.gains}
    documents = {id: whole.documents[id] for id in sorted(ids & whole.documents.keys())}
    return Collection(documents, questions, {id: whole.files[id] for id in sorted(ids & whole.files.keys())})


def _load(collection: Collection, data: Path) -> None:
    with freshline_up(data) as service:
        load_collection(service.client, CORPUS, collection)


def _measures(report: Report) -> dict[str, float | None]:
    return {
        "Right passage first": report.right_passage.first,
        "Right passage in the top 3": report.right_passage.in_top_3,
        "Right passage in 500 words": report.right_passage.in_500_words,
        "Searches that abstain, answerable": report.abstention_answerable.rate,
        "Answers right": report.answers.right,
        "Answers wrong": report.answers.wrong,
        "Answers refused": report.answers.refused,
        "Unanswerable refused": report.answers.unanswerable_refused,
    }


def _beside_peer(bench: Bench, collection: Collection, reports: dict[str, Report]) -> Iterator[Figure]:
    """The default budget beside the peer without its reranker, and the ample one beside the peer with it."""
    questions = [question for question in collection.questions if question.gains]
    texts = {id: file.read_text() for id, file in collection.files.items()}
    vectors = bench.kept(f"{_WITH_PEER}-chunks", lambda _: None) / "vectors.npy"
    chunks, peers = isolated("peers.chunks:search", texts, [question.text for question in questions], vectors)
    for budget, (peer, searches) in zip(("default budget", "ample budget"), peers.items(), strict=True):
        found = [[chunks[int(place)] for place in ranking] for ranking in searches.rankings]
        ours, theirs = reports[budget], right_passages(list(zip(questions, found, strict=True)))
        method = "the peer has the same models, chunks of 1,000 characters, and never abstains"
        for measure, value in ours.right_passage:
            work = f"Right passage {measure.replace('_', ' ')}, {budget}"
            yield Figure(work, value, "", Target("ahead", 1), Baseline(peer, getattr(theirs, measure)), method)
        assert ours.latency_ms
        baseline = Baseline(peer, percentile(searches.times_ms, 50))
        yield Figure(
            f"Search p50, {budget}", ours.latency_ms.p50, "ms", None, baseline, "over HTTP; the peer in process"
        )
