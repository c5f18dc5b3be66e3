"""Asks each question, and notes what came back."""

import time
from typing import Unpack

from freshline.api.search import AnswerResult
from freshline.client import Client
from freshline.client.reading import SearchOptions
from freshline_core.evaluation.collection import Collection, Question
from freshline_core.evaluation.loading import Progress, unwatched
from freshline_core.evaluation.report import NDCG_DEPTH, RECALL_DEPTHS, Report, Trial, summarise

_AMPLE_MS = 10_000


def evaluate(
    client: Client,
    source: str,
    collection: Collection,
    progress: Progress = unwatched,
    *,
    answers: bool = True,
    **options: Unpack[SearchOptions],
) -> Report:
    """One question at a time. Without `answers`, only searches are measured, which is far quicker."""
    trials: list[Trial] = []
    for question in collection.questions:
        trials.append(_ask(client, collection, question, {**options, "sources": [source]}, answers))
        progress("Asking questions", len(trials), len(collection.questions))
    return summarise(trials, answers)


def _ask(client: Client, collection: Collection, question: Question, options: SearchOptions, answers: bool) -> Trial:
    # Some collections hold each query as a document too. As in BEIR, finding that one counts for nothing.
    itself = {question.id} & collection.documents.keys() - question.gains.keys()
    # Where only documents are judged, a second passage of one would take the place of another.
    shown: SearchOptions = {"k": NDCG_DEPTH + len(itself), "max_per_document": None if question.evidence else 1}
    deep: SearchOptions = {"k": max(RECALL_DEPTHS), "max_per_document": 1, "rerank": False, "min_relevance": 0}
    started = time.perf_counter()
    found = client.search(question.text, **options | shown)
    searched = time.perf_counter()
    result = client.answer(question.text, **options) if answers else AnswerResult(**dict(found))
    answered = time.perf_counter()
    candidates = client.search(question.text, **options | deep | {"budget_ms": _AMPLE_MS}).evidence
    citations = result.answer.citations if result.answer else []
    newest = max((citation.confirmed_at for citation in citations), default=None)
    return Trial(
        question=question if collection.is_answerable(question) else question._replace(gains={}),
        status=found.status,
        candidates=[each.id for each in candidates if each.id not in itself],
        passages=[(each.id, each.text) for each in found.evidence if each.id not in itself],
        answer=result.answer.text if result.answer else None,
        cited=list(dict.fromkeys(each.id for each in citations if each.id not in itself)),
        degraded=bool(found.degraded or result.degraded),
        latency_ms=(searched - started) * 1_000,
        answer_latency_ms=(answered - searched) * 1_000,
        queue_ms=found.timings_ms.get("queue"),
        citation_age_s=(result.generated_at - newest).total_seconds() if newest else None,
    )
