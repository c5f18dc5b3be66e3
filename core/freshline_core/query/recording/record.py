"""What is kept of each response: all that replay needs, with documents named only by number."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from freshline.api.search import Turn
from freshline_core import ranking
from freshline_core.ledger.answers.records import LEADERS, Record, gaps_of
from freshline_core.query.conversation import Conversation
from freshline_core.query.gate import Ranked, disagreements
from freshline_core.query.messages import SCORED, Query, Retrieval
from freshline_core.query.recording.assistant_turns import AssistantTurns
from freshline_core.query.run import Run

Kind = Literal["search", "answer", "listing", "document", "changes"]

REDACTED = "[redacted]"
_NOT_SETTINGS = (
    *("tenant", "text", "conversation", "filters", "cursor", "named_sources"),
    *("deadline_us", "pinned", "is_for_answer"),
)
_SETTINGS = [field.name for field in fields(Query) if field.name not in _NOT_SETTINGS]


@dataclass(frozen=True)
class Origin:
    token_id: str
    request_id: str | None = None
    trace_id: str | None = None
    token_name: str | None = None


@cache
def code_digest() -> str:
    """Of this package's source and data, so that no change to the ranking depends on someone raising a version."""
    digest = hashlib.blake2b(digest_size=4)
    for file in sorted(Path(__file__).parents[2].rglob("*")):
        if file.suffix in (".py", ".json", ".yaml"):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def asked_in(run: Run, redactions: Sequence[re.Pattern[str]]) -> dict[str, Any]:
    """The part that may quote a document."""
    said: dict[str, Any] = {"query": run.query.text, "filters": run.query.filters}
    replies: list[tuple[int, str]] = []
    if talk := run.query.conversation:
        said |= {"query": talk.typed, "history": talk.asked, "resolved": run.query.text}
        assistant_turns = AssistantTurns(talk, run.decision)
        # Only a generator reads these, and what it made of them is `resolved`. So a replay needs none of them.
        replies = [
            (place, assistant_turns.kept(_redacted(each.content, redactions), REDACTED))
            for place, each in enumerate(talk.turns)
            if each.role == "assistant"
        ]
    borrowed = assistant_turns.borrowed(run.query.text or "") if replies else []
    asked = dict(_redacted(said, redactions))
    if borrowed:
        asked["resolved"] = _redacted(asked["resolved"], borrowed)
    if talk and run.query.text != talk.typed:
        # It has their words without the context by which a pattern knows them.
        turns = [talk.typed, *(each.content for each in talk.turns)]
        if any(pattern.search(each) for pattern in redactions for each in turns):
            asked["resolved"] = REDACTED
    asked |= {"cursor": run.query.cursor, "redacted": asked != said}
    if run.decision.status == "no-relevant-evidence" and not asked["redacted"]:
        asked["reason"] = run.decision.reason  # It may quote the query or a filter, in pieces that no pattern knows.
    if replies:
        asked["replies"] = replies
    redactions = [*redactions, *borrowed]  # An answer may repeat its question.
    if answer := run.answer:
        asked["answer"] = answer.model_dump(mode="json") | {"text": _redacted(answer.text, redactions)}
    if run.dropped:
        asked["dropped"] = [each.model_dump() | {"text": _redacted(each.text, redactions)} for each in run.dropped]
    return asked


