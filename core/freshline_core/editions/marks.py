"""All that one document shows of which edition it is, and the keys by which the index finds its kin."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from freshline_core.editions.heads import Said, read_declared
from freshline_core.editions.keys import CLOSE, REFERS, key, release_key
from freshline_core.editions.labels import REVISION, Day, Number, first_date, is_two_years, number_of
from freshline_core.editions.lines import DAYS
from freshline_core.editions.names import OF_ARCHIVES, SURE, UNSURE, Name, Place, Status, read_name, read_place, surest
from freshline_core.editions.notices import is_temporary
from freshline_core.editions.words import any_of, ends_in, fold, gist, has, pattern, without_occasion, words

_EXTENSION = re.compile(r"(?:\.[A-Za-z][A-Za-z\d]{1,4})$")
_PAGE_ID = re.compile(r"(?<=\S) [0-9a-f]{32}$")
"""As Notion exports a page."""
_CODE = re.compile(
    r"(?:[a-z]{2,6}[ _-]){0,2}?[a-z]{2,6}[ _-]?\d{1,6}(?![\d.]\d)(?P<more>(?:[-/]\d{1,3}(?!\d))*)|\d{1,5}(?![\d.]\d)"
)
_SUFFIX = re.compile(r"(?<=\d)[ _-]([A-Za-z\d]{1,3})$")
_LISTED = re.compile(r",| and | und | et | y | en ")
_ENDS_NAME = re.compile(r"$| ?[,(]| and ")
"""After "page" in "the Travel page", but not after "document" in "the Travel document checklist"."""
_MAX_REFERENCES, _MAX_NAME_WORDS, _MAX_REFERENCE_CHARS = 8, 10, 1_000
_ID_DIGITS = (5, *range(7, 13))
"""Six may be a date such as 230401."""
_FIRST_MONTH_OF_TWO_YEARS = 4
"""Few financial or school years begin earlier."""


class Reference(NamedTuple):
    """To another document, as someone wrote it."""

    path: str
    """The words of it all, should it be a path or an id."""
    names: tuple[str, ...]
    """What the document may be called: a sentence does not say where a name ends."""
    marks: Name


@dataclass(frozen=True)
class Marks:
    path: str
    folders: tuple[str, ...]
    name: str
    title: str | None
    """These three are without their marks."""
    tree: tuple[str, ...] | None
    """The folders above its release's, in a manual that keeps each release in a folder."""
    codes: tuple[str, ...]
    status: Status | None
    number: Number | None
    numbered_by: str | None
    label: str | None
    named_day: Day | None
    effective: Day | None
    until: Day | None
    issued: Day | None
    standing: int
    is_rule: bool
    is_guessed: bool
    """Its name may be its own, and only look like another's with a mark."""
    is_titled_as_edition: bool
    is_of_period: bool
    """It is a dated record, or its title has a date or its name a quarter. Unless a rule, it is of that time."""
    replaces: tuple[Reference, ...]
    successors: tuple[Reference, ...]
    instead: tuple[Reference, ...]
    """What a withdrawn document points to."""
    vocabulary: bytes
    """For `twins`. It is stored apart, as it follows from the text alone."""
    # What was stored before a field was added lacks it, so new ones come last and have defaults.
    due: Day | None = None
    """When it is to be reviewed."""
    may_be_model: bool = False
    """Its number may be that of the thing that it is about, as in "Engine V8"."""
    recalls: Day | None = None
    """The latest day that it tells of as past."""
    own_number: Number | None = None
    """That of its name, title or text. Its folder's counts first."""
    covers: Day | None = None
    covers_until: Day | None = None
    """A period that is told above its body, which counts only beside another edition."""
    is_interim: bool = False
    """It holds for that period in the place of the usual one, which then holds again."""
    reverts: bool = False
    """It sends its readers back to an earlier edition."""
    amends: tuple[Day, Day] | None = None
    """From and until when it changes a part of another document. Either may be empty."""
    years: tuple[int, ...] = ()
    """Those that its text mentions."""
    owner: str | None = None
    party: tuple[str, ...] = ()
    """The words of the name of the customer or the person that it was made out for."""
    revised: Day | None = None
    """When it says that it was updated, and not only written."""
    released: Day | None = None
    """Its date of issue, where that is given as such. One that is kept up tells when something else is published."""
    is_personal: bool = False
    """Its `party` is surely a person."""
    is_tentative: bool = False
    """A caption speaks of a draft or a proposal, or nobody has signed it, and nothing says that it was put in force."""
    dated: Day | None = None
    """The latest day on which its margins show that it was written, agreed or begun."""
    starts: Day | None = None
    """The latest from which they seem to say that it applies."""
    touched: Day | None = None
    """When it was last saved, as a wiki stamps it. Of two such stamps, the later is that of an import."""
    is_unsettled: bool = False
    """They say that it was not agreed, or was taken back."""
    is_informal: bool = False
    """It retells what other documents lay down, as an FAQ or a starter's notes do."""
    is_record: bool = False
    is_declared_current: bool = False
    follows: str = ""
    """The clauses of its margins that may tell what it took the place of."""
    seen: Day | None = None
    """The latest in its margins that may be its own, whatever it stands for."""

    @property
    def release(self) -> Number:
        return self.number or () if self.numbered_by == "folder" else ()

    @cached_property
    def day(self) -> Day | None:
        return self.effective or self.named_day or self.issued

    @property
    def hinted_start(self) -> Day:
        """When it may come into effect, if it has no effective date. That counts only beside another edition."""
        return self.covers or self.starts or max(self.named_day or (), self.released or ())

    @property
    def margin_day(self) -> Day | None:
        """It orders no records. A bare year there is too little to leave an edition out, unless it is of its start."""
        return None if self.is_record else self.dated if len(self.dated or ()) > 1 else self.starts

    @property
    def name_marks(self) -> str:
        """The words that were taken out of its name."""
        kept = set(" ".join((*self.folders, self.name)).split())
        return " ".join(word for word in self.path.split() if word not in kept)

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(filter(None, (self.name, self.title, *self.codes)))

    @cached_property
    def keys(self) -> list[int]:
        references = (*self.replaces, *self.successors, *self.instead)
        found = [key("/".join((*self.folders, self.name)), CLOSE), *map(key, sorted(self.names))]
        found += [key(name, REFERS) for each in references for name in each.names]
        if self.tree is not None:
            found.append(release_key(f"{self.tree}", f"{self.release} {self.status and self.status.kind}"))
        return list(dict.fromkeys(found))

    @property
    def is_marked(self) -> bool:
        signs = (
            self.status,
            self.number,
            self.day,
            self.until,
            self.covers,
            self.covers_until,
            self.due,
            self.dated,
            self.is_rule and self.years,
            self.standing,
            self.replaces,
            self.successors,
        )
        return any(signs)


