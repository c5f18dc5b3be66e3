"""The measures. They are kept apart because each points at a different stage when it falls."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import Field

from freshline.api.common import Response
from freshline.api.search import Status
from freshline_core.evaluation.collection import Question

NDCG_DEPTH = 10
RECALL_DEPTHS = (1, 10, 100)
LEADING_WORDS = 500
ANSWER_CHARACTERS = 1_000

Fault = Literal["abstained", "not-first", "not-found", "refused", "wrong-answer", "answered"]


class Failure(Response):
    id: str
    question: str
    faults: list[Fault]
    rank: int | None = Field(description="Of the first right passage in the evidence, from 1.")
    first: str | None = Field(description="The document that came first.")
    answer: str | None


class Trial(NamedTuple):
    """One question's outcome. Documents are named once each, best first."""

    question: Question
    """Its gains are empty if the corpus cannot answer it."""
    status: Status
    """The search's."""
    candidates: list[str]
    passages: list[tuple[str, str]]
    """The evidence: each passage's document and text."""
    answer: str | None
    cited: list[str]
    degraded: bool
    latency_ms: float
    answer_latency_ms: float
    queue_ms: float | None
    citation_age_s: float | None

    @property
    def gains(self) -> Mapping[str, float]:
        return self.question.gains

    @property
    def is_right(self) -> bool:
        """Without a pattern for the answer, it is right if it cites a relevant document."""
        if self.answer is None or len(self.answer) >= ANSWER_CHARACTERS:
            return False
        pattern = self.question.answer
        return bool(pattern.search(self.answer) if pattern else self.question.gains.keys() & self.cited)


class Spread(Response):
    p50: float
    p95: float


class Abstention(Response):
    questions: int
    rate: float | None
    by_status: dict[Status, float]


class Passages(Response):
    """Shares of the answerable questions, by where a right passage stood. An abstention is a miss."""

    first: float | None
    in_top_3: float | None
    in_top_8: float | None
    in_500_words: float | None


class Answers(Response):
    """`right`, `wrong` and `refused` are shares of the answerable questions: those with an `answer`, if any has one."""

    questions: int
    right: float | None
    wrong: float | None
    refused: float | None
    unanswerable_refused: float | None


class Report(Response):
    """A measure is null where no question bears on it."""

    questions: int
    candidate_recall: dict[int, float | None]
    ndcg_at_10: float | None
    right_passage: Passages
    answers: Answers
    citation_precision: float | None
    abstention_answerable: Abstention
    abstention_unanswerable: Abstention
    degraded_rate: float | None
    latency_ms: Spread | None
    answer_latency_ms: Spread | None
    queue_ms: Spread | None
    newest_citation_age_s: Spread | None
    failures: list[Failure]


def summarise(trials: Sequence[Trial], answers: bool = True) -> Report:
    answerable = [trial for trial in trials if trial.gains]
    answered = trials if answers else []
    return Report(
        questions=len(trials),
        candidate_recall={
            depth: _mean(recall(trial.candidates[:depth], trial.gains) for trial in answerable)
            for depth in RECALL_DEPTHS
        },
        ndcg_at_10=_mean(
            ndcg(list(dict.fromkeys(id for id, _ in trial.passages)), trial.gains) for trial in answerable
        ),
        right_passage=right_passages([(trial.question, trial.passages) for trial in answerable]),
        answers=_answers(answered),
        citation_precision=_mean(id in trial.gains for trial in trials for id in trial.cited),
        abstention_answerable=_abstention(answerable),
        abstention_unanswerable=_abstention([trial for trial in trials if not trial.gains]),
        degraded_rate=_mean(trial.degraded for trial in trials),
        latency_ms=_spread(trial.latency_ms for trial in trials),
        answer_latency_ms=_spread(trial.answer_latency_ms for trial in answered),
        queue_ms=_spread(trial.queue_ms for trial in trials),
        newest_citation_age_s=_spread(trial.citation_age_s for trial in trials),
        failures=[failure for failure in (_failure(trial, answers) for trial in trials) if failure.faults],
    )


def right_passages(results: Sequence[tuple[Question, Sequence[tuple[str, str]]]]) -> Passages:
    ranks = [_rank(question, passages) or math.inf for question, passages in results]
    return Passages(
        first=_mean(rank == 1 for rank in ranks),
        in_top_3=_mean(rank <= 3 for rank in ranks),
        in_top_8=_mean(rank <= 8 for rank in ranks),
        in_500_words=_mean(bool(_rank(question, _leading(passages))) for question, passages in results),
    )


def _rank(question: Question, passages: Iterable[tuple[str, str]]) -> int | None:
    return next((rank for rank, passage in enumerate(passages, 1) if question.is_right(*passage)), None)


def _leading(passages: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """The passages, cut off after the last of the leading words."""
    left = LEADING_WORDS
    for id, text in passages:
        words = re.findall(r"\s*\S+", text)[:left]
        yield id, "".join(words)
        if not (left := left - len(words)):
            return


def _answers(trials: Sequence[Trial]) -> Answers:
    answerable = [trial for trial in trials if trial.gains]
    judged = [trial for trial in answerable if trial.question.answer] or answerable
    return Answers(
        questions=len(judged),
        right=_mean(trial.is_right for trial in judged),
        wrong=_mean(trial.answer is not None and not trial.is_right for trial in judged),
        refused=_mean(trial.answer is None for trial in judged),
        unanswerable_refused=_mean(trial.answer is None for trial in trials if not trial.gains),
    )


def _failure(trial: Trial, answers: bool) -> Failure:
    question, rank, is_answered = trial.question, _rank(trial.question, trial.passages), trial.answer is not None
    faults: dict[Fault, bool] = {"answered": is_answered}
    if trial.gains:
        faults = {
            "abstained": not trial.passages,
            "not-found": bool(trial.passages) and rank is None,
            "not-first": bool(rank and rank > 1),
            "refused": answers and bool(trial.passages) and not is_answered,
            "wrong-answer": is_answered and not trial.is_right,
        }
    return Failure(
        id=question.id,
        question=question.text,
        faults=[fault for fault, happened in faults.items() if happened],
        rank=rank,
        first=trial.passages[0][0] if trial.passages else None,
        answer=trial.answer,
    )


def recall(found: Sequence[str], gains: Mapping[str, float]) -> float:
    return len(gains.keys() & found) / len(gains)


def ndcg(ranked: Sequence[str], gains: Mapping[str, float]) -> float:
    """As trec_eval has it: a document's gain is its grade."""
    return _dcg([gains.get(id, 0) for id in ranked]) / _dcg(sorted(gains.values(), reverse=True))


def percentile(values: Sequence[float], percent: float) -> float:
    """By nearest rank, so it is always a value that was seen."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def _dcg(gains: list[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains[:NDCG_DEPTH], 1))


def _abstention(trials: list[Trial]) -> Abstention:
    counts = Counter(trial.status for trial in trials if trial.status != "evidence-ready")
    return Abstention(
        questions=len(trials),
        rate=counts.total() / len(trials) if trials else None,
        by_status={status: count / len(trials) for status, count in counts.most_common()},
    )


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None


def _spread(values: Iterable[float | None]) -> Spread | None:
    known = [value for value in values if value is not None]
    return Spread(p50=percentile(known, 50), p95=percentile(known, 95)) if known else None
