"""What a document says of itself: in a banner, a control table or its first sentences, and in its front matter."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import takewhile
from typing import Any, NamedTuple

from freshline_core.editions import labels
from freshline_core.editions.labels import REVISION
from freshline_core.editions.lines import (
    DAYS,
    HEAD_CHARS,
    LINKS,
    TAIL_CHARS,
    history_of,
    last_history,
    lines_of,
    preamble_of,
)
from freshline_core.editions.margins import read_margins
from freshline_core.editions.names import SURE, UNSURE, Status, read_place, status_in
from freshline_core.editions.notices import NOTICES, noticed, read_period, reverted_to, status_in_version
from freshline_core.editions.words import GAP, any_of, ends_in, fold, has, kinds_in, pattern, words

Said = dict[str, Any]
"""Some of `status`, `number`, `label`, `effective`, `until`, `issued`, `due`, `recalls`, `approved`, `replaces`,
`successors`, `instead`, `covers`, `covers_until`, `is_captioned`, `is_interim`, `reverts`, `amends`, `years`, `owner`,
`party`, `holder`, `is_personal`, `released`, `published`, `is_tentative`,
`kind`, `heading`, `code`, `revised`, `is_product` and those of `margins`. It is stored, so its values are plain."""

_FOOT_CHARS, _BANNER_LINES, _LATEST_BANNER, _PROSE_CHARS = 300, 6, 14, 140
_SENTENCE_WORDS, _RECALLING_CHARS = 4, 10_000
_LINE_CHARS, _PARAGRAPHS = 320, 2
"""Of a longer line, only so much is read. The head ends after a few of those."""
_SHEET, _TITLE, _DIGITS = re.compile(r"Sheet ?\d*"), re.compile(r"[^:|.!?]{3,100}"), re.compile(r"\d\d")
_CONTROL_CODE = re.compile(
    r"(?:^|[|·] |^(?i:policy|(?:document |doc\.? |policy )?(?:ref|reference|no|number|code|id))[.:]* )"
    r"((?:[A-Z]{2,6}[-/]){0,2}[A-Z]{2,6}[-/ ]?(?!(?:19|20)\d\d)\d{2,5})(?=[.,;]?$|[.,;] | [|·]| (?i:rev|v\d|iss))"
)
_TITLE_FIELD = re.compile(r"(?:^|\d )Title: (.{3,100}?)(?= [\w-]+:|$)")
_SITE_NAME = re.compile(r" [|·–—-] ")
"""After a web page's own title."""
_OWNER = re.compile(
    r"(?:(?:page |document |policy )?owner|owned by|maintained by|issued by|department|team): (.{2,60})"
)
_PARTIES = ("parties", "people", "holders")
_PARTY = re.compile(r"(?P<colon>:?)\s+(?P<name>[^\[_].{0,60}?)(?=[,;|]|\. |\s{2}| [\w-]+:|\.?$)")
_PERSON = re.compile(r"\s*(?:[^\W\da-z_]\S*(?:(?P<second>(?: \S+)? \(?[^\W\da-z_])|$)|#?\d{3,}$)")
"""A name or a number, and not "£5" or "Half price"."""
_AMBIGUOUS_DAY = re.compile(r"(?:0?\d|1[0-2])[/.-](?:0?\d|1[0-2])[/.-]")
_CRUMB = re.compile(r" [/>›»] ")
_YEAR = re.compile(r"20\d\d(?<= \d{4})(?!\d)")
_NUMBERED_THING = re.compile(r"(?<![a-z])([a-z][a-z\d]*) ((?:v|r|rev |version )\d[\d.]*(?<!\.)|\d+\.\d+|(?:19|20)\d\d)")
_THIS_IS = re.compile(r"^(?:(?:note|warning|important|notice)\W+)?this is (?:(?=super[sc]eded)|(?!.* (?:by|with) ))")
"""Not where it tells who does something, as in "This is withdrawn by the nurse after ten minutes"."""
_OF_ANOTHER_THING = re.compile(r"\b(?:has|have|with|the|its|their|to|a) \w+ ?:|, [\w ]+ or ")
"""As in "an order has the status: cancelled", or a list of those that it may have."""
_CLOSING = re.compile(r"This [^.\n]{3,60}? (?:replace|super[sc]ede|cancel|revoke|rescind)s\b.{3,200}")
_SHORT_LABEL, _MOST_YEARS = re.compile(r" r\d"), 8
_CLAUSE_END = re.compile(r"[.;|·] ")
_DECLARED = {
    "effective": ("valid_from", "effective", "effective_from", "effective_date"),
    "until": ("valid_until", "expires"),
    "issued": ("updated", "last_updated", "lastmod", "last_modified", "last_reviewed", "date"),
    "replaces": ("supersedes", "replaces", "obsoletes"),
    "successors": ("superseded_by", "replaced_by"),
}
_FLAGS = ("draft", "archived", "deprecated", "obsolete")
_STATES = ("state", "lifecycle")
_DECLARING = frozenset({"status", "version", *_STATES, *_FLAGS}.union(*_DECLARED.values()))


