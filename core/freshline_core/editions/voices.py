"""What one document says in the passages that a search has found."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from freshline_core.editions.families import Member
from freshline_core.editions.sentences import likeness, prints, replaced
from freshline_core.editions.statements import Statement, statements, terms_in
from freshline_core.editions.words import fold, has, pattern, words
from freshline_core.text.codes import proper_names

_EDITED = 0.4
"""The share of their sentences from which one text was made by editing the other, or both from one template."""
_NAMING = 0.25
"""Of the terms of a document's name, for a clause to speak of it."""
_CODE = re.compile(r"[a-z]+(?: [a-z]+)? \d{1,4}\b")


class Voice:
    def __init__(self, member: Member, passages: Sequence[tuple[str, str | None]], strength: float) -> None:
        """Each passage has its text and its heading. `strength` is the best one's."""
        self.member, self.marks, self.strength, self.passages = member, member.marks, strength, tuple(passages)
        self._edited: dict[Member, bool] = {}

    @cached_property
    def statements(self) -> list[Statement]:
        return [each for passage in self.passages for each in statements(*passage)]

    @cached_property
    def told(self) -> frozenset[int]:
        """The terms of its sentences."""
        return frozenset().union(*(each.terms for each in self.statements))

    @cached_property
    def filed(self) -> frozenset[int]:
        """The terms of its file's name that say what it is about."""
        return _subject_of(self.marks.name)

    @cached_property
    def titled(self) -> frozenset[int]:
        return _subject_of(self.marks.title or "")

    @cached_property
    def named(self) -> frozenset[int]:
        return self.filed | self.titled

    @cached_property
    def terms(self) -> frozenset[int]:
        return self.named.union(*(each.subject for each in self.statements))

    @cached_property
    def scope(self) -> frozenset[int]:
        return frozenset().union(*(each.scope for each in self.statements))

    @cached_property
    def shelved(self) -> frozenset[int]:
        """The terms of its folders."""
        return terms_in(" ".join(self.marks.folders))

    @cached_property
    def codes(self) -> list[str]:
        """Those by which a controlled document is known, such as `hr 11`."""
        return [*filter(_CODE.fullmatch, self.marks.codes)]

    def is_copy_of(self, other: "Voice") -> bool:
        """As far as these passages show. Each is a copy of itself."""
        return self.passages == other.passages

    def is_edited_into(self, other: "Voice") -> bool:
        if other.member not in self._edited:
            self._edited[other.member] = likeness(self.member.prints, other.member.prints) >= _EDITED
        return self._edited[other.member]

    def differs_from(self, other: "Voice") -> bool:
        """Whether these passages have a sentence for which the other's text has another."""
        gone = replaced(self.member.prints, other.member.prints)
        is_reworded = any(np.isin(prints(text), gone).any() for text, _ in self.passages)
        theirs = {each.subject: each for each in other.statements}
        return is_reworded or any(it.subject in theirs and it.contradicts(theirs[it.subject]) for it in self.statements)

    def share_followed(self, other: "Voice") -> float:
        """How much of the other's name is in the clauses that tell what this one took the place of."""
        return len(other.named & terms_in(self.marks.follows)) / max(len(other.named), 1) if self.marks.follows else 0

    def follows(self, other: "Voice") -> bool:
        return self.share_followed(other) >= _NAMING

    def mentions(self, code: str) -> bool:
        return _has(" ".join([self.marks.follows, *(text for text, _ in self.passages)]), code)

    def changes(self, other: "Voice") -> bool:
        """Whether it gives the other's code where it speaks of a change. Anyone may merely cite a rule."""
        texts = (self.marks.follows, *(text for text, _ in self.passages))
        telling = [it for it in texts if has(fold(it), "changes", "following", "amending", "amendments")]
        return any(_has(text, code) for text in telling for code in other.codes)

    def is_called_in(self, question: str, other: "Voice") -> bool:
        """Whether the question has a word of its folders, or a proper name of its text, that the other lacks."""
        own = terms_in(question) & self.shelved | terms_in(" ".join(proper_names(question))) & self.terms
        return not own <= other.terms | other.shelved

    def is_favoured_by(self, question: str, other: "Voice") -> bool:
        """Whether the question has any word of it that the other lacks."""
        return not terms_in(question) & (self.terms | self.shelved) <= other.terms | other.shelved

    def is_numbered_in(self, question: str, other: "Voice") -> bool:
        """Whether the question has a word and a number of its name, such as "bulletin 23", that the other's lacks."""
        ours, theirs = ({*_CODE.findall(f"{it.marks.name} / {it.marks.title}"), *it.codes} for it in (self, other))
        return any(_has(question, " ".join(code.split()[-2:])) for code in ours - theirs)


def _subject_of(name: str) -> frozenset[int]:
    named = pattern("rules", "document", "periods", "on_paper").sub(" ", name)
    return terms_in(re.sub(r"\bit\b", "ict", named))  # In a name it is a department, and no pronoun.


def _has(text: str, code: str) -> bool:
    return f" {code} " in f" {' '.join(words(fold(text)))} "
