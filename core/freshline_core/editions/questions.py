"""Which editions a question asks about."""

import re
from collections.abc import Sequence
from datetime import timedelta
from functools import cache, lru_cache
from typing import NamedTuple

from freshline_core.editions import labels
from freshline_core.editions.families import OUT_OF_FORCE, Families, Member
from freshline_core.editions.labels import Day, Number
from freshline_core.editions.marks import Marks
from freshline_core.editions.names import LATEST, SURE, status_in
from freshline_core.editions.twins import lacks_any, own_folder, own_words
from freshline_core.editions.words import any_of, ends_in, fold, gist, has, pattern, words

_BARE = re.compile(r"(?<![\w.$£€])\d{1,4}(?:\.(?:\d{1,3}|x)){1,3}(?!\w|\.\d| ?%)")
_AND_MORE = re.compile(r" (?:and|to|with|vs\.?) (\d{1,3}|[a-h])(?![\w.]\w|\w)")
_TWO_YEARS = re.compile(r"(?<![\w./-])([12]\d)[-/]([123]\d)(?![\w/-]|\.\d)")
_CODE = re.compile(r"\b([^\W\d_]{2,})[ -]?(\d{1,5})(?!\d|\.\d)")
_PRODUCT = re.compile(r"\b([^\W\d_]{2,}) (\d{1,3})(?![\w%]|[.,:]\d)")
_OWN_DAY = re.compile(
    r"\b(?:my|our|(?:^|[,.;] |\b(?:if|as|and|since|because) )(?:i|we)(?: \w+){1,6}|(?<=\w )who(?: \w+){1,6}) $"
)
_ASKING = re.compile(r"\b(?:i|we) (?:\w+ ){1,3}(?:what|how|which|whether)\b")
"""As in "I need to know what the rate was in 2021"."""
_OWN_CHANGE = re.compile(r"\b(?:i|we|you|an?|the|for|of|by|(?<!going )to) chang\w+$")
_GONE = "\0"
_STRANDED = re.compile(
    r"(?i:\b(?:in|from|for|of|on|between|under|since) \0+(?: (?:and|to) \0+)?"
    r"(?= ?(?:[,.?]|$)| (?:for|in|at|on|the|how|what|which|who|when)(?![\w-])))"
    r"|\0+(?: (?:and|to) (?:the )?\0+)?(?: of\b)?"
)
"""Where labels were, with the words that only joined them to the rest."""
MOST_COMPARED = 6
"""Editions, for a question about a change."""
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
    is_about_now: bool = False
    """It asks for what holds today, whatever else it mentions."""
    is_about_change: bool = False
    is_about_when: bool = False
    is_about_next: bool = False
    """The change is still to come."""
    months: tuple[int, ...] = ()
    """Those without a year, which can name only an edition that is about to begin: "from February"."""
    is_label_of_status: bool = False
    """They are of one phrase, as in "the 2025 draft" or "the old scheme that closed in 2025"."""


@cache
def _status() -> re.Pattern[str]:
    word = any_of(*SURE, "maybe_withdrawn", "maybe_draft", "elder", "future", "newer")
    return re.compile(rf"(?P<under>{any_of('under')}\W+(?:\w+ )??)?(?P<word>{word})(?=(?P<after>(?:\W+\w+){{0,4}}))")


@cache
def _month() -> re.Pattern[str]:
    return re.compile(rf"{any_of('during', 'effective')} (?:\d\d?\w{{0,2}} )?({any_of('months')})(?!\W*\d)")


@lru_cache(256)
def read_question(question: str) -> Asked:
    if len(question) > _LONGEST:
        return Asked()
    text = _TWO_YEARS.sub(_in_full, labels.with_seasons(fold(question)))
    numbered, bare = ([*filter(_is_release, each.finditer(text))] for each in (labels.versions(), _BARE))
    more = [found[1] for each in numbered if (found := _AND_MORE.match(text, each.end()))]
    numbers = tuple(dict.fromkeys(map(labels.number_of, [*numbered, *(each[0] for each in bare), *more])))
    dated = [*filter(None, map(_day_asked, labels.dates().finditer(text)))]
    stated = {each: status for each in _status().finditer(text) if (status := _status_asked(each))}
    statuses = tuple(stated.values())
    coded = (each for each in _CODE.finditer(question) if each[1].isupper() or has(fold(each[1]), "rules"))
    is_about_when, is_about_next = (
        bool(pattern("since_when").search(text)),
        any(map(_is_to_change, _asking(text, "changing"))),
    )
    is_compared = (numbers or dated or statuses) and pattern("compared").search(text)
    return Asked(
        numbers=numbers,
        days=tuple(day for day, _ in dated),
        moments=tuple(day for day, is_moment in dated if is_moment),
        statuses=statuses,
        codes=tuple(str(int(each[2])) for each in coded),
        products=tuple(word for each in bare for word in text[: each.start()].split()[-1:]),
        is_about_now=any(_names_document(text[each.end() :], 0) for each in pattern("present").finditer(text)),
        is_about_change=bool(is_about_when or is_about_next or is_compared or _asking(text, "changed")),
        is_about_when=is_about_when,
        is_about_next=is_about_next,
        months=tuple(filter(None, map(_month_asked, _month().finditer(text)))),
        is_label_of_status=any(_has_label(each, state) for each, (state, _) in stated.items()),
    )