def read_marks(path: str, title: str | None, said: Said, metadata: Mapping[str, Any]) -> Marks:
    """What is declared counts before what the text says, and that before the name. `path` may be an id or a URL."""
    said = said | (declared := read_declared(metadata))
    folders, stem = _parts(path)
    title = said.get("heading") or title
    stem = _without_page_id(stem, title) if path.endswith(".html") else stem
    own, above = fold(f"{stem} / {title or ''}"), fold(" / ".join(folders))
    called = (without_occasion(fold(stem)), title or "", stem, *reversed(folders))
    kind = next(filter(None, map(_kind, called)), said.get("kind"))
    # An "Incident call-out" that says when it was updated is no record of an incident.
    is_kept_up = said.get("revised") and not _may_be_record(own, above)
    is_rule, is_record = kind == "rules", kind == "records" and not is_kept_up
    is_release = has(f"{own} {above}", "releases")
    is_product = bool(said.get("is_product"))
    keeps = {"keeps_dates": is_record or is_product, "keeps_numbers": is_release or is_product}
    titled = read_name(title or "", "title", **keeps)
    name = read_name(_without_revision(stem, title, said), title=titled.core, **keeps)
    if not (name.core or name.number or is_rule):  # A note that is named by its day.
        name = Name(gist(fold(stem)))
    is_of_release = is_release and bool(has(above, "releases") or re.search(r"release|what.?s.?new", own))
    place = read_place(folders, keeps_dates=is_record, keeps_numbers=is_of_release)
    told = Name("", None, tuple(said.get("number", ())) or None, None, said.get("label"))
    numbered = {"folder": place.marks, "name": name, "title": titled, "text": told}
    itself = next((each for each in (name, titled, told) if each.number), told)
    by = next((by for by, each in numbered.items() if each.number), None)
    is_prose = titled.is_guessed and titled.status  # The name only repeats "Paying by bank draft".
    reverts = "reverts" in said and (not said["reverts"] or tuple(said["reverts"]) < (itself.number or ()))
    statuses = [
        _told_status(said, place),
        Status("withdrawn", "its text", is_sure=False) if reverts else None,
        None if is_prose else name.status,
        titled.status,
        _shelved(place.marks.status, own, above),
    ]
    days = {
        field: tuple(said.get(field, ())) or None
        for field in (*DAYS, "recalls", "released", "published", "covers", "covers_until")
    }
    if said.get("is_captioned") and set(name.core.split()) <= set(titled.core.split()):
        days |= {"covers": None, "covers_until": None}  # Nothing in its name says that it is for an occasion.
    is_amendment = has(own, "amendments", "supplements")
    is_memo = "amends" in said and not has(own, "deliberations")
    begins = days["effective"] or days["covers"] or tuple(said.get("amends", ())) or days["issued"] or name.day or ()
    amends = (begins, days["until"] or days["covers_until"] or ()) if is_amendment or is_memo else None
    if is_record:  # Minutes tell when something else takes effect, and later ones replace nothing.
        kept = ["issued"] * bool(name.standing) + ["effective", "until"] * is_amendment
        days = dict.fromkeys(days) | {field: days[field] for field in kept}
    named_day, covered = _named_day(name, titled, place.marks), days["covers"]
    if is_rule and named_day and covered and covered[0] == named_day[0]:  # The text says when that year begins.
        days["effective"] = days["effective"] or covered
    is_controlled = is_rule or told.number or days["effective"] or days["due"] or said.get("approved")
    is_named_enacted = name.standing and has(fold(stem), "enacted") and not has(name.core, "enacted")
    is_enacted = said.get("approved") or days["effective"] or days["until"] or is_named_enacted
    is_unsigned = said.get("is_unsigned") and not has(own, "blank")
    is_denied = said.get("is_unsettled") and not (is_enacted or "replaces" in declared)
    is_refused = said.get("is_refused") and not (said.get("approved") or is_named_enacted)
    is_in_title = titled.number or not title
    codes = (code for each in (stem, title or "") for code in _codes(fold(each), place.folders))
    return Marks(
        path=" ".join(words(fold("/".join((*folders, stem))))),
        folders=place.folders,
        tree=place.tree,
        name=name.core,
        title=titled.core or None,
        codes=tuple(dict.fromkeys(filter(None, (said.get("code"), *codes)))),
        status=None if said.get("is_declared_current") else surest(statuses),
        number=numbered[by].number if by else None,
        numbered_by=by,
        label=numbered[by].label if by else name.label or titled.label or place.marks.label,
        named_day=named_day,
        standing=name.standing + titled.standing + place.marks.standing + bool(said.get("approved")),
        is_rule=is_rule,
        is_guessed=name.is_guessed or bool(place.marks.status and not place.marks.status.is_sure),
        is_titled_as_edition=bool(titled.number or titled.status or (titled.day and not is_record)),
        is_of_period=bool(titled.day or (is_record and name.day) or "q" in (name.label or "")),
        vocabulary=b"",
        effective=days["effective"],
        until=days["until"],
        issued=days["issued"],
        due=days["due"],
        recalls=days["recalls"],
        may_be_model=bool(is_in_title and not is_controlled and re.match(r"v\d", itself.label or "")),
        own_number=itself.number,
        covers=days["covers"],
        covers_until=days["covers_until"],
        is_interim=bool((days["covers_until"] or days["until"]) and said.get("is_interim", is_temporary(own))),
        reverts=reverts,
        owner=said.get("owner"),
        party=tuple(said.get("party") or said.get("holder", []) * ends_in(name.core, "filled")),
        revised=tuple(said.get("revised", ())) or None,
        released=days["released"] or (None if said.get("revised") else days["published"]),
        is_personal=bool(said.get("is_personal")),
        is_tentative=bool((said.get("is_tentative") or is_unsigned) and not is_enacted),
        dated=tuple(said.get("dated", ())) or None,
        starts=None if said.get("is_declared_current") else tuple(said.get("starts", ())) or None,
        touched=tuple(said.get("touched", ())) or None,
        is_unsettled=bool(is_denied or is_refused),
        is_informal=bool(said.get("is_informal")) or has(own, "informal"),
        is_record=is_record,
        is_declared_current=bool(said.get("is_declared_current")),
        seen=tuple(said.get("seen", ())) or None,
        follows=said.get("follows", ""),
        amends=amends,
        years=tuple(said.get("years", ())),
        **{field: _references(said.get(field, []), place.folders) for field in ("replaces", "successors", "instead")},
    )


