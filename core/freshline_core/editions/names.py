"""The marks in a file's name, in a title, and in the folders above."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from freshline_core.editions import labels
from freshline_core.editions.labels import Day, Number
from freshline_core.editions.words import any_of, ends_in, fold, gist, has, kinds_in, pattern

Kind = Literal["draft", "withdrawn", "superseded", "archived"]
SURE: tuple[Kind, ...] = ("withdrawn", "superseded", "archived", "draft")
UNSURE = ("maybe_withdrawn", "maybe_archived", "maybe_draft", "paused")
OF_ARCHIVES = re.compile(r"\b(?:the|our)(?: \w+)? (archives?)\b")
"""There the word is a name's subject, and no mark."""

_MARKS = (*SURE, *UNSURE, "approved", "newer", "filler", "version")
_MAY_BE_NUMBERED = re.compile(r"\d\.[\dx]|\(\d|(?<![a-z])(?:r\d|rev)|版")
_RELEASE = re.compile(
    r"(?:(?:v|version|release|rel|r(?=\d+\.))[ _-]?|(?=\d+\.))(\d{1,4}(?:[._-](?:\d{1,3}|x)){0,3})"
    r"[ ._-]?((?:alpha|beta|rc|pre|dev|snapshot)[\w.-]*)?"
)
_OF_A_SERIES = re.compile(r"issue|r\d|v \d")
_LONGEST = 250
_EDGE = " _-–—.,:;()[]（）【】!~#|"
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
_PLACES = "uk|gb|us|eu|en|de|fr|es|it|nl|pt|pl|ie|ca|au|nz|cn|jp|hr|se|dk|no|fi|at|be|ch|cz|in|br|mx|sg|za|ni|ny|tx|fl"
_INITIALS = re.compile(rf"(?<![a-z])(?!(?:{_PLACES})$)[a-z]{{2}}$")
_BARE = re.compile(r"(?<![\w.])\d{1,4}(?:\.(?:\d{1,3}|x)){1,2}$")
_SHORT_YEAR = re.compile(r"(?<![^\W_])(?<![./-])(?=[12]\d(?:0[1-9]|1[0-2])[0-3]\d(?![\d./-]))")
_TWO_YEARS = re.compile(
    r"(?:(?<![a-z\d])[afs]y ?(?!20)|(?<![\w./-])(?=\d\d[-/]\d\d(?![./-])))([12]\d)[-/_]?([123]\d)(?!\d)"
)


class Status(NamedTuple):
    kind: Kind
    because: str
    is_sure: bool = True
    """Otherwise it counts only beside another edition."""


@dataclass(frozen=True)
class Name:
    core: str
    """Without its marks."""
    status: Status | None = None
    number: Number | None = None
    day: Day | None = None
    label: str | None = None
    standing: int = 0
    """How many of its words say that it is new, or final."""
    is_guessed: bool = False
    """What was taken for a mark may be part of the name, as in "New starter form" or "Policy 1.2"."""


def status_in(folded: str, because: str, *, trusted: bool = False) -> Status | None:
    """Where a word that often means something else is not `trusted`, the status is unsure."""
    for table in (*SURE, *UNSURE):
        if pattern(table).search(folded):
            kind: Kind = next((kind for kind in SURE if table.endswith(kind)), "withdrawn")
            return Status(kind, because, table in SURE or (trusted and table != "paused"))
    return None


@cache
def _edges() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """A mark at the end of a name, and at its start."""
    word = any_of(*_MARKS[:-1])
    copy = r"\(\d{1,2}(?=\)?$)|\([^()]*conflict[^()]*"
    return re.compile(rf"(?:{copy}|{word}[ _-]?\d?)$"), re.compile(word)


@cache
def _remark() -> re.Pattern[str]:
    """One that ends a name and begins with a status: "(old - keep for ref)", but not "(old building)"."""
    return re.compile(
        rf"(?:[(\[]| [-–—] )((?:{any_of(*SURE)}|old)(?: \d)?)(?:,| [-–—] | (?:by|for|with|see|one)\b)[^()]*$"
    )


