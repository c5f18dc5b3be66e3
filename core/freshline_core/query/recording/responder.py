"""Makes a run's record durable, and only then gives its response."""

import asyncio
import secrets
from typing import Any, TypeVar

from freshline.api.search import AnswerResult, SearchResult
from freshline.errors import Unavailable
from freshline_core.clock import SECOND_US, maybe_datetime, to_datetime
from freshline_core.config import Config
from freshline_core.ledger.answers.log import AnswerLog
from freshline_core.ledger.answers.records import Record
from freshline_core.ledger.documents.current import secrets_of
from freshline_core.ledger.ledger import Ledger
from freshline_core.query.causes import explained
from freshline_core.query.context import contexts_of
from freshline_core.query.gate import as_evidence, as_withheld, disagreements
from freshline_core.query.recording.record import Kind, Origin, asked_in, body_of, code_digest
from freshline_core.query.run import Run
from freshline_core.query.stopwatch import Cost, Stopwatch

R = TypeVar("R", bound=SearchResult)

_FOR_LACK = ("no-authorized-evidence", "no-relevant-evidence", "stale-evidence")
_LONGEST_WAIT_S = 10
_LONGEST_FORESEEN_MS = 200
_COMMIT_S = 0.15
"""Past the stages' deadline. A run that has used up its budget, to abstain, still needs time for one commit."""


class Responder:
    def __init__(self, ledger: Ledger, config: Config) -> None:
        self._ledger, self._redactions, self._log = ledger, config.redact, AnswerLog(ledger)
        self._recording = Cost(0)
        code_digest()  # Of the code that was loaded, and not of an upgrade that is installed later.

    @property
    def needs_us(self) -> int:
        """What a run should leave for its record while the disk is as busy as it has just been."""
        return int(2_000 * self._recording.ms)

    def _secrets(self, tenant: str, documents: list[int]) -> list[bytes]:
        """One that has just been erased gets a secret that no one keeps."""
        with self._ledger.database.read() as connection:
            found = secrets_of(connection, tenant, documents)
        return [found.get(each) or secrets.token_bytes() for each in documents]

    async def respond(
        self,
        shape: type[R],
        run: Run,
        origin: Origin,
        arrived_us: int,
        kind: Kind | None = None,
        settings: dict[str, Any] | None = None,
    ) -> R:
        """`settings` are recorded beside the query's."""
        query, found, decision, now_us = run.query, run.found, run.decision, self._ledger.clock()
        answer_id = f"{arrived_us:013x}{run.nonce}"
        kind = kind or ("answer" if shape is AnswerResult else "search" if query.text else "listing")
        contexts: list[str] = []
        if query.context and decision.served:
            hits = [each.hit for each in decision.served]
            reading = (self._ledger, query.tenant, hits, query.context, query.deadline_us)
            contexts = await asyncio.to_thread(contexts_of, *reading)
            run.degraded += ["context"] if len(contexts) < len(hits) else []
        if found and decision.status in _FOR_LACK and (kind != "document" or decision.withheld):
            decision.reason = await asyncio.to_thread(explained, self._ledger, query, found, decision)
        body = body_of(run, kind, origin, self._ledger.id)
        body["settings"] |= settings or {}
        watch = Stopwatch(run.timings_ms)
        record = Record(query.tenant, answer_id, now_us, body, asked_in(run, self._redactions))
        under = [each.hit.secret for each in (*decision.served, *decision.withheld)]
        if named := body.get("named"):
            under += await asyncio.to_thread(self._secrets, query.tenant, named)
        durable = self._log.append(record, under)
        watermarks = {name: rules.watermark_us for name, rules in found.sources.items()} if found else {}
        result = shape(  # While the disk is at work.
            status=decision.status,
            reason=decision.reason,
            answer_id=answer_id,
            generated_at=to_datetime(now_us),
            as_of=to_datetime(query.now_us) if query.is_past else None,
            evidence=[*map(as_evidence, decision.served)],
            withheld=[as_withheld(each, kind == "listing") for each in decision.withheld],
            disagreements=disagreements(found, decision.served),
            watermarks={name: maybe_datetime(at) for name, at in watermarks.items()},
            degraded=run.degraded,
        )
        if found:
            result.corrected_query, result.next_cursor = found.corrected_query, found.next_cursor
            result.searched = [each.text for each in found.parts]
            result.total, result.facets = found.total, found.facets
        if isinstance(result, AnswerResult):
            result.answer, result.dropped = run.answer, run.dropped
        for evidence, context in zip(result.evidence, contexts, strict=False):
            evidence.context = context
        ready_us = self._ledger.clock()
        left_s = (query.deadline_us - ready_us) / SECOND_US
        try:
            async with asyncio.timeout(min(max(left_s, 0) + _COMMIT_S, _LONGEST_WAIT_S)):
                await asyncio.wrap_future(durable)
        except TimeoutError:
            raise Unavailable("the answer could not be recorded within the budget, so it is not given") from None
        finally:
            waited_ms = min(max(self._ledger.clock() - ready_us, 0) / 1_000, _LONGEST_FORESEEN_MS)
            self._recording.observe(waited_ms if durable.done() else _LONGEST_FORESEEN_MS)
        watch.lap("log")
        result.timings_ms = run.timings_ms | {"total": (self._ledger.clock() - arrived_us) / 1_000}
        return result
