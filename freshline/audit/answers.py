"""Reading the answer log: finding answers, and showing what became of what they cited."""

import base64
import math
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import numpy as np
import orjson
import sqlalchemy as sa

from freshline.api.audit import AnswerPage, AnswerRecord, AnswerSummary, CandidateScores, CitationFate, LaterEvent
from freshline.clock import NEVER, maybe_datetime, to_datetime, to_us
from freshline.errors import NotFound
from freshline.freshness.standing import Standing
from freshline.ledger.database import Row, among, each_among
from freshline.ledger.evidence import hydrate
from freshline.ledger.ledger import Ledger
from freshline.ledger.schema import answers, citations, documents, events, passages
from freshline.ledger.sources import sources_at
from freshline.query.gate import Ranked, as_evidence, as_withheld, passage_id
from freshline.query.messages import SCORED

Fate = Literal["current", "corrected", "access-changed", "deleted", "erased"]
_FATES: dict[str, Fate] = {
    "committed": "corrected",
    "access-changed": "access-changed",
    "hidden": "access-changed",
    "tombstone": "deleted",
    "erased": "erased",
}
_LATER_EVENTS = 10


@dataclass(frozen=True)
class Stored:
    tenant: str
    id: str
    time_us: int
    body: dict[str, Any]
    asked: dict[str, Any] | None
    """`None` once a document that the answer cited has been erased."""

    @classmethod
    def of(cls, row: Row) -> "Stored":
        return cls(row.tenant, row.id, row.time_us, orjson.loads(row.body), row.asked and orjson.loads(row.asked))

    @property
    def scored(self) -> np.ndarray:
        return np.frombuffer(base64.b64decode(self.body.get("candidates", "")), SCORED)


def load_answer(ledger: Ledger, tenant: str, answer_id: str) -> Stored:
    with ledger.answers.read() as connection:
        row = connection.execute(
            sa.select(answers).where(answers.c.tenant == tenant, answers.c.id == answer_id)
        ).first()
    if row is None:
        raise NotFound("there is no such answer, or it is past its retention period")
    return Stored.of(row)


def find_answers(
    ledger: Ledger,
    tenant: str,
    cited: tuple[str, str] | None,
    since: datetime | None = None,
    until: datetime | None = None,
    cursor: int | None = None,
    limit: int = 50,
) -> AnswerPage:
    """Newest first. `cited` is a source and an id."""
    time_us = answers.c.time_us
    period = (time_us >= (to_us(since) if since else 0), time_us < (to_us(until) if until else NEVER))
    query, position = sa.select(answers).where(answers.c.tenant == tenant, *period), answers.c.position
    if cited:
        key = ledger.document_key(tenant, *cited)
        with ledger.database.read() as connection:
            this = (documents.c.tenant == tenant, documents.c.key == key)
            number = connection.scalar(sa.select(documents.c.number).where(*this))
        position = citations.c.position
        query = query.where(citations.c.tenant == tenant, citations.c.document == (number or 0))
        query = query.where(position == answers.c.position)
    with ledger.answers.read() as connection:
        rows = connection.execute(
            query.where(position < (cursor or NEVER)).order_by(position.desc()).limit(limit + 1)
        ).all()
    with ledger.database.read() as connection:
        page = [_summary(connection, Stored.of(row)) for row in rows[:limit]]
    return AnswerPage(answers=page, next_cursor=rows[limit - 1].position if len(rows) > limit else None)


