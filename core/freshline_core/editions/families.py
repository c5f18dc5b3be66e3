"""Which edition is in force, among some documents. Hiding the right one is worse than showing an old one, so a document
gives way only to one that is surely the same thing, and surely later."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from freshline_core.editions.keys import CLOSE, REFERS, RELEASE, manual_of, most_kin, sought
from freshline_core.editions.labels import Day, Number, compare
from freshline_core.editions.marks import Marks, Reference
from freshline_core.editions.names import LATEST, STABLE
from freshline_core.editions.pairs import (
    ALIKE,
    OF_ONE_TEMPLATE,
    are_editions,
    are_for_others,
    are_periods,
    is_later,
    is_unreleased,
    may_share_title,
)
from freshline_core.editions.sentences import Prints, likeness, replaced

State = Literal["current", "superseded", "withdrawn", "draft", "future"]

OUT_OF_FORCE = ("superseded", "withdrawn")
_RIVALS = 16
"""Of the documents that share a key, only the latest few are tried as another's successor."""
_LONGEST_CHAIN = 12
_UNRELEASED = "it is of a release that is not out yet"
_OUT, _DOUBTED, _LIVE = range(3)
"""How a document stands. One is doubted for a word that often means something else, as in "Backup policy"."""


@dataclass(frozen=True, eq=False)
class Member:
    """One version of one document."""

    document: int
    version: int
    source: str
    id: str
    path: str
    marks: Marks
    prints: Prints
    replaced: Prints

    def may_copy(self, other: "Member") -> bool:
        """Two documents that are much alike were made from one template, and each has its own figures."""
        return other.document != self.document and likeness(self.prints, other.prints) < OF_ONE_TEMPLATE


class Verdict(NamedTuple):
    state: State = "current"
    in_force: Member | None = None
    """The other document that is."""
    because: str | None = None


def alone(marks: Marks, today: Day, *, beside_another: bool = False) -> Verdict:
    """By what the document shows of itself."""
    status = marks.status
    if status and (status.is_sure or beside_another):
        kind = "withdrawn" if status.kind == "archived" else status.kind
        return Verdict(kind, None, f"{status.because} marks it as {'a ' * (kind == 'draft')}{status.kind}")
    is_named_by_start = beside_another and (marks.is_rule or not marks.is_of_period)
    starts = marks.effective or (marks.hinted_start if is_named_by_start else None)
    ends = marks.until or (marks.covers_until if is_named_by_start else None)
    if starts and compare(starts, today) > 0:
        return Verdict("future", None, "it takes effect at a later date")
    if ends and compare(ends, today) < 0:
        return Verdict("withdrawn", None, "its period of validity has ended")
    return Verdict()


