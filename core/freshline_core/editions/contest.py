"""What shows that two documents in different words are about one thing. A fitted model weighs it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from math import log, sqrt
from typing import Literal, NamedTuple

from freshline_core.editions.labels import Day, compare
from freshline_core.editions.rivals import day_of, has_authority
from freshline_core.editions.statements import Statement, terms_in
from freshline_core.editions.voices import Voice

Tier = Literal["rivals", "doubts"]

_MOST_YEARS, _FAR_WEAKER, _FAR_NEARER = 6, -8, 0.1
_ANSWERING = 0.8
"""A statement answers the question if it holds this much as much of it as its document's best does."""


class _Clash(NamedTuple):
    """Two statements that give different amounts of one kind."""

    overlap: float = 0
    bearing: float = 0
    """How much of the question both hold."""
    is_answer: bool = False
    is_change: bool = False


class Contest:
    """One question, and the documents that lead for it."""

    def __init__(self, question: str, voices: Sequence[Voice], today: Day) -> None:
        self._asked, self._today = terms_in(question), today
        self._voices = [*{each.passages: each for each in reversed(voices)}.values()]  # The strongest of any copies.
        self._known: dict[Voice, list[tuple[Statement, float]]] = {}

    def features(self, tier: Tier, old: Voice, new: Voice) -> dict[str, float] | None:
        """None unless they differ in an amount, and that is asked for or the new one speaks of the old.

        For a doubt, the new one may give its amount in none of the question's words.
        """
        clashes = [*self._clashes(tier, old, new)]
        clash = max(clashes, key=lambda each: (each.is_answer, each.bearing, each.overlap), default=_Clash())
        has_code = any(code in new.marks.codes or new.mentions(code) for code in old.codes)
        is_asked = clash.is_answer and (clash.bearing or tier == "doubts")
        if not (clash.overlap and (is_asked or has_code or new.follows(old))):
            return None
        # Two rules on neighbouring subjects look just like a rule and its rewriting, unless one of them tells.
        is_told = old.marks.is_informal or clash.is_change or new.follows(old) or new.changes(old)
        if tier == "rivals" and not is_told:
            return None
        then, now = (day_of(each.marks, self._today) for each in (old, new))
        best = max(each.strength for each in self._voices)
        return {
            "bearing": clash.bearing,
            "tells of a change": clash.is_change * clash.overlap,
            # The rules for two groups or occasions go figure for figure, where a rewritten text does not.
            "figure for figure": sum(each.overlap for each in clashes) / max(len(self._bearings(old)), 1),
            "is informal": old.marks.is_informal,
            "overlap if informal": old.marks.is_informal * clash.overlap,
            "nearness": min(self._overlap(old.terms, new.terms) - self._nearest(old, new), _FAR_NEARER),
            "years between": min(now[0] - then[0], _MOST_YEARS) if then and now else _MOST_YEARS / 2,
            "strength": max(old.strength - best, _FAR_WEAKER),
            "strength of the new": max(new.strength - best, _FAR_WEAKER),
            "asked of the new alone": self._share_asked(new.terms - old.terms),
            "follows something": bool(new.marks.follows),
            "follows it": new.share_followed(old),
            "has its code": has_code,
            "parallel names": bool(old.named & new.named and old.named - new.terms and new.named - old.terms),
            "has authority": has_authority(new, old),
            "the new is informal": new.marks.is_informal,
        }

    def _clashes(self, tier: Tier, old: Voice, new: Voice) -> Iterator[_Clash]:
        """For each of the old one's amounts, with the statement of the new one that is most like it."""
        ours, theirs = (
            self._bearings(old),
            [each for each in self._bearings(new) if self._may_replace(tier, each[0], old, new)],
        )
        best = max((bearing for _, bearing in ours), default=0)
        for one, bearing in ours:
            found = [
                (self._overlap(one.subject, other.subject), min(bearing, its), other)
                for other, its in theirs
                if not one.amounts.keys().isdisjoint(other.amounts)
            ]
            if found:
                overlap, shared, other = max(found, key=lambda each: each[0] + each[1])
                if one.contradicts(other):
                    yield _Clash(overlap, shared, bearing >= _ANSWERING * best, other.is_change)

    def _may_replace(self, tier: Tier, statement: Statement, old: Voice, new: Voice) -> bool:
        """Not one that is only told of, or that is of another time, place, group or subject.

        A word that its document is named for, as "sick" is in "sick leave", may make it a subject of its own.
        That is too weak a sign to end a doubt.
        """
        day, then = statement.day or (), day_of(old.marks, self._today) or ()
        own = statement.scope | (statement.terms & new.named if tier == "rivals" else set())
        is_of_now = compare(day, self._today) <= 0 <= compare(day, then)
        return is_of_now and not statement.is_hearsay and own <= old.terms | self._asked

    def _bearings(self, voice: Voice) -> list[tuple[Statement, float]]:
        """Each statement that has an amount, with its share of the question. Its document's name counts half."""
        if voice not in self._known:
            self._known[voice] = [
                (each, self._share_asked(each.subject) + self._share_asked(voice.named - each.subject) / 2)
                for each in voice.statements
                if each.amounts
            ]
        return self._known[voice]

    def _nearest(self, old: Voice, new: Voice) -> float:
        """How like the old one any third document is."""
        others = (each for each in self._voices if not (each.is_copy_of(old) or each.is_copy_of(new)))
        thirds = (each for each in others if not (old.is_edited_into(each) or new.is_edited_into(each)))
        return max((self._overlap(old.terms, each.terms) for each in thirds), default=0)

    def _share_asked(self, terms: frozenset[int]) -> float:
        return self._weight(self._asked & terms) / (self._weight(self._asked) or 1)

    def _overlap(self, one: frozenset[int], other: frozenset[int]) -> float:
        return self._weight(one & other) / (sqrt(self._weight(one) * self._weight(other)) or 1)

    def _weight(self, terms: Iterable[int]) -> float:
        return sum(self._worth.get(term, 0) for term in terms)

    @cached_property
    def _worth(self) -> dict[int, float]:
        """A term that few of their statements have counts for more."""
        every = [each.subject for voice in self._voices for each in voice.statements]
        return {term: log(1 + len(every) / count) for term, count in Counter(t for it in every for t in it).items()}