def _has_label(status: re.Match[str], state: str) -> bool:
    """The 2025 edition may have had a draft, but is not the old one that ended in 2025."""
    before, after = status.string[: status.start("word")], status.string[status.end("word") :]
    if state == "old":
        return bool(re.match(rf"(?: \w+){{1,6}},?(?: \w+){{0,2}} {any_of('closed')}(?: \w+){{1,5}} \d", after))
    return bool(re.search(r"\d $", before) or re.match(r"(?: \w+)??(?: (?:of|for)(?: the)?)? (?:v|version )?\d", after))


def _in_full(found: re.Match[str]) -> str:
    """25/26 is a year, and 24-25 days are none."""
    is_year = int(found[1]) + 1 == int(found[2]) and not pattern("units").match(found.string, found.end() + 1)
    return f"20{found[0]}" if is_year else found[0]


def _asking(text: str, kind: str) -> list[re.Match[str]]:
    return [each for each in pattern(kind).finditer(text) if not pattern("supposed").search(each[0])]


def _is_to_change(found: re.Match[str]) -> bool:
    """Not what the asker would do, as in "what will it cost to change?", nor a thing, as in "the changing rooms"."""
    after = found.string[found.end() :].lstrip()
    is_whole = not after[:1].isalnum() or pattern("after_changing").match(after)
    return bool(is_whole) and not _OWN_CHANGE.search(found[0])


def _month_asked(found: re.Match[str]) -> int | None:
    """Not one that is past, or the asker's own."""
    text = found.string
    is_own = _OWN_DAY.search(text[: found.start(1)]) and not _ASKING.search(text, 0, found.start())
    return None if is_own or has(text, "past", "recalled") else labels.month_of(found[1])


def _is_release(found: re.Match[str]) -> bool:
    """Not "2.5 seconds" or "section 2.5". Nor one that the asker is leaving: the later one says how."""
    before, after = found.string[: found.start()], found.string[found.end() :].lstrip(" -")
    is_figure = not found.groups() and (ends_in(before, "parts", "codes") or pattern("units").match(after))
    return not (is_figure or re.search(r"(?:upgrad|migrat)\w+ from (?:\w+ )?$", before))


def _day_asked(found: re.Match[str]) -> tuple[Day, bool] | None:
    """With whether it is asked about as a time. In "I joined in 2021" and "my 2021 car" it is the asker's own."""
    text, day = found.string, labels.day_of(found)
    before, after = text[: found.start()].removesuffix("the "), text[found.end() :]
    if ends_in(before, "before"):
        is_asked = has(text, "past") and not _OWN_DAY.search(before)
        return ((labels.first_day_of(day) - timedelta(1)).timetuple()[: len(day)], True) if is_asked else None
    is_own = _OWN_DAY.search(before) and not _ASKING.search(before)
    if (is_own and not _names_document(after, 3) and not ends_in(before, "rules")) or pattern("units").match(after[1:]):
        return None
    return day, ends_in(before, "during")


def _names_document(after: str, most_between: int) -> bool:
    """Whether such as "travel policy" comes next."""
    found = pattern("rules", "document").search(after)
    between = after[: found.start()] if found else ""
    is_one_name = not re.search(r"[,.?;]", between) and not pattern("small", "is").search(between.replace(" and ", " "))
    return bool(found) and is_one_name and len(between.split()) <= most_between


def subject_of(question: str) -> str:
    """Without the words that only say which editions are compared."""
    marks = pattern("change", "comparing", "version", "superseded", "maybe_archived", "newer", "document")
    return marks.sub(" ", labels.dates().sub(" ", _BARE.sub(" ", labels.versions().sub(" ", fold(question)))))


