"""The Gateway's work: runs the stages against one deadline, and makes the response durable before it is returned."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Protocol, TypeVar

from freshline.api.search import Answer, AnswerResult, Evidence, SearchResult
from freshline.errors import Unavailable
from freshline_core.answering import Generator, Written, as_substitute, compose, promise_of, unnamed
from freshline_core.clock import SECOND_US, to_datetime
from freshline_core.config import Config
from freshline_core.ledger.ledger import Ledger
from freshline_core.models import ModelInfo, prepare
from freshline_core.query.comparing import what_changed
from freshline_core.query.conversation import Conversation
from freshline_core.query.gate import Decision, as_evidence, decide
from freshline_core.query.messages import SCORED, Late, Query, Retrieval
from freshline_core.query.quoting import quote
from freshline_core.query.recording.record import Origin
from freshline_core.query.recording.responder import Responder
from freshline_core.query.refetching import Refetched, refetch, worth_refetching
from freshline_core.query.reranking.client import Judging, RerankerClient
from freshline_core.query.reranking.models import models_by_role
from freshline_core.query.run import Run
from freshline_core.query.stopwatch import Stopwatch
from freshline_core.telemetry import span

log = logging.getLogger(__name__)
T = TypeVar("T")
Early = Callable[[Run], Awaitable[None]]

_NO_QUESTION = "this turn asks nothing, so nothing was searched for"
_OUT_OF_TIME = "the budget ran out before the index could be searched; raise `budget_ms` or try again"
_LOST_ACCESS = "the caller lost access to a document while the generator wrote"
_BROKEN_OFF = "the answer is unfinished, since {}; ask again"
_PASSAGES_CONSIDERED = 20
_READING_US = SECOND_US * 3 // 2
"""What reranking leaves for choosing a quotation, or half of the time if there is less."""


class Stages(Judging, Protocol):
    """The stages that run elsewhere. Each raises `Unavailable` if it cannot be reached."""

    async def retrieve(self, query: Query) -> Retrieval: ...

    async def visible(self, query: Query, documents: list[int]) -> bool: ...

    async def refetch(self, source: str, ids: list[str]) -> Refetched: ...


class Searcher:
    def __init__(self, ledger: Ledger, config: Config, stages: Stages, reranker: ModelInfo | None) -> None:
        """Without a `reranker`, nothing is asked of the Reranker's other models either."""
        self._ledger, self.stages, self.responder = ledger, stages, Responder(ledger, config)
        models = {role: prepare(*model) for role, model in models_by_role(config.reranker).items() if reranker}
        self.reranker = RerankerClient(stages, models, ledger.clock, config.reranker.device)
        self._generator = Generator(config.generator, use_model=bool(reranker)) if config.generator else None

    async def search(self, query: Query, origin: Origin, arrived_us: int) -> SearchResult:
        return await self.responder.respond(SearchResult, await self.run(query, arrived_us), origin, arrived_us)

    async def answer(
        self, query: Query, origin: Origin, arrived_us: int, tell: Callable[[AnswerResult], None] | None = None
    ) -> AnswerResult:
        """While a generator writes, `tell` is given the answer so far, checked and recorded as a whole one is."""
        respond = partial(self.responder.respond, AnswerResult, origin=origin, arrived_us=arrived_us)

        async def early(part: Run) -> None:
            assert tell
            tell(await respond(part))

        return await respond(await self.run(query, arrived_us, True, early if tell else None))

    async def run(self, query: Query, arrived_us: int, answering: bool = False, early: Early | None = None) -> Run:
        """All but the response and its record."""
        query, talk = replace(query, is_for_answer=answering), query.conversation
        if talk and talk.is_small_talk:
            return Run(query, Decision("no-relevant-evidence", _NO_QUESTION))
        if answering and self._generator and talk and talk.asked and not talk.is_recorded:
            run = await self._search_as_rewritten(query, talk, self._generator)
        else:
            run = await self._search(query, arrived_us, answering)
        if not answering or not _may_be_answered(run):
            return run
        deadline_us = run.query.deadline_us
        if self._generator:
            is_settled = await self._generate(run, self._generator, early)
            now_us, deadline_us = self._ledger.clock(), run.query.deadline_us
            if not await self.stages.visible(query, _documents(run)):
                if run.is_begun:
                    raise Unavailable(_BROKEN_OFF.format(_LOST_ACCESS))
                # Access was lost while the model wrote. Its text may draw on that document, so all of it is dropped.
                later = replace(query, text=run.query.text).later(now_us - arrived_us)
                run, deadline_us = await self._search(later, now_us, answering), later.deadline_us
                run.degraded.append("generation")
                is_settled = not _may_be_answered(run)
            if is_settled:
                return run
        await self._quote(run, deadline_us)
        if self._generator and run.answer:
            run.answer = as_substitute(run.answer, run.question)
        return run

    async def replay(self, query: Query, depth: int, refetched: dict[int, int], strong_depth: int = 0) -> Decision:
        """The recorded stages again, with no deadline and no record."""
        found = await self.stages.retrieve(query)
        opinions = await self.reranker.replay(query, found, {"reranker": depth, "strong": strong_depth})
        return decide(query, found, opinions, refetched)

    async def _search_as_rewritten(self, query: Query, talk: Conversation, generator: Generator) -> Run:
        """The generator's time is outside the budget. If it fails, the follow-up stays as the rules left it."""
        started_us, degraded = self._ledger.clock(), []
        try:
            with span("rewriting"):
                query = replace(query, text=await generator.rewrite(talk.typed, talk.turns))
        except Unavailable as error:
            log.warning("resolving a follow-up by rule, since %s", error)
            degraded.append("rewriting")
        now_us = self._ledger.clock()
        run = await self._search(query.later(now_us - started_us), now_us, answering=True)
        run.degraded += degraded
        run.timings_ms["rewriting"] = (now_us - started_us) / 1_000
        return run

    async def _search(self, query: Query, arrived_us: int, answering: bool) -> Run:
        run = await self._ranked(query, arrived_us, answering)
        if query.is_past or not (found := run.found):
            return run
        if not (wanted := worth_refetching(((it.hit, it.standing) for it in run.decision.withheld), found.sources)):
            return run
        watch, left_s = Stopwatch(run.timings_ms), (run.query.deadline_us - self._ledger.clock()) / SECOND_US
        refetched, all_replied = await refetch(self.stages.refetch, wanted, left_s)
        refetch_ms, now_us = watch.lap("refetch"), self._ledger.clock()
        if refetched.has_committed:
            again = await self._ranked(replace(query, now_us=now_us), now_us, answering)
            again.timings_ms["refetch"] = refetch_ms
            # The first ranking holds text that is now known to be out of date, or forbidden.
            run, found, all_replied = again, again.found, all_replied and bool(again.found)
        run.degraded += [] if all_replied else ["refetch"]
        if found:
            run.refetched = refetched.unchanged
            run.decision = decide(run.query, found, run.opinions, run.refetched)
        return run

    async def _ranked(self, query: Query, arrived_us: int, answering: bool) -> Run:
        run = Run(query, Decision("budget-exceeded", _OUT_OF_TIME))
        try:
            with span("lexical retrieval") as current:
                found = run.found = await self._by_deadline(query, self.stages.retrieve(query))
                if current.is_recording():
                    current.set_attributes(_attributes(found))
        except (TimeoutError, Late):
            return run
        now_us = self._ledger.clock()
        queue_ms = max((now_us - arrived_us) / 1_000 - sum(found.timings_ms.values()), 0)
        run.timings_ms = {"queue": round(queue_ms, 3), **found.timings_ms}
        run.degraded += found.degraded
        max_hits = len(found.hits) if "k" in found.degraded else None
        query = run.query = replace(query, max_hits=max_hits, deadline_us=query.deadline_us - found.reply_us)
        will_read = answering and not self._generator
        kept_us = min(_READING_US, (query.deadline_us - now_us) // 2) if will_read else 0
        await self.reranker.rerank(run, found, query.deadline_us - kept_us - self.responder.needs_us)
        run.decision = decide(query, found, run.opinions, {})
        return run

    async def _generate(self, run: Run, generator: Generator, early: Early | None) -> bool:
        """Whether the model answered or refused, rather than failed. Once its answer is begun, nothing can stand in."""
        assert run.found
        watch, evidence = Stopwatch(run.timings_ms), _evidence(run)
        today = to_datetime(run.query.now_us).date()
        policy = repr([terms[2:] for terms in run.found.sources.values()])
        left_us = run.query.deadline_us - self._ledger.clock()

        def with_time_left() -> Query:
            """Generation is outside the budget."""
            return replace(run.query, deadline_us=self._ledger.clock() + left_us)

        async def so_far(written: Written) -> None:
            assert early
            if not await self.stages.visible(run.query, _documents(run)):
                raise Unavailable(_LOST_ACCESS)
            degraded = [*run.degraded, *written.degraded, "unfinished"]
            part = replace(run, query=with_time_left(), degraded=degraded, timings_ms=dict(run.timings_ms))
            part.answer, part.generator, run.is_begun = _with_confidence(written.answer, run), generator.name, True
            await early(part)

        try:
            with span("generation", generator="model", evidence=len(evidence)):
                asking = (run.query.tenant, run.question, evidence, policy, today)
                written = await generator.generate(*asking, so_far if early else None)
        except Unavailable as error:
            if run.is_begun:
                raise Unavailable(_BROKEN_OFF.format(error)) from None
            log.warning("answering by extraction, since %s", error)
            run.degraded.append("generation")
            return False
        finally:
            watch.lap("generation")
            run.query = with_time_left()
        run.dropped = written.dropped
        run.degraded += written.degraded
        outcome = "wrote nothing that it supports (see `dropped`)" if written.dropped else "found no answer in it"
        _settle(run, _with_confidence(written.answer, run), generator.name, f"the language model {outcome}")
        return True

    async def _quote(self, run: Run, deadline_us: int) -> None:
        assert run.found
        evidence, watch = _evidence(run), Stopwatch(run.timings_ms)
        with span("generation", generator="extractive", evidence=len(run.decision.served)):
            if claims := await what_changed(self._ledger, self.reranker, run, run.found, evidence, deadline_us):
                answer = _with_confidence(compose(run.question, claims, evidence, "extractive", quoted=True), run)
            else:
                answer = await quote(self.reranker, run, run.found, evidence, deadline_us)
        run.timings_ms["generation"] = round(watch.lap("generation") - run.timings_ms.get("reading", 0), 3)
        _settle(run, answer, "extractive", "it does not answer the question")

    async def _by_deadline(self, query: Query, stage: Awaitable[T]) -> T:
        async with asyncio.timeout((query.deadline_us - self._ledger.clock()) / SECOND_US):
            return await stage


def _documents(run: Run) -> list[int]:
    return [number for hit, *_ in run.decision.served for number in (hit.document, *(each[0] for each in hit.copies))]


def _evidence(run: Run) -> list[Evidence]:
    return [*map(as_evidence, run.decision.served[:_PASSAGES_CONSIDERED])]


def _with_confidence(answer: Answer | None, run: Run) -> Answer | None:
    """For one that is not a quotation: how often such evidence holds the answer."""
    assert run.found
    if answer:
        answer = answer.model_copy(update={"confidence": min(promise_of(each.support) for each in run.found.parts)})
    return answer


def _may_be_answered(run: Run) -> bool:
    """Refuses what no model need be asked about."""
    if not run.decision.served:
        return False
    if run.found and run.found.is_only_elsewhere and run.query.min_relevance != 0:
        _settle(run, None, None, "it is of another edition than the one that is named")
        return False
    evidence, parts = _evidence(run), run.found.parts if run.found and run.query.min_relevance != 0 else ()
    lacking = [unnamed(each.text, evidence) for each in parts]
    if is_refused := bool(lacking) and all(lacking):
        _settle(run, None, None, f"it does not mention {lacking[0]}")
    return not is_refused


def _settle(run: Run, answer: Answer | None, generator: str | None, cause: str) -> None:
    """A refusal keeps the evidence, which the caller may still want to read."""
    run.answer, run.generator = answer, generator
    if answer is None:
        run.decision.status = "no-relevant-evidence"
        run.decision.reason = f"the evidence is on the subject, but {cause}"


def _attributes(found: Retrieval) -> dict[str, int | float]:
    return {
        "ledger.position": found.position,
        "candidates": len(found.scored) // SCORED.itemsize,
        **{f"{stage}_ms": elapsed_ms for stage, elapsed_ms in found.timings_ms.items()},
        **{f"watermark_us.{name}": terms.watermark_us for name, terms in found.sources.items() if terms.watermark_us},
    }
