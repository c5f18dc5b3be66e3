"""What a document says of itself: in a banner, a control table or its first sentences, and in its front matter."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from freshline.editions import labels
from freshline.editions.names import SURE, UNSURE, status_in
from freshline.editions.words import GAP, any_of, fold, has, kinds_in, pattern

Said = dict[str, Any]
"""Some of `status`, `number`, `label`, `effective`, `until`, `issued`, `approved`, `replaces`, `successors` and
`is_product`. It is stored, so its values are plain."""

_HEAD_CHARS, _FOOT_CHARS, _BANNER_LINES = 1_500, 300, 6
_PROSE_CHARS = 140
_LINE_CHARS, _PARAGRAPHS = 320, 2
"""Of a longer line, only so much is read. The head ends after a few of those."""
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LINK = re.compile(r"\[([^\]\n]*)\]\(([^)\s]*)\)")
_MARKUP = re.compile(r"[*`]|^[\s#>⚠\ufe0f-]+|\[!\w+\]|^(?::::|!!!) ?\w+")
_RULE = re.compile(r"[\s|:-]*")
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
                rf"(?:{start}|{subject}[^.]{{0,80}} and ){any_of('replaces')}(?!{GAP}(?:by|durch|par)\b){name}"
            ),
        },
        re.compile(rf"{any_of('instead')}{name}"),
    )


def read_head(title: str | None, text: str) -> Said:
    phrases, said = _phrases(), Said()
    head, foot = text[:_HEAD_CHARS], text[_HEAD_CHARS:][-_FOOT_CHARS:].partition("\n")[2]
    paragraphs, banner_lines = 0, _BANNER_LINES
    for place, written in enumerate(_lines(head)):
        kinds = kinds_in(line := fold(written[:_LINE_CHARS]))
        if written == title and not pattern(*SURE).fullmatch(line):
            continue
        if not kinds.isdisjoint((*SURE, *UNSURE, "status")) and not (said.get("status") or [False])[-1]:
            _read_status(written, line, place < banner_lines, said)
        for field, phrase in phrases.links.items():
            if _LINKS[field] in kinds and (
                names := [*filter(None, (_name(each["name"]) for each in phrase.finditer(line)))]
            ):
                said[field] = list(dict.fromkeys([*said.get(field, ()), *names]))
        _read_labels(line, kinds, said)
        banner_lines *= len(written) < _PROSE_CHARS  # A banner comes before the prose.
        if (paragraphs := paragraphs + (len(written) > _LINE_CHARS)) == _PARAGRAPHS:
            break
    if not (said.get("status") or re.search(r"(?i)[- _]by:|durch:", head)):  # "Replaced by zero" is no successor.
        said.pop("successors", None)
    for line in map(fold, _lines(foot)):
        _read_labels(line, kinds_in(line), said)
    if (
        title
        and has(fold(title), "version")
        and (numbered := labels.versions().search(folded := fold(title)))
        and numbered.start()
    ):
        # "Tag V2 is our reusable logger": the text calls a thing by that number, so it is not the document's own.
        before = folded[: numbered.start()].split()[-1]
        if not pattern("rules", "document").search(before) and fold(text).count(f"{before} {numbered[0]}") > 2:
            said["is_product"] = True
    return said


def _name(written: str) -> str | None:
    name = re.split(r" [\w-]+:", written)[0].strip()  # The next field, on the same line.
    return None if re.match(r"(?:none|n/?a|nil|-+|—)?$", name) else name


def _read_status(written: str, line: str, may_be_banner: bool, said: Said) -> None:
    phrases, status = _phrases(), None
    if found := phrases.status.search(line):
        if word := pattern(*SURE, *UNSURE, "approved").search(found["field"] or found["told"]):
            status = status_in(word[0], "its text", trusted=True)
            said |= {} if status else {"approved": True}
    elif may_be_banner:
        # A short line is a list of facts, and any of them may be the status.
        parts = re.split(r"(?<=[.,;|·–—]) | - ", line) if len(line) < _PROSE_CHARS and "(" not in line else [line]
        for banner in filter(None, map(phrases.banner.match, parts)):
            is_set_off = re.match(r"\s*(?:$|[.:!;|·–—)\]]|-\s|, ?(?:not|do|see|use))", banner["after"])
            if is_set_off or banner["word"].upper() in written:
                status = status or status_in(banner["word"], "its text")
    if status:
        said["status"] = list(status)
        if status.kind != "draft" and status.is_sure:
            said["instead"] = [each["name"] for each in phrases.instead.finditer(line.replace("not use", ""))]


def _read_labels(line: str, kinds: frozenset[str], said: Said) -> None:
    if "version" not in kinds and not any(map(str.isdigit, line)):
        return
    for field, phrase in _phrases().days.items():
        for found in () if field in said or field not in kinds else phrase.finditer(line):
            after = re.split(r"[;|]|\. [a-z]{3,} \D", line[found.end() : found.end() + 60])[0]
            # Who approved it may come between; "effective handwashing since 2019" is no date of effect.
            if (dated := labels.dates().search(after)) and (field == "issued" or dated.start() < 6):
                said[field] = list(labels.day_of(dated))
                break
    for found in () if "number" in said or "version" not in kinds else labels.versions().finditer(line):
        if re.search(r"(?:^|[.,;|·•(–—] ?| - |document )$", line[: found.start()]):
            said |= {"number": list(labels.number_of(found)), "label": found[0].replace(":", "")}
            break


def _lines(text: str) -> Iterator[str]:
    """Without markup. A table's cells, and a heading with a short text, become fields."""
    above: list[str] = []
    for raw in _LINK.sub(r"\2, \1", _CODE.sub("", text)).splitlines():
        line = _MARKUP.sub("", raw).strip()
        if _RULE.fullmatch(line):
            continue
        cells = [cell.strip(" :") for cell in line.strip("|").split("|")] if line.startswith("|") else [line]
        if len(cells) > 1:
            yield from (f"{name}: {value}" for name, value in zip(cells[::2], cells[1::2], strict=False))
        else:
            yield line
        if len(above) == len(cells) and (len(cells) > 2 or pattern("status").fullmatch(fold(above[0]))):
            yield from (f"{name}: {value}" for name, value in zip(above, cells, strict=True))
        above = cells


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
    if (number := given.get("version")) and re.fullmatch(r"v?\d+(?:\.\d+)*", written := fold(str(number))):
        said |= {"number": list(labels.number_of(written)), "label": written}
    return said