def _told_status(said: Said, place: Place) -> Status | None:
    """A release's page that says "Deprecated" is about a feature, and no older than the last release's."""
    status = Status(*said["status"]) if said.get("status") else None
    return None if status and place.marks.number and not status.is_sure and status.kind != "draft" else status


def _may_be_record(names: str, folders: str) -> bool:
    """Records are revised too. Only a name without a date, in which a record's word is a subject, shows it is none."""
    return bool(first_date(names)) or has(f"{_practice().sub('', names)} / {folders}", "records")


@cache
def _practice() -> re.Pattern[str]:
    return re.compile(rf"{any_of('records')}[ _-]{any_of('practices')}(?![ _-]*[a-z]{{2}})")


def _shelved(status: Status | None, names: str, folders: str) -> Status | None:
    """ "Visiting the archives", in `Archives`, may be an archive service's own page, so its folder proves nothing."""
    about = set(OF_ARCHIVES.findall(names)).intersection(folders.split(" / "))
    others = " / ".join(each for each in folders.split(" / ") if each not in about)
    return status._replace(is_sure=False) if status and about and not has(others, *SURE, *UNSURE) else status


def _named_day(*names: Name) -> Day | None:
    for name in names:
        if name.day:
            return (*name.day, _FIRST_MONTH_OF_TWO_YEARS) if is_two_years(name.day, name.label or "") else name.day
    return None


