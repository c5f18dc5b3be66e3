"""The decision: which passages are served, which are withheld, and when to abstain. A pure function of its inputs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from freshline import ranking
from freshline.api.search import Evidence, Freshness, Location, Status, Withheld
from freshline.clock import maybe_datetime, to_datetime
from freshline.freshness.standing import Standing, standing
from freshline.ledger.evidence import Hit
from freshline.query.messages import Query, Retrieval
from freshline.ranking import Opinion
from freshline.ranking.signals import Scores
from freshline.text.codes import codes, identifiers


class Ranked(NamedTuple):
    hit: Hit
    score: float
    standing: Standing


@dataclass
class Decision:
    status: Status
    reason: str | None = None
    served: list[Ranked] = field(default_factory=list)
    withheld: list[Ranked] = field(default_factory=list)


def decide(query: Query, found: Retrieval, opinions: Sequence[Opinion], refetched: Mapping[int, int]) -> Decision:
    """`refetched` gives, by content position, when the connector last found that revision unchanged."""
    if not found.sees_any:
        remedy = "check the token's principals and sources, and that documents have been added"
        return _abstain(
            "no-authorized-evidence", f"there is nothing in scope that this caller may see; {remedy}", found
        )
    if not found.hits or not _is_relevant(query, found, opinions):
        remedy = "rephrase the query, or lower `min_relevance`"
        return _abstain("no-relevant-evidence", f"nothing that this caller may see is relevant; {remedy}", found)

    scores, padding = scores_of(query, found, opinions), _padding(query, found, opinions)
    decision = Decision("evidence-ready", found.warning)
    taken: Counter[int] = Counter()
    for place in np.argsort(-scores, kind="stable"):
        hit = found.hits[place]
        terms = found.sources[hit.source]
        stands = standing(hit, terms, query.now_us, query.max_staleness_s, refetched.get(hit.content, 0))
        if decision.served and hit.passage in padding and not stands.withheld:
            continue
        taken[hit.document] += 1
        if taken[hit.document] <= (1 if stands.withheld else query.max_per_document):
            into = decision.withheld if stands.withheld else decision.served
            into.append(Ranked(hit, round(float(scores[place]), 6), stands))
        # Weaker fresh passages are not passed off in place of the best one. A listing has no best.
        if stands.withheld and not decision.served and query.text:
            decision.status = "stale-evidence"
        if len(decision.served) == query.k:
            break
    del decision.withheld[query.k :]
    if decision.status == "stale-evidence" or not decision.served:
        cause = decision.withheld[0].standing.cause
        return Decision("stale-evidence", f"the best evidence is stale: {cause}", withheld=decision.withheld)
    return decision


def scores_of(query: Query, found: Retrieval, opinions: Sequence[Opinion]) -> Scores:
    if not query.text:
        return np.array(found.fused)
    wanted = identifiers(query.text)
    headed = [bool(wanted and wanted.intersection(codes((hit.heading or "").casefold()))) for hit in found.hits]
    return ranking.blend(found.fused, [hit.start or 0 for hit in found.hits], headed, opinions)


def _is_relevant(query: Query, found: Retrieval, opinions: Sequence[Opinion]) -> bool:
    if found.support is None or query.min_relevance == 0:
        return True
    best = max(opinions[0].scaled) if opinions else None
    return ranking.relevance(found.support, best) >= (query.min_relevance or ranking.MIN_RELEVANCE)


def _padding(query: Query, found: Retrieval, opinions: Sequence[Opinion]) -> frozenset[int]:
    if found.support is None or query.min_relevance == 0:
        return frozenset()
    return found.support.weak - {found.hits[place].passage for opinion in opinions for place in opinion.endorsed}


def _abstain(status: Status, usual_reason: str, found: Retrieval) -> Decision:
    return Decision(status, "; ".join(found.hints) or usual_reason)


def as_evidence(ranked: Ranked) -> Evidence:
    hit, score, stands = ranked
    return Evidence(
        source=hit.source,
        id=hit.id,
        revision=hit.revision,
        revision_label=hit.revision_label,
        digest=hit.digest,
        passage_id=passage_id(hit.identity),
        title=hit.title or _file_name(hit.uri),
        uri=hit.uri,
        location=Location(heading=hit.heading, page=hit.page, start=hit.start, end=hit.end),
        text=hit.text,
        score=score,
        ocr=hit.ocr,
        metadata=hit.metadata,
        valid_from=maybe_datetime(hit.valid_from_us),
        valid_until=maybe_datetime(hit.valid_until_us),
        freshness=Freshness(
            state="stale" if stands.cause else "fresh",
            changed_at=hit.changed_at,
            observed_at=to_datetime(hit.observed_us),
            indexed_at=to_datetime(hit.indexed_us),
            confirmed_at=to_datetime(stands.confirmed_us),
            staleness_s=round(stands.staleness_s, 3),
            update_pending=stands.update_pending,
        ),
    )


def as_withheld(ranked: Ranked) -> Withheld:
    hit, _, stands = ranked
    return Withheld(
        source=hit.source,
        id=hit.id,
        staleness_s=round(stands.staleness_s, 3),
        confirmed_at=to_datetime(stands.confirmed_us),
        reason=stands.cause or "",
    )


def passage_id(identity: int) -> str:
    return f"{identity:016x}"


def _file_name(uri: str | None) -> str | None:
    return unquote(PurePosixPath(uri).name) if uri and uri.startswith(("file:", "s3:", "git")) else None
