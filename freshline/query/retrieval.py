"""The Retriever's work: catch up with the ledger, mask, search and fetch the leading passages."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import sqlalchemy as sa
from cachetools import LRUCache

from freshline import ranking
from freshline.embedding.choice import get_choice
from freshline.errors import Invalid, NotFound
from freshline.freshness.standing import SourceRules, standing
from freshline.index import dense
from freshline.index.eligibility import Eligible, Scope
from freshline.index.masks import MaskCache
from freshline.index.postings import Floats, locate
from freshline.index.replica import Replica
from freshline.index.search import LocalCorpus
from freshline.index.snapshot import Snapshot
from freshline.ledger.evidence import hydrate
from freshline.ledger.ledger import Ledger
from freshline.ledger.schema import documents
from freshline.ledger.sources import Source
from freshline.models import Embedder
from freshline.query.candidates import Asking, Candidates, find_candidates
from freshline.query.messages import Late, Query, Retrieval
from freshline.query.stopwatch import Cost, Stopwatch
from freshline.text.terms import query_terms

_OUTSIDE_WINDOW = "all matches are outside their validity window; set `valid_at` to ask about another time"


class Retriever:
    def __init__(self, ledger: Ledger, replica: Replica, embedder: Callable[[str], Embedder]) -> None:
        self._ledger, self._replica, self._embedder = ledger, replica, embedder
        self._masks = MaskCache()
        self._vectors: LRUCache[tuple[str, str, str], Floats] = LRUCache(4_096)
        self._lock = threading.Lock()
        self._dense_cost = Cost(5)

    def warm(self, model: str) -> None:
        """Loads what a first query would otherwise spend its budget on."""
        embedder = self._embedder(model)
        for text in ("Was ist die erste Frage?", "第一個問題", "What is the first question?"):
            ranking.reads(embedder.info, text)
            query_terms(text, ["en"])
        embedder.query("What is the first question?")

    def retrieve(self, query: Query) -> Retrieval:
        if self._left_ms(query) <= 0:
            raise Late
        watch = Stopwatch({})
        snapshot = self._snapshot(query)
        watch.lap("catch_up")
        eligible = self._masks.get(snapshot, _scope(query))
        watch.lap("filter")
        sources = {source.name: _terms(source) for source in eligible.sources}
        model_version = self._embedder(snapshot.model).info.version
        found = Retrieval(
            snapshot.position, snapshot.tip.hash, snapshot.model, model_version, sources, eligible.sees_any
        )
        found.languages, found.timings_ms = eligible.languages, watch.laps_ms
        if query.text is None:
            self._list(query, eligible, found)
        elif eligible.statistics[0]:
            self._search(query, query.text, eligible, found, watch)
        found.hints += _hints(eligible, is_empty=not (found.hits or found.support))
        watch.lap("fetch")
        return found

    def visible(self, query: Query, numbers: list[int]) -> bool:
        """Whether the caller may still see all these documents, as of now."""
        snapshot = self._replica.follower(query.tenant).current()
        if query.is_past:
            return not np.isin(numbers, snapshot.erased).any()
        scope = Scope(query.principals, self._ledger.clock(), query.sources, any_validity=True)
        return bool(self._masks.get(snapshot, scope).version_of[numbers].all())

    def _snapshot(self, query: Query) -> Snapshot:
        follower = self._replica.follower(query.tenant)
        if query.pinned:
            return follower.at(query.pinned.position, query.pinned.model)
        snapshot = follower.current()
        for name in query.named_sources:
            if name not in snapshot.sources:
                raise NotFound(f"sources: there is no source {name!r}")
        if query.is_past:
            position = self._ledger.position_at(query.tenant, query.now_us)
            return follower.at(position, get_choice(self._ledger).at(query.now_us))
        return snapshot

    def _search(self, query: Query, text: str, eligible: Eligible, found: Retrieval, watch: Stopwatch) -> None:
        embedder = self._embedder(found.model)
        count = max(ranking.NOMINEES, 2 * query.k)
        found.dense = query.pinned.dense if query.pinned else self._wants_dense(query, text, eligible, found)
        embed = partial(self._embed, query.tenant, embedder) if found.dense else None
        numbers = query.pinned.nominees if query.pinned else None
        asking = Asking(text, eligible.languages, embedder.info, embed, count, query.now_us, numbers)
        candidates = find_candidates(LocalCorpus(eligible), asking)
        watch.lap("lexical")
        found.corrected_query = candidates.corrected_query
        found.approximate = found.dense and dense.is_approximate(eligible)
        found.support, found.scored = candidates.support, candidates.scored.tobytes()
        self._fetch(query, eligible, candidates, found)
        if eligible.has_matches_outside_window and not _is_relevant(candidates):
            unbounded = self._masks.get(eligible.snapshot, replace(_scope(query), any_validity=True))
            if _is_relevant(find_candidates(LocalCorpus(unbounded), asking._replace(numbers=None))):
                found.hints.append(_OUTSIDE_WINDOW)

    def _wants_dense(self, query: Query, text: str, eligible: Eligible, found: Retrieval) -> bool:
        if not eligible.vectors or not ranking.reads(self._embedder(found.model).info, text, eligible.languages):
            return False
        if not self._dense_cost.fits(self._left_ms(query) / 2):
            found.degraded.append("dense")
            return False
        return True

    def _embed(self, tenant: str, embedder: Embedder, text: str) -> Floats:
        key = (tenant, embedder.info.version, text)
        with self._lock:
            vector = self._vectors.get(key)
        if vector is None:
            watch = Stopwatch({})
            vector = embedder.query(text)
            self._dense_cost.observe(watch.lap("dense"))
            with self._lock:
                self._vectors[key] = vector
        return vector

    def _fetch(self, query: Query, eligible: Eligible, candidates: Candidates, found: Retrieval) -> None:
        """Enough passages for the reranker, and for `k` that the freshness gate will let through."""
        places = _diversified(candidates, query.max_per_document + query.rerank)
        wanted = max(query.k, ranking.RERANK_DEPTH if query.rerank else 0)
        servable: Counter[int] = Counter()
        while chunk := list(islice(places, wanted)):
            numbers, fused = candidates.scored["passage"][chunk].tolist(), candidates.scored["fused"][chunk].tolist()
            pairs = list(zip(numbers, eligible.version_of[candidates.documents[chunk]].tolist(), strict=True))
            for hit, score in zip(hydrate(self._ledger, query.tenant, pairs), fused, strict=True):
                if hit:
                    found.hits.append(hit)
                    found.fused.append(score)
                    is_withheld = standing(hit, found.sources[hit.source], query.now_us, query.max_staleness_s).withheld
                    servable[hit.document] += not is_withheld
            if sum(min(count, query.max_per_document) for count in servable.values()) >= query.k:
                return

    def _list(self, query: Query, eligible: Eligible, found: Retrieval) -> None:
        """A page of documents in the order of their first arrival, each shown by its first passage."""
        start = self._after(query) + 1
        versions = eligible.version_of[start:]
        versions = versions[np.flatnonzero(versions)[: query.k + 1]]
        found.has_more, versions = len(versions) > query.k, versions[: query.k]
        leads = np.zeros(len(versions), np.int64)
        for segment in eligible.snapshot.segments:
            present, rows = locate(segment.versions.number, versions)
            leads[present] = segment.versions.lead[rows]
        pairs = list(zip(leads.tolist(), versions.tolist(), strict=True))
        found.hits = [hit for hit in hydrate(self._ledger, query.tenant, pairs) if hit]
        found.fused = [1.0] * len(found.hits)
        found.next_cursor = found.hits[-1].key if found.has_more and found.hits else None

    def _after(self, query: Query) -> int:
        """A cursor is a document's opaque key: its number would tell how many others exist."""
        if query.cursor is None:
            return 0
        find = sa.select(documents.c.number).where(documents.c.tenant == query.tenant, documents.c.key == query.cursor)
        with self._ledger.database.read() as connection:
            number: int | None = connection.scalar(find)
        if number is None:
            raise Invalid("cursor: it is not known any more; start the listing again")
        return number

    def _left_ms(self, query: Query) -> float:
        return (query.deadline_us - self._ledger.clock()) / 1_000


