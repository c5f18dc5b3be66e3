"""Answers by quoting one block of the evidence, or finds that none answers.

One quotation from one passage can never set the figures of two subjects side by side.
"""

from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from freshline.answering.blocks import Block, blocks
from freshline.answering.checks import all_of, figures, lacking, subjects, terms_of
from freshline.answering.days import is_of_another_day
from freshline.answering.editions import contrary
from freshline.answering.quoting import place_of, quotation, shared_path
from freshline.answering.verdict import Grounds, is_answer
from freshline.answering.wording import Claim, compose, name_of
from freshline.api.search import Answer, Evidence
from freshline.editions.questions import read_question
from freshline.models import Reading
from freshline.ranking.fusion import strength_of
from freshline.text.languages import guess_language
from freshline.text.terms import query_terms, with_telling_names, word_sequence

_PASSAGES_READ = 3
_ROWS_READ = 3
_MARGIN_WEIGHT = 0.02
"""Of the reader's margin, beside a passage's strength in the ranking: it settles close calls."""
_MARGINS = (-15, 10)
_MARKED_WEIGHT = 0.3
_PHRASE_WEIGHT = 0.5
_OWN_WEIGHT = 0.25
_COMPLETE = 0.9


class _Candidate(NamedTuple):
    number: int
    """The passage's place in the evidence, from 1."""
    passage: Evidence
    label: str
    """What the reader is told of where it is from."""
    blocks: list[Block]
    share: NDArray[np.float64]
    """How much of the question each block holds, together with the passage's title and headings."""
    match: NDArray[np.float64]
    """The same, and more for words of its own and for those in the question's order."""

    @property
    def shown(self) -> list[int]:
        """The blocks that the reader is given: of a table, only the likeliest rows."""
        rows = [place for place in np.argsort(-self.match, kind="stable") if self.blocks[place].kind == "row"]
        return [place for place in range(len(self.blocks)) if place not in rows[_ROWS_READ:]]

    @property
    def lines(self) -> list[str]:
        return [self.label, *(f"{self.blocks[place].wording} " for place in self.shown)]

    def block_at(self, offset: int) -> int | None:
        line = bisect(list(accumulate(map(len, self.lines))), offset)
        return self.shown[line - 1] if 0 < line <= len(self.shown) else None


class Quoter:
    """`evidence` is best first, and not empty. Only the passages that name most of the question's subjects compete."""

    def __init__(
        self, question: str, evidence: Sequence[Evidence], disagreements: Sequence[tuple[int, int]] = ()
    ) -> None:
        """`disagreements` are pairs of places in the evidence."""
        self._question, self._evidence, self._disagreements = question, evidence, disagreements
        wanted = subjects(question)
        named = [(not is_of_another_day(question, each), -len(lacking(all_of(each), wanted))) for each in evidence]
        first, *others = (number for number, count in enumerate(named, 1) if count == max(named))
        # What is out of force is quoted only where it matches best, or beside its like.
        states = ("current", evidence[first - 1].edition.state)
        numbers = [first, *(each for each in others if evidence[each - 1].edition.state in states)][:_PASSAGES_READ]
        self._candidates = _candidates(question, {number: evidence[number - 1] for number in numbers})

    @property
    def texts(self) -> list[str]:
        """What the reader should read."""
        return ["".join(candidate.lines).rstrip() for candidate in self._candidates]

    def answer(
        self, readings: Sequence[Reading] = (), reranked: Mapping[int, float] | None = None, *, insist: bool = False
    ) -> Answer | None:
        """`readings` are of the first `texts`; `reranked` has scaled scores, by place in the evidence."""
        unread: tuple[_Candidate, Reading | None] = (self._candidates[0], None)
        candidate, reading = max(zip(self._candidates, readings, strict=False), key=_merit, default=unread)
        merit = candidate.match.copy()
        if reading and (marked := candidate.block_at(reading.start)) is not None:
            merit[marked] += _MARKED_WEIGHT * (candidate.blocks[marked].kind != "row")
        best = np.flatnonzero(merit == merit.max()).tolist()
        block, share = candidate.blocks[best[0]], float(candidate.share[best[0]])
        row = f"{block.wording} {candidate.label}" if block.kind == "row" else None
        row_share = share if row and figures(self._question) <= figures(row) else 0
        margin, is_prose = reading.margin if reading else None, block.kind == "sentence" and not block.introduces
        moments, known = read_question(self._question).moments, all_of(candidate.passage)
        is_of_that_time = candidate.passage.edition.state == "superseded" and any(
            str(day[0]) not in known for day in moments
        )
        grounds = Grounds((reranked or {}).get(candidate.number), margin, is_prose, row_share, is_of_that_time)
        if not (insist or is_answer(self._question, grounds)):
            return None
        is_enough = share >= _COMPLETE if margin is None else margin > 0
        text = quotation(candidate.blocks, best, (candidate.share < share).tolist(), is_enough)
        claim = Claim(text, (candidate.number,), place_of(candidate.passage, block))
        both = (contrary(claim, other, self._evidence) for other in self._opponents(candidate.number))
        return compose(self._question, next(filter(None, both), [claim]), self._evidence, "extractive", quoted=True)

    def _opponents(self, number: int) -> Iterator[int]:
        """Those that disagree with it, unless the question names what tells them apart, such as a country."""
        language = guess_language(self._question)
        asked = terms_of(self._question, language)
        for other in (sum(pair) - number for pair in self._disagreements if number in pair):
            ours, theirs = (terms_of(name_of(self._evidence[each - 1]), language) for each in (number, other))
            if not np.isin(np.setdiff1d(ours, theirs), asked).any():
                yield other


def _merit(read: tuple[_Candidate, Reading]) -> float:
    candidate, reading = read
    return float(strength_of(candidate.passage.score) + _MARGIN_WEIGHT * np.clip(reading.margin, *_MARGINS))


def _candidates(question: str, passages: dict[int, Evidence]) -> list[_Candidate]:
    language = guess_language(question)
    query, phrases = query_terms(question, [language]), set(pairwise(word_sequence(question, language)))

    def held(*texts: str | None) -> NDArray[np.bool_]:
        return np.isin(query.hashes, terms_of(" ".join(filter(None, texts)), language))

    parted = [blocks(each.text) or [Block("sentence", each.text or each.id, None)] for each in passages.values()]
    owned = [np.array([held(block.heading, block.wording) for block in each]) for each in parted]
    every = np.concatenate(owned)
    # A word that few blocks hold counts for more. A code that none holds was only a way to write its words.
    worth = query.weights * np.log1p(len(every) / (every.sum(axis=0) + 0.5)) * ((query.words >= 0) | every.any(axis=0))
    worth /= worth.sum() or 1
    candidates = []
    for (number, passage), parts, own in zip(passages.items(), parted, owned, strict=True):
        share = (own | held(passage.title, passage.uri or passage.id, *shared_path(passage))) @ worth
        in_order = np.array([len(phrases.intersection(pairwise(word_sequence(each.text, language)))) for each in parts])
        match = share + _OWN_WEIGHT * own @ worth + _PHRASE_WEIGHT * in_order / max(len(phrases), 1)
        label = "".join(f"{name}. " for name in dict.fromkeys([passage.title, passage.location.heading]) if name)
        label = with_telling_names(label + passage.text, passage.uri or passage.id, question).removesuffix(passage.text)
        candidates.append(_Candidate(number, passage, label, parts, share, match))
    return candidates
