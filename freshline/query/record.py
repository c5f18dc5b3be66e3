"""What is kept of each response: all that replay needs, with documents named only by number."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from freshline import ranking
from freshline.query.answer_log import Entry
from freshline.query.gate import Ranked
from freshline.query.run import Run
from freshline.text.terms import normalise

REDACTED = "[redacted]"
QUERY_SETTINGS = (
    "principals", "now_us", "sources", "k", "max_per_document", "rerank", "min_relevance", "max_staleness_s",
    "valid_at_us", "cursor", "is_past",
)  # fmt: skip


@dataclass(frozen=True)
class Origin:
    token_id: str
    request_id: str | None = None
    trace_id: str | None = None


def entry_of(
    run: Run,
    origin: Origin,
    answer_id: str,
    time_us: int,
    ledger_id: str,
    redactions: Sequence[re.Pattern[str]],
) -> Entry:
    query, found, decision = run.query, run.found, run.decision
    said = {"query": query.text, "filters": query.filters}
    asked = _redacted(said, redactions)
    asked |= {
        "redacted": asked != said,
        "normalised": asked["query"] and _redacted(normalise(asked["query"]), redactions),
    }
    body: dict[str, Any] = {
        **vars(origin),
        "settings": {name: getattr(query, name) for name in QUERY_SETTINGS},
        "status": decision.status,
        "reason": None if decision.status == "no-relevant-evidence" else decision.reason,  # That may quote a filter.
        "stages": run.stages,
        "degraded": run.degraded,
        "timings_ms": run.timings_ms,
        "served": [_citation(each) for each in decision.served],
        "withheld": [_citation(each) for each in decision.withheld],
        "versions": {"ranker": ranking.VERSION, "generator": run.generator},
    }
    if found:
        body["versions"] |= {"embedder": found.model, "embedder_digest": found.model_version}
        if (reranker := run.reranker) and run.reranked:
            body["versions"] |= {"reranker": reranker.name, "reranker_digest": reranker.version}
        body |= {
            "ledger": {"ledger_id": ledger_id, "position": found.position, "hash": found.hash},
            "sources": {name: [terms.position, terms.watermark_us] for name, terms in found.sources.items()},
            "candidates": base64.b64encode(found.scored).decode(),
            "approximate": found.approximate,
            "reranked": [[hit.passage, score] for hit, score in zip(found.hits, run.reranked, strict=False)],
            "refetched": list(run.refetched.items()),
        }
    return Entry.of(query.tenant, answer_id, time_us, body, asked, {each.hit.document for each in decision.served})


def _citation(ranked: Ranked) -> dict[str, Any]:
    hit = ranked.hit
    names = {"passage": hit.passage, "version": hit.version, "document": hit.document, "key": hit.key}
    return names | {
        "source": hit.source,
        "revision": hit.revision,
        "score": ranked.score,
        "standing": [*ranked.standing],
    }


def _redacted(value: Any, redactions: Sequence[re.Pattern[str]]) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(inner, redactions) for key, inner in value.items()}
    if isinstance(value, list):
        return [_redacted(inner, redactions) for inner in value]
    if isinstance(value, str):
        for pattern in redactions:
            value = pattern.sub(REDACTED, value)
    return value
