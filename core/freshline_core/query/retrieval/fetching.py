"""Which of a search's candidates are fetched from the ledger, and how many there is time for."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from freshline_core import ranking
from freshline_core.clock import NEVER
from freshline_core.freshness.standing import standing
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.versions.evidence import Hit, hydrate
from freshline_core.query.editions.choice import STEP, EditionChoice
from freshline_core.query.messages import Part, Query, Retrieval
from freshline_core.query.retrieval.candidates import Candidates
from freshline_core.query.retrieval.copies import content_of

_STEP = 100
_REPLY_PER_FETCH = 2
"""Judging, recording and sending a passage take up to this many times as long as fetching it."""


class Fetcher:
    """Past the first step, it fetches only what there is time to send too, and says so in `degraded`."""

    def __init__(self, ledger: Ledger, query: Query, found: Retrieval) -> None:
        self._ledger, self._query, self._found = ledger, query, found
        self._asked = self._spent_us = 0
        self.is_cut_short = False
        found.hits, found.fused = [], []

    def hits(self, wanted: Sequence[tuple[int, int]]) -> Iterator[Hit | None]:
        """As `hydrate` does, but it may end early."""
        query, found = self._query, self._found
        for start in range(0, len(wanted), _STEP):
            started_us, step_us = self._ledger.clock(), self._spent_us * _STEP // max(self._asked, 1)
            is_late = started_us + step_us + _REPLY_PER_FETCH * (self._spent_us + step_us) > query.deadline_us
            if (self._asked >= _STEP and is_late) or len(found.hits) >= (query.max_hits or NEVER):
                self.is_cut_short = True
                found.degraded.append("k")
                return
            hits = hydrate(self._ledger, query.tenant, wanted[start : start + _STEP])
            self._asked, self._spent_us = self._asked + len(hits), self._spent_us + self._ledger.clock() - started_us
            found.reply_us = _REPLY_PER_FETCH * self._spent_us if self._asked > _STEP else 0
            yield from hits


def fetch(
    ledger: Ledger,
    query: Query,
    candidates: Candidates,
    groups: Mapping[int, list[str]],
    choice: EditionChoice | None,
    found: Retrieval,
) -> bool:
    """Passages for the reranker, and `k` that the freshness gate will let through. False if it ran out of them."""
    taken: dict[str, int] = {}
    """The document that stands for each value of `group_by`. One that is withheld stands for none."""

    def is_free(document: int) -> bool:
        return all(taken.get(value, document) == document for value in groups.get(document, ()))

    places = _diversified(candidates, query.max_per_document + 2 * query.rerank, is_free, choice)
    wanted = max(query.k, ranking.RERANK_DEPTH if query.rerank else 0)
    servable: Counter[int] = Counter()
    contents: set[Hashable] = set()
    fetcher = Fetcher(ledger, query, found)
    while chunk := list(islice(places, wanted)):
        numbers, fused = candidates.scored["passage"][chunk].tolist(), candidates.scored["fused"][chunk].tolist()
        pairs = list(zip(numbers, candidates.versions[chunk].tolist(), strict=True))
        for hit, score in zip(fetcher.hits(pairs), fused, strict=False):
            if hit and choice and choice.is_outside_window(hit):
                found.has_passed_over_window = True
            elif hit and is_free(hit.document):
                found.hits.append(hit)
                found.fused.append(score)
                if not standing(hit, found.sources[hit.source], query.now_us, query.max_staleness_s).withheld:
                    servable[hit.document] += (content := content_of(query, hit)) not in contents
                    contents.add(content)
                    taken |= dict.fromkeys(groups.get(hit.document, ()), hit.document)
        if fetcher.is_cut_short or sum(min(count, query.max_per_document) for count in servable.values()) >= query.k:
            return True
    return False


def weigh_hits(candidates: Candidates, found: Retrieval, has_left_out: bool) -> None:
    """Puts them in the order that their text gives, and notes how well they bear on each part of the query."""
    numbers, hits, parts = candidates.scored["passage"], found.hits, candidates.signals
    found.corrected_query, found.scored = candidates.corrected_query, candidates.scored.tobytes()
    if has_left_out:  # What is left out vouches for nothing.
        among = np.isin(numbers, [hit.passage for hit in hits])
        numbers, parts = numbers[among], [each.at(among) for each in parts]
    found.weak = frozenset(numbers[np.all([*map(ranking.weak, parts)], axis=0)].tolist())
    for each in parts:
        own = dict(zip(numbers.tolist(), ranking.fuse(each).tolist(), strict=True)) if len(parts) > 1 else None
        found.parts.append(Part(each.query, ranking.support(each, [hit.text for hit in hits]), own))
    if len(parts) == 1:
        strengths = ranking.refine(parts[0].query, found.fused, [(hit.heading, hit.text, hit.start) for hit in hits])
        order = np.argsort(-strengths, kind="stable")
        found.hits, found.fused = [hits[place] for place in order], strengths[order].tolist()


def _diversified(
    candidates: Candidates, per_document: int, is_wanted: Callable[[int], bool], choice: EditionChoice | None
) -> Iterator[int]:
    taken: Counter[int] = Counter()
    documents, versions = candidates.documents.tolist(), candidates.versions.tolist()
    for place, document in enumerate(documents):
        if choice and not place % STEP:
            choice.meet(documents[place : place + STEP], versions[place : place + STEP])
        taken[document] += 1
        if taken[document] <= per_document and is_wanted(document) and not (choice and choice.leaves_out(document)):
            yield place
