"""What a text's first and last lines show of its age and its authority, without reading their grammar.

`heads` has to know a phrase before it believes a date. People have more phrases than any list, but a date in the
margins is nearly always the document's own, unless a word before it says otherwise.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any, Literal

from freshline_core.editions import labels
from freshline_core.editions.labels import Day
from freshline_core.editions.words import ends_in, fold, has, pattern, words

_Meaning = Literal["made", "start", "touched", "unknown"]
"""Of a date, by the words before it."""

_TOP_CHARS, _FOOT_CHARS, _LAST_LINES, _FOLLOWS_CHARS = 450, 350, 2, 300
_CLAUSE_END = re.compile(r"(?<=[a-z\d)]{2}[.;!?])(?<!rev\.)(?<!no\.) |\n")
_PREAMBLE = re.compile(r"(?:#.*\n+)*+(?s:.){0,300}?(?:\n(?=#|1\. )|(?<=.{140})\n|\Z)|(?s:.){0,300}.*")
"""The titles, and what follows them up to a section or through the first long paragraph."""
_CAPTION_WORDS = 5
_OF_ITSELF = ("this", "itself", "issued", "written", "agreed", "approved", "effective", "informal", "following")
_BLANK = re.compile(r"_{2,}[./]_|: ?_{4}")
_TABLE = re.compile(r"^\|(?:(?!\d\d).)*\n\|[-:| ]+\n(?:\|.*\n?)+", re.MULTILINE)
"""One whose first row has a figure lists its fields from the top down."""
_ADDRESSED = re.compile(r"^Sent .* to [A-Z].*", re.MULTILINE)
"""The day of a letter to one party is no day of an edition."""


def read_margins(text: str, ahead: Collection[Day]) -> dict[str, Any]:
    """Only what is there, under the names that `read_marks` asks for. The days `ahead` are of its review or end."""
    top, foot = (_TABLE.sub(_with_labels, _ADDRESSED.sub("", each)) for each in _margins(text))
    preamble = found[0] if (found := _PREAMBLE.match(top)) else ""
    opening, closing = _clauses(preamble), _clauses("\n".join((foot or top).strip().splitlines()[-_LAST_LINES:]))
    days = [
        (day, _meaning(clause, before, clause in opening))
        for clause in _clauses(f"{top}\n{foot}")
        for day, before in _days(labels.with_full_stamps(clause))
        if day not in ahead
    ]

    def of(*meanings: _Meaning) -> list[list[int]]:
        return sorted(list(day) for day, meaning in days if meaning in meanings) or [[]]

    seen = of("made", "start", "touched", "unknown")[-1]
    if seen and any(map(_is_for_next_year, opening)):
        seen = [seen[0] + 1, *seen[1:]]
    outer = dict.fromkeys(opening + closing)  # A short text opens and closes with the same clauses.
    unsettled = [*filter(_is_unsettled, outer)]
    said = {
        "dated": of("made", "start")[-1] or of("unknown")[-1],
        "seen": seen,
        "starts": of("start")[-1],
        "touched": of("touched")[0],
        "follows": " ".join(each for each in outer if has(each, "following"))[:_FOLLOWS_CHARS],
        "is_unsigned": any(map(_is_unsigned, outer)),
        "is_unsettled": bool(unsettled),
        "is_refused": any(map(_is_refused, unsettled)),
        "is_informal": any(has(each, "informal") and not pattern("aside").match(each) for each in opening),
    }
    return {name: value for name, value in said.items() if value}


def _margins(text: str) -> tuple[str, str]:
    """Whole lines, unless those are very long."""
    end = text.find("\n", _TOP_CHARS, 2 * _TOP_CHARS)
    top, earliest = text[: end if end > 0 else 2 * _TOP_CHARS], max(len(text) - 2 * _FOOT_CHARS, 0)
    return top, text[max(text.rfind("\n", earliest, earliest + _FOOT_CHARS), earliest, len(top)) :]


def _with_labels(table: re.Match[str]) -> str:
    """Each cell after its column's heading, which says what a date in it is the date of."""
    (_, *header), _, *rows = (line.split("|") for line in table[0].splitlines())
    cells = ((f"{name}:{cell}" for name, cell in zip(header, row[1:], strict=False) if cell.strip()) for row in rows)
    return "".join(f"|{'|'.join(each)}|\n" for each in cells)


