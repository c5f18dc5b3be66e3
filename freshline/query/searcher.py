"""The Gateway's work: runs the stages against one deadline, and makes the response durable before it is returned."""

import asyncio
import logging
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

from freshline import ranking
from freshline.answering import Generator, extract_answer
from freshline.api.search import Answer, AnswerResult, Evidence, SearchResult
from freshline.clock import NEVER, SECOND_US
from freshline.config import Config
from freshline.errors import Overloaded, Unavailable
from freshline.ledger.ledger import Ledger
from freshline.models import ModelInfo
from freshline.query.gate import Decision, as_evidence, decide
from freshline.query.messages import SCORED, Late, Query, Retrieval
from freshline.query.record import Origin
from freshline.query.responder import Responder
from freshline.query.run import Run
from freshline.query.stopwatch import Stopwatch
from freshline.telemetry import span
from freshline.text.passages import indexed_text

log = logging.getLogger(__name__)
T = TypeVar("T")

_OUT_OF_TIME = "the budget ran out before the index could be searched; raise `budget_ms` or try again"
_RERANK_MARGIN_US = 6_000
"""For the scores' way back."""
_RERANK_PAUSE_US = SECOND_US


class Stages(Protocol):
    """The stages that run elsewhere. Each raises `Unavailable` if it cannot be reached."""

    async def retrieve(self, query: Query) -> Retrieval: ...

    async def visible(self, query: Query, documents: list[int]) -> bool: ...

    async def rerank(self, tenant: str, query: str, texts: Sequence[str], deadline_us: int) -> list[float]: ...

    async def refetch(self, source: str, ids: list[str]) -> dict[int, int]:
        """When the connector found each of these unchanged, by content position."""


