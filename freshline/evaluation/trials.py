"""Asks each question once, and notes what came back."""

import time
from collections.abc import Iterable
from typing import Unpack

from freshline.client import Client
from freshline.client.reading import SearchOptions
from freshline.evaluation.collection import Collection, Question
from freshline.evaluation.loading import Progress, unwatched
from freshline.evaluation.report import NDCG_DEPTH, Report, Trial, summarise


def evaluate(
    client: Client,
    source: str,
    collection: Collection,
    progress: Progress = unwatched,
    **options: Unpack[SearchOptions],
) -> Report:
    """One question at a time. The client needs the roles `reader` and `auditor`."""
    trials: list[Trial] = []
    for question in collection.questions:
        trials.append(_ask(client, collection, question, {**options, "sources": [source]}))
        progress("Asking questions", len(trials), len(collection.questions))
    return summarise(trials)


def _ask(client: Client, collection: Collection, question: Question, options: SearchOptions) -> Trial:
    # Some collections hold each query as a document too. As in BEIR, finding that one counts for nothing.
    itself = {question.id} & collection.documents.keys() - question.gains.keys()
    options = {**options, "k": NDCG_DEPTH + len(itself), "max_per_document": 1}
    started = time.perf_counter()
    result = client.answer(question.text, **options)
    latency_ms = (time.perf_counter() - started) * 1_000

    def distinct(ids: Iterable[str | None]) -> list[str]:
        return [id for id in dict.fromkeys(ids) if id is not None and id not in itself]

    citations = result.answer.citations if result.answer else []
    newest = max((citation.confirmed_at for citation in citations), default=None)
    return Trial(
        gains=question.gains if collection.is_answerable(question) else {},
        status=result.status,
        candidates=distinct(candidate.id for candidate in client.answer_record(result.answer_id).candidates),
        evidence=distinct(evidence.id for evidence in result.evidence),
        cited=distinct(citation.id for citation in citations),
        degraded=bool(result.degraded),
        latency_ms=latency_ms,
        queue_ms=result.timings_ms.get("queue"),
        citation_age_s=(result.generated_at - newest).total_seconds() if newest else None,
    )
