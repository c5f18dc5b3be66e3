"""Marks the leading documents that lose to a rival. It is a pure function of the hits, the day and the question."""

from collections.abc import Callable, Iterator, Sequence
from itertools import permutations

from freshline_core.answering.editions import Lineage
from freshline_core.editions.contest import Contest
from freshline_core.editions.families import Member
from freshline_core.editions.labels import Day, compare
from freshline_core.editions.questions import is_dated, states_named
from freshline_core.editions.rivals import Loss, are_look_alikes, day_of, loss
from freshline_core.editions.voices import Voice
from freshline_core.ledger.versions.evidence import Hit
from freshline_core.query.editions.choice import EditionChoice
from freshline_core.query.messages import Judgement, Retrieval
from freshline_core.ranking.fitted import chance

LIKELY = 2 / 3
"""To put the right document second is taken to be twice as bad as to leave an old one first."""
_LEADING_HITS, _MOST_VOICES = 12, 8
_BECAUSE: dict[Loss, str] = {
    "behind": "a later document says otherwise",
    "draft": "it was not agreed, and a document that is in force says otherwise",
    "future": "it applies from a later date, and a document that is in force says otherwise",
}


def is_of_rivals(because: str | None) -> bool:
    """Whether a passage has its state for that reason only beside what one search found."""
    return because in _BECAUSE.values()


def voices_of(found: Retrieval, member_of: Callable[[int], Member | None]) -> list[Voice]:
    """The strongest first. `member_of` takes a version."""
    leading: dict[Member, list[tuple[Hit, float]]] = {}
    for hit, strength in zip(found.hits[:_LEADING_HITS], found.fused, strict=False):
        if member := member_of(hit.version):
            leading.setdefault(member, []).append((hit, strength))
    voices = (Voice(member, [(it.text, it.heading) for it, _ in its], its[0][1]) for member, its in leading.items())
    return [*voices][:_MOST_VOICES]


def pairs_of(voices: Sequence[Voice], today: Day) -> Iterator[tuple[Voice, Voice, Loss]]:
    """Each that would give way to another of its source, were they rivals."""
    for old, new in permutations(voices, 2):
        how = old.member.source == new.member.source and loss(old, new, today)
        if how and not are_look_alikes(old, new, today):
            yield old, new, how


def mark_rivals(question: str, choice: EditionChoice, found: Retrieval) -> None:
    losses = _losses(question, choice, found)
    for old, (new, how) in losses.items():
        _mark(old, new, how, _is_asked_for(question, choice, old, new, how), found)
    if choice.asked.is_about_change:
        for new in dict.fromkeys(new for new, _ in losses.values()):
            earlier = [old for old, its in losses.items() if its == (new, "behind") and not old.marks.is_informal]
            _line_up(question, choice, earlier, new, found)
    settled = {hit.passage for hit in found.hits if _state(found, hit) != "current"}
    found.disagreements = [pair for pair in found.disagreements if settled.isdisjoint(pair)]


def _losses(question: str, choice: EditionChoice, found: Retrieval) -> dict[Voice, tuple[Voice, Loss]]:
    """Each loser, with the document that prevails in the end."""
    today, voices = choice.families.today, voices_of(found, choice.member)
    contest = Contest(question, voices, today)
    live = [it for it in voices if choice.families.verdict(it.member).state == "current" and not it.marks.release]
    overtaken = {hit.document for hit in found.hits if _state(found, hit) != "current"}
    losses: dict[Voice, tuple[Voice, Loss]] = {}
    for old, new, how in pairs_of(live, today):
        may_win = old.is_edited_into(new) or new.member.document not in overtaken
        if old not in losses and may_win and not old.is_called_in(question, new) and _are_rivals(contest, old, new):
            losses[old] = new, how
    for _ in losses:
        losses = {old: (losses[new][0] if new in losses else new, how) for old, (new, how) in losses.items()}
    return {old: its for old, its in losses.items() if its[0] not in losses}


def _are_rivals(contest: Contest, old: Voice, new: Voice) -> bool:
    if old.is_edited_into(new):
        return old.differs_from(new)
    features = contest.features(old, new)
    return features is not None and chance("rivals", features) >= LIKELY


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
