"""What an owner writes above a text in words of their own: that it is not agreed, has had its day, or is for a time.

The same words are as often said of a claim or a shop, so each counts only where the document is its subject, and then
only beside another edition.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from freshline_core.editions import labels
from freshline_core.editions.names import SURE, Kind, Status, status_in
from freshline_core.editions.words import any_of, ends_in, fold, has, pattern, proper_names

NOTICES: dict[str, Kind] = {"notices": "archived", "draft_notices": "draft"}
_CLAUSE_END = re.compile(r"[.;!|·(]\W* | [-–—] ")
_SENTENCE_END = re.compile(r"(?<=[.;]) (?=[A-Z][a-z]|[a-z]{3})|\n\n")
_HAS_SUBJECT = re.compile(r"\bthis\b|^(?:you|an?) ")
"""Of a notice that itself says what it is about."""
_FOR_SOME = re.compile(
    r"(?i)temporary \w+ for (?!now|(?:the |a )?(?:time|period|duration|\w+ (?:weeks|months)|\d))"
    r"|[a-z] only\b|^\W*(?!note|notice|important)\w+: temporary"
)
_DIGITS = re.compile(r"\d\d")


class _Phrases(NamedTuple):
    lead: re.Pattern[str]
    """All that may stand before a notice in its clause."""
    reverts: re.Pattern[str]
    goes_back: re.Pattern[str]
    """The same in a notice of withdrawal, where it may be told of anyone."""
    subject: re.Pattern[str]
    """How a sentence that tells the document's own period begins."""
    temporary: re.Pattern[str]
    first_day: re.Pattern[str]
    """One that has no year of its own: "7 May to"."""
    unapproved: re.Pattern[str]
    numbered_draft: re.Pattern[str]
    """These two are fields of a control table."""


@cache
def _phrases() -> _Phrases:
    opening = rf"\W*(?:{any_of('openings', 'status')}\W+)*"
    own_kind = any_of("rules", "document", "papers")
    this = rf"{any_of('this')}(?:(?: [\w-]+){{0,3}}? {own_kind}| \w+)?"
    the = rf"(?:the|our) (?:{any_of('newer')} {own_kind}|{any_of('document', 'contents')})(?: here| below)?"
    said_of_it = rf"(?:it|they|{this}|{the}) (?:.*(?:and|but|, which) )?(?:{any_of('is')} |ha(?:s|ve) )?"
    edition = rf"(?:{any_of('version')}\.? ?|r)(?P<number>{labels.REVISION.pattern})(?![a-z\d])"
    earlier = rf"(?:the )?(?:{edition}|{any_of('elder')} {any_of('document', 'rules')})"
    everyone = r"(?:you|we|staff|everyone|readers|users) (?:should|must) "
    start = rf"(?:^|[.;!|–—] | - |{any_of(*SURE, 'paused')}: )"
    told = rf"(?:{everyone})?(?:(?P<firm>{any_of('reverts')})|{any_of('instead')}) "
    ending = rf"(?:(?P<meanwhile>,? {any_of('meanwhile')}(?! for ))|(?P<end>\W*$|[.;!)]\W))?"
    temporary = rf"{any_of('temporary')}(?=\W*$| ?[^\w ]| (?:\w+ )?{any_of('rules', 'offers', 'trials', 'document')})"
    # "Approval: None" tells what a request needs, and a "Start date" may be a course's.
    field = rf"(?:{any_of('approvers')} )?(?!(?:approval|authori[sz]ation|issued): none|start|commenc|begin|go.live)"
    field += rf"{any_of('approval', 'effective')}(?: by| on| date)?"
    return _Phrases(
        re.compile(
            rf"{opening}(?:{said_of_it}(?:still |now |currently )?|(?P<caption>[\w -]{{1,30}}(?:,|['’]s| and) ))?"
        ),
        re.compile(rf"{start}{opening}(?P<told>{told})?{earlier}(?(told)| {any_of('remains')}){ending}"),
        re.compile(rf"{any_of('reverts')} {earlier}"),
        re.compile(
            rf"{opening}(?:(?:the|an?|our|new|revised|all) )*(?:$|\d|(?:it|they|for|while|between|until|period|dates)\b"
            rf"|{any_of('this', 'rules', 'offers', 'trials', 'effective', 'during', 'lasts')}|{temporary})"
        ),
        re.compile(temporary),
        re.compile(rf"\d\w{{0,2}}(?: {any_of('months')})? ?(?:[-–—]|and|{any_of('through')})$"),
        re.compile(rf"{field}: \W*{any_of('undecided')}"),
        re.compile(
            rf"{any_of('version')}(?: no\.?)?: (?:\S*\d\S* )?\W*({any_of('draft', 'maybe_draft')})\W*\w{{0,2}}$"
        ),
    )


