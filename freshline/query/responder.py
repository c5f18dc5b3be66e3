"""Makes a run's record durable, and only then gives its response."""

import asyncio
import secrets
from typing import TypeVar

from freshline.api.search import AnswerResult, SearchResult
from freshline.clock import maybe_datetime, to_datetime
from freshline.config import Config
from freshline.errors import Unavailable
from freshline.ledger.ledger import Ledger
from freshline.query.answer_log import AnswerLog
from freshline.query.gate import as_evidence, as_withheld
from freshline.query.record import Origin, entry_of
from freshline.query.run import Run
from freshline.query.stopwatch import Stopwatch

R = TypeVar("R", bound=SearchResult)

_LOG_TIMEOUT_S = 10


class Responder:
    def __init__(self, ledger: Ledger, config: Config) -> None:
        self._ledger, self._redactions, self._log = ledger, config.redact, AnswerLog(ledger)

    async def respond(self, kind: type[R], run: Run, origin: Origin, arrived_us: int) -> R:
        answer_id, now_us = f"{arrived_us:013x}{secrets.token_hex(8)}", self._ledger.clock()
        entry = entry_of(run, origin, answer_id, now_us, self._ledger.id, self._redactions)
        watch = Stopwatch(run.timings_ms)
        durable = asyncio.wrap_future(self._log.append(entry))
        evidence = [*map(as_evidence, run.decision.served)]  # While the disk is at work.
        try:
            async with asyncio.timeout(_LOG_TIMEOUT_S):
                await durable
        except TimeoutError:
            raise Unavailable("the answer could not be recorded in time, so it is not given") from None
        watch.lap("log")
        run.timings_ms["total"] = (self._ledger.clock() - arrived_us) / 1_000
        found, query = run.found, run.query
        watermarks = {name: terms.watermark_us for name, terms in found.sources.items()} if found else {}
        result = kind(
            status=run.decision.status,
            reason=run.decision.reason,
            answer_id=answer_id,
            generated_at=to_datetime(now_us),
            as_of=to_datetime(query.now_us) if query.is_past else None,
            evidence=evidence,
            withheld=[*map(as_withheld, run.decision.withheld)],
            watermarks={name: maybe_datetime(at) for name, at in watermarks.items()},
            degraded=run.degraded,
            timings_ms=run.timings_ms,
            next_cursor=found.hits[-1].key if found and found.has_more and found.hits else None,
        )
        if isinstance(result, AnswerResult):
            result.answer = run.answer
        return result