class Searcher:
    def __init__(self, ledger: Ledger, config: Config, stages: Stages, reranker: ModelInfo | None) -> None:
        self._ledger, self._stages, self.reranker = ledger, stages, reranker
        self._generator = Generator(config.generator) if config.generator else None
        self._responder = Responder(ledger, config)
        self._rerank_timeouts = self._rerank_after_us = 0

    async def search(self, query: Query, origin: Origin, arrived_us: int) -> SearchResult:
        run = await self._run(query, arrived_us)
        return await self._responder.respond(SearchResult, run, origin, arrived_us)

    async def answer(self, query: Query, origin: Origin, arrived_us: int) -> AnswerResult:
        run = await self._run(query, arrived_us)
        evidence = [*map(as_evidence, run.decision.served)]
        answer = await self._generate(run, evidence) if evidence else None
        if self._generator and evidence and not await self._is_still_visible(run):
            # Access was lost while the model wrote. Its text may draw on that document, so all of it is dropped.
            waited_us = self._ledger.clock() - arrived_us
            later = replace(query, now_us=query.now_us + waited_us, deadline_us=query.deadline_us + waited_us)
            run, answer = await self._run(later, arrived_us + waited_us), None
            run.degraded.append("generation")
            evidence = [*map(as_evidence, run.decision.served)]
        if evidence and not answer:
            watch = Stopwatch(run.timings_ms)
            with span("generation", generator="extractive", evidence=len(evidence)):
                answer = extract_answer(query.text or "", evidence)
            watch.lap("generation")
        run.answer, run.generator = answer, answer.generator if answer else None
        return await self._responder.respond(AnswerResult, run, origin, arrived_us)

    async def replay(self, query: Query, depth: int, refetched: dict[int, int]) -> Decision:
        """The recorded stages again, with no deadline and no record."""
        found = await self._stages.retrieve(query)
        reranked = await self._scores(query, found, depth, NEVER) if depth else []
        return decide(query, found, reranked, self.reranker, refetched)

    async def _run(self, query: Query, arrived_us: int) -> Run:
        run = Run(query, Decision("budget-exceeded", _OUT_OF_TIME), reranker=self.reranker)
        try:
            with span("lexical retrieval") as current:
                found = run.found = await self._by_deadline(query, self._stages.retrieve(query))
                if current.is_recording():
                    current.set_attributes(_attributes(found))
        except (TimeoutError, Late):
            return run
        elapsed_ms = (self._ledger.clock() - arrived_us) / 1_000
        run.timings_ms = {"queue": round(max(elapsed_ms - sum(found.timings_ms.values()), 0), 3), **found.timings_ms}
        run.degraded += found.degraded
        await self._rerank(run, found)
        run.decision = decide(query, found, run.reranked, self.reranker, {})
        await self._refetch(run, found)
        return run

    async def _rerank(self, run: Run, found: Retrieval) -> None:
        query, now_us = run.query, self._ledger.clock()
        if not (query.rerank and query.text and found.hits and self.reranker):
            return
        if not ranking.reads(self.reranker, query.text, found.languages):
            return
        depth = min(len(found.hits), ranking.RERANK_DEPTH)
        if self._rerank_after_us <= now_us < query.deadline_us - 2 * _RERANK_MARGIN_US:
            watch = Stopwatch(run.timings_ms)
            try:
                scores = self._scores(query, found, depth, query.deadline_us - _RERANK_MARGIN_US)
                run.reranked, self._rerank_timeouts = await self._by_deadline(query, scores), 0
            except (TimeoutError, Unavailable, Overloaded):
                # A reranker that has hung or died should not cost every query its whole budget.
                self._rerank_timeouts += 1
                if self._rerank_timeouts >= 3:
                    self._rerank_after_us = self._ledger.clock() + _RERANK_PAUSE_US
            watch.lap("rerank")
        if len(run.reranked) < depth:
            run.degraded.append("rerank")

    async def _scores(self, query: Query, found: Retrieval, depth: int, deadline_us: int) -> list[float]:
        texts = [indexed_text(hit.title, hit.heading, hit.text) for hit in found.hits[:depth]]
        with span("reranking", candidates=depth) as current:
            scores = await self._stages.rerank(query.tenant, query.text or "", texts, deadline_us)
            current.set_attribute("scored", len(scores))
        return scores

    async def _refetch(self, run: Run, found: Retrieval) -> None:
        wanted: dict[str, list[str]] = {}
        for hit, _, stands in run.decision.withheld:
            terms = found.sources[hit.source]
            if terms.on_stale == "refetch" and not (terms.is_pushed or stands.update_pending or run.query.is_past):
                wanted.setdefault(hit.source, []).append(hit.id)
        if not wanted:
            return
        watch = Stopwatch(run.timings_ms)
        asked = (self._by_deadline(run.query, self._stages.refetch(source, ids)) for source, ids in wanted.items())
        for confirmed in await asyncio.gather(*asked, return_exceptions=True):
            if isinstance(confirmed, dict):
                run.refetched |= confirmed
            elif "refetch" not in run.degraded:
                run.degraded.append("refetch")
        run.decision = decide(run.query, found, run.reranked, self.reranker, run.refetched)
        watch.lap("refetch")

    async def _generate(self, run: Run, evidence: list[Evidence]) -> Answer | None:
        if self._generator is None or run.found is None:
            return None
        watch = Stopwatch(run.timings_ms)
        policy = repr([terms[2:] for terms in run.found.sources.values()])
        try:
            with span("generation", generator="model", evidence=len(evidence)):
                return await self._generator.generate(run.query.tenant, run.query.text or "", evidence, policy)
        except Unavailable as error:
            log.warning("answering by extraction, since %s", error)
            run.degraded.append("generation")
            return None
        finally:
            watch.lap("generation")

    async def _is_still_visible(self, run: Run) -> bool:
        return await self._stages.visible(run.query, [each.hit.document for each in run.decision.served])

    async def _by_deadline(self, query: Query, stage: Awaitable[T]) -> T:
        async with asyncio.timeout((query.deadline_us - self._ledger.clock()) / SECOND_US):
            return await stage


def _attributes(found: Retrieval) -> dict[str, int | float]:
    return {
        "ledger.position": found.position,
        "candidates": len(found.scored) // SCORED.itemsize,
        **{f"{stage}_ms": elapsed_ms for stage, elapsed_ms in found.timings_ms.items()},
        **{f"watermark_us.{name}": terms.watermark_us for name, terms in found.sources.items() if terms.watermark_us},
    }
