"""Which of a search's candidates are fetched from the ledger."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from freshline import ranking
from freshline.freshness.standing import standing
from freshline.ledger.evidence import hydrate
from freshline.ledger.ledger import Ledger
from freshline.query.candidates import Candidates
from freshline.query.messages import Query, Retrieval


def fetch(
    ledger: Ledger, query: Query, candidates: Candidates, groups: Mapping[int, list[str]], found: Retrieval
) -> bool:
    """Passages for the reranker, and `k` that the freshness gate will let through. Returns whether it got `k`."""
    taken: dict[str, int] = {}
    """The document that stands for each value of `group_by`. One that is withheld stands for none."""

    def is_free(document: int) -> bool:
        return all(taken.get(value, document) == document for value in groups.get(document, ()))

    places = _diversified(candidates, query.max_per_document + 2 * query.rerank, is_free)
    wanted = max(query.k, ranking.RERANK_DEPTH if query.rerank else 0)
    servable: Counter[int] = Counter()
    found.hits, found.fused = [], []
    while chunk := list(islice(places, wanted)):
        numbers, fused = candidates.scored["passage"][chunk].tolist(), candidates.scored["fused"][chunk].tolist()
        pairs = list(zip(numbers, candidates.versions[chunk].tolist(), strict=True))
        for hit, score in zip(hydrate(ledger, query.tenant, pairs), fused, strict=True):
            if hit and is_free(hit.document):
                found.hits.append(hit)
                found.fused.append(score)
                if not standing(hit, found.sources[hit.source], query.now_us, query.max_staleness_s).withheld:
                    servable[hit.document] += 1
                    taken |= dict.fromkeys(groups.get(hit.document, ()), hit.document)
        if sum(min(count, query.max_per_document) for count in servable.values()) >= query.k:
            return True
    return False


def _diversified(candidates: Candidates, per_document: int, is_wanted: Callable[[int], bool]) -> Iterator[int]:
    taken: Counter[int] = Counter()
    for place, document in enumerate(candidates.documents.tolist()):
        taken[document] += 1
        if taken[document] <= per_document and is_wanted(document):
            yield place