class _Phrases(NamedTuple):
    banner: re.Pattern[str]
    status: re.Pattern[str]
    days: dict[str, re.Pattern[str]]
    links: list[tuple[str, str, re.Pattern[str]]]
    """Each after the field that it fills, and the table that it needs a word of."""
    instead: re.Pattern[str]
    after_banner: re.Pattern[str]
    own_kind: re.Pattern[str]
    entry: re.Pattern[str]
    """One in its history that tells what it replaced."""
    pronoun: re.Pattern[str]
    """One that stands for what the sentence before is about."""


@cache
def _phrases() -> _Phrases:
    status = any_of(*SURE, *UNSURE)
    # A phrase counts where it begins a sentence or a field, or where the document is its subject.
    this_one = rf"{any_of('this')}(?: [\w-]+){{0,3}}? {any_of('rules', 'document', 'papers')}"
    subject = rf"{this_one}(?: (?!(?:that|which|who|what) )\S+){{0,3}}?"
    it = rf"(?:{subject}|(?:^|\. )(?:it|this))"
    said_of_it = rf"{it} (?:{any_of('is')} )?(?:\w+ (?:and )?)??"
    start = rf"(?:^|[.;|·•(,] ?| [-–—] |{said_of_it}|(?=[\w-]+:))"
    # A date of effect may also be told of "these arrangements", or of "new prices".
    of_rules = rf"(?:^|\. )(?P<which>(?:[\w-]+ ){{0,2}}?){any_of('rules', 'offers')}"
    of_rules += rf"(?P<caption>(?: {any_of('caption')}[^.]{{0,120}})?\. (?:they|these))?"
    any_subject = rf"(?:{any_of('this')}(?: [\w-]+){{1,3}}?|{of_rules}) (?:{any_of('is')} )?"
    name = r"(?:[: ]+|, (?=the ))(?P<name>(?:[^.;|·]|\.(?=\S)){1,160})"
    before_successor = rf"(?:{start}|{any_of('status')}: ?|^\W*{status}{GAP}(?:\w+ ){{0,5}}?)"
    before_replaced = rf"(?:{start}|(?:{it}[^.]{{0,80}}|(?:^|[.;:] ){any_of('merges')}) and )"
    replaces = rf"{any_of('replaces')}(?!{GAP}(?:by|durch|par)\b)"
    revokes = rf"{subject} (?:\w+ (?:and )?)??{any_of('revokes')}(?! (?:and|your|an?|any|all)\b)"
    merges = rf"(?:^|[.;:] )(?:{any_of('merges')} and {any_of('revokes')}|{any_of('formerly')}(?= [a-z/-]+-\d))"
    code, retired = r"(?:[a-z]{2,6}[-/]){0,2}[a-z]{2,6}[-/]?\d{2,5}", any_of("retired", "revoked")
    codes, document = rf"{code}(?:(?:,| and) {code})*", rf"(?:\d\d|{any_of('rules', 'papers')})"
    is_numbered = rf"(?=(?:[\w-]+ ){{0,3}}?{any_of('rules', 'papers')} (?:no )?\W?[\w-]*\d)"
    is_revoked = rf"(?:is|are) (?:hereby |now )?{any_of('revoked')}(?! (?:by|when|if|after|from|on))"
    another_is = rf"(?:^|\. )(?P<name>[^.;|·]{{3,160}}?) {any_of('is')} (?:\w+ (?:and )?){{0,2}}"
    return _Phrases(
        re.compile(rf"^\W*(?:(?:note|warning|important|notice){GAP})?(?P<word>{status})(?P<after>.*)"),
        re.compile(
            rf"{any_of('status')} ?[:：] ?(?P<field>[^.;|:]{{1,40}})"
            rf"|{subject} (?:{any_of('is')} (?:now |an? |only a )?|(?=no longer))(?P<told>{status})"
            r"(?! (?:when|if|after|every|each|once))(?<!was out for consultation)"
        ),
        {field: re.compile(rf"(?:{start}|{any_subject}){any_of(field)}") for field in DAYS},
        [
            ("successors", "replaced_by", re.compile(rf"{before_successor}{any_of('replaced_by')}{name}")),
            ("replaces", "replaces", re.compile(rf"{before_replaced}{replaces}{name}")),
            (
                "replaces",
                "revokes",
                re.compile(rf"{revokes}(?=[^.;|·]{{0,80}}{document}){name}"),
            ),
            *(("replaces", table, re.compile(rf"{merges}{name}")) for table in ("revokes", "formerly")),
            ("replaces", "replaced_by", re.compile(rf"{another_is}{any_of('replaced_by')} {this_one}")),
            ("replaces", "revoked", re.compile(rf"(?:^|\. ){is_numbered}(?P<name>[^.;|·]{{3,160}}?) {is_revoked}")),
        ],
        re.compile(rf"{any_of('instead')}{name}"),
        re.compile(rf"\W*(?:$|\d|{any_of('after_banner', 'version', 'document', 'rules', 'months', *SURE)})"),
        re.compile(rf"{any_of('this')} {any_of('rules')}"),
        re.compile(
            rf"(?:^\W*|[,:] | - )(?:(?:\w+ and )?(?:{replaces}|{any_of('revokes', 'formerly')}):? (?=.*{code})(.+)"
            rf"|{retired} ({codes})\W*$|({codes}) (?:{any_of('is')} )?{retired}\W*$)"
        ),
        re.compile(rf"\. (?!{this_one})(?:it|this) "),
    )


