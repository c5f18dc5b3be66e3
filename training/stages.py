"""Fits each model in turn on what the ones before it give, and then measures each corpus with weights that lack it."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from freshline_core.config import EmbeddingConfig
from freshline_core.evaluation import Collection, Report, evaluate
from freshline_core.ranking import fitted
from training import examples, fitting, rivals
from training.core import SOURCE, Core
from training.fitting import Example
from training.memory import Memory
from training.sets import QuestionSet, folder_of, read_sets

Weights = dict[str, Any]

_FITS = {
    "match": fitting.pick,
    "paragraph match": fitting.pick,
    "conversation": fitting.pick,
    "text": fitting.pick,
    # A passage is taken for padding, a search abstains, and an answer is refused for these shares of the right ones.
    "padding": partial(fitting.floor, share=0.005),
    "relevance": partial(fitting.decide_losing, share=0.03, in_each_group=True),
    "unspaced relevance": partial(fitting.decide_losing, share=0.03, in_each_group=True),
    "narrative relevance": partial(fitting.decide_losing, share=0.01),
    "narrative unspaced relevance": partial(fitting.decide_losing, share=0.01),
    "foreign relevance": partial(fitting.decide_losing, share=0.01),
    "paragraph relevance": partial(fitting.decide_losing, share=0.005),
    "answerable": partial(fitting.decide_losing, share=0.04),
    "narrative answerable": partial(fitting.decide_losing, share=0.035),
    "reranking": fitting.pick,
    "block": partial(fitting.pick, signed=True),
    "promise": fitting.decide,
    "right": fitting.decide,
}
_STAGES = (
    examples.of_matching,
    examples.of_conversations,
    examples.of_text,
    examples.of_relevance,
    examples.of_reranking,
    examples.of_blocks,
    examples.of_verdicts,
)


def fit(data: Path, work: Path, only_rivals: bool) -> None:
    paths = data.resolve(), work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    if not only_rivals:
        _fit_ranking(paths)
    rivals.fit(*paths, _memory(paths[1]))


def _fit_ranking(paths: tuple[Path, Path]) -> None:
    sets, weights, seen = _sets(paths[0]), dict(fitted.weights), []
    with ProcessPoolExecutor(os.cpu_count(), get_context("spawn")) as pool:
        list(pool.map(partial(_load, paths), dict.fromkeys(each.corpus for each in sets)))
        for stage in _STAGES:
            found = [each for its in pool.map(partial(_collect, paths, stage, weights), sets) for each in its]
            weights, seen = weights | fitting.tables(found, _FITS), seen + found
        fitted.weights.update(weights)
        fitted.FILE.write_text(json.dumps(weights, indent=2) + "\n")
        without = {corpus: weights | _fitted_without(corpus, seen) for corpus in {each.corpus for each in sets}}
        reports = pool.map(partial(_measure, paths), sets, [without[each.corpus] for each in sets])
        print(*_table(sets, reports), sep="\n")


def _fitted_without(corpus: str, seen: Sequence[Example]) -> Weights:
    return fitting.tables([each for each in seen if each.corpus != corpus], _FITS)


@cache
def _sets(data: Path) -> list[QuestionSet]:
    return list(read_sets(data))


@cache
def _core(paths: tuple[Path, Path], corpus: str) -> Core:
    data, work = paths
    return Core(work / corpus, folder_of(corpus, data), _memory(work))


@cache
def _memory(work: Path) -> Memory:
    return Memory(work / "outputs.sqlite", EmbeddingConfig().model)


def _load(paths: tuple[Path, Path], corpus: str) -> None:
    _core(paths, corpus)


def _collect(
    paths: tuple[Path, Path], stage: Callable[..., Iterator[Example]], weights: Weights, of: QuestionSet
) -> list[Example]:
    fitted.weights.update(weights)
    return list(stage(_core(paths, of.corpus), of, _sets(paths[0])))


def _measure(paths: tuple[Path, Path], of: QuestionSet, weights: Weights) -> Report:
    fitted.weights.update(weights)
    core = _core(paths, of.corpus)
    collection = Collection(core.collection.documents, list(of.questions), core.collection.files)
    return evaluate(core, SOURCE, collection, answers=of.tests_answers)


def _table(sets: Sequence[QuestionSet], reports: Iterator[Report]) -> Iterator[str]:
    yield "| Left out | First | In 8 | In 500 words | nDCG@10 | Answered | Right | Wrong | Unanswerable refused |"
    yield "|---" * 9 + "|"
    for of, report in zip(sets, reports, strict=True):
        passages, answers = report.right_passage, report.answers
        answered = None if answers.refused is None else 1 - answers.refused
        figures = [passages.first, passages.in_top_8, passages.in_500_words, report.ndcg_at_10, answered]
        figures += [answers.right, answers.wrong, answers.unanswerable_refused]
        yield f"| {of.name} | {' | '.join('' if each is None else f'{each:.2f}' for each in figures)} |"