def _clauses(text: str) -> list[str]:
    return [*filter(None, _CLAUSE_END.split(fold(text)))]


def _days(clause: str) -> Iterator[tuple[Day, str]]:
    """Each with the words before it. A sentence has to be about the document, or about its making."""
    if not labels.first_date(clause) or has(clause, "rising"):
        return
    is_caption = not clause.endswith(".") or len(clause.split()) <= _CAPTION_WORDS
    if not (is_caption or has(clause, "touched", *_OF_ITSELF) or pattern("opening").match(clause)):
        return
    end = 0
    for dated in labels.dates().finditer(clause):
        *_, before = "", *filter(str.strip, clause[end : dated.start()].split("|"))
        day, end = labels.day_of(dated), dated.end()
        name, _, last = before.rpartition(", ")  # As in "Renewal policy, approved 4 May".
        is_issued = has(last, "issued", "agreed") and not ends_in(last, "intended")
        is_ahead = has(last if is_issued or ends_in(name, "rules", "document") else before, "ahead")
        is_anothers = has(before, "replaces", "bounds", "stamped") or ends_in(before, "until", "through")
        is_anothers |= is_ahead or "©" in before
        is_time = not _is_bare_year(dated) or ends_in(before, "timing") or before.endswith(", ")
        if is_time and not is_anothers:
            yield day, before


def _is_bare_year(dated: re.Match[str]) -> bool:
    """It may be that of an Act or a standard, or a count."""
    return len(dated[0]) <= len("2030")


def _meaning(clause: str, before: str, is_above: bool) -> _Meaning:
    if has(before, "touched"):
        return "touched"
    if _is_start(clause, before, is_above):
        return "start"
    return "made" if has(before, "issued", "written", "agreed", "effective") else "unknown"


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


def _is_for_next_year(clause: str) -> bool:
    """Not "Approved 4 May, review next year"."""
    found = has(clause, "next_year") and labels.first_date(clause) and pattern("next_year").search(clause)
    return bool(found and not ends_in(clause[: found.start()], "ahead", "due", "touched", "put_off"))


def _is_unsigned(clause: str) -> bool:
    return bool(_BLANK.search(clause)) and has(clause, "issued", "agreed") and not has(clause, "signers")


def _is_refused(clause: str) -> bool:
    """Said of the document, and not of a claim or a course that it covers."""
    if not (has(clause, "refused") and (found := pattern("refused").search(clause))):
        return False
    lead, rest = clause[: found.start()], clause[found.end() :]
    return _leads_to_itself(lead) and not has(rest, "ruling", "verbs")


def _leads_to_itself(lead: str) -> bool:
    """Whether what follows these words is said of the document."""
    if has(lead, "unless"):
        return False
    if not words(lead) or ends_in(lead, "verdicts"):
        return True
    if after_dates := [lead[each.end() :] for each in labels.dates().finditer(lead) if not _is_bare_year(each)]:
        return not (words(after_dates[-1]) and has(lead, "applying"))
    if lead.endswith(": ") or ends_in(lead, "is"):
        return has(lead, "this", "status", "deliberations")
    return has(lead, "this") and ends_in(lead, "starting", "applying") and not has(lead, "is")


def _is_unsettled(clause: str) -> bool:
    is_history = clause.startswith("|") and labels.first_date(clause)
    if is_history or not (has(clause, "unsettled") or _is_refused(clause)) or pattern("aside").match(clause):
        return False
    rest = pattern("unsettled", "refused").sub("", labels.dates().sub("", clause))
    is_agreed = has(rest, "agreed") and not (has(clause, "refused", "maybe_draft") or has(rest, "negations"))
    return not (is_agreed or has(rest, "ruling") or (has(rest, "is") and not has(rest, "this", "itself")))