def read_head(title: str | None, text: str) -> Said:
    phrases, said = _phrases(), Said()
    text = labels.with_days_first(text) if "/" in text[:HEAD_CHARS] + text[-TAIL_CHARS:] else text
    head, foot = text[:HEAD_CHARS], text[HEAD_CHARS:][-_FOOT_CHARS:].partition("\n")[2]
    paragraphs, banner_lines, lines, last_lines = 0, _BANNER_LINES, [*lines_of(head)], [*lines_of(foot)]
    if heading := _heading(title, lines):
        said["heading"] = heading
    own = fold((heading or title or "")[:_LINE_CHARS])
    for place, written in enumerate(lines):
        kinds = kinds_in(line := fold(written[:_LINE_CHARS]))
        if written == title and not (written == written.upper() and pattern(*SURE).fullmatch(line)):
            continue
        is_settled = said.get("approved") or (said.get("status") or [False])[-1]
        if not is_settled and not kinds.isdisjoint((*SURE, *UNSURE, "status", "undecided", *NOTICES)):
            is_listed = f"## {written}" in head and not written.isupper()  # One of the states that a page describes.
            is_listed |= place >= _BANNER_LINES and " " not in written and not written.isupper()
            is_of_section = _THIS_IS.match(line) and "this is" not in head.partition("##")[0].lower()
            _read_status(written, line, place < banner_lines and not (is_listed or is_of_section), said)
        if place < banner_lines and ("version" in kinds or "elder" in kinds or _SHORT_LABEL.search(line)):
            number = reverted_to(line, is_withdrawn=said.get("status", [None])[0] == "withdrawn")
            said |= {} if number is None else {"reverts": list(number)}
        if ":" in line and (owner := _OWNER.match(line)):
            said.setdefault("owner", " ".join(words(owner[1])))
        if "party" not in said and not kinds.isdisjoint(_PARTIES):
            _read_party(written, line, said)
        if "amends" not in said and not kinds.isdisjoint(("amending", "rising")):
            _read_change(line, said)
        if "this" in kinds and phrases.own_kind.search(line):
            said["kind"] = "rules"
        elif "attendance" in kinds and pattern("attendance").fullmatch(line.partition(":")[0]):
            said.setdefault("kind", "records")
        _read_links(line, kinds, own, said)
        _read_labels(line, kinds, own, said)
        if place < _BANNER_LINES or ":" in written:
            _read_code(written, said)
        # A banner comes before the prose, but may come after a control table.
        banner_lines = min(banner_lines + _is_field(line), _LATEST_BANNER) * (
            banner_lines and len(written) < _PROSE_CHARS
        )
        if (paragraphs := paragraphs + (len(written) > _LINE_CHARS)) == _PARAGRAPHS:
            break
    for line in map(fold, last_lines):
        _read_links(line, kinds := kinds_in(line), own, said)
        _read_labels(line, kinds, own, said)
    for line in map(fold, () if "number" in said or len(text) <= HEAD_CHARS else last_history(text)):
        _read_labels(line, kinds_in(line), own, said)
    _read_end(text, own, said)
    if len(lines) > 1 and "status" not in said and not said.get("approved"):
        _read_stamp((last_lines or lines)[-1], said)
    if not (said.get("status") or re.search(r"(?i)[- _]by:|durch:", head)):  # "Replaced by zero" is no successor.
        said.pop("successors", None)
    outer = [*takewhile(lambda line: len(line) < _PROSE_CHARS, lines[:_BANNER_LINES]), *(last_lines or lines)[-1:]]
    said |= read_period("\n\n".join([preamble_of(head), *(each for each in outer if not _is_sentence(each))]))
    _read_bylines(bylines := [each for each in outer if each not in (title, said.get("heading"))], said)
    if any(_is_tentative(fold(each)) for each in bylines if len(each) < _PROSE_CHARS and f"## {each}" not in head):
        said["is_tentative"] = True
    if years := [*_YEAR.finditer(text, 0, _RECALLING_CHARS)]:
        said["years"] = sorted({int(each[0]) for each in years if _may_be_year(each)})[-_MOST_YEARS:]
    if recalled := max(_recalled(years), default=None):
        said["recalls"] = list(recalled)
    if title and _is_of_product(fold(title[:_LINE_CHARS]), text):
        said["is_product"] = True
    return said | read_margins(text, [tuple(said.get(field, ())) for field in ("due", "until", "covers_until")])


