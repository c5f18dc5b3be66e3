"""Which edition is in force, among some documents. Hiding the right one is worse than showing an old one, so a document
gives way only to one that is surely the same thing, and surely later."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from freshline.editions.keys import CLOSE, REFERS, RELEASE, manual_of, most_kin, sought
from freshline.editions.labels import Day, Number, compare
from freshline.editions.marks import Marks, Reference
from freshline.editions.names import LATEST, STABLE
from freshline.editions.sentences import Prints, likeness, replaced
from freshline.editions.twins import are_twins

State = Literal["current", "superseded", "withdrawn", "draft", "future"]

OUT_OF_FORCE = ("superseded", "withdrawn")
ALIKE = 0.2
_OF_ONE_TEMPLATE = 0.5
_RIVALS = 16
"""Of the documents that share a key, only the latest few are tried as another's successor."""
_LONGEST_CHAIN = 12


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
        return other.document != self.document and likeness(self.prints, other.prints) < _OF_ONE_TEMPLATE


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
    starts = marks.effective or (marks.named_day if beside_another and marks.is_rule else None)
    if starts and compare(starts, today) > 0:
        return Verdict("future", None, "it takes effect at a later date")
    if marks.until and compare(marks.until, today) < 0:
        return Verdict("withdrawn", None, "its period of validity has ended")
    return Verdict()


class Families:
    def __init__(self, find: Callable[[Collection[int]], Mapping[int, Sequence[Member]]], today: Day) -> None:
        """`find` gives the documents under each key, and under a manual's one page of each of its releases."""
        self._find, self._today = find, today
        self._by_key: dict[int, list[Member]] = {}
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
        found = [each for each in kin if _are_copies(self._head(each), head)]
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
        is_named_alike = (a.name == b.name and _may_share_title(a, b)) or (a.title and a.title == b.title)
        are_periods = a.named_day and b.named_day and _are_periods(a, b)
        if not is_named_alike or are_periods:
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
            own = alone(member.marks, self._today)
            return own if first or own.state != "current" else self._left_behind(member)
        in_force = chain[-1] if alone(chain[-1].marks, self._today).state == "current" else None
        if _is_unreleased(member.marks, chain[-1].marks):
            return Verdict("draft", in_force, "it is of a release that is not out yet")
        own, status = alone(member.marks, self._today, beside_another=True), member.marks.status
        if own.state == "current" or (own.state == "withdrawn" and not (status and status.kind == "withdrawn")):
            return Verdict("superseded", in_force, own.because or first[1])
        return own._replace(in_force=in_force)

    def _left_behind(self, member: Member) -> Verdict:
        """Its successor is not there."""
        marks = member.marks
        if marks.successors and not any(self._named(member, marks.successors)):
            return Verdict("superseded", None, "it names its successor")
        released = (each.marks.number or () for each in self.releases(member) if self._is_live(each))
        latest = min(max(released, default=()), LATEST)
        if (marks.number or ()) < latest and _series(marks.number or ()) != _series(latest):
            return Verdict("superseded", None, "a later release of its manual does not have it")
        return Verdict()

    def _successor(self, member: Member) -> tuple[Member, str] | None:
        """The document that it gives way to, and why."""
        if member not in self._successors:
            self._successors[member] = next(self._candidates(member), None)
        return self._successors[member]

    def _candidates(self, member: Member) -> Iterator[tuple[Member, str]]:
        self._fetch([member])
        marks, is_live = member.marks, self._is_live(member)
        for other in self._named(member, marks.successors + marks.instead):
            if not self._is_pending(other):
                yield other, "it names its successor"
        if self._is_pending(member):
            yield from ((other, "") for other in self._named(member, marks.replaces) if not self._is_pending(other))
        for other in (each for key in marks.keys for each in self._by_key.get(key | REFERS, ())[:_RIVALS]):
            may_replace = other.source == member.source and not self._is_pending(other)
            if may_replace and member in self._named(other, other.marks.replaces):
                yield other, "a later document says that it replaces it"
        for key in (key for key in marks.keys if not key & (REFERS | RELEASE)):
            rivals = [each for each in self._by_key.get(key, ())[:_RIVALS] if each.source == member.source]
            live = [each for each in rivals if each is not member and self._is_live(each)]
            is_sole = len({(each.marks.folders, each.marks.name) for each in live}) == 1
            for other in live:
                because = _is_later(other.marks, marks) if is_live else "another edition is in force"
                if because and _are_editions(member, other, bool(key & CLOSE), is_sole and not is_live):
                    yield other, because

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
        if new := keys - self._by_key.keys():
            found = self._find(new)
            self._by_key |= {key: sorted(found.get(key, ()), key=self._recency, reverse=True) for key in new}

    def _is_live(self, member: Member) -> bool:
        return alone(member.marks, self._today, beside_another=True).state == "current"

    def _is_pending(self, member: Member) -> bool:
        return alone(member.marks, self._today, beside_another=True).state in ("draft", "future")

    def _recency(self, member: Member) -> tuple[object, ...]:
        marks = member.marks
        return self._is_live(member), marks.number or (), marks.day or (), marks.standing, -len(member.id), member.id


def _series(release: Number) -> Number:
    """A patch release may hold only the pages that it mends."""
    return (*release, 0)[:2]


def _are_copies(one: Member, other: Member) -> bool:
    return one is other or (one.marks.name == other.marks.name and np.array_equal(one.prints, other.prints))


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


