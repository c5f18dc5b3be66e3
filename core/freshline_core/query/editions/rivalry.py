"""Marks the leading documents that lose to a rival. It is a pure function of the hits, the day and the question."""

from collections.abc import Callable, Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from freshline_core.answering.editions import Lineage
from freshline_core.editions.contest import Contest, Tier
from freshline_core.editions.families import Member
from freshline_core.editions.labels import Day, compare
from freshline_core.editions.questions import is_dated, states_named
from freshline_core.editions.rivals import (
    DOUBTED,
    Loss,
    are_look_alikes,
    are_named_apart,
    day_of,
    is_stray_copy,
    loss,
    may_be_renamed,
    may_have_replaced,
)
from freshline_core.editions.statements import terms_in
from freshline_core.editions.voices import Voice
from freshline_core.ledger.versions.evidence import Hit
from freshline_core.query.editions.choice import EditionChoice
from freshline_core.query.editions.leading import compared_hits, first_distinct
from freshline_core.query.messages import Doubt, Judgement, Retrieval
from freshline_core.ranking.fitted import chance

LEAST_CHANCE: dict[Tier, float] = {"rivals": 2 / 3, "doubts": 1 / 3}
"""To put the right document second is taken to be twice as bad as to leave an old one first. That in turn is twice as
bad as to show a later document for nothing."""
_MOST_VOICES = 8
_BECAUSE: dict[Loss, str] = {
    "behind": "a later document says otherwise",
    "draft": "it was not agreed, and a document that is in force says otherwise",
    "future": "it applies from a later date, and a document that is in force says otherwise",
}


class Pair(NamedTuple):
    old: Voice
    new: Voice
    how: Loss | None
    """How the first would give way, were they rivals. Without it, they can raise no more than a doubt."""


def is_of_rivals(because: str | None) -> bool:
    """Whether a passage has its state for that reason only beside what one search found."""
    return because in _BECAUSE.values()


def voices_of(found: Retrieval, member_of: Callable[[int], Member | None]) -> list[Voice]:
    """The strongest first. `member_of` takes a version."""
    leading: dict[Member, list[tuple[Hit, float]]] = {}
    strengths = {hit.passage: strength for hit, strength in zip(found.hits, found.fused, strict=True)}
    for hit in compared_hits(found):
        if member := member_of(hit.version):
            leading.setdefault(member, []).append((hit, strengths[hit.passage]))
    voices = (Voice(member, [(it.text, it.heading) for it, _ in its], its[0][1]) for member, its in leading.items())
    return first_distinct(voices, _MOST_VOICES, key=lambda each: each.passages)


def pairs_of(voices: Sequence[Voice], today: Day) -> Iterator[Pair]:
    """Each that another of its source may have replaced. A copy of it in another source shares the doubt."""
    for old, new in permutations(voices, 2):
        beside = (it for it in voices if it.member.source == new.member.source and not it.marks.is_declared_current)
        if not new.is_copy_of(old) and any(each.is_copy_of(old) for each in beside):
            how = loss(old, new, today) if old.member.source == new.member.source else None
            if (how or may_have_replaced(old, new, today)) and not are_look_alikes(old, new):
                yield Pair(old, new, None if are_named_apart(old, new, today) else how)


def mark_rivals(question: str, choice: EditionChoice, found: Retrieval) -> None:
    today, voices = choice.families.today, voices_of(found, choice.member)
    parts = [each.text for each in found.parts] if len(found.parts) > 1 else []
    contests = [Contest(each, voices, today) for each in (question, *parts)]
    live = [it for it in voices if choice.families.verdict(it.member).state == "current" and not it.marks.release]
    pairs = [each for each in pairs_of(live, today) if not each.old.is_called_in(question, each.new)]
    losses = _losses(question, contests, pairs, found)
    for old, (new, how) in losses.items():
        _mark(old, new, how, _is_asked_for(question, choice, old, new, how), found)
    if choice.asked.is_about_change:
        for new in dict.fromkeys(new for new, _ in losses.values()):
            earlier = [old for old, its in losses.items() if its == (new, "behind") and not old.marks.is_informal]
            _line_up(question, choice, earlier, new, found)
    found.doubts = _doubts(question, choice, contests, pairs, found)
    doubted = {each.earlier for each in found.doubts}
    for passage in (hit.passage for hit in found.hits if hit.document in doubted):
        found.editions[passage] = found.editions.get(passage, Judgement())._replace(because=DOUBTED)
    # Its words may be far from the question's, but the reader has to see it.
    for document in {new.member.document for new, _ in losses.values()} | {each.later for each in found.doubts}:
        found.weak -= {next(hit.passage for hit in found.hits if hit.document == document)}
    settled = {hit.passage for hit in found.hits if _state(found, hit) != "current"}
    found.disagreements = [pair for pair in found.disagreements if settled.isdisjoint(pair)]