def _heading(title: str | None, lines: list[str]) -> str | None:
    """A `Title:` field above any heading. Or else the first line, if it reads as a title that no style marks as one."""
    above = takewhile(lambda line: line != title, lines[:_BANNER_LINES])
    if field := next(filter(None, map(_TITLE_FIELD.search, above)), None):
        return field[1]
    if title and lines and title.startswith(lines[0]) and _SITE_NAME.match(title, len(lines[0])):
        return lines[0]
    first = "" if title else next((line for line in lines if not _SHEET.fullmatch(line)), "")
    fields = pattern(*SURE, "status", "version", "effective", "until", "issued")
    return first if _TITLE.fullmatch(first) and not fields.match(fold(first)) else None


def _read_party(written: str, line: str, said: Said) -> None:
    """The telling words of the name that a field or a greeting gives. A blank form has none."""
    field = pattern(*_PARTIES).match(line)
    found = field and _PARTY.match(line, field.end())
    named = words(found["name"]) if field and found and (found["colon"] or field[0] == "dear") else []
    if not (named := [word for word in named if not pattern("anyone").fullmatch(word)]):
        return
    if pattern("holders").match(line):
        said.setdefault("holder", named)
    elif not pattern("people").match(line):
        said["party"] = named
    elif name := _PERSON.match(written.partition(":")[2]):
        said |= {"party": named, "is_personal": bool(name["second"])}  # One word may be a fare: "Child: Free".


