"""What a text's first and last lines show of its age and its authority, without reading their grammar.

`heads` has to know a phrase before it believes a date. People have more phrases than any list, but a date in the
margins is nearly always the document's own, unless a word before it says otherwise.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from freshline_core.editions import labels
from freshline_core.editions.labels import Day
from freshline_core.editions.words import ends_in, fold, has, pattern

_TOP_CHARS, _FOOT_CHARS, _LAST_LINES, _FOLLOWS_CHARS = 450, 350, 2, 300
_CLAUSE_END = re.compile(r"(?<=[a-z\d)]{2}[.;!?])(?<!rev\.)(?<!no\.) |\n")
_PREAMBLE = re.compile(r"(?:#.*\n+)*+(?s:.){0,300}?(?:\n(?=#|1\. )|(?<=.{140})\n|\Z)|(?s:.){0,300}.*")
"""The titles, and what follows them up to a section or through the first long paragraph."""
_CAPTION_WORDS = 5
_OF_ITSELF = ("this", "itself", "issued", "written", "agreed", "approved", "effective", "informal", "following")
_BLANK = re.compile(r"_{2,}[./]_|: ?_{4}")
_ADDRESSED = re.compile(r"^Sent .* to [A-Z].*", re.MULTILINE)
"""The day of a letter to one party is no day of an edition."""


def read_margins(text: str, ahead: Collection[Day]) -> dict[str, Any]:
    """Some of `dated`, `starts`, `touched`, `follows`, `is_unsigned`, `is_unsettled` and `is_informal`.

    The days `ahead` are known to be those of its review or its end.
    """
    top, foot = (_ADDRESSED.sub("", each) for each in _margins(text))
    preamble = found[0] if (found := _PREAMBLE.match(top)) else ""
    opening, closing = _clauses(preamble), _clauses("\n".join((foot or top).strip().splitlines()[-_LAST_LINES:]))
    clauses = _clauses(f"{top}\n{foot}")
    days = [
        (day, _is_start(clause, before, clause in opening))
        for clause in clauses
        for day, before in _days(labels.with_full_stamps(clause))
        if day not in ahead
    ]
    said = {
        "dated": list(max((day for day, _ in days), default=())),
        "starts": list(max((day for day, is_start in days if is_start), default=())),
        "touched": list(max((labels.first_day(it) or () for it in clauses if has(it, "touched")), default=())),
        "follows": " ".join(each for each in opening + closing if has(each, "following"))[:_FOLLOWS_CHARS],
        "is_unsigned": any(map(_is_unsigned, opening + closing)),
        "is_unsettled": any(map(_is_unsettled, opening + closing)),
        "is_informal": has(fold(preamble), "informal"),
    }
    return {name: value for name, value in said.items() if value}


def _margins(text: str) -> tuple[str, str]:
    """Whole lines, unless those are very long."""
    end = text.find("\n", _TOP_CHARS, 2 * _TOP_CHARS)
    top, earliest = text[: end if end > 0 else 2 * _TOP_CHARS], max(len(text) - 2 * _FOOT_CHARS, 0)
    return top, text[max(text.rfind("\n", earliest, earliest + _FOOT_CHARS), earliest, len(top)) :]


def _clauses(text: str) -> list[str]:
    return [*filter(None, _CLAUSE_END.split(fold(text)))]


def _days(clause: str) -> Iterator[tuple[Day, str]]:
    """Each with the words before it. A sentence has to be about the document, or about its making."""
    if not labels.first_date(clause) or "©" in clause or has(clause, "touched", "stamped", "rising"):
        return
    is_caption = not clause.endswith(".") or len(clause.split()) <= _CAPTION_WORDS
    if not (is_caption or has(clause, *_OF_ITSELF) or pattern("opening").match(clause)):
        return
    end = 0
    for dated in labels.dates().finditer(clause):
        before, day, end = clause[end : dated.start()], labels.day_of(dated), dated.end()
        is_anothers = has(before, "ahead", "replaces", "bounds") or ends_in(before, "until", "through")
        # A bare year may be that of an Act or a standard, or a count.
        is_time = len(dated[0]) > len("2030") or ends_in(before, "timing") or before.endswith(", ")
        if is_time and not is_anothers:
            yield day, before


def _is_start(clause: str, before: str, is_above: bool) -> bool:
    """Not "The office is shut from…", nor "These rates will be indexed from…"."""
    if not has(before, "starting"):
        return False
    if (
        is_above
        and pattern("opening").match(clause)
        and ":" not in clause
        and not has(clause, "is", "verbs", "instead")
    ):
        return True
    return has(before, "this", "itself") and has(before, "applying")


def _is_unsigned(clause: str) -> bool:
    return bool(_BLANK.search(clause)) and has(clause, "issued", "agreed") and not has(clause, "signers")


def _is_unsettled(clause: str) -> bool:
    is_history = clause.startswith("|") and labels.first_date(clause)
    if is_history or not has(clause, "unsettled") or pattern("aside").match(clause):
        return False
    rest = pattern("unsettled").sub("", labels.dates().sub("", clause))
    return not (has(rest, "ruling") or (has(rest, "is") and not has(rest, "this", "itself")))
