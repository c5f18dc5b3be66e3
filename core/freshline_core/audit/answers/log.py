"""Reading the answer log: finding answers, and showing what became of what they cited."""

import math
from datetime import datetime
from itertools import chain
from typing import Any

from freshline.api.audit import AnswerPage, AnswerRecord, AnswerSummary, CandidateScores
from freshline.api.search import MAX_QUERY_CHARS, Turn
from freshline_core.audit.outdated.citations import Citations
from freshline_core.clock import NEVER, maybe_datetime, to_datetime, to_us
from freshline_core.freshness.standing import Standing
from freshline_core.ledger.answers import log
from freshline_core.ledger.answers.records import Record, Shown
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import sources_at
from freshline_core.ledger.sql.database import Connection
from freshline_core.ledger.versions import by_number
from freshline_core.ledger.versions.evidence import Hit, hydrate
from freshline_core.query.documents import whole
from freshline_core.query.editions.members import read_marked_versions
from freshline_core.query.gate import Ranked, as_evidence, as_parties, as_withheld, passage_id
from freshline_core.query.messages import Judgement
from freshline_core.text.terms import normalise

load_answer = log.load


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
    period_us = range(to_us(since) if since else 0, to_us(until) if until else NEVER)
    with ledger.database.read() as connection:
        number = (by_number.number_of(connection, tenant, ledger.document_key(tenant, *cited)) or 0) if cited else None
        records, next_cursor = log.newest(ledger, tenant, number, period_us, cursor, limit)
        citations = Citations(ledger, connection, tenant)
        return AnswerPage(answers=[_summary(citations, record) for record in records], next_cursor=next_cursor)


def full_record(ledger: Ledger, record: Record) -> AnswerRecord:
    body, asked, settings = record.body, record.asked or {}, record.settings
    with ledger.database.read() as connection:
        summary = _summary(Citations(ledger, connection, record.tenant), record)
        candidates = _candidates(connection, record)
        known = sources_at(connection, record.tenant, record.position or 0, {})
    touched = [known[name] for name in body.get("sources", ()) if name in known]
    served = _ranked(ledger, record, record.served)
    return AnswerRecord(
        **dict(summary),
        **{name: body[name] for name in ("request_id", "trace_id", "versions", "stages", "degraded")},
        answer=asked.get("answer"),
        dropped=asked.get("dropped", []),
        history=_history(asked),
        resolved_query=asked.get("resolved"),
        normalised_query=summary.query and normalise(summary.query),
        request={"filters": asked.get("filters"), "cursor": asked.get("cursor"), **settings},
        ledger=body.get("ledger"),
        shards=body.get("shards", {}),
        now=to_datetime(settings["now_us"]),
        policies={source.name: source.policy.model_dump() for source in touched},
        watermarks={source.name: maybe_datetime(source.watermark_us) for source in touched},
        timings_ms=body["timings_ms"],
        reason=body["reason"] or asked.get("reason"),
        candidates=candidates,
        evidence=[*map(as_evidence, served)],
        withheld=[as_withheld(each, body["kind"] == "listing") for each in _ranked(ledger, record, record.withheld)],
        disagreements=as_parties(body.get("disagreements", ()), served),
    )


def _history(asked: dict[str, Any]) -> list[Turn]:
    turns = [Turn(role="user", content=each[:MAX_QUERY_CHARS]) for each in asked.get("history", ())]
    for place, reply in asked.get("replies", ()):
        turns.insert(place, Turn(role="assistant", content=reply))
    return turns


def _ranked(ledger: Ledger, record: Record, shown: list[Shown]) -> list[Ranked]:
    hits = hydrate(ledger, record.tenant, [(each.passage, each.version) for each in shown])
    if record.is_whole_document:
        hits = [hit and whole(ledger, record.tenant, hit) for hit in hits]
    copies = {passage: documents for passage, *documents in record.body.get("copies", ())}
    others = [*filter(None, (each[1] for each in record.editions.values())), *chain.from_iterable(copies.values())]
    with ledger.database.read() as connection:
        names = by_number.names(connection, record.tenant, others)
    marked = read_marked_versions(ledger, record.tenant, {each.version for each in shown})
    labels = {each.member.version: each.member.marks.label for each in marked}

    def name(number: int | None) -> tuple[int, str, str] | None:
        return (number, named.source, named.id) if number and (named := names.get(number)) and named.id else None

    def as_shown(hit: Hit) -> Hit:
        named = filter(None, map(name, copies.get(hit.passage, ())))
        return hit.as_known_to(record.settings["principals"])._replace(copies=tuple(named))

    def edition(each: Shown) -> Judgement:
        state, number, because = record.editions.get(each.passage, ["current", None, None])
        return Judgement(state, labels.get(each.version), name(number), because)

    pairs = zip(shown, hits, strict=True)
    return [Ranked(as_shown(hit), each.score, Standing(*each.standing), edition(each)) for each, hit in pairs if hit]


def _summary(citations: Citations, record: Record) -> AnswerSummary:
    body, settings = record.body, record.settings
    return AnswerSummary(
        answer_id=record.id,
        generated_at=to_datetime(record.time_us),
        as_of=to_datetime(settings["now_us"]) if settings["is_past"] else None,
        kind=body["kind"],
        query=record.asked["query"] if record.asked else None,
        status=body["status"],
        token_id=body["token_id"],
        token_name=body.get("token_name"),
        person=body["token_id"].partition("#")[2] or None,
        principals=settings["principals"],
        citations=citations.of(record),
    )


def _candidates(connection: Connection, record: Record) -> list[CandidateScores]:
    leaders = record.body.get("leaders", ())
    kept = by_number.kept(connection, record.tenant, (each[0] for each in leaders))
    names = by_number.names(connection, record.tenant, (each.document for each in kept.values()))
    candidates = []
    for number, lexical, dense, fused, rerank in leaders:
        passage = kept.get(number)
        named = names.get(passage.document) if passage else None
        candidates.append(
            CandidateScores(
                source=named.source if named else None,
                id=named.id if named else None,
                passage_id=passage_id(passage.identity) if passage else None,
                lexical=lexical,
                dense=None if dense is None or math.isnan(dense) else dense,
                fused=fused,
                rerank=rerank,
            )
        )
    return candidates
