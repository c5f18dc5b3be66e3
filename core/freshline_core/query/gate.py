"""The decision: which passages are served, which are withheld, and when to abstain. A pure function of its inputs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from freshline.api.search import DocumentName, Edition, Evidence, Freshness, Location, Party, Status, Withheld
from freshline_core import ranking
from freshline_core.clock import maybe_datetime, to_datetime
from freshline_core.freshness.standing import Standing, standing
from freshline_core.ledger.versions.evidence import Hit
from freshline_core.query.messages import Judgement, Part, Query, Retrieval
from freshline_core.ranking import Opinion
from freshline_core.ranking.signals import Scores

_UNASKED_WEIGHT = 0.5
_REPLACEMENT_SHARE = 0.4
"""A replacement that matches worse than this is not about what was asked, but about another part of the passage."""
_NUMBER = attrgetter("number")


class Ranked(NamedTuple):
    hit: Hit
    score: float
    standing: Standing
    edition: Judgement = Judgement()


@dataclass
class Decision:
    status: Status
    reason: str | None = None
    served: list[Ranked] = field(default_factory=list)
    withheld: list[Ranked] = field(default_factory=list)


def decide(query: Query, found: Retrieval, opinions: Sequence[Opinion], refetched: Mapping[int, int]) -> Decision:
    """`refetched` gives, by content position, when the connector last found that revision unchanged."""
    if not found.sees_any:
        remedy = "check the token's principals and sources, and that documents have been added and have loaded"
        return _abstain(
            "no-authorized-evidence", f"there is nothing in scope that this caller may see; {remedy}", found
        )
    if not found.hits or not _is_relevant(query, found, opinions):
        remedy = "rephrase the query, or lower `min_relevance`"
        return _abstain("no-relevant-evidence", f"nothing that this caller may see is relevant; {remedy}", found)

    strengths, padding = _by_edition(found, ranking.blend(found.fused, opinions)), _padding(query, found, opinions)
    scores = ranking.score_of(strengths) if query.text else strengths
    decision = Decision("evidence-ready", found.warning)
    taken: Counter[int] = Counter()

    def standing_of(hit: Hit) -> Standing:
        terms = found.sources[hit.source]
        return standing(hit, terms, query.now_us, query.max_staleness_s, refetched.get(hit.content, 0))

    # Each part of a question has a best passage. One that is withheld goes first, where it stops the rest.
    stale = [place for place in _best_of_parts(query, found) if standing_of(found.hits[place]).withheld]
    for place in dict.fromkeys([*stale, *np.argsort(-strengths, kind="stable").tolist()]):
        hit = found.hits[place]
        stands = standing_of(hit)
        if decision.served and hit.passage in padding and not stands.withheld:
            continue
        taken[hit.document] += 1
        if taken[hit.document] <= (1 if stands.withheld else query.max_per_document):
            into = decision.withheld if stands.withheld else decision.served
            into.append(
                Ranked(hit, round(float(scores[place]), 6), stands, found.editions.get(hit.passage, Judgement()))
            )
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


def strengths_of(found: Retrieval, opinions: Sequence[Opinion], part: Part) -> dict[int, float]:
    """Each hit's for one part of the query, by its number."""
    own = [part.strengths.get(hit.passage, 0) for hit in found.hits] if part.strengths else found.fused
    strengths = _by_edition(found, ranking.blend(own, opinions))
    return {hit.passage: float(strength) for hit, strength in zip(found.hits, strengths, strict=True)}


def _best_of_parts(query: Query, found: Retrieval) -> list[int]:
    """For a query of several parts, the place of the best hit of each that has found anything relevant."""
    parts = (each for each in found.parts if each.strengths and ranking.relevance(each.support) >= _least(query))
    return [int(np.argmax([*strengths_of(found, (), each).values()])) for each in parts]


