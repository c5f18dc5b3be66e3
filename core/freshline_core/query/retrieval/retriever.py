"""The Retriever's work: catch up with the ledger, mask, search or list, and fetch the leading passages."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from freshline.api.search import VisibleSource, VisibleSources
from freshline.errors import NotFound
from freshline_core import ranking
from freshline_core.clock import SECOND_US, maybe_datetime
from freshline_core.editions.questions import read_question
from freshline_core.embedding.choice import get_choice
from freshline_core.freshness.standing import SourceRules, believed_watermark
from freshline_core.index.replicas.gather import Moved, ScatterGather
from freshline_core.index.replicas.replica import Replica
from freshline_core.index.search.filters import named_fields
from freshline_core.index.search.local_shards import Survey
from freshline_core.index.segments.postings import Floats
from freshline_core.index.snapshot import Snapshot
from freshline_core.ledger.index import manifests
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import Source
from freshline_core.models import Embedder
from freshline_core.query.editions.choice import STEP, EditionChoice
from freshline_core.query.editions.members import Members
from freshline_core.query.messages import Late, Query, Retrieval
from freshline_core.query.retrieval.candidates import Asking, Candidates, find_candidates, warm
from freshline_core.query.retrieval.copies import content_of, fold_copies
from freshline_core.query.retrieval.counterparts import by_subject, weigh_editions
from freshline_core.query.retrieval.encoding import NoVector, QueryEncoder
from freshline_core.query.retrieval.fetching import fetch, weigh_hits
from freshline_core.query.retrieval.pages import list_page
from freshline_core.query.stopwatch import Stopwatch
from freshline_core.text.languages import AUTO

T = TypeVar("T")

_OUTSIDE_WINDOW = "all matches are outside their validity window; set `valid_at` to ask about another time"
_DEEPEST, _DEEPEST_FOR_COPIES = 6_400, 400
_WIDENINGS = 3
_LONGEST_WAIT_S = 60


class _Moment(NamedTuple):
    now: Snapshot
    asked: Snapshot
    """The same, or the earlier one that the query is about."""


class Retriever:
    def __init__(self, ledger: Ledger, replica: Replica, embedder: Callable[[str], Embedder]) -> None:
        self._ledger, self._replica, self._embedder = ledger, replica, embedder
        self._encoder, self._members = QueryEncoder(), Members(ledger)

    def warm(self, model: str) -> None:
        """Loads what a first query would otherwise spend its budget on."""
        embedder = self._embedder(model)
        warm()
        read_question("What changed in the draft of version 2 in 2021?")
        self._encoder.warm(embedder)

    @contextmanager
    def expecting(self, query: Query) -> Iterator[None]:
        """Starts on its vector, which takes longest and needs no interpreter. An event loop may call it."""
        snapshot, started = self._replica.loaded(query.tenant), None
        if snapshot and query.text and not query.pinned and self._encoder.cost.ms < self._left_s(query) * 1_000 / 2:
            embedder = self._embedder(snapshot.model)
            if ranking.reads(embedder.info, query.text):
                started = self._encoder.start(query.tenant, embedder, query.text)
        try:
            yield
        finally:
            if started:
                started.cancel()

    def retrieve(self, query: Query) -> Retrieval:
        if self._left_s(query) <= 0:
            raise Late
        watch = Stopwatch({})
        try:
            return self._with_moment(query, lambda moment: self._retrieve(query, moment, watch))
        except NoVector:
            watch.lap("dense")
            return self._with_moment(query, lambda moment: self._retrieve(query, moment, watch, can_encode=False))

    def visible(self, query: Query, numbers: list[int]) -> bool:
        """Whether the caller may still see all these documents, as of now."""
        if query.is_past:
            with self._ledger.database.read() as connection:
                return not np.isin(numbers, manifests.erased_after(connection, query.tenant, 0)[0]).any()
        now = Query(query.tenant, None, query.principals, self._ledger.clock(), query.sources, any_validity=True)
        ids = self._with_moment(
            now, lambda moment: self._corpus(now, moment).values("$id", np.array(numbers, np.int64))
        )
        return ids.keys() >= set(numbers)

    def sources(self, query: Query) -> VisibleSources:
        """Those in which the caller may see something."""
        known, pairs = self._with_moment(
            query, lambda moment: (moment.asked.sources, self._corpus(query, moment).fields())
        )
        fields: dict[int, list[str]] = {}
        for number, field in sorted(pairs):
            fields.setdefault(number, []).append(field)
        return VisibleSources(
            sources=[
                VisibleSource(
                    name=name,
                    kind=each.policy.kind,
                    watermark=maybe_datetime(believed_watermark(each, query.now_us)),
                    fields=fields[each.number],
                )
                for name, each in sorted(known.items())
                if each.number in fields
            ]
        )

    def _with_moment(self, query: Query, work: Callable[[_Moment], T]) -> T:
        try:
            return work(self._moment(query))
        except Moved:
            self._replica.follower(query.tenant).reopen()
            return work(self._moment(query))

    def _moment(self, query: Query) -> _Moment:
        follower = self._replica.follower(query.tenant)
        now = follower.current()
        if query.pinned:
            return _Moment(now, follower.at(now, query.pinned.position, query.pinned.model))
        for name in query.named_sources:
            if name not in now.sources:
                raise NotFound(f"sources: there is no source {name!r}")
        if query.is_past:
            position = min(self._ledger.position_at(query.tenant, query.now_us), now.position)
            return _Moment(now, follower.at(now, position, get_choice(self._ledger).at(query.now_us)))
        return _Moment(now, now)

    def _corpus(self, query: Query, moment: _Moment, without: Collection[int] = ()) -> ScatterGather:
        scope = replace(query.scope, without=without)
        return self._replica.corpus(*moment, scope, self._left_s(query))

    def _retrieve(self, query: Query, moment: _Moment, watch: Stopwatch, can_encode: bool = True) -> Retrieval:
        watch.lap("catch_up")
        snapshot, fields, embedder = moment.asked, _named_fields(query), self._embedder(moment.asked.model)
        corpus = self._corpus(query, moment)
        survey, access = corpus.survey(fields, query.text is not None), corpus.here.eligible.access
        touched = [
            source
            for source in snapshot.sources.values()
            if source.number in survey.sources
            or (query.knows_sources and access.admits[source.number] and not source.policy.suspended)
        ]
        found = Retrieval(
            snapshot.position,
            snapshot.tip.hash,
            snapshot.model,
            embedder.info.version,
            {source.name: SourceRules.of(source, query.now_us) for source in touched},
            sees_any=bool(survey.sources),
            languages=_languages(touched, survey),
            shards=survey.shards,
            timings_ms=watch.laps_ms,
        )
        if survey.sources and (unknown := [field for field in fields if field not in survey.fields]):
            found.warning = (
                f"no document has the field {', '.join(map(repr, unknown[:10]))}; `GET /v1/sources` lists them"
            )
        self._members.follow(query.tenant, moment.now.erased_through)
        kin = (
            self._corpus(replace(query, sources=query.reach), moment) if query.reach is None or query.reach else corpus
        )
        choose = partial(EditionChoice, self._members, query, kin, snapshot.sources, survey.has_marks)
        choice = None if query.editions == "off" else choose()
        watch.lap("filter")
        if query.text is None:
            list_page(self._ledger, query, corpus, found)
            if choice:
                choice.judge(found)
        elif survey.has_matches:
            if query.pinned:
                found.dense = query.pinned.dense and self._encoder.is_repeatable(embedder)
            elif survey.has_vectors and ranking.reads(embedder.info, query.text, found.languages):
                found.dense = can_encode and self._encoder.cost.fits(self._left_s(query) * 1_000 / 2)
                found.degraded += [] if found.dense else ["dense"]
            asking = self._asking(query, query.text, found, watch)
            candidates = find_candidates(corpus, asking)
            if choice and not query.pinned:
                wider = self._widened(query, moment, corpus, asking, candidates, choice)
                if wider or not choice.has_met_only(candidates.documents[:STEP].tolist()):
                    choice = choose()  # Like a replay's, it begins with no more than the leading candidates.
                asking, candidates = wider or (asking, candidates)
            while True:
                ranked = by_subject(corpus, asking, candidates, choice) if choice else candidates
                if not self._fetch_runs_short(query, corpus, asking, ranked, choice, found, watch):
                    break
                asking = asking._replace(depth=4 * asking.depth)
                candidates, choice = find_candidates(corpus, asking), choice and choose()
            candidates = ranked
            weigh_hits(candidates, found, bool(choice and (found.has_passed_over_window or choice.has_left_out)))
            if choice and found.hits:
                weigh_editions(self._ledger, query, choice, candidates, found)
            fold_copies(query, found)
            if found.has_passed_over_window and candidates.is_relevant:
                found.hints.append(_OUTSIDE_WINDOW)
            elif survey.has_matches_outside_window and not candidates.is_relevant:
                unbounded = self._corpus(replace(query, any_validity=True), moment)
                if find_candidates(unbounded, asking._replace(numbers=None, narrower=None)).is_relevant:
                    found.hints.append(_OUTSIDE_WINDOW)
        found.hits = [hit.as_known_to(query.principals) for hit in found.hits]
        found.hints += _hints(found, survey, snapshot.sources.values())
        watch.lap("fetch")
        return found

    def _widened(
        self,
        query: Query,
        moment: _Moment,
        corpus: ScatterGather,
        asking: Asking,
        candidates: Candidates,
        choice: EditionChoice,
    ) -> tuple[Asking, Candidates] | None:
        """With more candidates, if editions that are left out have crowded out others."""
        left_out: set[int] = set()
        for _ in range(_WIDENINGS):
            if not _is_crowded(candidates, choice, query.k) or (more := choice.families_left_out()) <= left_out:
                break
            left_out |= more
            asking = asking._replace(narrower=self._corpus(query, moment, left_out))
            candidates = find_candidates(corpus, asking)
        return (asking, candidates) if left_out else None

    def _asking(self, query: Query, text: str, found: Retrieval, watch: Stopwatch) -> Asking:
        embedder = self._embedder(found.model)

        def embed(text: str) -> Floats:
            watch.lap("lexical")
            vector = self._encoder.vector(query.tenant, embedder, text, min(self._left_s(query) / 2, _LONGEST_WAIT_S))
            watch.lap("dense")
            return vector

        depth, numbers = max(ranking.NOMINEES, 2 * query.k), query.pinned.nominees if query.pinned else None
        encode = embed if found.dense else None
        return Asking(text, found.languages, embedder.info, encode, depth, query.now_us, numbers, earlier=query.earlier)

    def _fetch_runs_short(
        self,
        query: Query,
        corpus: ScatterGather,
        asking: Asking,
        candidates: Candidates,
        choice: EditionChoice | None,
        found: Retrieval,
        watch: Stopwatch,
    ) -> bool:
        """Fetches the hits. One value's documents, or one passage's copies, may have taken every nominee's place."""
        groups = corpus.values(query.group_by, np.unique(candidates.documents)) if query.group_by else {}
        watch.lap("lexical")
        if fetch(self._ledger, query, candidates, groups, choice, found) or query.pinned:
            return False
        has_copies = len({content_of(query, hit) for hit in found.hits}) < len(found.hits)
        deepest = _DEEPEST if query.group_by else _DEEPEST_FOR_COPIES * has_copies
        return len(candidates.scored) >= asking.depth < deepest

    def _left_s(self, query: Query) -> float:
        return (query.deadline_us - self._ledger.clock()) / SECOND_US


