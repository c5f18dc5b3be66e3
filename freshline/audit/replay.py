"""Computes a recorded answer again, from the ledger as it stood, and compares the evidence."""

import asyncio
from dataclasses import replace

from freshline.api.audit import Replay
from freshline.errors import Invalid
from freshline.ledger import answers, fates
from freshline.ledger.ledger import Ledger
from freshline.ledger.records import Record
from freshline.query.gate import as_evidence
from freshline.query.messages import Pinned
from freshline.query.record import RERANKERS, code_digest, query_of
from freshline.query.searcher import Searcher


async def replay(ledger: Ledger, searcher: Searcher, record: Record) -> Replay:
    body, position = record.body, record.position
    if position is None:
        return Replay(identical=None, missing=["the budget ran out before any stage ran"])
    versions, dense = body["versions"], "dense" in body["stages"]
    missing, doubts, nominees = await asyncio.to_thread(_inputs, ledger, searcher, record, position)
    query = query_of(record, pinned=Pinned(position, versions["embedder"], dense, nominees))
    if missing or query is None:
        return Replay(identical=None, missing=missing)
    if dense:  # Only the Retriever knows which build of the model it runs.
        found = await searcher.stages.retrieve(replace(query, k=1, rerank=False))
        if found.model_version != versions["embedder_digest"]:
            return Replay(identical=None, missing=[f"the embedder {versions['embedder']} as it was then"])
    depth, strong_depth = (body["depths"].get(role, 0) for role in RERANKERS)
    try:
        decision = await searcher.replay(query, depth, dict(body["refetched"]), strong_depth)
    except Invalid as error:  # Its cursor names a document that has gone, or was written by an earlier release.
        return Replay(identical=None, missing=[f"a request that can still be made ({error})"])
    # An answer can be refused after its search has found evidence. The search is what is replayed.
    then = ("evidence-ready" if record.served else body["status"], [each[:2] for each in record.served])
    same = then == (decision.status, [(each.hit.passage, each.hit.version) for each in decision.served])
    return Replay(
        identical=None if doubts and not same else same,
        missing=[] if same else doubts,
        status=body["status"] if same else decision.status,
        evidence=[*map(as_evidence, decision.served)],
    )


def _inputs(
    ledger: Ledger, searcher: Searcher, record: Record, position: int
) -> tuple[list[str], list[str], list[int] | None]:
    """The lost inputs that rule a replay out, those that would explain a difference, and the candidates left."""
    body, tenant, asked = record.body, record.tenant, record.asked
    versions, served = body["versions"], {each.passage for each in record.served}
    with ledger.database.read() as connection:
        kept = fates.kept(connection, tenant, (*record.candidates, *served))
        has_erasure = fates.has_lost_documents(connection, tenant, position)
    is_expired = position < ledger.tip(tenant).horizon
    digests = {role: model.version for role, model in searcher.panel.models.items()}
    is_same_code = versions.get("code") == code_digest()
    missing = {
        "the query, which was erased with a document that it found": asked is None,
        "the query, part of which was redacted": asked and asked["redacted"],
        "the text of that time, which is past its retention period": is_expired,
        "a document that it found, which was erased": not served <= set(kept) and not is_expired,
        "that part of the ledger, which a restore left out": not answers.has_what_it_read(ledger, record),
        **{
            f"the reranker {versions[role]}": versions[f"{role}_digest"] != digests.get(role) for role in body["depths"]
        },
    }
    doubts = {
        "an erased document, which counted in the ranking": has_erasure,
        f"the code that gave it, with version {versions['ranker']} of the ranking": not is_same_code,
    }
    nominees = [number for number in record.candidates if number in kept] if "lexical" in body["stages"] else None
    return [name for name, gone in missing.items() if gone], [name for name, gone in doubts.items() if gone], nominees