def _read_change(line: str, said: Said) -> None:
    """Leave that "rises to 28 days" after five years is no change. One that does so from a given day is."""
    if has(line, "rising") and (dated := labels.first_date(line)) and len(day := labels.day_of(dated)) > 1:
        said["amends"] = list(day)
    elif has(line, "amending"):
        said["amends"] = []


def _read_end(text: str, title: str, said: Said) -> None:
    """What it replaces is also told in a closing clause, or by its number in any entry of its history."""
    tail = text[-TAIL_CHARS:]
    for line in map(fold, _CLOSING.findall(tail) if len(text) > HEAD_CHARS else ()):
        if _phrases().own_kind.match(line) or line.startswith("this document"):
            _read_links(line, kinds_in(line), title, said)
    for entry in map(fold, history_of(text)):
        if (found := _phrases().entry.search(entry)) and (name := _name(next(filter(None, found.groups())))):
            said["replaces"] = list(dict.fromkeys([*said.get("replaces", ()), name]))


def _read_stamp(written: str, said: Said) -> None:
    """A last line may be a banner too, or only the end of a list, so alone it proves nothing."""
    stamped = Said()
    if len(written) < _PROSE_CHARS and has(line := fold(written), *SURE):
        _read_status(written, line, True, stamped)
    if (status := stamped.get("status")) and (has(line, "this") or written.split()[0].isupper()):
        said["status"] = [*status[:-1], False]


def _read_bylines(lines: list[str], said: Said) -> None:
    """People date and number their work in countless ways, but nearly always in a short line above or below it."""
    for written in (each for each in lines if len(each) < _PROSE_CHARS and _DIGITS.search(each)):
        _read_code(written, said)
        line = labels.with_full_stamps(fold(written))
        if not (dated := labels.first_date(line)):
            continue
        before, day = line[: dated.start()], labels.day_of(dated)
        if "issued" in said:
            continue
        is_sentence, is_bound = _is_sentence(written), ends_in(before, "before", "through")
        is_own = "©" in before or has(before, "issued", "written") or not (len(day) == 1 or is_sentence or is_bound)
        is_addressed = before.startswith("sent") and line.startswith(" to ", dated.end()) and _is_addressed(written)
        if is_own and not is_addressed and not has(before, "ahead", "until", "effective", "replaces"):
            said["issued"] = list(day)


def _is_tentative(line: str) -> bool:
    """A caption that speaks of a draft. A whole sentence, or the way to a page, may be about anything."""
    clauses = () if _CRUMB.search(line) or not has(line, "draft", "tentative") else _CLAUSE_END.split(line)
    captions = (each for each in clauses if not (has(each, "is", "verbs") or pattern("aside").match(each)))
    return any(has(pattern("not_tentative").sub("", each), "draft", "tentative") for each in captions)


def _is_addressed(written: str) -> bool:
    """To someone by name. A circular to all staff is dated like any other edition."""
    name = written.partition(" to ")[2].removeprefix("the ")
    return name[:1].isupper() and not pattern("audiences").match(fold(name))


def _is_field(line: str) -> bool:
    return ": " in line[:20]


def _is_sentence(written: str) -> bool:
    return sum(word.isalpha() and word.islower() for word in written.split()) >= _SENTENCE_WORDS


def _may_be_year(found: re.Match[str]) -> bool:
    """Not "2020 hours", nor one that marks off a group, as in "who joined before 2012"."""
    is_bound = found.string.endswith(("before ", "after "), 0, found.start())
    return "2010" <= found[0] < "2040" and not is_bound and not pattern("units").match(found.string, found.end() + 1)