def _by_edition(found: Retrieval, strengths: Scores) -> Scores:
    """The edition that is asked for, by default a current one, ranks above another that matches about as well."""
    editions = [found.editions.get(hit.passage, Judgement()) for hit in found.hits]
    if any(each.is_named and each.state != "current" for each in editions):
        strengths[[each.state == "current" and not each.is_named for each in editions]] *= _UNASKED_WEIGHT
    doubtful = [place for place, each in enumerate(editions) if each.state != "current" and not each.is_named]
    places: dict[int, list[int]] = {}
    for place, hit in enumerate(found.hits) if doubtful else ():
        for document in (hit.document, *(each for each, _, _ in hit.copies)):
            places.setdefault(document, []).append(place)
    for place in doubtful if found.parts else ():
        in_force = editions[place].in_force
        rivals = places.get(in_force[0]) if in_force else None
        if rivals and strengths[rivals].max() >= _REPLACEMENT_SHARE * strengths[place]:
            strengths[place] = min(strengths[place], 0.99 * strengths[rivals].max())
        elif editions[place].state != "behind":
            strengths[place] *= _UNASKED_WEIGHT
    documents = np.array([hit.document for hit in found.hits])
    for earlier, later, gives_way in found.doubts:
        if gives_way and later in documents:
            own = documents == earlier
            strengths[own] = strengths[own].clip(max=0.99 * strengths[documents == later].max())
    return strengths


def disagreements(found: Retrieval | None, served: Sequence[Ranked]) -> list[tuple[Party, Party]]:
    """A doubt pairs the best passages of its two documents."""
    if not found or not (found.disagreements or found.doubts):
        return []
    best = {each.hit.document: each.hit.passage for each in reversed(served)}
    doubted = [(best[one], best[other]) for one, other, _ in found.doubts if {one, other} <= best.keys()]
    return as_parties([*{frozenset(each): each for each in (*found.disagreements, *doubted)}.values()], served)


def as_parties(passages: Sequence[tuple[int, int]], served: Sequence[Ranked]) -> list[tuple[Party, Party]]:
    """Those of the pairs that are served whole."""
    parties = {
        hit.passage: Party(source=hit.source, id=hit.id, number=number, passage_id=passage_id(hit.identity))
        for number, (hit, *_) in enumerate(served, 1)
    }
    pairs = (sorted((parties[a], parties[b]), key=_NUMBER) for a, b in passages if {a, b} <= parties.keys())
    return sorted(((first, second) for first, second in pairs), key=lambda pair: [*map(_NUMBER, pair)])


def _least(query: Query) -> float:
    return ranking.MIN_RELEVANCE if query.min_relevance is None else query.min_relevance


def _is_relevant(query: Query, found: Retrieval, opinions: Sequence[Opinion]) -> bool:
    least, scaled = _least(query), opinions[0].scaled.tolist() if opinions else []
    return not found.parts or any(ranking.relevance(each.support.reranked(scaled)) >= least for each in found.parts)


def _padding(query: Query, found: Retrieval, opinions: Sequence[Opinion]) -> frozenset[int]:
    if query.min_relevance == 0:
        return frozenset()
    return found.weak - {found.hits[place].passage for opinion in opinions for place in opinion.endorsed}


def _abstain(status: Status, usual_reason: str, found: Retrieval) -> Decision:
    return Decision(status, "; ".join(found.hints) or usual_reason)


def as_evidence(ranked: Ranked) -> Evidence:
    hit, score, stands, (state, label, in_force, because, _) = ranked
    return Evidence(
        source=hit.source,
        id=hit.id,
        revision=hit.revision,
        revision_label=hit.revision_label,
        digest=hit.digest,
        passage_id=passage_id(hit.identity),
        title=hit.title or _file_name(hit.uri),
        uri=hit.uri,
        path=hit.path,
        location=Location(heading=hit.heading, page=hit.page, start=hit.start, end=hit.end),
        text=hit.text,
        score=score,
        copies=[DocumentName(source=source, id=id) for _, source, id in hit.copies],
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
            corrected_at=maybe_datetime(hit.corrected_us),
        ),
        edition=Edition(
            state=state,
            label=label,
            in_force=in_force and DocumentName(source=in_force[1], id=in_force[2]),
            because=because,
        ),
    )


def as_withheld(ranked: Ranked, is_listed: bool) -> Withheld:
    """A title may itself answer a question, so only a listing gives it."""
    hit, _, stands, _ = ranked
    return Withheld(
        source=hit.source,
        id=hit.id,
        staleness_s=round(stands.staleness_s, 3),
        confirmed_at=to_datetime(stands.confirmed_us),
        reason=stands.cause or "",
        title=hit.title if is_listed else None,
        path=hit.path if is_listed else None,
    )


def passage_id(identity: int) -> str:
    return f"{identity:016x}"


def _file_name(uri: str | None) -> str | None:
    return unquote(PurePosixPath(uri).name) if uri and uri.startswith(("file:", "s3:", "git")) else None
