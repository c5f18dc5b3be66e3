"""What a document says of itself: in a banner, a control table or its first sentences, and in its front matter."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import groupby, pairwise, takewhile
from typing import Any, NamedTuple

from freshline.editions import labels
from freshline.editions.names import SURE, UNSURE, status_in
from freshline.editions.words import GAP, any_of, fold, has, kinds_in, pattern, words

Said = dict[str, Any]
"""Some of `status`, `number`, `label`, `effective`, `until`, `issued`, `approved`, `replaces`, `successors`,
`instead`, `kind`, `heading`, `code` and `is_product`. It is stored, so its values are plain."""

HEAD_CHARS, _FOOT_CHARS, _BANNER_LINES = 1_500, 300, 6
_PROSE_CHARS, _LABEL_CHARS = 140, 12
_LINE_CHARS, _PARAGRAPHS = 320, 2
"""Of a longer line, only so much is read. The head ends after a few of those."""
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LINK = re.compile(r"\[([^\]\n]*)\]\(([^)\s]*)\)")
_MARKUP = re.compile(r"[*`]|^[\s#>⚠\ufe0f-]+|\[!\w+\]|^(?::::|!!!) ?\w+")
_SHEET, _TITLE, _DIGITS = re.compile(r"Sheet ?\d*"), re.compile(r"[^:|.!?]{3,100}"), re.compile(r"\d\d")
_CONTROL_CODE = re.compile(
    r"(?:^|[|·] |^(?i:policy|(?:document |doc |policy )?(?:ref|reference|no|number|code|id))[.:]* )"
    r"((?:[A-Z]{2,6}-){0,2}[A-Z]{2,6}[- ](?!(?:19|20)\d\d)\d{2,5})(?=[.,;]?$|[.,;] | [|·])"
)
_RULE = re.compile(r"[\s|:-]*")
_NUMBER = re.compile(r"v?[0-9]{1,8}(?:\.[0-9]{1,8}){0,5}")
_NUMBERED_THING = re.compile(r"(?<![a-z])([a-z]+) (?:(?:v|r|rev |version )\d[\d.]*(?<!\.)|\d+\.\d+|(?:19|20)\d\d)")
_OF_ANOTHER_THING = re.compile(r"\b(?:has|have|with|the|its|their|to|a) \w+ ?:|, [\w ]+ or ")
"""As in "an order has the status: cancelled", or a list of those that it may have."""
_LINKS = {"successors": "replaced_by", "replaces": "replaces"}
_DECLARED = {
    "effective": ("valid_from", "effective", "effective_from", "effective_date"),
    "until": ("valid_until", "expires"),
    "issued": ("updated", "last_updated", "date"),
    "replaces": ("supersedes", "replaces", "obsoletes"),
    "successors": ("superseded_by", "replaced_by"),
}
_FLAGS = ("draft", "archived", "deprecated", "obsolete")
_DECLARING = frozenset({"status", "version", *_FLAGS}.union(*_DECLARED.values()))


class _Phrases(NamedTuple):
    banner: re.Pattern[str]
    status: re.Pattern[str]
    days: dict[str, re.Pattern[str]]
    links: dict[str, re.Pattern[str]]
    instead: re.Pattern[str]
    after_banner: re.Pattern[str]
    through: re.Pattern[str]
    own_kind: re.Pattern[str]


@cache
def _phrases() -> _Phrases:
    status = any_of(*SURE, *UNSURE)
    # A phrase counts where it begins a sentence or a field, or where the document is its subject.
    subject = rf"{any_of('this')}(?: [\w-]+){{0,3}}? {any_of('rules', 'document')}(?: \S+){{0,3}}?"
    said_of_it = rf"(?:{subject}|^it|\. it) (?:{any_of('is')} )?(?:\w+ (?:and )?)??"
    start = rf"(?:^|[.;|·•(,] ?| [-–—] |{said_of_it}|(?=[\w-]+:))"
    any_subject = rf"{any_of('this')}(?: [\w-]+){{1,3}}? "
    name = r"[: ]+(?P<name>(?:[^.;|·]|\.(?=\S)){1,160})"
    return _Phrases(
        re.compile(rf"^\W*(?:(?:note|warning|important|notice){GAP})?(?P<word>{status})(?P<after>.*)"),
        re.compile(
            rf"{any_of('status')} ?[:：] ?(?P<field>[^.;|:]{{1,40}})"
            rf"|{subject} (?:{any_of('is')} (?:now |an? |only a )?|(?=no longer))(?P<told>{status})"
            r"(?! (?:when|if|after|every|each|once))"
        ),
        {field: re.compile(rf"(?:{start}|{any_subject}){any_of(field)}") for field in ("effective", "until", "issued")},
        {
            "successors": re.compile(
                rf"(?:{start}|{any_of('status')}: ?|^\W*{status}{GAP}(?:\w+ ){{0,5}}?){any_of('replaced_by')}{name}"
            ),
            "replaces": re.compile(
                rf"(?:{start}|(?:{subject}|^it|\. it)[^.]{{0,80}} and )"
                rf"{any_of('replaces')}(?!{GAP}(?:by|durch|par)\b){name}"
            ),
        },
        re.compile(rf"{any_of('instead')}{name}"),
        re.compile(rf"\W*(?:$|\d|{any_of('after_banner', 'version', 'document', 'rules', 'months', *SURE)})"),
        re.compile(rf" ?(?:[-–—]|{any_of('through')}) ?"),
        re.compile(rf"{any_of('this')} {any_of('rules')}"),
    )


def read_head(title: str | None, text: str) -> Said:
    phrases, said = _phrases(), Said()
    head, foot = text[:HEAD_CHARS], text[HEAD_CHARS:][-_FOOT_CHARS:].partition("\n")[2]
    paragraphs, banner_lines, lines, last_lines = 0, _BANNER_LINES, [*_lines(head)], [*_lines(foot)]
    if not title and (heading := _heading(lines)):
        said["heading"] = heading
    for place, written in enumerate(lines):
        kinds = kinds_in(line := fold(written[:_LINE_CHARS]))
        if written == title and not (written == written.upper() and pattern(*SURE).fullmatch(line)):
            continue
        is_settled = said.get("approved") or (said.get("status") or [False])[-1]
        if not is_settled and not kinds.isdisjoint((*SURE, *UNSURE, "status")):
            is_listed = f"## {written}" in head and not written.isupper()  # One of the states that a page describes.
            _read_status(written, line, place < banner_lines and not is_listed, said)
        if "this" in kinds and phrases.own_kind.search(line):
            said["kind"] = "rules"
        _read_links(line, kinds, said)
        _read_labels(line, kinds, said)
        banner_lines *= len(written) < _PROSE_CHARS  # A banner comes before the prose.
        if (paragraphs := paragraphs + (len(written) > _LINE_CHARS)) == _PARAGRAPHS:
            break
    for line in map(fold, last_lines):
        _read_links(line, kinds := kinds_in(line), said)
        _read_labels(line, kinds, said)
    if not (said.get("status") or re.search(r"(?i)[- _]by:|durch:", head)):  # "Replaced by zero" is no successor.
        said.pop("successors", None)
    outer = [*takewhile(lambda line: len(line) < _PROSE_CHARS, lines[:_BANNER_LINES]), *(last_lines or lines)[-1:]]
    _read_bylines([each for each in outer if each not in (title, said.get("heading"))], said)
    if title and _is_of_product(fold(title[:_LINE_CHARS]), text):
        said["is_product"] = True
    return said


def _heading(lines: list[str]) -> str | None:
    """The first line, if it reads as a title that no style marks as one."""
    first = next((line for line in lines if not _SHEET.fullmatch(line)), "")
    is_label = pattern(*SURE, "status", "version", "effective", "until", "issued").match(fold(first))
    return None if is_label or not _TITLE.fullmatch(first) else first


def _read_bylines(lines: list[str], said: Said) -> None:
    """People date and number their work in countless ways, but nearly always in a short line above or below it."""
    for written in (each for each in lines if len(each) < _PROSE_CHARS and _DIGITS.search(each)):
        line = fold(written)
        if "code" not in said and (coded := _CONTROL_CODE.search(written)) and not has(line, *_LINKS.values()):
            said["code"] = " ".join(words(fold(coded[1])))
        dated = None if "issued" in said else labels.dates().search(line)
        is_ahead = dated and has(line[: dated.start()], "ahead", "until", "effective", "replaces")
        if dated and not is_ahead and len(day := labels.day_of(dated)) > 1:
            said["issued"] = list(day)


def _read_links(line: str, kinds: frozenset[str], said: Said) -> None:
    for field, phrase in _phrases().links.items():
        stated = _stated(phrase, line) if _LINKS[field] in kinds else ()
        if names := [*filter(None, (_name(each["name"]) for each in stated))]:
            said[field] = list(dict.fromkeys([*said.get(field, ()), *names]))


def _is_of_product(title: str, text: str) -> bool:
    """In "Tag V2 is our logger" the text calls a thing by its title's number, which is then not the document's own."""
    found = _NUMBERED_THING.search(title)
    if not found or pattern("rules", "document", "version", "months", "small").search(found[1]):
        return False
    prose = fold(text).replace(title, "")  # A PDF has its title on every page.
    return prose.count(found[0]) > 1


def _stated(phrase: re.Pattern[str], line: str) -> Iterator[re.Match[str]]:
    """Not what is only supposed, as in "if this policy is withdrawn"."""
    for found in phrase.finditer(line):
        sentence = re.split(r"[.;|·] ", line[: found.start(found.lastgroup or 0)])[-1]
        if not pattern("unless").search(sentence):
            yield found


def _name(written: str) -> str | None:
    """Nothing for an empty field, or for a part of a document: the rest of that stays in force."""
    name = re.split(r" [\w-]+:", written)[0].strip()  # The next field, on the same line.
    is_empty = re.match(r"(?:none|n/?a|nil|not .*|nothing|tb[acd]|-+|—)?$", name)
    return None if is_empty or pattern("parts").match(name.removeprefix("the ")) else name


def _read_status(written: str, line: str, may_be_banner: bool, said: Said) -> None:
    phrases, status = _phrases(), None
    if found := next(_stated(phrases.status, line), None):
        is_of_another = found["field"] and _OF_ANOTHER_THING.search(line, 0, found.end())
        if not is_of_another and (word := pattern(*SURE, *UNSURE, "approved").search(found["field"] or found["told"])):
            status = status_in(word[0], "its text", trusted=True)
            said |= {} if status else {"approved": True}
    elif may_be_banner:
        # A short line is a list of facts, and any of them may be the status.
        parts = re.split(r"(?<=[.,;|·–—]) | - ", line) if len(line) < _PROSE_CHARS and "(" not in line else [line]
        for banner in filter(None, map(phrases.banner.match, parts)):
            if _is_banner(banner["word"], banner["after"], banner["word"].upper() in written):
                status = status or status_in(banner["word"], "its text")
    if status:
        said["status"] = list(status)
        if status.kind != "draft" and status.is_sure:
            said["instead"] = [each["name"] for each in phrases.instead.finditer(line.replace("not use", ""))]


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
    is_dated = not pattern("draft").match(word) and labels.dates().match(re.sub(r"^:? (?:on )?", "", after))
    return bool(is_dated or re.match(r": (?:this|see|use|please|do not|not for)\b", after))


def _read_labels(line: str, kinds: frozenset[str], said: Said) -> None:
    if "version" not in kinds and not any(map(str.isdigit, line)):
        return
    for field, phrase in _phrases().days.items():
        for found in () if field in said or field not in kinds else phrase.finditer(line):
            if field == "until" and has(line[: found.start()], "is") and not has(found[0], "this"):
                continue  # It is what the sentence before was about that ends.
            after = re.split(r"[;|]|\. [a-z]{3,} \D", line[found.end() : found.end() + 60])[0]
            # Who approved it may come between; "effective handwashing since 2019" is no date of effect.
            if (dated := labels.dates().search(after)) and (field == "issued" or dated.start() < 6):
                said[field] = list(_last_day(dated) if field == "until" else labels.day_of(dated))
                through = _phrases().through.match(after, dated.end()) if field == "effective" else None
                if through and (end := labels.dates().match(after, through.end())):
                    said["until"] = list(_last_day(end))
                break
    for found in () if "number" in said or "version" not in kinds else labels.versions().finditer(line):
        if re.search(r"(?:^|[.,;|·•(–—] ?| - |document )$", line[: found.start()]):
            said |= {"number": list(labels.number_of(found)), "label": found[0].replace(":", "")}
            break


def _last_day(dated: re.Match[str]) -> labels.Day:
    """2029/30 ends in 2030."""
    day = labels.day_of(dated)
    return (day[0] + 1,) if len(day) == 1 and re.search(r"\d[-_/–]\d|fy", dated[0]) else day


def _lines(text: str) -> Iterator[str]:
    """Without markup. A table's cells, and a heading with a short text, become fields."""
    lines = (_MARKUP.sub("", raw).strip() for raw in _LINK.sub(r"\2, \1", _CODE.sub("", text)).splitlines())
    for is_table, group in groupby((each for each in lines if not _RULE.fullmatch(each)), lambda each: each[0] == "|"):
        if is_table:
            rows = [[cell.strip(" :") for cell in line.strip("|").split("|")] for line in group]
            yield from _fields(rows, is_cut=len(text) == HEAD_CHARS and "|" in text.rstrip().rpartition("\n")[2])
            continue
        for above, line in pairwise(["", *group]):
            yield line
            if len(above) < _LABEL_CHARS and pattern("status").fullmatch(fold(above)):
                yield f"{above}: {line}"