def full_record(ledger: Ledger, stored: Stored) -> AnswerRecord:
    body, asked = stored.body, stored.asked or {}
    with ledger.database.read() as connection:
        summary, candidates = _summary(connection, stored), _candidates(connection, stored)
        position = body["ledger"]["position"] if "ledger" in body else 0
        known = sources_at(connection, stored.tenant, position, {})
    touched = body.get("sources", {})
    return AnswerRecord(
        **dict(summary),
        **{name: body[name] for name in ("token_id", "request_id", "trace_id", "versions", "stages", "degraded")},
        normalised_query=asked.get("normalised"),
        request={**body["settings"], "filters": asked.get("filters")},
        principals=body["settings"]["principals"],
        ledger=body.get("ledger"),
        now=to_datetime(body["settings"]["now_us"]),
        policies={name: known[name].policy.model_dump() for name in touched},
        watermarks={name: maybe_datetime(watermark_us) for name, (_, watermark_us) in touched.items()},
        timings_ms=body["timings_ms"],
        reason=body["reason"],
        candidates=candidates,
        evidence=[*map(as_evidence, _ranked(ledger, stored, "served"))],
        withheld=[*map(as_withheld, _ranked(ledger, stored, "withheld"))],
    )


def _ranked(ledger: Ledger, stored: Stored, part: str) -> list[Ranked]:
    cited = stored.body[part]
    hits = hydrate(ledger, stored.tenant, [(each["passage"], each["version"]) for each in cited])
    return [
        Ranked(hit, each["score"], Standing(*each["standing"])) for each, hit in zip(cited, hits, strict=True) if hit
    ]


def _summary(connection: sa.Connection, stored: Stored) -> AnswerSummary:
    cited = {each["document"]: each for each in stored.body["served"]}
    named = sa.select(documents.c.number, documents.c.id).where(documents.c.tenant == stored.tenant)
    ids = {row.number: row.id for row in each_among(connection, named.where(among(documents.c.number)), cited)}
    return AnswerSummary(
        answer_id=stored.id,
        generated_at=to_datetime(stored.time_us),
        query=stored.asked["query"] if stored.asked else None,
        status=stored.body["status"],
        citations=[_fate(connection, stored, each, ids.get(number)) for number, each in cited.items()],
    )


_LATER = sa.select(events.c.kind, events.c.time_us, events.c.body).where(
    events.c.tenant == sa.bindparam("tenant"),
    events.c.document == sa.bindparam("key"),
    events.c.position > sa.bindparam("position"),
    events.c.kind.in_(list(_FATES)),
)
_FIRST_LATER = _LATER.order_by(events.c.position).limit(_LATER_EVENTS)
_LAST_LATER = _LATER.where(events.c.kind.in_(["committed", "tombstone"])).order_by(events.c.position.desc()).limit(1)


def _fate(connection: sa.Connection, stored: Stored, cited: dict[str, Any], id: str | None) -> CitationFate:
    bound = {"tenant": stored.tenant, "key": cited["key"], "position": stored.body["ledger"]["position"]}
    rows = [row for row in connection.execute(_FIRST_LATER, bound) if id is not None or row.kind == "erased"]
    last = rows and (connection.execute(_LAST_LATER, bound).first() or rows[-1])
    fate: Fate = "erased" if id is None else _FATES[last.kind] if last else "current"
    later = [
        LaterEvent(kind=kind, at=to_datetime(time_us), revision=orjson.loads(body).get("revision"))
        for kind, time_us, body in rows
    ]
    return CitationFate(source=cited["source"], id=id, revision=cited["revision"], fate=fate, later=later)


def _candidates(connection: sa.Connection, stored: Stored) -> list[CandidateScores]:
    scored, reranked = stored.scored.tolist(), dict(stored.body.get("reranked", ()))
    its_document = sa.and_(documents.c.tenant == passages.c.tenant, documents.c.number == passages.c.document)
    query = (
        sa.select(passages.c.number, documents.c.source, documents.c.id, passages.c.identity)
        .outerjoin(documents, its_document)
        .where(passages.c.tenant == stored.tenant, among(passages.c.number))
    )
    names = {row.number: row for row in each_among(connection, query, (each[0] for each in scored))}
    return [
        CandidateScores(
            source=names[number].source if number in names else None,
            id=names[number].id if number in names else None,
            passage_id=passage_id(names[number].identity) if number in names else None,
            lexical=lexical,
            dense=None if math.isnan(dense) else dense,
            fused=fused,
            rerank=reranked.get(number),
        )
        for number, lexical, dense, fused in scored
    ]
