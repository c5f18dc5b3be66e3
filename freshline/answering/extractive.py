"""Answers by quoting the sentences that cover most of the question. It needs no model."""

from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from freshline.answering.sentences import sentences
from freshline.answering.wording import Claim, compose
from freshline.api.search import Answer, Evidence
from freshline.text.languages import guess_language
from freshline.text.terms import passage_terms, query_terms

_PASSAGES_READ = 3
_MAX_SENTENCES = 3
_RANK_DISCOUNT = 0.7
"""For each place down the evidence: the ranker knows more about a passage than shared words can tell."""
_CONTEXT_WEIGHT = 0.25
"""Of the match of the sentence before, which often names what this one calls "it"."""
_MIN_SHARE_OF_BEST = 0.5


class _Sentence(NamedTuple):
    rank: int
    place: int
    text: str


def extract_answer(question: str, evidence: list[Evidence]) -> Answer:
    """`evidence` is best first, and not empty."""
    candidates = [
        _Sentence(rank, place, text)
        for rank, passage in enumerate(evidence[:_PASSAGES_READ])
        for place, text in enumerate(sentences(passage.text) or [passage.title or passage.id])
    ]
    chosen = _choose(candidates, _scores(question, candidates))
    claims = [Claim(_quotation(list(group)), (rank + 1,)) for rank, group in groupby(chosen, lambda each: each.rank)]
    return compose(question, claims, evidence, "extractive", quoted=True)


def _scores(question: str, candidates: list[_Sentence]) -> NDArray[np.float64]:
    """How much of the question each sentence holds. A word that few of them hold counts for more."""
    language = guess_language(question)
    query = query_terms(question, [language])
    terms = [passage_terms(candidate.text, language) >> np.uint64(16) for candidate in candidates]
    held = np.array([(query.hashes[:, None] == each).any(axis=1) for each in terms])
    match = held @ (query.weights * np.log1p(len(candidates) / (held.sum(axis=0) + 0.5)))
    context = np.where([candidate.place > 0 for candidate in candidates], np.roll(match, 1), 0)
    discount = _RANK_DISCOUNT ** np.array([candidate.rank for candidate in candidates])
    scores: NDArray[np.float64] = (match + _CONTEXT_WEIGHT * context) * discount
    return scores


def _choose(candidates: list[_Sentence], scores: NDArray[np.float64]) -> list[_Sentence]:
    """The best few, in reading order. With no word in common, that is the start of the best passage."""
    best: dict[str, _Sentence] = {}
    for index in np.argsort(-scores, kind="stable"):
        candidate = candidates[index]
        if len(best) == _MAX_SENTENCES or scores[index] < _MIN_SHARE_OF_BEST * scores.max():
            break
        if scores[index] > 0 or candidate.rank == 0:
            best.setdefault(candidate.text, candidate)
    return sorted(best.values())


def _quotation(chosen: list[_Sentence]) -> str:
    """Sentences of one passage, with a mark where some are left out between them."""
    text = chosen[0].text
    for before, sentence in pairwise(chosen):
        adjoining = "" if before.text.endswith(("。", "！", "？")) else " "
        text += (adjoining if sentence.place == before.place + 1 else " … ") + sentence.text
    return text
