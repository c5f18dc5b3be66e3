"""Computes a recorded answer again, from the ledger as it stood, and compares the citations."""

import asyncio

import sqlalchemy as sa

from freshline import ranking
from freshline.api.audit import Replay
from freshline.audit.answers import Stored
from freshline.ledger.database import among, each_among
from freshline.ledger.ledger import Ledger
from freshline.ledger.schema import erasures, passages
from freshline.query.gate import as_evidence
from freshline.query.messages import Pinned, Query
from freshline.query.searcher import Searcher


async def replay(ledger: Ledger, searcher: Searcher, stored: Stored) -> Replay:
    body = stored.body
    if "ledger" not in body:
        return Replay(identical=None, missing=["the budget ran out before any stage ran"])
    missing, doubts = await asyncio.to_thread(_gaps, ledger, searcher, stored)
    if missing or stored.asked is None:
        return Replay(identical=None, missing=missing)
    nominees = stored.scored["passage"].tolist() if body["approximate"] else None
    pinned = Pinned(body["ledger"]["position"], body["versions"]["embedder"], "dense" in body["stages"], nominees)
    query = Query(
        stored.tenant, stored.asked["query"], filters=stored.asked["filters"], pinned=pinned, **body["settings"]
    )
    decision = await searcher.replay(query, len(body["reranked"]), dict(body["refetched"]))
    cited = [(each.hit.passage, each.hit.version) for each in decision.served]
    same = (decision.status, cited) == (body["status"], [(each["passage"], each["version"]) for each in body["served"]])
    return Replay(
        identical=None if doubts and not same else same,
        missing=[] if same else doubts,
        status=decision.status,
        evidence=[*map(as_evidence, decision.served)],
    )


def _gaps(ledger: Ledger, searcher: Searcher, stored: Stored) -> tuple[list[str], list[str]]:
    """The inputs without which there is no replay, and those whose loss would explain a difference."""
    body, tenant = stored.body, stored.tenant
    position, versions = body["ledger"]["position"], body["versions"]
    needed = {*stored.scored["passage"].tolist(), *(each["passage"] for each in body["served"])}
    kept = sa.select(passages.c.number).where(passages.c.tenant == tenant, among(passages.c.number))
    erased = sa.exists().where(
        erasures.c.tenant == tenant, erasures.c.position > position, erasures.c.first_position <= position
    )
    with ledger.database.read() as connection:
        has_all = len(each_among(connection, kept, needed)) == len(needed)
        has_erasure = connection.scalar(sa.select(erased))
    is_expired = position < ledger.tip(tenant).horizon
    reranker = searcher.reranker and searcher.reranker.version
    missing = {
        "the query, which was erased with a document that it cited": stored.asked is None,
        "the query, part of which was redacted": stored.asked and stored.asked["redacted"],
        "the text of that time, which is past its retention period": is_expired,
        "a candidate document, which was erased": not has_all and not is_expired,
        "that part of the ledger, which a restore left out": ledger.hash_at(tenant, position) != body["ledger"]["hash"],
        f"the reranker {versions.get('reranker')}": body["reranked"] and versions["reranker_digest"] != reranker,
    }
    doubts = {
        "an erased document, which counted in the term statistics": has_erasure,
        f"version {versions['ranker']} of the ranking": versions["ranker"] != ranking.VERSION,
    }
    return [name for name, gone in missing.items() if gone], [name for name, gone in doubts.items() if gone]
