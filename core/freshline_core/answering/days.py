"""A question about a day is answered from that day's note, or from a document that is of no day in particular."""

import re
from collections.abc import Sequence

from freshline.api.search import Evidence
from freshline_core.editions.words import ends_in, fold, has
from freshline_core.text.dates import Mention, days_in_question, is_background, is_bound, mentions, spelt_mentions
from freshline_core.text.terms import normalise

_ENTRY_START = re.compile(r"(?:\A|\n)[ \t*|>\[(_+-]*(?:(?:[a-z]+day|[a-z]+tag|[a-z]{2,3}\b(?<!on))[,.]{0,2} )?\Z")
"""What may stand before the day that opens an entry of a log: the marks of a list or a table, and a weekday."""
_ENTRY_START_CHARACTERS = 24
_WORDS_OF_A_NAME = 3
_ENTRY_GOES_ON = re.compile(r"[*_\])]*(?: ?[:|]| [-–—]|t? ?\d\d?:\d\d)")


def lacks_the_day(question: str, evidence: Sequence[Evidence]) -> bool:
    """Whether the best passage is of another day than the question is about, and none is of that day."""
    if not evidence or not is_of_another_day(question, evidence[0]):
        return False
    return not any(_tells_of(each, _asked(question)) for each in evidence)


def is_of_another_day(question: str, passage: Evidence) -> bool:
    """Whether the question is about a day, and the passage is a note on other days that does not mention it."""
    asked = _asked(question)
    return bool(asked) and _is_note(passage) and not _tells_of(passage, asked)


def _asked(question: str) -> list[Mention]:
    """In "We met on 3 April. What did we decide?" the statement's day is the question's too."""
    question = normalise(question)
    is_about_past = has(fold(question), "past")
    days = (day for day in days_in_question(question) if not is_bound(question, day))
    return [day for day in days if is_about_past or not is_background(question, day)]


def _names(passage: Evidence) -> list[str]:
    return [fold(name) for name in (passage.id, passage.title, passage.location.heading) if name]


def _is_note(passage: Evidence) -> bool:
    """It is named or headed by a day, or is a record of one, or has entries that begin with theirs."""
    if passage.edition.state == "current" and any(map(_is_named_for_a_day, _names(passage))):
        return True
    text, name = fold(passage.text), fold(f"{passage.id.rpartition('/')[2]} {passage.title or ''}")
    is_record = has(name, "records") and not has(name, "rules")
    return any(
        (is_record and day.readings[0][0]) or (_opens_an_entry(text, day) and not has(name, "rules"))
        for day in mentions(text)
    )


def _is_named_for_a_day(name: str) -> bool:
    """Unlike "Rates 2026-01-01" or "Leave, effective 1 May", which hold for the days that follow."""
    for day in mentions(name):
        before, after = re.split("[/>]", name[: day.start])[-1], re.split("[/>]", name[day.end :])[0]
        is_rule = has(before, "rules") or (has(after, "rules") and len(after.split()) <= _WORDS_OF_A_NAME)
        if (not is_rule or has(f"{before} {after}", "records")) and not ends_in(before, "effective", "until", "issued"):
            return True
    return False


def _opens_an_entry(text: str, day: Mention) -> bool:
    start = max(day.start - _ENTRY_START_CHARACTERS, 0)
    return bool(_ENTRY_START.search(text, start, day.start) and _ENTRY_GOES_ON.match(text, day.end))


def _tells_of(passage: Evidence, asked: Sequence[Mention]) -> bool:
    told = "\n".join([*_names(passage), *map(str, passage.metadata.values()), fold(passage.text)])
    return any(day.may_be(each) for find in (mentions, spelt_mentions) for day in find(told) for each in asked)
