"""Asks the Reranker's models for as much as a query's time allows, and goes on without them if they fail."""

import asyncio
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, Protocol

import numpy as np

from freshline.errors import Overloaded, Unavailable
from freshline_core import ranking
from freshline_core.clock import NEVER, SECOND_US, Clock
from freshline_core.ledger.versions.evidence import Hit
from freshline_core.models import ModelInfo
from freshline_core.query.messages import Query, Retrieval
from freshline_core.query.reranking.models import Case, Role
from freshline_core.query.run import Run
from freshline_core.query.stopwatch import Stopwatch
from freshline_core.ranking import Opinion
from freshline_core.telemetry import span
from freshline_core.text.languages import language_of_passage
from freshline_core.text.passages import indexed_text
from freshline_core.text.terms import with_telling_names

_LEFT_US = {"cpu": (700_000, 1_400_000), "cuda": (40_000, 100_000)}
"""The time that must be left for the reranker to read all its candidates, and for the strong one to begin."""
_MARGIN_US = 6_000
"""For the verdicts' way back."""
_FAILURES_BEFORE_PAUSE = 3
_PAUSE_US = SECOND_US


class Judging(Protocol):
    async def judge(self, case: Case) -> list[Any]: ...


class RerankerClient:
    def __init__(self, stages: Judging, models: dict[Role, ModelInfo], clock: Clock, device: str) -> None:
        self._deep_us, self._strong_us = _LEFT_US[device]
        self.models, self._stages, self._clock = models, stages, clock
        self._failures = self._paused_until_us = 0

    async def rerank(self, run: Run, found: Retrieval, deadline_us: int) -> None:
        """The time left sets how much is planned, and only less than that counts as degraded.

        A model reads no passage that is too weak to come first, nor any from the first whose language it does not know.
        """
        query, left_us = run.query, deadline_us - self._clock()
        is_one_question = len(found.parts) == 1 and not ranking.is_pasted(run.question)
        if not (query.rerank and is_one_question):
            return
        is_quick = left_us < self._deep_us
        plan: dict[Role, int] = {"reranker": ranking.QUICK_RERANK_DEPTH if is_quick else ranking.RERANK_DEPTH}
        if left_us >= self._strong_us:
            plan["strong"] = ranking.STRONG_DEPTH
        watch, odds = Stopwatch(run.timings_ms), ranking.QUICK_ODDS if is_quick else ranking.ODDS
        for role, most in plan.items():
            depth = min(most, ranking.contenders(ranking.blend(found.fused, run.opinions), odds))
            # With one contender there is nothing to decide, but the first model can still vouch for a second passage.
            places = _leaders(found, run.opinions, depth if depth > 1 else 0 if run.opinions else 2)
            places = [*takewhile(lambda at: self.reads(role, run.question, found, found.hits[at]), places)]  # noqa: B023
            if not places:
                break
            if logits := await self._within_time(_case(role, query, found, places, deadline_us)):
                run.opinions.append(Opinion(self.models[role], places[: len(logits)], logits))
            watch.lap("rerank")
            if len(logits) < len(places):
                run.degraded.append("rerank")
                break

    async def replay(self, query: Query, found: Retrieval, depths: dict[Role, int]) -> list[Opinion]:
        opinions: list[Opinion] = []
        for role, depth in depths.items():
            if depth:
                places = _leaders(found, opinions, depth)
                logits = await self._stages.judge(_case(role, query, found, places, NEVER))
                opinions.append(Opinion(self.models[role], places, logits))
        return opinions

    async def read(self, run: Run, role: Role, question: str, texts: Sequence[str], deadline_us: int) -> list[Any]:
        """For an answer: the reader's readings or a reranker's scaled scores of the first texts, as time allows."""
        watch = Stopwatch(run.timings_ms)
        verdicts = await self._within_time(Case(role, run.query.tenant, question, texts, deadline_us)) if texts else []
        watch.lap("reading")
        run.has_read |= bool(verdicts)
        if len(verdicts) < len(texts) and "reading" not in run.degraded:
            run.degraded.append("reading")
        return verdicts if role == "reader" else [*Opinion(self.models[role], (), verdicts).scaled]

    def reads(self, role: Role, question: str, found: Retrieval, hit: Hit) -> bool:
        """Whether there is such a model, and it knows the languages of both."""
        if (model := self.models.get(role)) is None or not ranking.reads(model, question, found.languages):
            return False
        return model.calibration.multilingual or language_of_passage(hit.text) in model.calibration.languages

    async def _within_time(self, case: Case) -> list[Any]:
        now_us = self._clock()
        if not self._paused_until_us <= now_us < case.deadline_us - 2 * _MARGIN_US:
            return []
        try:
            with span("reading" if case.role == "reader" else "reranking", candidates=len(case.texts)) as current:
                async with asyncio.timeout((case.deadline_us - now_us) / SECOND_US):
                    verdicts = await self._stages.judge(case._replace(deadline_us=case.deadline_us - _MARGIN_US))
                current.set_attribute("scored", len(verdicts))
        except (TimeoutError, Unavailable, Overloaded):
            # A Reranker that has hung or died should not cost every query its whole budget.
            self._failures += 1
            if self._failures >= _FAILURES_BEFORE_PAUSE:
                self._paused_until_us = self._clock() + _PAUSE_US
            return []
        self._failures = 0
        return verdicts


def _leaders(found: Retrieval, opinions: Sequence[Opinion], depth: int) -> list[int]:
    return [int(place) for place in np.argsort(-ranking.blend(found.fused, opinions), kind="stable")[:depth]]


def _case(role: Role, query: Query, found: Retrieval, places: list[int], deadline_us: int) -> Case:
    asked = found.parts[0].text
    return Case(role, query.tenant, asked, as_read(asked, [found.hits[place] for place in places]), deadline_us)


def as_read(asked: str, hits: Sequence[Hit]) -> list[str]:
    return [with_telling_names(indexed_text(it.title, it.heading, it.text), it.path or it.id, asked) for it in hits]