@lru_cache(4_096)
def read_name(
    name: str, of: str = "name", *, keeps_dates: bool = False, keeps_numbers: bool = False, title: str = ""
) -> Name:
    """Marks stand at either end, but for a date or a plain mark. "Tag V2 Datasheet" is all name: a product's.

    `title` is the document's, without its marks.
    """
    name = name[:_LONGEST]
    rest, day, number, label = fold(_CAMEL.sub(" ", name)), None, None, None
    kinds, is_guessed = kinds_in(rest), False
    capitals = "" if name.isupper() and " " in name else name
    marks: list[tuple[str, bool]] = []
    """Each with whether it can be taken at its word."""
    statuses: list[Status] = []
    if "rules" in kinds or has(title, "rules"):
        rest = _with_whole_years(labels.with_seasons(rest) if has(f"{rest} {title}", "seasonal") else rest)
    if (dated := labels.first_date(rest)) and not _is_code(name, dated):
        day, label = labels.day_of(dated), dated[0]
        before = rest[: dated.start()].rstrip(_EDGE)
        if ended := next((it for it in pattern("ended").finditer(before) if it.end() == len(before)), None):
            before, statuses = before[: ended.start()], [Status("archived", f"its {of}", is_sure=False)]
        elif begun := next((it for it in pattern("effective").finditer(before, 1) if it.end() == len(before)), None):
            before = before[: begun.start()]
        rest = f"{before} {rest[dated.end() :]}"
    elif "months" in kinds and (begun := _from_month().search(rest)):
        rest, is_guessed = rest[: begun.start()], True
    last, first = _edges()
    is_marked = not kinds.isdisjoint(_MARKS) or _MAY_BE_NUMBERED.search(rest)
    while (rest := rest.strip(_EDGE)) and is_marked:
        if found := None if keeps_numbers or number else _number_in(rest, of, title):
            number, label = labels.number_of(found if found.groups() else found[0]), found[0]
            is_guessed |= not found.groups() or bool(_OF_A_SERIES.match(label))
        elif found := last.search(rest) or first.match(rest) or _shouted(rest, capitals):
            before = rest[: found.start()]
            is_set_off = bool(re.match(r"[\])】:]| [-–—] |_", rest[found.end() :])) or found[0].upper() in capitals
            is_set_off |= before.endswith(("(", "[", "（", " - ", " – ")) or ends_in(before, "rules")
            # A title is prose, and so may be the start of a name: "Draft beer".
            is_plain = is_set_off or (of == "name" and bool(before))
            is_prose = of == "title" and not is_plain and not pattern(*SURE).fullmatch(found[0])
            if is_prose or any(each.span(1) == found.span() for each in OF_ARCHIVES.finditer(rest)):
                break
            marks.append((found[0], is_plain))
            is_guessed |= not is_plain
        elif of == "name" and (found := _remark().search(rest)):
            marks.append((found[1], False))
            is_guessed = True
        elif (found := _INITIALS.search(rest)) is None or not _ends_in_mark(rest[: found.start()].strip(_EDGE)):
            break
        else:
            is_guessed = True
        rest = f"{rest[: found.start()]} {rest[found.end() :]}"
    statuses += [
        status._replace(is_sure=status.is_sure and is_plain)
        for mark, is_plain in marks
        if (status := status_in(mark, f"its {of}", trusted=f"[{mark}]" in name.lower() or _is_old(mark, capitals)))
    ]
    standing = sum(bool(pattern("approved", "newer").match(mark)) for mark, _ in marks)
    core = f"{gist(rest)} {day}" if keeps_dates and day else gist(rest)
    return Name(core, surest(statuses), number, day, label, standing, is_guessed)


def _is_old(mark: str, capitals: str) -> bool:
    return mark == "old" and "OLD" in capitals


def surest(statuses: Iterable[Status | None]) -> Status | None:
    return max(filter(None, statuses), key=lambda each: each.is_sure, default=None)


def _with_whole_years(rest: str) -> str:
    """In a rule's name, 230401, 23-24, AY2324 and Jan 23 are dates."""
    rest = _TWO_YEARS.sub(lambda it: f"20{it[1]}-{it[2]}" if int(it[1]) + 1 == int(it[2]) else it[0], rest)
    return _month_and_year().sub(r"\g<1>20", _SHORT_YEAR.sub("20", rest))


@cache
def _month_and_year() -> re.Pattern[str]:
    return re.compile(rf"((?:{any_of('months')}|spring|summer|autumn|fall) )(?=[12]\d(?!\d|,? \d|st|nd|rd|th))")


@cache
def _from_month() -> re.Pattern[str]:
    """As in "Rota - from Feb". Only the text can tell of which year."""
    return re.compile(
        rf"(?:(?<![a-z])from|{any_of('effective')})[ _.-]+(?:\d\d?(?:st|nd|rd|th)? )?{any_of('months')}\W*$"
    )