def body_of(run: Run, kind: Kind, origin: Origin, ledger_id: str) -> dict[str, Any]:
    found, decision = run.found, run.decision
    cited = [each.number - 1 for each in run.answer.citations] if run.answer else []
    body: dict[str, Any] = {
        "kind": kind,
        **vars(origin),
        "settings": {name: getattr(run.query, name) for name in _SETTINGS},
        "status": decision.status,
        "reason": None if decision.status == "no-relevant-evidence" else decision.reason,  # That one is sealed.
        "stages": run.stages,
        "degraded": run.degraded,
        "timings_ms": run.timings_ms,
        "served": [*map(_shown, decision.served)],
        "withheld": [*map(_shown, decision.withheld)],
        "cited": cited if kind == "answer" else None,
        "versions": {"ranker": ranking.VERSION, "code": code_digest(), "generator": run.generator},
    }
    if run.is_begun:
        body["continues"] = True
    if editions := [_edition(it) for it in decision.served if it.edition.state != "current" or it.edition.because]:
        body["editions"] = editions
    if copies := [[hit.passage, *(each[0] for each in hit.copies)] for hit, *_ in decision.served if hit.copies]:
        body["copies"] = copies
    if pairs := disagreements(found, decision.served):
        body["disagreements"] = [[decision.served[each.number - 1].hit.passage for each in pair] for pair in pairs]
    named = {each[2] for each in editions} - {None, *(it.hit.document for it in decision.served)}
    if named and (run.answer or run.dropped):
        body["named"] = sorted(named)  # Its text may give the id of the one in force.
    if found:
        body["versions"] |= {"embedder": found.model, "embedder_digest": found.model_version}
        opinions = dict(zip(ranking.RERANKERS, run.opinions, strict=False))
        for role, opinion in opinions.items():
            body["versions"] |= {role: opinion.model.name, f"{role}_digest": opinion.model.version}
        body |= {
            "ledger": {"ledger_id": ledger_id, "position": found.position, "hash": found.hash},
            "sources": list(found.sources),
            "shards": found.shards,
            "depths": {role: len(opinion.logits) for role, opinion in opinions.items()},
            "refetched": list(run.refetched.items()),
            **_candidates(found, run.reranked),
        }
    return body


def query_of(record: Record, **changed: Any) -> Query | None:
    """The query again, unless it was erased or redacted."""
    asked, settings = record.asked, record.settings
    if asked is None or asked["redacted"]:
        return None
    known = {name: settings[name] for name in _SETTINGS if name in settings}
    known |= {"filters": asked["filters"], "cursor": asked.get("cursor") or settings.get("cursor")}
    if "history" in asked:
        turns = [Turn(role="user", content=each) for each in asked["history"]]
        known["conversation"] = Conversation(asked["query"], turns, is_recorded=True)
    return Query(record.tenant, asked.get("resolved", asked["query"]), **known | changed)


def _shown(ranked: Ranked) -> list[Any]:
    hit, score, stands, _ = ranked
    standing = [*stands._replace(staleness_s=round(stands.staleness_s, 3))]
    return [hit.passage, hit.version, hit.document, hit.source, hit.revision, score, standing]


def _edition(ranked: Ranked) -> list[Any]:
    state, _, in_force, because, _ = ranked.edition
    return [ranked.hit.passage, state, in_force and in_force[0], because]


def _candidates(found: Retrieval, reranked: Sequence[float]) -> dict[str, Any]:
    """All are kept: a quantised index chose them, and after a compaction it could choose others."""
    scored = np.frombuffer(found.scored, SCORED)
    by_passage = {hit.passage: round(score, 2) for hit, score in zip(found.hits, reranked, strict=False)}
    leaders = [
        [passage, round(lexical, 2), round(dense, 3), round(float(ranking.score_of(fused)), 3), by_passage.get(passage)]
        for passage, lexical, dense, fused in scored[:LEADERS].tolist()
    ]
    return {"leaders": leaders, "gaps": gaps_of(scored["passage"].tolist())}


def _redacted(value: Any, redactions: Sequence[re.Pattern[str]]) -> Any:
    if not redactions:
        return value
    if isinstance(value, dict):
        return {key: _redacted(inner, redactions) for key, inner in value.items()}
    if isinstance(value, list):
        return [_redacted(inner, redactions) for inner in value]
    if isinstance(value, str):
        for pattern in redactions:
            value = pattern.sub(REDACTED, value)
    return value
