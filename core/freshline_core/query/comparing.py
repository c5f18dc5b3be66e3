"""Answers to "what changed?": from the editions among the evidence, or else from its documents' revisions."""

import asyncio
from collections.abc import Sequence

from freshline.api.search import Evidence
from freshline_core.answering import Claim, Comparison, is_about
from freshline_core.clock import to_datetime
from freshline_core.editions.questions import read_question
from freshline_core.ledger.ledger import Ledger
from freshline_core.query.changes import latest_edit
from freshline_core.query.messages import Retrieval
from freshline_core.query.reranking.client import RerankerClient
from freshline_core.query.run import Run

_PASSAGES_TRACED = 3


async def what_changed(
    ledger: Ledger, reranker: RerankerClient, run: Run, found: Retrieval, evidence: Sequence[Evidence], deadline_us: int
) -> list[Claim]:
    """Nothing if the question is of another kind, or no change is known. A release note may answer it then."""
    asked, hits = read_question(run.question), [each.hit for each in run.decision.served[: len(evidence)]]
    if not asked.is_about_change:
        return []
    lineages = {number: lineage for number, hit in enumerate(hits, 1) if (lineage := found.lineages.get(hit.passage))}
    comparison = Comparison(run.question, evidence, lineages)
    is_read = reranker.reads("reranker", run.question, found, hits[0])
    scores = await reranker.read(run, "reranker", found.parts[0].text, comparison.texts, deadline_us) if is_read else []
    if claims := comparison.claims(scores):
        return claims
    for number, hit in enumerate(() if asked.numbers or asked.days else hits[:_PASSAGES_TRACED], 1):
        edit = await asyncio.to_thread(latest_edit, ledger, run.query, hit)
        if edit and edit.gained and is_about(run.question, evidence[number - 1], f"{edit.gained} {edit.lost or ''}"):
            return [Claim(edit.gained, (number,), revised_at=to_datetime(edit.made_us), formerly=edit.lost or None)]
    return []
