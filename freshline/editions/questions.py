"""Which editions a question asks about."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from freshline.editions import labels
from freshline.editions.families import OUT_OF_FORCE, Families, Member
from freshline.editions.labels import Day, Number
from freshline.editions.names import LATEST, SURE, UNSURE, status_in
from freshline.editions.words import any_of, fold, gist, has, pattern

_BARE = re.compile(r"(?<![\w.$£€])\d{1,4}(?:\.(?:\d{1,3}|x)){1,3}(?!\w|\.\d| ?%)")
_AND_MORE = re.compile(r" (?:and|to|with|vs\.?) (\d{1,3}|[a-h])(?![\w.]\w|\w)")
_CODE = re.compile(r"\b([^\W\d_]{2,})[ -]?(\d{1,5})(?!\d|\.\d)")
_LONGEST = 500
"""A longer query was pasted, and its numbers name nothing."""


class Asked(NamedTuple):
    numbers: tuple[Number, ...] = ()
    days: tuple[Day, ...] = ()
    moments: tuple[Day, ...] = ()
    """Those of the days that are asked about as a time: "in 2023"."""
    statuses: tuple[tuple[str, str], ...] = ()
    """Each word, as a state, with the words that follow it."""
    codes: tuple[str, ...] = ()
    """The numbers of those such as ADR-4."""
    products: tuple[str, ...] = ()
    """The word before each bare number, as in "Tool 4.1"."""
    is_about_change: bool = False
    is_about_when: bool = False


@cache
def _status() -> re.Pattern[str]:
    word = any_of(*SURE, *UNSURE, "future", "newer")
    return re.compile(rf"(?P<under>{any_of('under')}\W+(?:\w+ )??)?(?P<word>{word})(?=(?P<after>(?:\W+\w+){{0,4}}))")


@lru_cache(256)
def read_question(question: str) -> Asked:
    if len(question) > _LONGEST:
        return Asked()
    text = fold(question)
    dated, numbered = list(labels.dates().finditer(text)), list(labels.versions().finditer(text))
    more = [found[1] for each in numbered if (found := _AND_MORE.match(text, each.end()))]
    during = re.compile(rf"{any_of('during')} (?:the )?$")
    return Asked(
        tuple(dict.fromkeys(map(labels.number_of, [*numbered, *_BARE.findall(text), *more]))),
        tuple(map(labels.day_of, dated)),
        tuple(labels.day_of(each) for each in dated if during.search(text, 0, each.start())),
        tuple(filter(None, map(_status_asked, _status().finditer(text)))),
        tuple(
            str(int(each[2])) for each in _CODE.finditer(question) if each[1].isupper() or has(fold(each[1]), "rules")
        ),
        tuple(word for each in _BARE.finditer(text) for word in text[: each.start()].split()[-1:]),
        bool(pattern("changed", "since_when").search(text)),
        bool(pattern("since_when").search(text)),
    )


def subject_of(question: str) -> str:
    """Without the words that only say which editions are compared."""
    marks = pattern("change", "version", "superseded", "maybe_archived", "newer", "document")
    return marks.sub(" ", labels.dates().sub(" ", _BARE.sub(" ", labels.versions().sub(" ", fold(question)))))


def _status_asked(found: re.Match[str]) -> tuple[str, str] | None:
    if re.search(r"(?:how|years?|i|to|we) $", found.string[: found.start("word")]):
        return None
    status = status_in(found["word"], "")
    state = "future" if not status else "draft" if status.kind == "draft" else "old"
    if state == "future" and not pattern("future").match(found["word"]):
        return None
    is_plain = (found["under"] and status and (status.is_sure or state == "draft")) or pattern(
        "rules", "document"
    ).search(found["after"])
    return state, "" if is_plain else gist(found["after"])


def chosen(asked: Asked, family: Sequence[Member], families: Families) -> list[Member]:
    """Of a family in its order, those that the question names. For a change, the one before too, or all that were."""
    named = _by_label(asked, family) or _by_status(asked, family, families)
    if not asked.is_about_change or len({each.marks.label or each.id for each in named}) > 1:
        return named
    past = [each for each in family if families.verdict(each).state not in ("draft", "future")]
    if not named or asked.is_about_when:
        return past
    earlier = [each for each in past if family.index(each) < family.index(named[0])]
    is_the_old_one = families.verdict(named[0]).state in OUT_OF_FORCE and not asked.numbers
    return [*earlier[-1:], *named] if earlier and not is_the_old_one else [*named, *past[-1:]]


def is_of_another_release(asked: Asked, member: Member, families: Families) -> bool:
    """Whether the question names a release of its manual, and not its own."""
    named = {each.marks.number for each in families.releases(member)}.intersection(asked.numbers)
    return bool(named) and member.marks.number not in named and not asked.is_about_change


def names_a_missing_release(asked: Asked, member: Member, families: Families) -> bool:
    """Whether the question asks for a release of its manual of which there is nothing."""
    numbers = {each.marks.number or () for each in (member, *families.releases(member))}
    is_of_manual = member.marks.tree is not None and any(word in member.marks.tree for word in asked.products)
    is_there = any(own[: len(it)] == it[: len(own)] for own in numbers for it in asked.numbers)
    return is_of_manual and not is_there and max(numbers) < LATEST


def _by_label(asked: Asked, family: Sequence[Member]) -> list[Member]:
    coded = [each for each in family if any(code.partition("#")[2] in asked.codes for code in each.marks.codes)]
    if 0 < len(coded) < len(family):
        return coded
    found: list[Member] = []
    for number in asked.numbers:
        exact = [each for each in family if each.marks.number == number]
        found += exact or [each for each in family if (each.marks.number or ())[: len(number)] == number][-1:]
    for day in () if found else asked.days:
        for field in ("named_day", "day"):
            dated = [(each, own) for each in family if (own := getattr(each.marks, field))]
            if same := [each for each, own in dated if not labels.compare(own, day)]:
                break
        # Else the one that was in force then.
        earlier = [each for each, own in dated if labels.compare(own, day) < 0 and not _is_draft(each)]
        is_known = len(dated) == len(family) and day in asked.moments
        found += [each for each in same if not _is_draft(each)] or same or earlier[-1:] * is_known
    return list(dict.fromkeys(found))


def _is_draft(member: Member) -> bool:
    return bool(member.marks.status and member.marks.status.kind == "draft")


def _by_status(asked: Asked, family: Sequence[Member], families: Families) -> list[Member]:
    """ "The old laptop" names no edition, and "the old Purchasing Rules" does."""
    own = {word for each in family for name in each.marks.names for word in name.split()}
    states = {each: families.verdict(each).state for each in family}
    for state, after in asked.statuses:
        if after and len(own.intersection(after.split())) < min(2, len(own)):
            continue
        if state == "old":
            return [each for each in family if states[each] in OUT_OF_FORCE][-1:]
        pending = [each for each in family if states[each] in ("draft", "future")]
        return [each for each in pending if states[each] == state][-1:] or pending[-1:]
    return []
