"""Identical passages take one place in a response, and name their copies."""

from collections.abc import Hashable

import orjson

from freshline_core.freshness.standing import standing
from freshline_core.ledger.versions.evidence import Hit
from freshline_core.query.editions.leading import opponents_of
from freshline_core.query.messages import Judgement, Query, Retrieval

_STANDS_ALONE = 200
"""The characters from which a text says the same under any title."""


def content_of(query: Query, hit: Hit) -> Hashable:
    """The same for two copies. Rows that share a description differ in their fields."""
    if query.group_by:
        return hit.passage
    names = (hit.title, hit.heading) if len(hit.text) < _STANDS_ALONE else ()
    return hit.text, names, hit.valid_from_us, hit.valid_until_us, orjson.dumps(hit.metadata, default=str)


def fold_copies(query: Query, found: Retrieval) -> None:
    """Only those that are fresh and in force, so that nothing outdated is named beside what is current.

    One that is compared with another edition keeps its place. One that disagrees with another passage shares a place
    only with those of its source that disagree with the same text.
    """
    later, opponents = {each.later for each in found.doubts}, opponents_of(found)
    compared = {*found.lineages, *(hit.passage for hit in found.hits if hit.document in later)}
    kept: dict[Hashable, tuple[Hit, float]] = {}
    texts, served_as = {hit.passage: hit.text for hit in found.hits}, {}
    for hit, strength in zip(found.hits, found.fused, strict=True):
        stands = standing(hit, found.sources[hit.source], query.now_us, query.max_staleness_s)
        state, _, _, doubt, _ = found.editions.get(hit.passage, Judgement())
        is_plain = state == "current" and not (stands.cause or stands.update_pending or hit.passage in compared)
        opposed = frozenset((hit.source, texts[each]) for each in opponents.get(hit.passage, ()))
        key = (content_of(query, hit), doubt, opposed) if is_plain else hit.passage
        name = hit.document, hit.source, hit.id
        first, best = kept.setdefault(key, (hit, strength))
        served_as[hit.passage] = first.passage
        if first.document != hit.document and name not in first.copies:
            kept[key] = first._replace(copies=(*first.copies, name)), best
    found.hits, found.fused = [hit for hit, _ in kept.values()], [strength for _, strength in kept.values()]
    folded = ((served_as[one], served_as[other]) for one, other in found.disagreements)
    found.disagreements = [*dict.fromkeys([*found.disagreements, *folded])]