def _scope(query: Query) -> Scope:
    return Scope(query.principals, query.now_us, query.sources, query.filters, query.valid_at_us)


def _terms(source: Source) -> SourceRules:
    rules = source.policy.freshness
    is_pushed = source.policy.kind == "push"
    return SourceRules(
        source.position, source.watermark_us, rules.objective, rules.max_staleness, rules.on_stale, is_pushed
    )


def _diversified(candidates: Candidates, per_document: int) -> Iterator[int]:
    taken: Counter[int] = Counter()
    for place, document in enumerate(candidates.documents.tolist()):
        taken[document] += 1
        if taken[document] <= per_document:
            yield place


def _is_relevant(candidates: Candidates) -> bool:
    return ranking.relevance(candidates.support, None, None) >= ranking.MIN_RELEVANCE


def _hints(eligible: Eligible, is_empty: bool) -> list[str]:
    hints = []
    if is_empty and eligible.sees_any:
        if fields := eligible.unknown_fields():
            hints.append(f"no document has the field {', '.join(map(repr, fields))}; check the filter's name")
        elif eligible.has_matches_outside_window:
            hints.append(_OUTSIDE_WINDOW)
        elif not eligible.version_of.any():
            hints.append("no document matches the filters; widen them")
    for name in eligible.lapsed_sources:
        hints.append(f"restricted documents of {name} are hidden until a scan or heartbeat confirms their permissions")
    return hints