def status_in_version(line: str) -> Status | None:
    """As in "Version: 4.0 draft b"."""
    found = _phrases().numbered_draft.match(line)
    return found and status_in(found[1], "its text")


def noticed(line: str) -> Kind | None:
    if (field := _phrases().unapproved.match(line)) and not has(_CLAUSE_END.split(line[field.end() :])[0], "is"):
        return "draft"
    for table, kind in NOTICES.items():
        for found in pattern(table).finditer(line):
            before, after = _CLAUSE_END.split(line[: found.start()])[-1], _CLAUSE_END.split(line[found.end() :])[0]
            lead = _phrases().lead.fullmatch(before)
            is_caption = lead and (not before or lead["caption"])
            # "Subject to approval, staff may go", "Indicative prices are on the website" and "Not accepted: cheques".
            goes_on = has(before + after, "is", "verbs") or re.match(r":|,(?: \w+){4}", after)
            is_own = _HAS_SUBJECT.search(found[0]) or (lead and not (is_caption and goes_on))
            if is_own and not has(before, "unless") and not after.startswith(" if ") and not has(line, "on_paper"):
                return kind
    return None


def reverted_to(line: str, *, is_withdrawn: bool) -> labels.Number | None:
    """The edition that is to be used in this one's place. It is empty for "the previous version"."""
    for found in _phrases().reverts.finditer(line):
        is_firm = found["end"] is not None and (found["firm"] or not found["told"])
        if is_withdrawn or is_firm or found["meanwhile"]:
            return labels.number_of(found["number"] or "")
    told = _phrases().goes_back.search(line) if is_withdrawn else None
    if told and not has(_CLAUSE_END.split(line[: told.start()])[-1], "negations"):
        return labels.number_of(told["number"] or "")
    return None


def is_temporary(folded: str) -> bool:
    return has(folded, "temporary") and _phrases().temporary.search(folded) is not None


def read_period(preamble: str) -> dict[str, Any]:
    """Some of `covers`, `covers_until`, `is_captioned` and `is_interim`."""
    written = _SENTENCE_END.split(preamble) if _DIGITS.search(preamble) else []
    sentences = [" ".join(fold(each).split()) for each in written]
    period = min((it for each in sentences for it in _periods(each)), key=lambda it: "is_captioned" in it, default={})
    if not any(map(is_temporary, sentences)):
        return period
    # What is temporary at one site, or for one group, takes the place of nothing.
    told = (its for each, its in zip(sentences, written, strict=True) if is_temporary(each))
    return period | {"is_interim": not (any(map(proper_names, told)) or any(map(_FOR_SOME.search, written)))}


def _periods(sentence: str) -> Iterator[dict[str, Any]]:
    for dated in labels.dates().finditer(sentence):
        day, before = labels.day_of(dated), pattern("weekdays").sub("", sentence[: dated.start()]).rstrip()
        clause = re.sub(r"\bwhile [^,:(]*", "", re.split(r" and (?=appl)", before)[-1])
        if len(day) == 1 or has(clause, "ahead", "recalled", "replaces"):
            continue
        # Not "The shop is shut from…" or "Special rates apply from…". "Summer fair, 1 to 9 June" may be either.
        holds = has(clause, "effective", "lasts") or ends_in(clause.removesuffix("from"), "rules")
        is_own, has_verb = _phrases().subject.match(before), has(clause, "is", "verbs")
        if (has_verb and not holds) or (not is_own and (holds or has_verb)):
            continue
        caption, after = {} if is_own else {"is_captioned": True}, sentence[dated.end() :]
        is_between = before.endswith("between") and after.startswith(" and ")
        end = labels.dates().match(after.removeprefix(" and ")) if is_between else labels.end_of_period(dated)
        if end:
            yield {"covers": list(day), "covers_until": list(labels.last_day(end))} | caption
        elif _phrases().first_day.search(before) or (is_own and _is_end(before)):
            yield {"covers_until": list(day)} | caption
        elif is_own and ((holds and ends_in(before, "during", "about")) or _is_caption_from(before, after)):
            yield {"covers": list(day)}


def _is_end(before: str) -> bool:
    is_limited = before == "until" or has(before, "temporary", "trials", "lasts")
    return is_limited and ends_in(before, "ends") and not has(before, "negations")


def _is_caption_from(before: str, after: str) -> bool:
    """Not "From 1 June the shop will take vouchers"."""
    is_caption = re.fullmatch(r"(?:for \w+(?: \w+)? )?from", before)
    return bool(is_caption and re.match(r"\W*$|,? (?:when|once|onwards|until further notice)", after))