def _status_asked(found: re.Match[str]) -> tuple[str, str] | None:
    word, after, before = found["word"], found["after"], found.string[: found.start("word")]
    status = status_in(word, "")
    if pattern("future").match(found.string, found.start("word")) or (word == "next" and _names_document(after, 0)):
        state = "future"
    elif status or pattern("elder").match(word):
        state = "draft" if status and status.kind == "draft" else "old"
    else:
        return None
    if re.search(r"\b(?:how|years?|i|to|we|an?) $", before):
        return None
    # "The expired policy" is an edition, and "the expired passport policy" is not.
    is_doubtful = pattern("maybe_withdrawn").match(word) or word.startswith(("pending", "awaiting", "rejected", "in p"))
    # In "How often are laptops replaced?" the word is the sentence's verb.
    is_last = not after and (state == "draft" or before.endswith(("the ", "(")) or not has(before, "is", "auxiliaries"))
    is_alone = (found["under"] or is_last) and status and (status.is_sure or state == "draft") and not is_doubtful
    if word.endswith(("ed", "wn")) and ends_in(before, "passive"):
        return None
    if _names_document(after, 0 if is_doubtful else 3) or (is_alone and not ends_in(before, "is")):
        return state, ""
    return (state, gist(after)) if gist(after) and not is_doubtful else None


def chosen(asked: Asked, family: Sequence[Member], families: Families) -> list[Member]:
    """Of a family in its order, those that the question names. For a change, the one before too, or the last few."""
    if len(family) == 1:  # Nothing shows when it held, and it has no edition to be compared with.
        asked = asked._replace(moments=(), is_about_change=False)
    named = _by_label(asked, family)
    if not named or (asked.is_label_of_status and all(families.verdict(each).state == "current" for each in named)):
        named = _by_status(asked, family, families) or named or _to_come(asked, family, families)
    if asked.is_about_now and not asked.is_about_change:
        named = [each for each in named if families.verdict(each).state not in OUT_OF_FORCE]
    if not asked.is_about_change or len({each.marks.label or each.id for each in named}) > 1:
        return named
    past = [each for each in family if families.verdict(each).state not in ("draft", "future")]
    if not named or asked.is_about_when:
        return past if asked.is_about_when else past[-MOST_COMPARED:]
    earlier = [each for each in past if family.index(each) < family.index(named[0])]
    is_the_old_one = families.verdict(named[0]).state in OUT_OF_FORCE and not asked.numbers
    return [*earlier[-1:], *named] if earlier and not is_the_old_one else [*named, *past[-1:]]


def without_labels(question: str, named: Sequence[Member]) -> str:
    """A label says which document is meant, and nothing of which passage: the head that repeats it is no answer."""
    text, marks = fold(question), [each.marks for each in named]
    numbers = [*labels.versions().finditer(text), *_BARE.finditer(text)]
    found = [it for it in numbers if any(_is_numbered(each, _number_in(it)) for each in marks)]
    found += [it for it in labels.dates().finditer(text) if any(is_dated(each, labels.day_of(it)) for each in marks)]
    found += [it for it in _CODE.finditer(text) if any(" ".join(words(it[0])) in each.codes for each in marks)]
    found += [it for it in _month().finditer(text) if any(_begins_in(each, [labels.month_of(it[1])]) for each in marks)]
    if len(text) != len(question):
        return question
    question = question.replace(_GONE, " ")
    for start, end in (each.span() for each in found):
        question = f"{question[:start]}{_GONE * (end - start)}{question[end:]}"
    return re.sub(r", ,| (?=[,.?](?!\w))|^, ", "", " ".join(_STRANDED.sub(" ", question).split()))


def _number_in(found: re.Match[str]) -> Number:
    return labels.number_of(found if found.groups() else found[0])


def _is_numbered(marks: Marks, number: Number) -> bool:
    return (marks.number or ())[: len(number)] == number


def is_dated(marks: Marks, day: Day) -> bool:
    return any(own and not labels.compare(own, day) for own in (marks.named_day, marks.day, marks.dated, marks.starts))


def bears_label(asked: Asked, marks: Marks, text: str) -> bool:
    """As that year's report does, which is no edition of anything."""
    return any(is_dated(marks, day) or str(day[0]) in text for day in asked.days)


def _begins_in(marks: Marks, months: Sequence[int]) -> bool:
    return any(month in months for month in (marks.day or ())[1:2])