def _is_crowded(candidates: Candidates, choice: EditionChoice, wanted: int) -> bool:
    """Whether editions that are left out have taken so many places that better passages may have got none."""
    documents, kept = candidates.documents.tolist(), 0
    for start in range(0, len(documents), STEP):
        choice.meet(documents[start : start + STEP], candidates.versions[start : start + STEP].tolist())
        kept += sum(not choice.leaves_out(each) for each in documents[start : start + STEP])
        if kept >= max(wanted, ranking.RERANK_DEPTH) and start < ranking.NOMINEES:
            return False
    return kept < len(documents) >= ranking.NOMINEES


def _named_fields(query: Query) -> list[str]:
    ordering = [by.removeprefix("-") for by in query.sort] + ([query.group_by] if query.group_by else [])
    return list(dict.fromkeys([*named_fields(query.filters or {}), *ordering, *query.facets]))


def _languages(sources: Iterable[Source], survey: Survey) -> frozenset[str]:
    """Those that the query has to be stemmed in."""
    settings = frozenset(source.policy.language for source in sources)
    return (settings - {AUTO}) | (survey.languages or {"en"}) if AUTO in settings else settings


def _hints(found: Retrieval, survey: Survey, sources: Iterable[Source]) -> Iterator[str]:
    if found.warning:
        yield found.warning
    elif survey.sources and not survey.has_matches:
        yield _OUTSIDE_WINDOW if survey.has_matches_outside_window else "no document matches the filters; widen them"
    for name, _, policy, *_ in (source for source in sources if source.number in survey.lapsed):
        if policy.suspended:
            yield f"{name} is hidden until a scan has applied its new access rules"
        else:
            yield f"restricted documents of {name} are hidden until a scan or heartbeat confirms their permissions"
