"""Computes a recorded answer again, from the ledger as it stood, and compares the evidence and its freshness."""

import asyncio
from dataclasses import replace

from freshline.api.audit import Replay
from freshline.errors import Invalid
from freshline_core.audit.outdated.changes import replay_changes
from freshline_core.config import is_hosted
from freshline_core.freshness.standing import Standing
from freshline_core.ledger.answers import log
from freshline_core.ledger.answers.records import Record, Shown
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.versions import by_number
from freshline_core.query.gate import Decision, Ranked, as_evidence
from freshline_core.query.messages import Pinned, Query
from freshline_core.query.recording.record import code_digest, query_of
from freshline_core.query.searcher import Searcher
from freshline_core.ranking import RERANKERS

_NO_TIME, _NOT_SEARCHED = "the budget ran out before any stage ran", "nothing was searched for"

Judged = dict[tuple[int, int], tuple[object, ...]]
"""The freshness of each passage and version, in the response's order."""


async def replay(ledger: Ledger, searcher: Searcher, record: Record) -> Replay:
    body, position = record.body, record.position
    if position is None:
        return Replay(identical=None, missing=[_NOT_SEARCHED if body["status"] == "no-relevant-evidence" else _NO_TIME])
    if body["kind"] == "changes":
        return await replay_changes(ledger, searcher, record, position)
    versions, dense = body["versions"], "dense" in body["stages"]
    missing, has_erasure, nominees = await asyncio.to_thread(_inputs, ledger, record, position)
    pinned = Pinned(position, versions["embedder"], dense, nominees)
    if missing or (query := query_of(record, pinned=pinned)) is None:
        return Replay(identical=None, missing=missing)
    models = await _changed_models(searcher, record, query)
    excused = list(models.values())
    if versions.get("code") != code_digest():
        excused.append(f"the code that gave it, with version {versions['ranker']} of the ranking")
    depth, strong_depth = (0 if role in models else body["depths"].get(role, 0) for role in RERANKERS)
    if models and nominees is not None:  # Their choice cannot be made again, but what they chose can be judged again.
        chosen = sorted({each.passage for each in (*record.served, *record.withheld)})
        query = replace(query, pinned=pinned._replace(nominees=chosen), min_relevance=0)
    try:
        decision = await searcher.replay(query, depth, dict(body["refetched"]), strong_depth)
    except Invalid as error:  # Its cursor names a document that has gone, or was written by an earlier release.
        return Replay(identical=None, missing=[f"a request that can still be made ({error})"])
    then, now = _recorded([*record.served, *record.withheld]), _judged([*decision.served, *decision.withheld])
    same = _is_same(record, decision, in_order=not excused)
    # A lost input can explain other evidence, but never another verdict on the same evidence.
    doubts = ["an erased document, which counted in the ranking"] if has_erasure else []
    doubts += models.values() if record.withheld else ()  # Which ranks first decides whether anything is served.
    is_explained = doubts and not same and all(then[each] == now[each] for each in then.keys() & now.keys())
    return Replay(
        identical=None if is_explained else same,
        missing=doubts if is_explained else [],
        excused=excused,
        status=body["status"] if same else decision.status,
        evidence=[*map(as_evidence, decision.served)],
    )


def _is_same(record: Record, decision: Decision, *, in_order: bool) -> bool:
    # An answer can be refused after its search has found evidence. The search is what is replayed.
    served, withheld = _recorded(record.served), _recorded(record.withheld)
    if record.body["status"] == "no-authorized-evidence" and withheld:  # So can a file that hides something.
        return withheld.keys() == _judged(decision.served).keys()
    if decision.status != ("evidence-ready" if served else record.body["status"]):
        return False
    if (served, withheld) != (_judged(decision.served), _judged(decision.withheld)):
        return False
    if any(record.edition_state(each.hit.passage) != each.edition.state for each in decision.served):
        return False
    return not in_order or list(served) == list(_judged(decision.served))


def _recorded(shown: list[Shown]) -> Judged:
    return {(each.passage, each.version): _verdict(Standing(*each.standing)) for each in shown}


def _judged(ranked: list[Ranked]) -> Judged:
    return {(each.hit.passage, each.hit.version): _verdict(each.standing) for each in ranked}


def _verdict(stands: Standing) -> tuple[object, ...]:
    """Without the wording of its cause, which is each release's own."""
    return stands.confirmed_us, round(stands.staleness_s, 3), stands.update_pending, bool(stands.cause), stands.withheld


async def _changed_models(searcher: Searcher, record: Record, query: Query) -> dict[str, str]:
    """The names, by role, of those that took part and are no longer the same. A hosted one is never asked
    again: it need not give the same numbers twice."""
    versions, digests = (
        record.body["versions"],
        {str(role): each.version for role, each in searcher.reranker.models.items()},
    )
    roles = list(record.body["depths"])
    if "dense" in record.body["stages"]:  # Only the Retriever knows which build of the model it runs.
        digests["embedder"] = (await searcher.stages.retrieve(replace(query, k=1, rerank=False))).model_version
        roles.append("embedder")
    return {
        role: f"the {'reranker' if role in RERANKERS else role} {versions[role]}"
        for role in roles
        if versions[f"{role}_digest"] != digests.get(role) or is_hosted(versions[role])
    }


def _inputs(ledger: Ledger, record: Record, position: int) -> tuple[list[str], bool, list[int] | None]:
    """The lost inputs that rule a replay out, whether an erasure may explain a difference, and the candidates left."""
    tenant, asked, served = record.tenant, record.asked, {each.passage for each in record.served}
    with ledger.database.read() as connection:
        kept = by_number.kept(connection, tenant, (*record.candidates, *served))
        has_erasure = by_number.has_lost_documents(connection, tenant, position)
    is_expired = position < ledger.tip(tenant).horizon
    missing = {
        "the query, which was erased with a document that it found": asked is None,
        "the query, part of which was redacted": asked and asked["redacted"],
        "the text of that time, which is past its retention period": is_expired,
        "a document that it found, which was erased": not served <= set(kept) and not is_expired,
        "that part of the ledger, which a restore left out": not log.has_what_it_read(ledger, record),
    }
    nominees = (
        [number for number in record.candidates if number in kept] if "lexical" in record.body["stages"] else None
    )
    return [name for name, gone in missing.items() if gone], has_erasure, nominees
