"""Dates each claim and cites it. Both kinds of answer pass through here, so neither can leave a claim undated."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from freshline.api.search import Answer, Citation, Evidence
from freshline_core.editions.rivals import DOUBTED
from freshline_core.text.languages import guess_language

BRACKETED_NUMBER = re.compile(r"[\[［【]([^\[\]［］【】\d]{0,40}+\d[^\[\]［］【】]{0,80}+)[\]］】]")
"""Anything that a reader could take for a citation."""
_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)


class Claim(NamedTuple):
    text: str
    numbers: tuple[int, ...]
    """The places of its evidence in the response, from 1."""
    place: str | None = None
    """The headings that a quotation stands under."""
    name: str | None = None
    """Of its edition, where the answer quotes several."""
    remark: str | None = None
    """One of `_Phrases.editions`, beside what its state calls for."""
    revised_at: datetime | None = None
    formerly: str | None = None
    """When an edit wrote it, and what that replaced, if the caller may know."""
    is_unsure: bool = False


class _Phrases(NamedTuple):
    quoted: str
    also: str
    place: str
    reported: str
    stale: str
    update_pending: str
    changed: str
    named: str
    editions: dict[str, str]
    in_force: str
    revised: str
    formerly: str
    unsure: str
    unanswered: str


_ENGLISH = _Phrases(
    quoted="When last observed at {time:%H:%M} UTC on {time:%Y-%m-%d}, {place}the source said: “{text}”",
    also="Also, {place}it said: “{text}”",
    unsure="This may not be the answer. ",
    unanswered="No answer was found to “{}”.",
    place="under “{}”, ",
    reported="As last observed at {time:%H:%M} UTC on {time:%Y-%m-%d}: {text}",
    stale="This may be out of date, as the source has not been confirmed recently. ",
    update_pending="This may have changed, as a newer revision is not searchable yet. ",
    changed=" (last changed on {})",
    named="In {}: ",
    editions={
        "superseded": "This edition has been superseded. ",
        "withdrawn": "This document has been withdrawn or archived, and may no longer hold. ",
        "draft": "This is a draft, and is not in force. ",
        "future": "This edition is not in force yet. ",
        "behind": "This passage repeats text that has since been replaced. ",
        "disagrees": "Another document disagrees, and it is not known which is in force. ",
        "doubted": "A later document says otherwise, and may have replaced this. ",
        "later": "This is from the later document. ",
        "added": "This is new. ",
        "unchanged": "This is the same in the editions that were compared. ",
        "removed": "This was taken out afterwards. ",
    },
    revised="This passage changed on {time:%Y-%m-%d} at {time:%H:%M} UTC. ",
    formerly="Before that it read “{}”. ",
    in_force="The one in force is {}. ",
)
_CHINESE = _Phrases(
    quoted="最后一次观测于 {time:%Y-%m-%d %H:%M} UTC，当时来源{place}写道：“{text}”",
    also="另外，来源{place}写道：“{text}”",
    unsure="以下内容未必是答案。",
    unanswered="未找到“{}”的答案。",
    place="在“{}”下",
    reported="截至最后一次观测（{time:%Y-%m-%d %H:%M} UTC）：{text}",
    stale="来源近期未经确认，以下内容可能已过时。",
    update_pending="已有较新的修订尚未收录，以下内容可能已变更。",
    changed="（最后修改于 {}）",
    named="在 {} 中：",
    editions={
        "superseded": "此版本已被取代。",
        "withdrawn": "此文件已废止或归档，内容可能不再适用。",
        "draft": "这是草稿，尚未生效。",
        "future": "此版本尚未生效。",
        "behind": "此段落沿用了已被替换的内容。",
        "disagrees": "另一份文件的说法不同，无法确定哪一份有效。",
        "doubted": "一份较新的文件说法不同，可能已取代以下内容。",
        "later": "以下内容出自较新的文件。",
        "added": "以下为新增内容。",
        "unchanged": "以下内容在所比较的版本中没有变化。",
        "removed": "以下内容其后被删除。",
    },
    revised="此段落于 {time:%Y-%m-%d %H:%M} UTC 修改。",
    formerly="此前的内容为“{}”。",
    in_force="现行文件为 {}。",
)


def without_citation_marks(text: str) -> str:
    """A document's own `[3]` becomes `⟦3⟧`. Code that is marked as code stays as it is, to be copied."""
    return "".join(part if number % 2 else _without_marks(part) for number, part in enumerate(_CODE.split(text)))