def _recalled(years: list[re.Match[str]]) -> Iterator[labels.Day]:
    """Those that it tells of as past, as in "since May 2025"."""
    for year in years:
        clause = re.split(r"[.,;\n] ?(?!\d)", fold(year.string[max(year.start() - 40, 0) : year.start()]))[-1]
        if ends := [each.end() for each in pattern("recalled").finditer(clause)]:
            between = clause[ends[-1] :]
            is_time = not between.strip() or ends_in(between, "during", "months")
            yield from [(int(year[0]),)] * (is_time and not has(between, "through", "ahead"))


def _read_code(written: str, said: Said) -> None:
    coded = "code" not in said and len(written) < _PROSE_CHARS and _CONTROL_CODE.search(written)
    if coded and not has(fold(written), *LINKS):
        said["code"] = " ".join(words(fold(coded[1])))


def _read_links(line: str, kinds: frozenset[str], title: str, said: Said) -> None:
    for field, table, phrase in _phrases().links:
        stated = _stated(phrase, line) if table in kinds and has(line, table) else ()
        own = (each for each in stated if not _is_link_of_another(each, title))
        if names := [*filter(None, (_name(each["name"]) for each in own))]:
            said[field] = list(dict.fromkeys([*said.get(field, ()), *names]))


def _is_link_of_another(found: re.Match[str], title: str) -> bool:
    """As in "A new boat has come. It replaces the Skua"."""
    is_document = has(found["name"], "rules", "document", "papers") or _DIGITS.search(found["name"])
    return bool(_phrases().pronoun.match(found[0]) and not is_document and _is_prose(_clause_before(found), title))


def _is_day_of_another(found: re.Match[str], title: str) -> bool:
    """A handbook is not put off by "The parking scheme starts on…", or by "Lights will be tested, starting…"."""
    which, before = None if has(found[0], "this") else found["which"], _clause_before(found)
    is_caption = found["caption"] and not found.start() and not has(found["caption"].split(" while ")[0], "is", "verbs")
    if found["caption"] and not is_caption:  # "They" may be anything that the sentence before speaks of.
        return True
    interim = ("interim",) if is_caption or has(title, "interim") else ()
    named = words(pattern("small", "newer", "common", *interim).sub("", which or ""))
    if has(which or "", "elder") or not set(filter(str.isalpha, named)) <= set(words(title)):
        return True
    leans_back = which is not None or found[0].startswith((",", "(")) or _phrases().pronoun.match(found[0])
    if not has(found[0], "begins"):
        return bool(leans_back) and _is_prose(before, title) and has(before, "is", "verbs")
    after = _CLAUSE_END.split(found.string[found.end() :])[0].partition(", ")[2]
    is_bare = which is None and not has(found[0], "this")  # "Starting 1 May, the canteen shuts at three."
    return (bool(leans_back) and _is_prose(before, title)) or (is_bare and _is_prose(after, title))


def _clause_before(found: re.Match[str]) -> str:
    return _CLAUSE_END.split(found.string[: found.start()])[-1]


def _is_prose(clause: str, title: str) -> bool:
    """And about something else than the document."""
    is_own = has(clause, "this", "issued", "written", "due", "version", "document", *LINKS) or (
        title and title in clause
    )
    return not is_own and sum(map(str.isalpha, clause.split())) >= _SENTENCE_WORDS


def _is_of_product(title: str, text: str) -> bool:
    """In "Tag V2 is our logger" the text calls a thing by its title's number, which is then not the document's own."""
    found = _NUMBERED_THING.search(title)
    if not found or pattern("rules", "document", "version", "months", "small").search(found[1]):
        return False
    prose = fold(text)
    is_called = found[2][0] == "v" and re.search(
        rf"\b(?:the|our|an?) (?:{found[1]} )?{re.escape(found[2])} (?!{any_of('rules', 'document')})", prose
    )
    # A PDF has its title on every page.
    return bool(is_called) or prose.replace(title, "").count(found[0]) > 1


