"""Asks the Reranker's models for as much as a query's time allows, and goes on without them if they fail."""

import asyncio
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from freshline import ranking
from freshline.clock import NEVER, SECOND_US, Clock
from freshline.errors import Overloaded, Unavailable
from freshline.models import ModelInfo, Reading
from freshline.query.gate import scores_of
from freshline.query.judges import Case, Role
from freshline.query.messages import Query, Retrieval
from freshline.query.run import Run
from freshline.query.stopwatch import Stopwatch
from freshline.ranking import Opinion
from freshline.telemetry import span
from freshline.text.passages import indexed_text
from freshline.text.terms import with_telling_names

_LEFT_US = {"cpu": (700_000, 1_400_000), "cuda": (40_000, 100_000)}
"""The time that must be left for the reranker to read all its candidates, and for the strong one to begin."""
_MARGIN_US = 6_000
"""For the verdicts' way back."""
_FAILURES_BEFORE_PAUSE = 3
_PAUSE_US = SECOND_US


class Judging(Protocol):
    async def judge(self, case: Case) -> list[Any]: ...


class Panel:
    def __init__(self, stages: Judging, models: dict[Role, ModelInfo], clock: Clock, device: str) -> None:
        self._deep_us, self._strong_us = _LEFT_US[device]
        self.models, self._stages, self._clock = models, stages, clock
        self._failures = self._paused_until_us = 0

    async def rerank(self, run: Run, found: Retrieval, deadline_us: int) -> None:
        """The time left sets how much is planned. Only less than that counts as degraded."""
        query, left_us = run.query, deadline_us - self._clock()
        if not (query.rerank and found.hits and self._reads("reranker", query, found)):
            return
        plan: dict[Role, int] = {
            "reranker": ranking.RERANK_DEPTH if left_us >= self._deep_us else ranking.QUICK_RERANK_DEPTH
        }
        if left_us >= self._strong_us and len(found.hits) > 1 and self._reads("strong", query, found):
            plan["strong"] = ranking.STRONG_DEPTH
        watch = Stopwatch(run.timings_ms)
        for role, depth in plan.items():
            places = _leaders(query, found, run.opinions, depth)
            if logits := await self._within_time(_case(role, query, found, places, deadline_us)):
                run.opinions.append(Opinion(self.models[role], places[: len(logits)], logits))
            if len(logits) < len(places):
                run.degraded.append("rerank")
                break
        watch.lap("rerank")

    async def replay(self, query: Query, found: Retrieval, depths: dict[Role, int]) -> list[Opinion]:
        opinions: list[Opinion] = []
        for role, depth in depths.items():
            if depth:
                places = _leaders(query, found, opinions, depth)
                logits = await self._stages.judge(_case(role, query, found, places, NEVER))
                opinions.append(Opinion(self.models[role], places, logits))
        return opinions

    async def read(self, run: Run, found: Retrieval, texts: Sequence[str], deadline_us: int) -> list[Reading]:
        if not self._reads("reader", run.query, found):
            return []
        watch = Stopwatch(run.timings_ms)
        case = Case("reader", run.query.tenant, run.question, texts, deadline_us)
        readings = await self._within_time(case)
        watch.lap("reading")
        if len(readings) < len(texts):
            run.degraded.append("reading")
        return readings

    async def score(self, run: Run, found: Retrieval, texts: Sequence[str], deadline_us: int) -> list[float]:
        """The reranker's scaled scores of the first texts, as far as there is time."""
        if not (texts and self._reads("reranker", run.query, found)):
            return []
        logits = await self._within_time(Case("reranker", run.query.tenant, run.question, texts, deadline_us))
        return [*Opinion(self.models["reranker"], (), logits).scaled]

    def _reads(self, role: Role, query: Query, found: Retrieval) -> bool:
        return bool(
            query.text and role in self.models and ranking.reads(self.models[role], query.text, found.languages)
        )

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


def _leaders(query: Query, found: Retrieval, opinions: Sequence[Opinion], depth: int) -> list[int]:
    scores = scores_of(query, found, opinions) if opinions else np.array(found.fused)
    return [int(place) for place in np.argsort(-scores, kind="stable")[:depth]]


def _case(role: Role, query: Query, found: Retrieval, places: list[int], deadline_us: int) -> Case:
    hits, asked = [found.hits[place] for place in places], found.corrected_query or query.text or ""
    texts = [
        with_telling_names(indexed_text(hit.title, hit.heading, hit.text), hit.path or hit.id, asked) for hit in hits
    ]
    return Case(role, query.tenant, asked, texts, deadline_us)