def _is_code(name: str, dated: re.Match[str]) -> bool:
    """As in ISO 2022, or INV-2019, which is followed by INV-2020 on the same day."""
    is_of_series = pattern("codes").fullmatch(dated.string[: dated.start()].strip(_EDGE))
    return dated[0].isdigit() and bool(is_of_series or re.search(rf"(?:^|\W)(?:[A-Z]{{2,4}}-|#){dated[0]}", name))


def _number_in(rest: str, of: str, title: str) -> re.Match[str] | None:
    for found in labels.versions().finditer(rest):
        before = rest[: found.start()]
        is_after_name = before.rstrip(_EDGE)[-1:].isdigit() or ends_in(before, "rules") or gist(before) == title
        if not before or found.end() == len(rest) or is_after_name:
            return found
    bare = _BARE.search(rest) if of == "name" else None
    return None if bare and ends_in(rest[: bare.start()], "parts", "codes") else bare


def _shouted(rest: str, capitals: str) -> re.Match[str] | None:
    """A mark inside a name: a sure one in capitals, or any in square brackets."""
    for each in pattern(*SURE, *UNSURE).finditer(rest):
        if f"[{each[0]}]" in rest or (each[0].isascii() and each[0].upper() in capitals and has(each[0], *SURE)):
            return each
    return None


def _ends_in_mark(rest: str) -> bool:
    return any(each.end() == len(rest) for each in labels.versions().finditer(rest)) or bool(_edges()[0].search(rest))


class Place(NamedTuple):
    """The folders above a document."""

    folders: tuple[str, ...]
    """Without those that are marks."""
    tree: tuple[str, ...] | None
    """Those above the one that holds a release, if there is one."""
    marks: Name


@lru_cache(4_096)
def read_place(folders: tuple[str, ...], *, keeps_dates: bool, keeps_numbers: bool) -> Place:
    kept: list[str] = []
    tree, status, number, day, label, standing = None, None, None, None, None, 0
    for folder in folders:
        # Docusaurus keeps the releases of `docs` there.
        plain = re.sub(r"^versioned_|^\d{1,3}[ _.-]+(?=[a-z]{2})|^zz+", "", fold(folder[:_LONGEST])).strip(_EDGE)
        name = read_name(plain, keeps_dates=keeps_dates, keeps_numbers=keeps_numbers)
        if not (keeps_numbers or (keeps_dates and name.day and name.label == plain)) and (
            release := _RELEASE.fullmatch(plain)
        ):
            early = Status("draft", "its folder") if release[2] else None
            name = Name("", early, labels.number_of(release[1]), None, plain)
        is_upcoming = bool(pattern("upcoming").fullmatch(plain))
        if plain.startswith("issue") and ends_in(" ".join(kept), "records"):  # The next takes no article's place.
            name = Name(gist(plain))
        elif (not name.core and (name.number or plain in _NAMED_RELEASES)) or (is_upcoming and tree is None):
            tree = tuple(kept)
        elif re.fullmatch(r"[1-9]\d?", plain) and kept and pattern("manuals").fullmatch(kept[-1]):
            name = Name("", None, (int(plain),), None, plain)  # It may as well be a chapter, so it makes no tree.
        is_all_marks = not pattern("rules", "document", "containers").sub("", name.core).strip()
        if is_upcoming:
            status, label = Status("draft", "its folder", is_sure=False), plain
        elif name.status and (is_all_marks or name.status.is_sure):
            is_sure = name.status.is_sure or has(plain, *SURE) or bool(pattern("shelves").fullmatch(plain))
            status = Status(name.status.kind, "its folder", is_sure)
            kept += [] if is_all_marks else [name.core]
        elif name.number or name.day or (name.standing and not name.core):
            kept += filter(None, [name.core])
        else:
            kept.append(gist(plain))
        if name.number or (name.standing and not name.core and not status):
            number, label = name.number or _NAMED_RELEASES.get(plain), name.label or plain
        elif name.day:
            day, label = name.day, label or name.label
        standing += name.standing * (not name.core)
    return Place(tuple(kept), tree, Name("", status, number, day, label, standing))


LATEST, STABLE = (10**6,), (10**6 + 1,)
_NAMED_RELEASES = {"latest": LATEST, "current": STABLE, "stable": STABLE}
"""Where a site has both, `latest` is what is not released yet."""