def _stated(phrase: re.Pattern[str], line: str) -> Iterator[re.Match[str]]:
    """Not what is only supposed, as in "if this policy is withdrawn"."""
    for found in phrase.finditer(line):
        sentence = _CLAUSE_END.split(line[: found.start(found.lastgroup or 0)])[-1]
        if not pattern("unless").search(sentence):
            yield found


def _name(written: str) -> str | None:
    """Nothing for an empty field, or for a part of a document: the rest of that stays in force."""
    name = re.split(r" [\w-]+:|   ", written)[0].strip()  # The next field or column, on the same line.
    is_empty = re.match(r"(?:none|n/?a|nil|not .*|nothing|tb[acd]|-+|—)?$", name)
    return None if is_empty or pattern("parts").match(name.removeprefix("the ")) else name


def _read_status(written: str, line: str, may_be_banner: bool, said: Said) -> None:
    phrases, status = _phrases(), status_in_version(line)
    if found := next(_stated(phrases.status, line), None):
        is_of_another = found["field"] and _OF_ANOTHER_THING.search(line, 0, found.end())
        if not is_of_another and (word := pattern(*SURE, *UNSURE, "approved").search(found["field"] or found["told"])):
            status = status_in(word[0], "its text", trusted=True)
            said |= {} if status else {"approved": True}
    elif may_be_banner:
        # A short line is a list of facts, and any of them may be the status.
        parts = re.split(r"(?<=[.,;|·–—]) | - ", line) if len(line) < _PROSE_CHARS and "(" not in line else [line]
        for banner in filter(None, map(phrases.banner.match, [_THIS_IS.sub("", parts[0]), *parts[1:]])):
            if _is_banner(banner["word"], banner["after"], banner["word"].upper() in written):
                status = status or status_in(banner["word"], "its text")
        status = status or _status_in_trail(line)
    if notice := noticed(line) if (may_be_banner or _is_field(line)) and not status else None:
        status = Status(notice, "its text", is_sure=False)
    if status:
        said["status"] = list(status)
        if status.kind != "draft" and (status.is_sure or notice):
            said["instead"] = [each["name"] for each in phrases.instead.finditer(line.replace("not use", ""))]


def _status_in_trail(line: str) -> Status | None:
    """A wiki's export has no folders, but begins each page with the way to it: "IT / Archived pages"."""
    first, *steps = _CRUMB.split(_CLAUSE_END.split(line)[0])
    if not steps or ":" in first or has(first, *SURE, *UNSURE, "approved"):  # A choice, as in "Live / Archived".
        return None
    status = read_place(tuple(steps), keeps_dates=True, keeps_numbers=True).marks.status
    if not (status and status.is_sure):  # "Orders / On hold" is a subject.
        return None
    # A help site has a section on drafts, or on archived pages. Only a top shelf that says what it holds is sure.
    is_shelf = " " in steps[0] and pattern("shelves").fullmatch(steps[0]) and not has(first, "menus")
    return status._replace(is_sure=bool(is_shelf))


def _is_banner(word: str, after: str, is_in_capitals: bool) -> bool:
    """Not a field such as "Previous version: 2", or the start of a sentence such as "DO NOT USE the lift"."""
    if re.match(r"\s*(?:$|[.!;|·–—)\]]|-\s|, ?(?:not|do|see|use))", after):
        return True
    if pattern("archived").fullmatch(word) and " " in word:
        return False
    if link := re.match(r" (?:by|with)(:?)", after):
        return is_in_capitals or not (link[1] or word == "replaced")
    if is_in_capitals:
        return after.startswith((":", " (")) or bool(_phrases().after_banner.match(after))
    if pattern("paused").fullmatch(word) and after.startswith((" until ", " pending ", " after ", " following ")):
        return True
    if pattern("draft").match(word):
        is_plain = None if has(after, "is", "verbs") else re.fullmatch(r" for(?: \w+){1,3}\.?", after)
    elif pattern("maybe_draft").fullmatch(word):
        is_plain = pattern("draft", "maybe_draft").match(after[1:])  # "Proposed wording for approval by the board".
    else:
        is_plain = labels.dates().match(re.sub(r"^:? (?:on )?", "", after))
    return bool(is_plain or re.match(r": (?:this|see|use|please|do not|not for)\b", after))