def _fields(rows: list[list[str]], *, is_cut: bool) -> Iterator[str]:
    """Of several rows under one header, only the latest of a history speaks for the document."""
    header, *body = rows
    body = [row for row in body if len(row) == len(header)]
    is_history = bool(pattern("version").match(fold(header[0])))
    if history := [row for row in body if is_history and _NUMBER.fullmatch(fold(row[0]))]:
        body = [] if is_cut else [max(history, key=lambda row: labels.number_of(row[0]))]
    else:
        for row in rows:
            yield from row[:1] if not any(row[1:]) else map(": ".join, zip(row[::2], row[1::2], strict=False))
    if len(body) == 1 and (history or len(header) > 2 or pattern("status").fullmatch(fold(header[0]))):
        yield from map(": ".join, zip(header, body[0], strict=True))


def declares(metadata: Mapping[str, Any]) -> bool:
    return any(name.lower().replace("-", "_") in _DECLARING for name in metadata)


def read_declared(metadata: Mapping[str, Any]) -> Said:
    """From front matter or an event."""
    said = Said()
    given = {name.lower().replace("-", "_"): value for name, value in metadata.items() if value not in (None, "")}
    flagged = (name for name in _FLAGS if given.get(name) in (True, "true"))
    if word := fold(str(given.get("status") or next(flagged, ""))):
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
    if (number := given.get("version")) and _NUMBER.fullmatch(written := fold(str(number))):
        said |= {"number": list(labels.number_of(written)), "label": written}
    return said
