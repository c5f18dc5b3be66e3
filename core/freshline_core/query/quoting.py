"""Answers without a language model: each part of the question is quoted for, or refused."""

from collections.abc import Sequence
from typing import NamedTuple

from freshline.api.search import Answer, Evidence
from freshline_core.answering import Quotation, Quoter, compose_quoted, unnamed
from freshline_core.answering.wording import Claim
from freshline_core.models import Reading
from freshline_core.query.gate import as_parties, strengths_of
from freshline_core.query.messages import Part, Retrieval
from freshline_core.query.reranking.client import RerankerClient
from freshline_core.query.run import Run

_SHARES_IN_DOUBT = 3
"""Of an answer's room: one for each of the two documents, and one for their names."""


class Heard(NamedTuple):
    """A quoter, with what the models had time to say of its shortlist."""

    quoter: Quoter
    scores: Sequence[float] = ()
    readings: Sequence[Reading] = ()

    def quotation(self, said: Sequence[Claim], parts: int) -> Quotation:
        return self.quoter.quotation(self.scores, self.readings, said, parts)


async def quote(
    reranker: RerankerClient, run: Run, found: Retrieval, evidence: Sequence[Evidence], until_us: int
) -> Answer | None:
    """The searcher has already refused a question of which no part's subjects are named."""
    insists, quotations = run.query.min_relevance == 0, dict[str, Quotation | None]()
    for place, part in enumerate(found.parts):
        quotations[part.text] = None
        if insists or len(found.parts) == 1 or not unnamed(part.text, evidence):
            heard = await hear(reranker, run, found, part, evidence, until_us)
            said = [claim for earlier in filter(None, quotations.values()) for claim in earlier.said]
            quotation = heard.quotation(said, parts := len(found.parts) - place)
            if not (insists or quotation.is_answer):
                continue
            if later := _later_than(quotation, run, found, evidence):
                both = heard, await hear(reranker, run, found, part, evidence, until_us, later)
                ours, theirs = (each.quotation(said, _SHARES_IN_DOUBT * parts) for each in both)
                quotation = ours.beside(theirs, evidence) or quotation
            quotations[part.text] = quotation
    return compose_quoted(run.question, quotations, evidence)


def _later_than(quotation: Quotation, run: Run, found: Retrieval, evidence: Sequence[Evidence]) -> int | None:
    """The document that may have replaced the one that is quoted, if it is among the evidence."""
    documents = [each.hit.document for each in run.decision.served[: len(evidence)]]
    own = documents[quotation.claims[0].numbers[0] - 1]
    return next((each.later for each in found.doubts if each.earlier == own and each.later in documents), None)


async def hear(
    reranker: RerankerClient,
    run: Run,
    found: Retrieval,
    part: Part,
    evidence: Sequence[Evidence],
    until_us: int,
    document: int | None = None,
) -> Heard:
    """With a `document`, only that one may be quoted."""
    served, strengths = run.decision.served[: len(evidence)], strengths_of(found, run.opinions, part)
    opposed = [(one.number, other.number) for one, other in as_parties(found.disagreements, served)]
    quotable = {
        at: strengths[hit.passage] for at, (hit, *_) in enumerate(served, 1) if document in (None, hit.document)
    }
    quoter = Quoter(part.text, evidence, quotable, part.support, opposed)
    shortlist = quoter.shortlist
    first = served[shortlist.options[0].number - 1].hit
    if not reranker.reads("reranker", part.text, found, first):
        return Heard(quoter)
    scores = await reranker.read(run, "reranker", part.text, shortlist.lines, until_us)
    if not reranker.reads("reader", part.text, found, first):
        return Heard(quoter, scores)
    return Heard(quoter, scores, await reranker.read(run, "reader", part.text, shortlist.texts, until_us))
