"""Answers by quoting the blocks of the evidence that are likeliest to hold the answer, or finds that none does."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from freshline.api.search import Answer, Evidence
from freshline_core.answering.editions import contrary
from freshline_core.answering.extractive.quoting import Option, chosen, joined, place_of
from freshline_core.answering.extractive.shortlist import Shortlist
from freshline_core.answering.extractive.verdict import grounds_of, judge_of
from freshline_core.answering.subjects import terms_of
from freshline_core.answering.wording import Claim, compose, name_of, unanswered
from freshline_core.editions.statements import Statement, statements
from freshline_core.models import Reading
from freshline_core.ranking import Support
from freshline_core.ranking.fitted import Features, chance, weigh
from freshline_core.text.languages import guess_language

_MOST_CHARACTERS = 995
"""Of an answer, with its dates and citations. Only a single block that is longer makes it longer."""
_SURE = 0.5

Side = Literal["earlier", "later"]
"""Of a doubt."""


class Quotation(NamedTuple):
    claims: list[Claim]
    grounds: Features
    judge: str
    """The fitted model that says whether it answers."""

    @property
    def is_answer(self) -> bool:
        return bool(weigh(self.judge, self.grounds) >= 0)

    @property
    def confidence(self) -> float:
        return chance("right", self.grounds)

    @property
    def said(self) -> list[Claim]:
        """Its claims, of which the first says so if it is unsure."""
        return [self.claims[0]._replace(is_unsure=self.confidence < _SURE), *self.claims[1:]]

    def beside(self, later: "Quotation") -> "Quotation | None":
        """With the answer of a document that may have replaced this one's, if that has another amount."""
        differ = any(one.contradicts(other) for one, other in product(self._statements, later._statements))
        return self._replace(claims=self.claims + later.said) if differ else None

    @property
    def _statements(self) -> list[Statement]:
        return [each for claim in self.claims for each in statements(claim.text, None)]


class Quoter:
    """For one question, or one part. `evidence` is best first, and not empty."""

    def __init__(
        self,
        question: str,
        evidence: Sequence[Evidence],
        strengths: Mapping[int, float],
        support: Support,
        disagreements: Sequence[tuple[int, int]] = (),
    ) -> None:
        """`strengths` and the pairs of `disagreements` go by places in the evidence, from 1."""
        self._question, self._evidence, self._support, self._disagreements = question, evidence, support, disagreements
        self.shortlist = Shortlist(question, evidence, strengths)

    def quotation(
        self,
        scores: Sequence[float] = (),
        readings: Sequence[Reading] = (),
        said: Sequence[Claim] = (),
        parts: int = 1,
        side: Side | None = None,
    ) -> Quotation:
        """`scores` are a reranker's, of the shortlist's first `lines`, and `readings` are of its first `texts`.

        The room that earlier parts have left with what they `said` is shared among this many `parts`.
        With a `side`, it is set against another document, and opens with its own document's name.
        """
        features = self.shortlist.features(scores, readings)
        logits = weigh("block", features)
        chances = np.exp(logits - logits.max())
        chances /= chances.sum()

        taken, is_a_part = self._length(said), not side and (bool(said) or parts > 1)

        def fits(places: Sequence[int]) -> bool:
            first, *others = self._claims(places, is_a_part, side)
            length = self._length([*said, first._replace(is_unsure=True), *others])
            return length - taken <= (_MOST_CHARACTERS - taken) // parts

        places = chosen(self.shortlist.options[: len(chances)], chances, fits)
        claims = self._claims(places, is_a_part, side)
        opponents = () if side else self._opponents(claims[0].numbers[0])
        both = (contrary(claims[0], other, self._evidence) for other in opponents)
        grounds = grounds_of(self._question, self._evidence, self._support, features, chances, places)
        return Quotation(next(filter(None, both), claims), grounds, judge_of(self._evidence, grounds))

    def _length(self, claims: Sequence[Claim]) -> int:
        return len(compose(self._question, claims, self._evidence, "", quoted=True).text) if claims else 0

    def _claims(self, places: Sequence[int], is_a_part: bool, side: Side | None) -> list[Claim]:
        """One for each section that is quoted from, with the likeliest first. Beside others, it names its document."""
        options = self.shortlist.options
        sections: dict[tuple[int, str | None], list[Option]] = {}
        for place in places:
            sections.setdefault((options[place].number, options[place].block.heading), []).append(options[place])
        documents = {options[place].document for place in places}
        is_of_several = is_a_part or len(documents) > 1
        first, *others = (
            Claim(joined(quoted), (number,), place_of(self._evidence[number - 1], heading, is_of_several))
            for (number, heading), quoted in sections.items()
        )
        name = side and name_of(self._evidence[first.numbers[0] - 1])
        return [first._replace(remark=side if side == "later" else None, name=name), *others]

    def _opponents(self, number: int) -> Iterator[int]:
        """Those that disagree with it, unless the question names what tells them apart, such as a country."""
        language = guess_language(self._question)
        asked = terms_of(self._question, language)
        for other in (sum(pair) - number for pair in self._disagreements if number in pair):
            ours, theirs = (terms_of(name_of(self._evidence[each - 1]), language) for each in (number, other))
            if not np.isin(np.setdiff1d(ours, theirs), asked).any():
                yield other


def compose_quoted(question: str, parts: Mapping[str, Quotation | None], evidence: Sequence[Evidence]) -> Answer | None:
    """From each part's quotation. It says which parts have none."""
    if not (found := [*filter(None, parts.values())]):
        return None
    claims = _once([claim for quotation in found for claim in quotation.said])
    answer = compose(question, claims, evidence, "extractive", quoted=True)
    text = "\n".join([answer.text, *(unanswered(question, part) for part, each in parts.items() if not each)])
    return answer.model_copy(
        update={"text": text, "confidence": round(float(np.prod([it.confidence for it in found])), 3)}
    )


def _once(claims: Sequence[Claim]) -> list[Claim]:
    """Where one holds the words of another, it stands for both, and keeps the doubt of either."""
    kept: list[Claim] = []
    for claim in claims:
        for place, earlier in enumerate(kept):
            shorter, longer = sorted((claim, earlier), key=lambda each: len(each.text))
            if shorter.text in longer.text and shorter._replace(text=longer.text, is_unsure=longer.is_unsure) == longer:
                kept[place] = longer._replace(is_unsure=claim.is_unsure or earlier.is_unsure)
                break
        else:
            kept.append(claim)
    return kept
