"""Dates each claim and cites it. Both kinds of answer pass through here, so neither can leave a claim undated."""

import re
from collections.abc import Sequence
from datetime import UTC
from typing import NamedTuple

from freshline.api.search import Answer, Citation, Evidence
from freshline.text.languages import guess_language

BRACKETED_NUMBER = re.compile(r"[\[［【]([^\[\]［］【】\d]{0,40}+\d[^\[\]［］【】]{0,80}+)[\]］】]")
"""Anything that a reader could take for a citation."""
_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)


class Claim(NamedTuple):
    text: str
    numbers: tuple[int, ...]
    """The places of its evidence in the response, from 1."""
    place: str | None = None
    """The headings that a quotation stands under."""


class _Phrases(NamedTuple):
    quoted: str
    place: str
    reported: str
    stale: str
    update_pending: str


_ENGLISH = _Phrases(
    quoted="When last observed at {time:%H:%M} UTC on {time:%Y-%m-%d}, {place}the source said: “{text}”",
    place="under “{}”, ",
    reported="As last observed at {time:%H:%M} UTC on {time:%Y-%m-%d}: {text}",
    stale="This may be out of date, as the source has not been confirmed recently. ",
    update_pending="This may have changed, as a newer revision is not searchable yet. ",
)
_CHINESE = _Phrases(
    quoted="最后一次观测于 {time:%Y-%m-%d %H:%M} UTC，当时来源{place}写道：“{text}”",
    place="在“{}”下",
    reported="截至最后一次观测（{time:%Y-%m-%d %H:%M} UTC）：{text}",
    stale="来源近期未经确认，以下内容可能已过时。",
    update_pending="已有较新的修订尚未收录，以下内容可能已变更。",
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
    phrases = _CHINESE if guess_language(question) == "zh" else _ENGLISH
    numbers = sorted({number for claim in claims for number in claim.numbers})
    citations = [_citation(number, evidence[number - 1]) for number in numbers]
    return Answer(
        text="\n".join(_dated(claim, evidence, phrases, quoted) for claim in claims),
        citations=citations,
        holds_as_of=min(citation.confirmed_at for citation in citations),
        generator=generator,
    )


def _dated(claim: Claim, evidence: Sequence[Evidence], phrases: _Phrases, quoted: bool) -> str:
    """A claim that rests on several passages is only as fresh as the least fresh of them."""
    freshness = [evidence[number - 1].freshness for number in claim.numbers]
    caveat = ""
    if any(each.update_pending for each in freshness):
        caveat = phrases.update_pending
    elif any(each.state == "stale" for each in freshness):
        caveat = phrases.stale
    time = min(each.confirmed_at for each in freshness).astimezone(UTC)
    place = phrases.place.format(without_citation_marks(claim.place)) if claim.place else ""
    wording = phrases.quoted if quoted else phrases.reported
    statement = wording.format(time=time, place=place, text=without_citation_marks(claim.text))
    return f"{caveat}{statement} " + "".join(f"[{number}]" for number in claim.numbers)


def _citation(number: int, cited: Evidence) -> Citation:
    return Citation(
        number=number,
        source=cited.source,
        id=cited.id,
        revision=cited.revision,
        passage_id=cited.passage_id,
        confirmed_at=cited.freshness.confirmed_at,
    )
