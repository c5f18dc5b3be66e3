"""Passages and answers on documents with labelled questions, beside LangChain's splitter with LanceDB."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.harness.bench import CORPUS, Bench, isolated
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.service import freshline_up
from freshline_core.evaluation import Collection, Report, evaluate, load_collection, read_collection
from freshline_core.evaluation.report import percentile, right_passages
from freshline_pipelines.parsers import Parser

_OF_DOCUMENTS = {
    "Right passage first": Target("at least", 0.66),
    "Right passage in the top 8": Target("at least", 0.9),
    "Right passage in 500 words": Target("at least", 0.86),
    "Answers refused": Target("at most", 0.1),
    "Answers right": Target("at least", 0.68),
    "Answers wrong": Target("at most", 0.25),
    "Unanswerable refused": Target("at least", 0.5),
}
_TARGETS = {
    "docs-*": _OF_DOCUMENTS,
    "wikitables": {"Right passage first": Target("at least", 0.88), "Answers right": Target("at least", 0.88)},
    "clapnq": {"Answers refused": Target("at most", 0.15), "Unanswerable refused": Target("at least", 0.65)},
}
_ONE_QUESTION_IN = {"clapnq": 4}


def run(bench: Bench) -> Iterator[Figure]:
    for pattern, targets in _TARGETS.items():
        for name in sorted(folder.name for folder in bench.data.glob(pattern)):
            collection = _read(bench, name)
            with freshline_up(bench.copy(bench.kept(name, partial(_load, collection)))) as service:
                bench.warmed(service)
                report = evaluate(service.client, CORPUS, collection)
            measures, method = _measures(report), f"{report.questions} questions, with defaults"
            for work, target in targets.items():
                yield Figure(f"{work}, {name}", measures[work] or 0, "", target, None, method)
            if collection.files:
                yield from _beside_peer(bench, name, collection, report)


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
        "Right passage in the top 8": report.right_passage.in_top_8,
        "Right passage in 500 words": report.right_passage.in_500_words,
        "Answers right": report.answers.right,
        "Answers wrong": report.answers.wrong,
        "Answers refused": report.answers.refused,
        "Unanswerable refused": report.answers.unanswerable_refused,
    }


def _beside_peer(bench: Bench, name: str, collection: Collection, ours: Report) -> Iterator[Figure]:
    """The default search beside the peer without its reranker, and with it. Each side takes the time that it needs."""
    assert ours.latency_ms
    questions, parser = [question for question in collection.questions if question.gains], Parser(ocr=False)
    texts = {id: parser.parse(file.read_bytes(), file.name, False).text for id, file in collection.files.items()}
    vectors = bench.kept(f"{name}-chunks", lambda _: None) / "vectors.npy"
    chunks, peers = isolated("peers.chunks:search", texts, [question.text for question in questions], vectors)
    for peer, searches in peers.items():
        found = [[chunks[int(place)] for place in ranking] for ranking in searches.rankings]
        theirs = right_passages(list(zip(questions, found, strict=True)))
        method = "the peer has our parsers' text, the same models and chunks of 1,000 characters, and never abstains"
        for measure, value in ours.right_passage:
            work = f"Right passage {measure.replace('_', ' ')}, {name}, beside {peer}"
            yield Figure(work, value, "", Target("ahead", 1), Baseline(peer, getattr(theirs, measure)), method)
        baseline, method = Baseline(peer, percentile(searches.times_ms, 50)), "over HTTP; the peer in process"
        yield Figure(f"Search p50, {name}, beside {peer}", ours.latency_ms.p50, "ms", None, baseline, method)