def _without_marks(text: str) -> str:
    replaced = 1
    while replaced:  # Brackets nest.
        text, replaced = BRACKETED_NUMBER.subn(r"⟦\1⟧", text)
    return text


def compose(
    question: str, claims: Sequence[Claim], evidence: Sequence[Evidence], generator: str, *, quoted: bool
) -> Answer:
    phrases = _phrases_for(question)
    numbers = sorted({number for claim in claims for number in claim.numbers})
    citations = [_citation(number, evidence[number - 1]) for number in numbers]
    pairs = zip(claims, [None, *claims], strict=False)
    return Answer(
        text="\n".join(_dated(claim, before, evidence, phrases, quoted) for claim, before in pairs),
        citations=citations,
        holds_as_of=min(citation.confirmed_at for citation in citations),
        generator=generator,
    )


def unanswered(question: str, part: str) -> str:
    return _phrases_for(question).unanswered.format(without_citation_marks(part))


def _phrases_for(question: str) -> _Phrases:
    return _CHINESE if guess_language(question) == "zh" else _ENGLISH


def _minute(claim: Claim, evidence: Sequence[Evidence]) -> datetime:
    """A claim that rests on several passages is only as fresh as the least fresh of them."""
    time = min(evidence[number - 1].freshness.confirmed_at for number in claim.numbers)
    return time.astimezone(UTC).replace(second=0, microsecond=0)


def _last_changed(claim: Claim, evidence: Sequence[Evidence]) -> str:
    changed_at = evidence[claim.numbers[0] - 1].freshness.changed_at if len(claim.numbers) == 1 else None
    return (changed_at or "")[:10]


def _dated(claim: Claim, before: Claim | None, evidence: Sequence[Evidence], phrases: _Phrases, quoted: bool) -> str:
    """A quotation does not repeat the times of the one before, unless the two are set against each other."""
    freshness = [evidence[number - 1].freshness for number in claim.numbers]
    caveat = ""
    if any(each.update_pending for each in freshness):
        caveat = phrases.update_pending
    elif any(each.state == "stale" for each in freshness):
        caveat = phrases.stale
    caveat += phrases.unsure * claim.is_unsure
    if _in_doubt(claim, evidence) - (_in_doubt(before, evidence) if before and not claim.name else set()):
        caveat += phrases.editions["doubted"]
    time = _minute(claim, evidence)
    place = phrases.place.format(without_citation_marks(claim.place)) if claim.place else ""
    is_continued = before and not claim.name and _minute(before, evidence) == time
    wording = phrases.reported if not quoted else phrases.also if is_continued else phrases.quoted
    statement = wording.format(time=time, place=place, text=without_citation_marks(claim.text))
    day = _last_changed(claim, evidence)
    if day and not (quoted and before and is_continued and day == _last_changed(before, evidence)):
        statement += phrases.changed.format(day)
    return f"{caveat}{_of_edition(claim, evidence, phrases)}{statement} " + "".join(
        f"[{number}]" for number in claim.numbers
    )


def _in_doubt(claim: Claim, evidence: Sequence[Evidence]) -> set[tuple[str, str]]:
    """The documents of its evidence that a later one may have replaced."""
    cited = (evidence[number - 1] for number in claim.numbers)
    return {(each.source, each.id) for each in cited if each.edition.because == DOUBTED}


def _of_edition(claim: Claim, evidence: Sequence[Evidence], phrases: _Phrases) -> str:
    editions = (evidence[number - 1].edition for number in claim.numbers)
    words = phrases.editions.get(claim.remark or "", "")
    if edition := next((each for each in editions if each.state != "current"), None):
        words += phrases.editions[edition.state]
        if edition.in_force and not claim.name:
            words += phrases.in_force.format(without_citation_marks(edition.in_force.id))
    if claim.revised_at:
        words += phrases.revised.format(time=claim.revised_at)
        words += phrases.formerly.format(without_citation_marks(claim.formerly)) if claim.formerly else ""
    return words + (phrases.named.format(without_citation_marks(claim.name)) if claim.name else "")


def name_of(passage: Evidence) -> str:
    """What tells it from another edition."""
    name, label = passage.uri or passage.id, passage.edition.label
    return name if not label or label in name.casefold() else f"{name} ({label})"


def _citation(number: int, cited: Evidence) -> Citation:
    return Citation(
        number=number,
        source=cited.source,
        id=cited.id,
        revision=cited.revision,
        passage_id=cited.passage_id,
        confirmed_at=cited.freshness.confirmed_at,
        changed_at=cited.freshness.changed_at,
    )
