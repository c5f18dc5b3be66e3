"""Answers without a language model: each part of the question is quoted for, or refused."""

from collections.abc import Sequence
from typing import NamedTuple

from freshline.api.search import Answer, Evidence
from freshline_core.answering import Quotation, Quoter, compose_quoted, unnamed
from freshline_core.models import Reading
from freshline_core.query.gate import disagreements, strengths_of
from freshline_core.query.messages import Part, Retrieval
from freshline_core.query.reranking.client import RerankerClient
from freshline_core.query.run import Run


class Heard(NamedTuple):
    """A quoter, with what the models had time to say of its shortlist."""

    quoter: Quoter
    scores: Sequence[float] = ()
    readings: Sequence[Reading] = ()


async def quote(
    reranker: RerankerClient, run: Run, found: Retrieval, evidence: Sequence[Evidence], until_us: int
) -> Answer | None:
    """The searcher has already refused a question of which no part's subjects are named."""
    insists, quotations = run.query.min_relevance == 0, dict[str, Quotation | None]()
    for place, part in enumerate(found.parts):
        quotations[part.text] = None
        if insists or len(found.parts) == 1 or not unnamed(part.text, evidence):
            quoter, scores, readings = await hear(reranker, run, found, part, evidence, until_us)
            said = [claim for earlier in filter(None, quotations.values()) for claim in earlier.said]
            quotation = quoter.quotation(scores, readings, said, len(found.parts) - place)
            quotations[part.text] = quotation if insists or quotation.is_answer else None
    return compose_quoted(run.question, quotations, evidence)


async def hear(
    reranker: RerankerClient, run: Run, found: Retrieval, part: Part, evidence: Sequence[Evidence], until_us: int
) -> Heard:
    served, strengths = run.decision.served[: len(evidence)], strengths_of(found, run.opinions, part)
    opposed = [(one.number, other.number) for one, other in disagreements(found, served)]
    quoter = Quoter(part.text, evidence, [strengths[each.hit.passage] for each in served], part.support, opposed)
    shortlist = quoter.shortlist
    first = served[shortlist.options[0].number - 1].hit
    if not reranker.reads("reranker", part.text, found, first):
        return Heard(quoter)
    scores = await reranker.read(run, "reranker", part.text, shortlist.lines, until_us)
    if not reranker.reads("reader", part.text, found, first):
        return Heard(quoter, scores)
    return Heard(quoter, scores, await reranker.read(run, "reader", part.text, shortlist.texts, until_us))
