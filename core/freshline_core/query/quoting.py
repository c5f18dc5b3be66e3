"""Answers without a language model: each part of the question is quoted for, or refused."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple

from freshline.api.search import Answer, Evidence
from freshline_core.answering import Quotation, Quoter, compose_quoted, unnamed
from freshline_core.answering.extractive.extractor import Side
from freshline_core.answering.wording import Claim
from freshline_core.models import Reading
from freshline_core.query.gate import as_parties, strengths_of
from freshline_core.query.messages import Part, Retrieval
from freshline_core.query.reranking.client import RerankerClient
from freshline_core.query.run import Run


class Heard(NamedTuple):
    """A quoter, with what the models had time to say of its shortlist."""

    quoter: Quoter
    scores: Sequence[float] = ()
    readings: Sequence[Reading] = ()

    def quotation(self, said: Sequence[Claim], parts: int, side: Side | None = None) -> Quotation:
        return self.quoter.quotation(self.scores, self.readings, said, parts, side)


async def quote(
    reranker: RerankerClient, run: Run, found: Retrieval, evidence: Sequence[Evidence], until_us: int
) -> Answer | None:
    """The searcher has already refused a question of which no part's subjects are named."""
    insists, quotations = run.query.min_relevance == 0, dict[str, Quotation | None]()
    documents = [each.hit.document for each in run.decision.served[: len(evidence)]]
    for place, part in enumerate(found.parts):
        quotations[part.text] = None
        if insists or len(found.parts) == 1 or not unnamed(part.text, evidence):
            hear_of = partial(hear, reranker, run, found, part, evidence, until_us)
            heard, parts = await hear_of(), len(found.parts) - place
            said = [claim for earlier in filter(None, quotations.values()) for claim in earlier.said]
            quotation = heard.quotation(said, parts)
            if insists or quotation.is_answer:
                later = _later_than(documents[quotation.claims[0].numbers[0] - 1], found)
                both = await _beside(heard, hear_of, [each for each in later if each in documents], said, parts)
                quotations[part.text] = both or quotation
    return compose_quoted(run.question, quotations, evidence)


def _later_than(document: int, found: Retrieval) -> list[int]:
    """The one that may have replaced it, the one that may have replaced that, and so on."""
    following, chain = {each.earlier: each.later for each in found.doubts}, [document]
    while chain[-1] in following:
        chain.append(following.pop(chain[-1]))
    return chain[1:]


async def _beside(
    heard: Heard, hear_of: Callable[[int], Awaitable[Heard]], later: Sequence[int], said: Sequence[Claim], parts: int
) -> Quotation | None:
    """With the last of the later documents that answers otherwise. That may take half of the room."""
    for document in reversed(later):
        theirs = (await hear_of(document)).quotation(said, 2 * parts, "later")
        if both := heard.quotation([*said, *theirs.said], parts, "earlier").beside(theirs):
            return both
    return None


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