def _losses(
    question: str, contests: Sequence[Contest], pairs: Sequence[Pair], found: Retrieval
) -> dict[Voice, tuple[Voice, Loss]]:
    """Each loser, with the document that prevails in the end."""
    overtaken = {hit.document for hit in found.hits if _state(found, hit) != "current"}
    losses: dict[Voice, tuple[Voice, Loss]] = {}
    for old, new, how in pairs:
        may_win = old.is_edited_into(new) or new.member.document not in overtaken
        is_meant = is_stray_copy(old, new) and not terms_in(question).isdisjoint(old.filed - new.terms)
        if how and old not in losses and may_win and not is_meant and _differ(contests, "rivals", old, new):
            losses[old] = new, how
    for _ in losses:
        losses = {old: (losses[new][0] if new in losses else new, how) for old, (new, how) in losses.items()}
    return {old: its for old, its in losses.items() if its[0] not in losses}


def _doubts(
    question: str, choice: EditionChoice, contests: Sequence[Contest], pairs: Sequence[Pair], found: Retrieval
) -> list[Doubt]:
    """Among the documents that are still current, one for each of the earlier."""
    settled = {hit.document for hit in found.hits if _state(found, hit) != "current"}
    doubts: dict[Voice, Doubt] = {}
    for old, new, _ in pairs:
        documents = old.member.document, new.member.document
        # Of several parts, it may be another that names a year.
        is_asked_for = len(contests) == 1 and _is_asked_for(question, choice, old, new, "behind")
        if old in doubts or not settled.isdisjoint(documents) or is_asked_for:
            continue
        is_copy, is_favoured = old.is_edited_into(new), old.is_favoured_by(question, new)
        is_meant = is_copy and is_favoured and not (is_stray_copy(old, new) and new.filed <= new.titled)
        if not is_meant and _differ(contests, "doubts", old, new):
            doubts[old] = Doubt(*documents, gives_way=is_copy and not is_favoured and may_be_renamed(old, new))
    return [*doubts.values()]


def _differ(contests: Sequence[Contest], tier: Tier, old: Voice, new: Voice) -> bool:
    """On one subject, for the question or for one of its parts."""
    if old.is_edited_into(new):
        return old.differs_from(new)
    compared = filter(None, (each.features(tier, old, new) for each in contests))
    return any(chance("rivals", features) >= LEAST_CHANCE[tier] for features in compared)


def _state(found: Retrieval, hit: Hit) -> str:
    return found.editions.get(hit.passage, Judgement()).state


def _mark(old: Voice, new: Voice, how: Loss, is_named: bool, found: Retrieval) -> None:
    in_force = (new.member.document, new.member.source, new.member.id)
    for hit in found.hits:
        if hit.document == old.member.document and (is_named or _state(found, hit) == "current"):
            found.editions[hit.passage] = Judgement(how, old.marks.label, in_force, _BECAUSE[how], is_named)
        elif hit.document == new.member.document and is_named:  # It may only mention the other's year.
            found.editions[hit.passage] = found.editions[hit.passage]._replace(is_named=False)


def _line_up(question: str, choice: EditionChoice, earlier: Sequence[Voice], new: Voice, found: Retrieval) -> None:
    """For a question about a change: with the one that it names, or else the latest, unless there is a family."""
    named = [each for each in earlier if _is_labelled(question, choice, each, new)]
    if not named and (not earlier or len(choice.named_beside(new.member.document)) > 1):
        return
    old = max(named or earlier, key=lambda each: day_of(each.marks, choice.families.today) or ())
    for place, member in enumerate((old.member, new.member)):
        lineage = Lineage(-new.member.document, place, member.prints)
        found.lineages |= {hit.passage: lineage for hit in found.hits if hit.document == member.document}


def _is_asked_for(question: str, choice: EditionChoice, old: Voice, new: Voice, how: Loss) -> bool:
    asked = choice.asked
    is_by_state = ("old" if how == "behind" else how) in states_named(asked, [old.marks])
    return not (asked.is_about_change or asked.is_about_now) and (
        is_by_state or _is_labelled(question, choice, old, new)
    )


def _is_labelled(question: str, choice: EditionChoice, old: Voice, new: Voice) -> bool:
    """Whether the question has a number, a code or a time that is its own and not the other's."""
    asked, today, marks = choice.asked, choice.families.today, old.marks
    if old.is_numbered_in(question, new) or (marks.number in asked.numbers and marks.number != new.marks.number):
        return True
    if any(is_dated(marks, day) and not is_dated(new.marks, day) for day in asked.days):
        return True
    then, now = day_of(marks, today), day_of(new.marks, today)
    return any(then and now and compare(then, day) < 0 < compare(now, day) for day in asked.moments)