def _read_labels(line: str, kinds: frozenset[str], title: str, said: Said) -> None:
    if not kinds.isdisjoint(DAYS) and labels.first_date(line):
        _read_days(line, title, said)
    for found in () if "number" in said or "version" not in kinds else labels.versions().finditer(line):
        if re.search(r"(?:^|[.,;|·•(–—] ?| - |document |^[a-z-]{2,12}\d+ )$", line[: found.start()]):
            said |= {"number": list(labels.number_of(found)), "label": found[0].replace(":", "")}
            break


def _read_days(line: str, title: str, said: Said) -> None:
    for field, phrase in _phrases().days.items():
        for found in () if (field in said and field != "issued") or not has(line, field) else phrase.finditer(line):
            if field == "until" and has(line[: found.start()], "is") and not has(found[0], "this"):
                continue  # It is what the sentence before was about that ends.
            if field in ("effective", "until") and _is_day_of_another(found, title):
                continue
            if field == "due" and line.endswith("last ", 0, found.start()):
                continue
            after = re.split(r"[;|]|\. [a-z]{3,} \D", line[found.end() : found.end() + 60])[0]
            # Who approved it may come between; "effective handwashing since 2019" is no date of effect.
            dated = labels.first_date(after)
            if dated and field == "issued":
                if days := [*_days_of_issue(found, after)]:
                    said[field] = max(said.get(field, []), *days)
                    said |= {"revised": max(days)} if has(found[0], "kept_up") else {}
                    if dated.start() < 6 and not _AMBIGUOUS_DAY.match(dated[0]):
                        said |= {each: days[0] for each in ("released", "published") if has(found[0], each)}
            elif dated and len(pattern("weekdays").sub("", after[: dated.start()])) < 6:
                said[field] = list(labels.last_day(dated) if field == "until" else labels.day_of(dated))
                if field == "effective" and (end := labels.end_of_period(dated)):
                    said["until"] = list(labels.last_day(end))
                break


def _days_of_issue(found: re.Match[str], after: str) -> Iterator[list[int]]:
    """A document may list every day on which it was revised. "Review date" and "Date of next review" are none."""
    if found[0].startswith("date") and ends_in(
        found.string[: found.start()], "ahead", "until", "effective", "on_paper"
    ):
        return
    for dated in takewhile(lambda it: not has(after[: it.start()], "ahead", "until"), labels.dates().finditer(after)):
        yield list(labels.day_of(dated))
        if not after.startswith((", ", " and "), dated.end()):
            return


def declares(metadata: Mapping[str, Any]) -> bool:
    return any(name.lower().replace("-", "_") in _DECLARING for name in metadata)


def read_declared(metadata: Mapping[str, Any]) -> Said:
    """From front matter or an event."""
    said = Said()
    if not declares(metadata):
        return said
    given = {name.lower().replace("-", "_"): value for name, value in metadata.items() if value not in (None, "")}
    flagged = (name for name in _FLAGS if given.get(name) in (True, "true"))
    states = filter(pattern(*SURE, "shelves").fullmatch, (fold(str(given.get(name))) for name in _STATES))
    if word := fold(str(given.get("status") or next(flagged, "") or next(states, ""))):
        if status := status_in(word, "its declared status", trusted=True):
            said["status"] = list(status)
        elif pattern("approved").match(word):
            said |= {"status": None, "approved": True, "is_declared_current": True}
    for field, names in _DECLARED.items():
        if (value := next((given[name] for name in names if name in given), None)) is None:
            continue
        if field in ("replaces", "successors"):
            said[field] = [fold(str(each)) for each in (value if isinstance(value, list) else [value])]
        elif day := labels.first_day(fold(str(value))):
            said[field] = list(day)
    if (number := given.get("version")) and REVISION.fullmatch(written := fold(str(number))):
        said |= {"number": list(labels.number_of(written)), "label": written}
    return said