def _without_revision(stem: str, title: str | None, said: Said) -> str:
    """Only the text can tell that the end of `WI-112_B` is its revision."""
    found = _SUFFIX.search(stem)
    if not (found and REVISION.fullmatch(last := found[1].lower())) or last in fold(title or "").split():
        return stem
    return stem[: found.start()] if list(number_of(last)) == said.get("number") else stem


def _without_page_id(stem: str, title: str | None) -> str:
    """Confluence exports "Space : Page" as `Page_ID`. Elsewhere the number may be all that tells two things apart."""
    name, _, number = stem.rpartition("_")
    is_id = number.isdigit() and len(number) in _ID_DIGITS and not first_date(number)
    page = gist(fold((title or "").partition(" : ")[2]))
    return name if is_id and page and page == gist(fold(name)) else stem


def _parts(path: str) -> tuple[tuple[str, ...], str]:
    *folders, file = re.findall(r"[^/\\]+", unquote(path) if "://" in path else path) or [path]
    *folders, stem = (_PAGE_ID.sub("", each) for each in (*folders, _EXTENSION.sub("", file)))
    return tuple(folders), stem


@lru_cache(4_096)
def _kind(name: str) -> str | None:
    """An audit policy and a policy on audits are `rules`. A policy audit is one of the `records`."""
    if not has(folded := fold(name), "rules", "records"):
        return None
    for part in pattern("about").split(folded):
        ends = {kind: (it.end(), len(it[0])) for kind in ("rules", "records") for it in pattern(kind).finditer(part)}
        if ends:
            return max(ends, key=ends.__getitem__)
    return None


def _codes(folded: str, folders: tuple[str, ...]) -> Iterator[str]:
    """One that a name begins with, such as `pep 215`. Its number alone names the document within its folder."""
    if not (found := _CODE.match(folded)) or re.search(r"(?<![a-z])v\d", found[0]):
        return
    parts = words(found[0])
    is_of_series = pattern("codes").match(folded) or re.match(r"[a-z]{2,4}-\d{4}-\d+$", found[0])
    if is_of_series or not re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)", found[0]):
        yield from [" ".join(parts)] * (len(parts) > 1)
        yield from [_numbered(folders, parts[-1])] * (not found["more"])


def _numbered(folders: tuple[str, ...], number: str) -> str:
    return f"{'/'.join(folders)}#{number}"


def _references(written: list[str], folders: tuple[str, ...]) -> tuple[Reference, ...]:
    if not written:
        return ()
    # A name may have an "and" in it.
    parts = dict.fromkeys(part.strip(" \"'“”‘’") for each in written for part in (each, *_LISTED.split(each)))
    return tuple(_reference(part, folders) for part in list(filter(None, parts))[:_MAX_REFERENCES])


def _reference(written: str, folders: tuple[str, ...]) -> Reference:
    written = unquote(written[:_MAX_REFERENCE_CHARS])
    is_path = " " not in written or _EXTENSION.search(written)
    stem = _EXTENSION.sub("", posixpath.basename(written.partition("#")[0].rstrip("/"))) if is_path else written
    marks = read_name(stem)
    names = [
        marks.core,
        read_name(stem, keeps_dates=True).core,
        gist(stem),
        *_codes(re.sub(r"^the ", "", stem), folders),
    ]
    names += [_numbered(folders, stem)] * stem.isdigit()  # RFC 2068 is of no year.
    # A name may also end where a small word, a bracket or a mark begins.
    kinds = (each for each in pattern("document").finditer(stem) if _ENDS_NAME.match(stem, each.end()))
    ends = (*pattern("small", "version", "months").finditer(stem), *kinds)
    stops = sorted({each.start() for each in (*ends, *re.finditer(r"[(,\"”’]|(?<!\d)(?:19|20)\d\d", stem))})
    names += [read_name(stem[:stop]).core for stop in stops[:_MAX_NAME_WORDS]]
    path = " ".join(words(_EXTENSION.sub("", written)))
    return Reference(path, tuple(dict.fromkeys(filter(None, names))), marks)
