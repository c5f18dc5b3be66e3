"""Rivals: two documents that answer one question differently, though no name makes them one family.

A family is sure enough to leave an edition out. A rival is only marked, and ranks below the document that it loses to.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from freshline_core.editions.families import Member
from freshline_core.editions.labels import Day, compare
from freshline_core.editions.marks import Marks
from freshline_core.editions.pairs import are_for_others
from freshline_core.editions.sentences import likeness, prints, replaced
from freshline_core.editions.statements import Statement, statements, terms_in
from freshline_core.editions.twins import lie_side_by_side, own_folder
from freshline_core.editions.words import fold, has, pattern, words

Loss = Literal["behind", "draft", "future"]

_EDITED = 0.4
"""The share of their sentences from which one text was made by editing the other, or both from one template."""
_NAMING = 0.25
"""Of the terms of a document's name, for a clause to speak of it."""
_CODE = re.compile(r"[a-z]+(?: [a-z]+)? \d{1,4}\b")
_NUMBERED = re.compile(r"\b([a-z]{3,}) (\d\d?|[a-z])\b")


def loss(old: "Voice", new: "Voice", today: Day) -> Loss | None:
    """How the first would give way to the second, were they rivals."""
    one, other = old.marks, new.marks
    if _pending(other, today) or (other.is_informal and not one.is_informal) or _is_deliberation(other):
        return None
    ours, theirs = day_of(one, today), day_of(other, today)
    order = compare(ours, theirs) if ours and theirs else old.follows(new) - new.follows(old)
    pending = _pending(one, today)
    if pending == "future" or (pending and order != -1):
        return pending
    is_retelling = one.is_informal and not other.is_informal and order != 1
    return "behind" if order == -1 or is_retelling else None


def _pending(marks: Marks, today: Day) -> Loss | None:
    if marks.starts and compare(marks.starts, today) > 0:
        return "future"
    return "draft" if marks.is_unsettled or (marks.status and marks.status.kind == "draft") else None


def _is_deliberation(marks: Marks) -> bool:
    """Minutes tell of figures that were only proposed."""
    return marks.is_record and has(f"{marks.path} / {marks.title}", "deliberations")


def day_of(marks: Marks, today: Day) -> Day | None:
    """The latest on which it shows that it was in use."""
    for days in ((marks.dated, marks.starts, marks.effective), (marks.issued, marks.named_day)):
        if past := [day for day in days if day and compare(day, today) <= 0]:
            return max(past)
    return None


class Voice:
    """What one document says in the passages that a search has found."""

    def __init__(self, member: Member, passages: Sequence[tuple[str, str | None]], strength: float) -> None:
        """Each passage has its text and its heading. `strength` is the best one's."""
        self.member, self.marks, self.strength, self._passages = member, member.marks, strength, passages

    @cached_property
    def statements(self) -> list[Statement]:
        return [each for passage in self._passages for each in statements(*passage)]

    @cached_property
    def told(self) -> frozenset[int]:
        return frozenset().union(*(each.terms for each in self.statements))

    @cached_property
    def named(self) -> frozenset[int]:
        """The terms that say what it is about."""
        names = pattern("rules", "document").sub(" ", f"{self.marks.name} {self.marks.title or ''}")
        return terms_in(names)

    @cached_property
    def terms(self) -> frozenset[int]:
        return self.told.union(self.named, *(each.subject for each in self.statements))

    def is_edited_into(self, other: "Voice") -> bool:
        return likeness(self.member.prints, other.member.prints) >= _EDITED

    def subject_beside(self, other: "Voice") -> frozenset[int]:
        """What only it is about: in its title and its text, or in its title and a name that is the other's and more."""
        title = terms_in(self.marks.title or "") & self.named
        theirs = terms_in(f"{other.marks.name} {other.marks.title or ''}")
        narrowing = title & terms_in(self.marks.name) - theirs if other.named < self.named else frozenset()
        return (title or self.named) & self.told - other.terms | narrowing

    def differs_from(self, other: "Voice") -> bool:
        """Whether these passages have a sentence for which the other's text has another."""
        gone = replaced(self.member.prints, other.member.prints)
        is_reworded = any(np.isin(prints(text), gone).any() for text, _ in self._passages)
        theirs = {each.subject: each for each in other.statements}
        return is_reworded or any(it.subject in theirs and it.contradicts(theirs[it.subject]) for it in self.statements)

    @property
    def codes(self) -> list[str]:
        """Those by which a controlled document is known, such as `hr 11`."""
        return [*filter(_CODE.fullmatch, self.marks.codes)]

    def is_numbered_in(self, question: str, other: "Voice") -> bool:
        """Whether the question has a word and a number from its name, such as "bulletin 23", that the other's lacks."""
        ours, theirs = (f"{each.name} / {each.title}" for each in (self.marks, other.marks))
        own = set(_CODE.findall(ours)).union(self.codes) - set(_CODE.findall(theirs)).union(other.codes)
        asked = f" {' '.join(words(fold(question)))} "
        return any(f" {' '.join(code.split()[-2:])} " in asked for code in own)

    def share_followed(self, other: "Voice") -> float:
        """How much of the other's name is in the clauses that tell what this one took the place of."""
        return len(other.named & terms_in(self.marks.follows)) / max(len(other.named), 1)

    def follows(self, other: "Voice") -> bool:
        return self.share_followed(other) >= _NAMING

    def mentions(self, code: str) -> bool:
        return f" {code} " in self._wording

    @cached_property
    def _wording(self) -> str:
        return f" {' '.join(words(fold(' '.join([self.marks.follows, *(text for text, _ in self._passages)]))))} "


def are_look_alikes(one: Voice, other: Voice, today: Day) -> bool:
    """Whether each is for its own party, site, product or period, so that both hold."""
    a, b = one.marks, other.marks
    if are_for_others(a, b) or _are_numbered_apart(a, b) or _are_filed_apart(one, other):
        return True
    if a.is_record and b.is_record and not (a.is_informal or (_lays_down(a) and _lays_down(b))):
        return True
    if not one.is_edited_into(other) or not set(one.codes).isdisjoint(other.codes):
        return False
    if _titled_code(one) and _titled_code(other) and not (other.mentions(one.codes[0]) or has(a.name, "papers")):
        return True
    if _pending(a, today):  # What sets such a name apart is mostly who drafted it, or why.
        return bool(one.subject_beside(other) and other.subject_beside(one))
    is_parallel = one.named - other.terms and other.named - one.terms
    return bool(is_parallel or one.subject_beside(other) or other.subject_beside(one))


def _titled_code(voice: Voice) -> bool:
    return any(code in (voice.marks.title or "") for code in voice.codes)


def _lays_down(marks: Marks) -> bool:
    return bool(marks.starts or marks.effective)


def _are_numbered_apart(one: Marks, other: Marks) -> bool:
    """As "Lot 1" and "Lot 2" are, or "Block A" and "Block B". Bulletins 3 and 4 may be about one thing."""
    ours, theirs = (dict(_NUMBERED.findall(f"{each.name} / {each.title}")) for each in (one, other))
    return any(
        ours[word] != theirs[word] and not has(word, "papers", "periods") for word in ours.keys() & theirs.keys()
    )


def _are_filed_apart(one: Voice, other: Voice) -> bool:
    """Both have one name, and their folders say whom each is for."""
    if one.marks.name != other.marks.name:
        return False
    if lie_side_by_side(one.marks, other.marks):
        return True
    pairs = ((one, other), (other, one))
    return all(terms_in(" ".join(own_folder(a.marks, b.marks))) & a.told - b.terms for a, b in pairs)