def with_releases(question: str, members: Sequence[Member], families: Families) -> str:
    """ "Tool 8" is "Tool v8" where these are pages of its manual, and there is such a release."""

    def spelled(found: re.Match[str]) -> str:
        pages = (each for each in members if fold(found[1]) in " ".join(each.marks.tree or ()).split())
        is_release = any(it.marks.release[:1] == (int(found[2]),) for each in pages for it in families.releases(each))
        return (
            f"{found[1]} v{found[2]}"
            if is_release and not pattern("units").match(question, found.end() + 1)
            else found[0]
        )

    return _PRODUCT.sub(spelled, question) if len(question) <= _LONGEST else question


def is_called_by(question: str, member: Member, in_force: Member) -> bool:
    """Whether the question has its own code, or all the words by which a twin's path differs.

    Words that the one in force uses too only say what both are about.
    """
    ours, theirs, asked = member.marks, in_force.marks, words(fold(question[:_LONGEST]))
    if any(f" {code} " in f" {' '.join(asked)} " for code in ours.codes if code not in theirs.codes):
        return True
    is_twin = ours.title == theirs.title and not ours.status and not ours.release
    own = own_words(ours, theirs) or own_folder(ours, theirs) if is_twin else set()
    initials = "".join(word[0] for word in (theirs.title or "").split())
    return own.issubset(asked) and lacks_any(theirs, own - {initials})


def is_of_another_release(asked: Asked, member: Member, families: Families) -> bool:
    """Whether the question names a release of its manual, and not its own."""
    named = {each.marks.release for each in families.releases(member)}.intersection(asked.numbers)
    return bool(named) and member.marks.release not in named and not asked.is_about_change


def names_a_missing_release(asked: Asked, member: Member, families: Families) -> bool:
    """Whether the question asks for a release of its manual of which there is nothing."""
    numbers = {each.marks.release for each in (member, *families.releases(member))} - {()}
    is_of_manual = member.marks.tree is not None and any(word in member.marks.tree for word in asked.products)
    is_there = any(own[: len(it)] == it[: len(own)] for own in numbers for it in asked.numbers)
    return is_of_manual and not is_there and max(numbers, default=LATEST) < LATEST


def _by_label(asked: Asked, family: Sequence[Member]) -> list[Member]:
    coded = [each for each in family if any(code.partition("#")[2] in asked.codes for code in each.marks.codes)]
    if 0 < len(coded) < len(family):
        return coded
    found: list[Member] = []
    for number in asked.numbers:
        exact = [each for each in family if each.marks.number == number]
        within = [each for each in family if _is_numbered(each.marks, number)]
        around = [each for each in family if len(number) > 2 and each.marks.number == number[:2]]  # 1.9 for 1.9.3.
        found += exact or within[-1:] or around
    for day in () if found else asked.days:
        for field in ("named_day", "starts", "dated", "day"):
            dated = [(each, own) for each in family if (own := getattr(each.marks, field))]
            if same := [each for each, own in dated if not labels.compare(own, day)]:
                break
        # Else the one that was in force then.
        earlier = [each for each, own in dated if labels.compare(own, day) < 0 and not _is_draft(each)]
        is_known = day in asked.moments and all(each.marks.day or _is_draft(each) for each in family)
        telling = [each for each in family if not dated and len(family) > 1 and each.marks.years == day[:1]]
        found += [each for each in same if not _is_draft(each)] or same or earlier[-1:] * is_known or telling
    return list(dict.fromkeys(found))


def _to_come(asked: Asked, family: Sequence[Member], families: Families) -> list[Member]:
    future = [each for each in family if families.verdict(each).state == "future"]
    horizon = (families.today[0] + 1, *families.today[1:2])
    of_month = [it for it in future if _begins_in(it.marks, asked.months) and (it.marks.day or ())[:2] < horizon]
    return of_month[:1] or future[:1] * asked.is_about_next


def _is_draft(member: Member) -> bool:
    return bool(member.marks.status and member.marks.status.kind == "draft")


def states_named(asked: Asked, editions: Sequence[Marks]) -> list[str]:
    """ "The old laptop" names no edition, and "the old Purchasing Rules" does."""
    own = {word for each in editions for name in each.names for word in name.split()}
    least = min(2, len(own))
    return [state for state, after in asked.statuses if not after or len(own.intersection(after.split())) >= least]


def _by_status(asked: Asked, family: Sequence[Member], families: Families) -> list[Member]:
    states = {each: families.verdict(each).state for each in family}
    for state in states_named(asked, [each.marks for each in family]):
        if state == "old":
            return [each for each in family if states[each] in OUT_OF_FORCE][-1:]
        pending = [each for each in family if states[each] in ("draft", "future")]
        return [each for each in pending if states[each] == state][-1:] or pending[-1:]
    return []