def _are_periods(one: Marks, other: Marks) -> bool:
    """Whether their dates say what they are about, and not when they were written."""
    if one.named_day == other.named_day or (one.is_rule and other.is_rule) or (one.effective and other.effective):
        return False
    return one.is_of_period or other.is_of_period or not (one.title and one.title == other.title)


def _is_unreleased(marks: Marks, released: Marks) -> bool:
    """Docusaurus keeps its next release at the top, and Read the Docs under `latest`."""
    is_beside_releases = marks.numbered_by != "folder" and "versioned docs" in released.path
    return is_beside_releases or (marks.number, released.number) == (LATEST, STABLE)


def _may_share_title(one: Marks, other: Marks) -> bool:
    return not (one.title and other.title) or one.title == other.title


def _are_editions(old: Member, new: Member, is_close: bool, is_its_only_match: bool) -> bool:
    a, b = old.marks, new.marks
    has_one_title = bool(a.title) and a.title == b.title
    if _are_of_a_periodical(old, new):
        return False
    if is_close:
        return _are_close_editions(old, new)
    if a.is_guessed and a.status and a.status.kind == "draft" and not a.status.is_sure:  # `dev` beside `prod`.
        return False
    # One template for each country has the same title, or the same name in another folder.
    if a.named_day and b.named_day and _are_periods(a, b):
        return False
    if likeness(old.prints, new.prints) >= _OF_ONE_TEMPLATE and a.tree is b.tree is None and are_twins(a, b):
        return True
    if has_one_title and a.tree is not None and a.tree == b.tree and a.number != b.number:  # A page was renamed.
        return likeness(old.prints, new.prints) >= 2 * ALIKE and a.folders == b.folders
    if has_one_title and a.folders == b.folders and not is_its_only_match:
        ours, theirs = (set(each.name.split()) - set((a.title or "").split()) for each in (a, b))
        if a.is_titled_as_edition and b.is_titled_as_edition:
            return not (ours and theirs) or ours == theirs  # Unless each is named for its own site or customer.
        return ours == theirs and a.is_rule and likeness(old.prints, new.prints) >= ALIKE
    is_alike = (has_one_title and a.name == b.name and not a.is_guessed) or likeness(old.prints, new.prints) >= ALIKE
    return is_its_only_match and _may_share_title(a, b) and is_alike


def _are_of_a_periodical(old: Member, new: Member) -> bool:
    """It has its issue in its title, or a new text each time. A controlled document has a code or takes effect."""
    marks = old.marks
    if marks.is_rule or "issue" not in (marks.label or ""):
        return False
    is_headed_so = marks.is_titled_as_edition and not (marks.codes or marks.effective or marks.status)
    return is_headed_so or likeness(old.prints, new.prints) < _OF_ONE_TEMPLATE


def _are_close_editions(old: Member, new: Member) -> bool:
    """They have one name in one folder, but for their marks. Where those leave a doubt, their texts must be alike."""
    a, b = old.marks, new.marks
    has_one_title, is_in_tree = bool(a.title) and a.title == b.title, "folder" in (a.numbered_by, b.numbered_by)
    if a.is_guessed or b.is_guessed:
        is_plain = has_one_title and bool(a.number and b.number)
    else:
        is_marked_in_name = "name" in (a.numbered_by, b.numbered_by) or bool(a.status and a.status.is_sure)
        # The notes of two meetings have one title too, but neither has a number or takes effect.
        is_controlled = has_one_title and any(each.number or each.effective or each.status for each in (a, b))
        is_plain = is_marked_in_name or is_controlled or (_may_share_title(a, b) and (a.is_rule or is_in_tree))
    may_be_retitled = is_in_tree or bool(a.is_rule and a.named_day and b.named_day)
    return is_plain or ((may_be_retitled or _may_share_title(a, b)) and likeness(old.prints, new.prints) >= ALIKE)


def _is_later(new: Marks, old: Marks) -> str | None:
    """Why, if it is."""
    is_in_tree = "folder" in (new.numbered_by, old.numbered_by)
    if not is_in_tree and new.effective and old.effective and (order := compare(new.effective, old.effective)):
        return "there is an edition of a later date" if order > 0 else None  # A rewrite may start again at version 1.
    if new.number and old.number and new.number != old.number:
        return "there is a higher version" if new.number > old.number else None
    if is_in_tree and not (new.number and old.number):
        # A site keeps its old releases in folders, and today's at the top.
        is_current = _is_unreleased(old, new) or (new.number or ()) >= LATEST
        is_at_top = not (new.number or _is_unreleased(new, old) or (old.number or ()) >= LATEST)
        return "another release is the current one" if is_current or is_at_top else None
    if _are_periods(new, old):
        return None
    for field in ("named_day", "day"):
        days = getattr(new, field), getattr(old, field)
        if all(days) and (order := compare(*days)):
            return "there is an edition of a later date" if order > 0 else None
    if bool(new.number) != bool(old.number) and "name" in (new.numbered_by, old.numbered_by):
        # One without a number is the first, unless it is marked as final: then it may as well be the last.
        is_higher = (new.number or (1,)) > (old.number or (1,)) and bool(old.number or old.standing <= new.standing)
        return "there is a higher version" if is_higher else None
    if new.standing != old.standing:
        return "another edition is marked as final, or as new" if new.standing > old.standing else None
    return "a later document says that it replaces it" if new.replaces and not old.replaces else None