class Families:
    def __init__(self, find: Callable[[Collection[int]], Mapping[int, Sequence[Member]]], today: Day) -> None:
        """`find` gives the documents under each key, and under a manual's one page of each of its releases."""
        self._find, self.today = find, today
        self._by_key: dict[int, list[Member]] = {}
        self._standings: dict[Member, int] = {}
        self._verdicts: dict[Member, Verdict] = {}
        self._successors: dict[Member, tuple[Member, str] | None] = {}

    @classmethod
    def of(cls, members: Iterable[Member], today: Day) -> "Families":
        """Where all the documents are at hand."""
        by_key: dict[int, dict[object, Member]] = {}
        for member in members:
            for key in member.marks.keys:
                group = by_key.setdefault(manual_of(key) if key & RELEASE else key, {})
                group[(member.source, key) if key & RELEASE else member] = member
        kept = {key: list(group.values()) for key, group in by_key.items() if len(group) <= most_kin(key)}
        return cls(lambda _: kept, today)

    def verdict(self, member: Member) -> Verdict:
        if member not in self._verdicts:
            self._verdicts[member] = self._judge(member)
        return self._verdicts[member]

    def family(self, member: Member) -> list[Member]:
        """All that have the same one in force, from the earliest to the latest."""
        head = self._head(member)
        kin = dict.fromkeys([member, head, *self._kin(member), *self._kin(head)])
        self._fetch(kin)
        order: dict[State, int] = {"current": 1, "future": 2, "draft": 3}
        found = [each for each in kin if _are_one(self._head(each), head)]
        return sorted(found, key=lambda each: (order.get(self.verdict(each).state, 0), self._recency(each)[1:]))

    def replacements(self, members: Iterable[Member]) -> Iterator[tuple[Member, Prints]]:
        """The sentences that their revisions or successors have replaced, each lot with the document in force."""
        for member in members:
            state, in_force, _ = self.verdict(member)
            if state == "current" and len(member.replaced):
                yield member, member.replaced
            elif in_force and state in OUT_OF_FORCE:
                yield in_force, replaced(member.prints, in_force.prints)

    def releases(self, member: Member) -> list[Member]:
        """One page of each release of its manual."""
        self._fetch([member])
        pages = (each for key in member.marks.keys if key & RELEASE for each in self._by_key[manual_of(key)])
        return [each for each in pages if each.source == member.source]

    def are_unordered(self, one: Member, other: Member) -> bool:
        """Whether they seem to be the same thing, and nothing says which holds."""
        a, b = one.marks, other.marks
        is_named_alike = (a.name == b.name and may_share_title(a, b)) or (a.title and a.title == b.title)
        if not is_named_alike or are_for_others(a, b) or (a.named_day and b.named_day and are_periods(a, b)):
            return False
        is_open = self.verdict(one).state == self.verdict(other).state == "current"
        return is_open and likeness(one.prints, other.prints) >= ALIKE

    def _head(self, member: Member) -> Member:
        return self.verdict(member).in_force or member

    def _judge(self, member: Member) -> Verdict:
        chain = [member]
        while (step := self._successor(chain[-1])) and step[0] not in chain and len(chain) < _LONGEST_CHAIN:
            chain.append(step[0])
        first = self._successor(member)
        if first is None or step:  # Documents that each claim to follow the other prove nothing.
            own = alone(member.marks, self.today)
            return own if first or own.state != "current" else self._left_behind(member)
        in_force = chain[-1] if alone(chain[-1].marks, self.today).state == "current" else None
        if is_unreleased(member.marks, chain[-1].marks):
            return Verdict("draft", in_force, _UNRELEASED)
        if in_force and self._is_release_of(member, in_force):
            return Verdict("current", in_force)
        marks = _undoubted(member.marks) if self._standing(chain[-1]) == _DOUBTED else member.marks
        own, status = alone(marks, self.today, beside_another=True), marks.status
        if own.state == "current" or (own.state == "withdrawn" and not (status and status.kind == "withdrawn")):
            return Verdict("superseded", in_force, own.because or first[1])
        return own._replace(in_force=in_force)

    def _is_release_of(self, member: Member, alias: Member) -> bool:
        """Whether a page under `latest` or `stable` is a copy of this one, which is of the highest release."""
        if (alias.marks.number or ()) < LATEST or not (self._is_live(member) and _are_copies(member, alias)):
            return False
        return member.marks.release == max((each for each in self._released(member) if each < LATEST), default=None)

    def _released(self, member: Member) -> set[Number]:
        return {each.marks.release for each in self.releases(member) if each.marks.release and self._is_live(each)}

    def _left_behind(self, member: Member) -> Verdict:
        """Its successor is not there."""
        marks = member.marks
        if marks.successors and not any(self._named(member, marks.successors)):
            return Verdict("superseded", None, "it names its successor")
        own, released = marks.release, self._released(member)
        if (own == LATEST and STABLE in released) or (not own and min(released, default=LATEST) < LATEST):
            return Verdict("draft", None, _UNRELEASED)
        latest = min(max(released, default=()), LATEST)
        if () < own < latest and _series(own) != _series(latest):
            return Verdict("superseded", None, "a later release of its manual does not have it")
        return Verdict()

    def _successor(self, member: Member) -> tuple[Member, str] | None:
        """The document that it gives way to, and why."""
        if member not in self._successors:
            self._successors[member] = next(self._candidates(member), None)
        return self._successors[member]

    def _candidates(self, member: Member) -> Iterator[tuple[Member, str]]:
        self._fetch([member])
        marks = member.marks
        for other in self._named(member, marks.successors + marks.instead):
            if not self._is_pending(other):
                yield other, "it names its successor"
        if self._is_pending(member):
            yield from ((other, "") for other in self._named(member, marks.replaces) if not self._is_pending(other))
        for other in (each for key in marks.keys for each in self._by_key.get(key | REFERS, ())[:_RIVALS]):
            may_replace = other.source == member.source and not (self._is_pending(other) or other.marks.reverts)
            may_replace &= marks.is_unsettled or not other.marks.is_unsettled
            if may_replace and member in self._named(other, other.marks.replaces):
                yield other, "a later document says that it replaces it"
        own = self._standing(member)
        for standing, key in product((_LIVE,) if own == _LIVE else (_LIVE, _DOUBTED), marks.keys):
            rivals = self._rivals(member, key, standing)
            is_sole = own < standing and len({(each.marks.folders, each.marks.name) for each in rivals}) == 1
            for other in sorted(rivals, key=lambda each: each.marks.is_tentative):
                because = is_later(other.marks, marks) if own == standing else "another edition is in force"
                is_barred = _ends(marks, other.marks, self.today) or (own < standing and _is_shelved(other.marks))
                if because and not is_barred and _are_editions(member, other, bool(key & CLOSE), is_sole):
                    yield other, because
        for other in self._rivals(member, marks.keys[0], _OUT):
            if own == _LIVE and _ends(other.marks, marks, self.today):
                because = "there is a later edition, which is no longer in force either"
            else:  # Both may be named for one year that is still to come.
                is_of_its_year = marks.named_day and marks.named_day == other.marks.named_day
                is_open = (
                    is_of_its_year and not other.marks.status and alone(other.marks, self.today).state == "current"
                )
                because = (
                    ("another edition is in force" if marks.status else is_later(other.marks, marks))
                    if is_open
                    else None
                )
            if because and _are_editions(member, other, True, False):
                yield other, because

    def _rivals(self, member: Member, key: int, standing: int) -> list[Member]:
        found = () if key & (REFERS | RELEASE) else self._by_key.get(key, ())[:_RIVALS]
        others = (each for each in found if each is not member and each.source == member.source)
        return [each for each in others if self._standing(each) == standing]

    def _named(self, by: Member, references: Sequence[Reference]) -> Iterator[Member]:
        """Where a name fits documents in several folders, only those in its own."""
        for reference in references:
            fitting = [each for each in self._kin(by, _RIVALS) if _fits(reference, by.marks, each.marks)]
            exact = [each for each in fitting if f" {each.marks.path}".endswith(f" {reference.path}")]
            fitting = exact or fitting
            near = [each for each in fitting if each.marks.folders == by.marks.folders and each.source == by.source]
            yield from near or (fitting if len({each.marks.folders for each in fitting}) == 1 else ())

    def _kin(self, member: Member, most: int | None = None) -> list[Member]:
        self._fetch([member])
        keys = dict.fromkeys(each for key in member.marks.keys if not key & RELEASE for each in sought(key))
        kin = dict.fromkeys(each for key in keys for each in self._by_key[key][:most])
        return [each for each in kin if each is not member]

    def _fetch(self, members: Iterable[Member]) -> None:
        keys = {each for member in members for key in member.marks.keys for each in sought(key)}
        if new := keys.difference(self._by_key):  # Subtracting its keys would go through them all.
            found = self._find(new)
            self._by_key |= {key: sorted(found.get(key, ()), key=self._recency, reverse=True) for key in new}

    def _is_live(self, member: Member) -> bool:
        return self._standing(member) == _LIVE

    def _standing(self, member: Member) -> int:
        if member not in self._standings:
            is_current = alone(_undoubted(member.marks), self.today, beside_another=True).state == "current"
            self._standings[member] = _OUT if not is_current else _DOUBTED if member.marks.status else _LIVE
        return self._standings[member]

    def _is_pending(self, member: Member) -> bool:
        return alone(member.marks, self.today, beside_another=True).state in ("draft", "future")

    def _recency(self, member: Member) -> tuple[object, ...]:
        marks = member.marks
        return self._standing(member), marks.number or (), marks.day or (), marks.standing, -len(member.id), member.id


