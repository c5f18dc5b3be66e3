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
_BLANK = re.compile(r"_{2,}[./]_|: ?_{4}")
_ADDRESSED = re.compile(r"^Sent .* to [A-Z].*", re.MULTILINE)
"""The day of a letter to one party is no day of an edition."""


def read_margins(text: str, ahead: Collection[Day]) -> dict[str, Any]:
    """Some of `dated`, `starts`, `follows`, `is_unsettled` and `is_informal`.

    The days `ahead` are known to be those of its review or its end.
    """
    top, foot = (_ADDRESSED.sub("", each) for each in _margins(text))
    days: dict[str, list[Day]] = {"own": [], "starts": [], "touched": []}
    for clause in _clauses(f"{top}\n{foot}") if labels.first_date(f"{top}\n{foot}") or "/" in foot else ():
        for kind, day in _days(labels.with_full_stamps(clause)):
            days[kind] += [day] * (day not in ahead)
    preamble = found[0] if (found := _PREAMBLE.match(top)) else ""
    last = [*filter(str.strip, (foot or top).splitlines())][-_LAST_LINES:]
    outer = _clauses("\n".join([preamble, *last]))
    said = {
        # A wiki also stamps a page when it imports it, so the earliest stamp is the likeliest to be its author's.
        "dated": list(max(days["own"] + days["starts"], default=()) or min(days["touched"], default=())),
        "starts": list(max(days["starts"], default=())),
        "is_unsettled": any(map(_is_unsettled, outer)),
        "follows": " ".join(each for each in outer if has(each, "following"))[:_FOLLOWS_CHARS],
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


def _days(clause: str) -> Iterator[tuple[str, Day]]:
    if not labels.first_date(clause) or has(clause, "exported", "rising"):
        return
    end = 0
    for dated in labels.dates().finditer(clause):
        before, day, end = clause[end : dated.start()], labels.day_of(dated), dated.end()
        if has(before, "ahead", "replaces", "bounds") or ends_in(before, "until", "through"):
            continue
        if len(day) > 1 or _is_own_year(dated, before):
            is_start = has(before, "starting") and (has(clause, "this", "itself") or not has(clause, "is", "verbs"))
            yield "touched" if has(before, "touched") else "starts" if is_start else "own", day


def _is_own_year(dated: re.Match[str], before: str) -> bool:
    """Not that of an Act or a standard, a count, or one in a sentence about something else."""
    is_time = len(dated[0]) > 4 or ends_in(before, "timing") or before.endswith(("© ", ", "))
    is_caption = not dated.string.endswith(".") or len(dated.string.split()) <= _CAPTION_WORDS
    return is_time and (is_caption or has(dated.string, "this", "issued", "written", "starting", "informal"))


def _is_unsettled(clause: str) -> bool:
    if _BLANK.search(clause):
        return has(clause, "issued", "written", "approval", "agreed")
    is_history = clause.startswith("|") and labels.first_date(clause)
    if is_history or not has(clause, "unsettled") or pattern("aside").match(clause):
        return False
    rest = pattern("unsettled").sub("", clause)
    return not (has(rest, "ruling") or (has(rest, "is") and not has(rest, "this", "itself")))