def _undoubted(marks: Marks) -> Marks:
    return replace(marks, status=None) if marks.status and not marks.status.is_sure else marks


def _is_shelved(marks: Marks) -> bool:
    return bool(marks.status and marks.status.because == "its folder")


def _ends(last: Marks, earlier: Marks, today: Day) -> bool:
    """Whether an edition has been withdrawn or has run out, which does not bring back one that it had replaced.

    An archive says too little: what is in it may never have been issued, or be numbered in an older way.
    """
    if last.reverts or last.is_interim:
        return False
    state = alone(_undoubted(last), today, beside_another=True).state
    if state not in OUT_OF_FORCE or (last.status and last.status.kind == "archived"):
        return False
    is_labelled = (last.number and earlier.number) or (last.named_day and earlier.named_day)
    return bool(is_labelled and not _is_shelved(last) and is_later(last, earlier))


def _series(release: Number) -> Number:
    """A patch release may hold only the pages that it mends."""
    return (*release, 0)[:2]


def _are_copies(one: Member, other: Member) -> bool:
    return one is other or (one.marks.name == other.marks.name and np.array_equal(one.prints, other.prints))


def _are_one(one: Member, other: Member) -> bool:
    """Of two that are both in force: the same edition, saved under another name or in another format."""
    a, b = one.marks, other.marks
    is_as_old = (a.number, a.day) == (b.number, b.day) and bool(a.number or a.day)
    return _are_copies(one, other) or (is_as_old and _are_editions(one, other, False, False))


def _fits(reference: Reference, by: Marks, marks: Marks) -> bool:
    if f" {marks.path}".endswith(f" {reference.path}") and (marks.name, marks.label) != (by.name, by.label):
        return True
    said = reference.marks
    if said.number and marks.number and said.number != marks.number:
        return False
    if said.day and marks.day and compare(marks.day, said.day) > 0:
        return False
    # Among editions of one name, a name says nothing. Their labels order them, or the path that is given.
    shared = marks.names.intersection(reference.names)
    return bool(shared - by.names) or (f" {marks.path}".endswith(f" {reference.path}") and marks.path != by.path)


def _are_editions(old: Member, new: Member, is_close: bool, is_its_only_match: bool) -> bool:
    return are_editions(old.marks, new.marks, likeness(old.prints, new.prints), is_close, is_its_only_match)
