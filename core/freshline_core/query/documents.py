"""Reading one document. It is a listing of one id, so access, validity, freshness and the log apply as for a search."""

import asyncio
from dataclasses import replace
from typing import Any, NamedTuple

from freshline.api.documents import DocumentResult
from freshline.api.search import SearchRequest, SearchResult
from freshline.errors import Conflict, Forbidden, NotFound, Unavailable
from freshline_core.ledger.documents.current import stored_body
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import get_source
from freshline_core.ledger.tokens import Caller
from freshline_core.ledger.versions.evidence import Hit, text_of
from freshline_core.query.gate import Decision
from freshline_core.query.messages import Query
from freshline_core.query.plan import plan
from freshline_core.query.recording.record import Origin
from freshline_core.query.run import Run
from freshline_core.query.searcher import Searcher

_BUDGET_MS = 10_000
_ABSENT = "there is no document with that id that this caller may see"
_HIDES = "the file holds something hidden that its text leaves out, such as a comment or a hidden sheet"
_UNCHECKED = "the file has not yet been checked for hidden content"
_FOR_AUDITORS = "so only an auditor may download it; read its text, or have the source set to `originals: readers`"


class Original(NamedTuple):
    answer_id: str
    name: str
    data: bytes
    is_stale: bool


def plan_reading(caller: Caller, source: str, id: str, arrived_us: int, **fields: Any) -> Query:
    """`fields` are those of a search, such as `as_of`. A source that does not exist is one more absent document."""
    request = SearchRequest(sources=[source], filters={"$id": id}, k=1, budget_ms=_BUDGET_MS, **fields)
    return replace(plan(caller, request, arrived_us), named_sources=(), reach=caller.sources)


def whole(ledger: Ledger, tenant: str, hit: Hit) -> Hit | None:
    """The hit with all of its document's text, unless that is gone."""
    text = text_of(ledger, tenant, hit)
    return None if text is None else hit._replace(text=text, heading=None, page=None, start=0, end=len(text))


async def read_document(
    ledger: Ledger, searcher: Searcher, query: Query, origin: Origin, arrived_us: int
) -> DocumentResult:
    run = await searcher.run(query, arrived_us)
    if served := run.decision.served:
        if (hit := await asyncio.to_thread(whole, ledger, query.tenant, served[0].hit)) is None:
            raise NotFound(_ABSENT)
        served[0] = served[0]._replace(hit=hit)
    result = await _recorded(searcher, run, origin, arrived_us)
    return DocumentResult(**dict(result), document=result.evidence[0] if result.evidence else None)


async def read_original(
    ledger: Ledger, searcher: Searcher, query: Query, origin: Origin, arrived_us: int, caller: Caller
) -> Original:
    run = await searcher.run(query, arrived_us)
    file = None
    if served := run.decision.served:
        try:
            file = await asyncio.to_thread(_file, ledger, caller, served[0].hit)
        except Forbidden as refusal:
            standing = served[0].standing._replace(cause=str(refusal), withheld=True)
            run.decision = Decision("no-authorized-evidence", str(refusal), [], [served[0]._replace(standing=standing)])
            await searcher.responder.respond(SearchResult, run, origin, arrived_us, "document")
            raise
    result = await _recorded(searcher, run, origin, arrived_us)
    if file is None:
        raise (Conflict if result.withheld else Unavailable)(result.reason)
    return Original(result.answer_id, *file, is_stale=result.evidence[0].freshness.state == "stale")


def _file(ledger: Ledger, caller: Caller, hit: Hit) -> tuple[str, bytes]:
    """Text that came without a file stands for its own."""
    content, body = stored_body(ledger, caller.tenant, hit.content) or ({}, None)
    if body is None:
        raise NotFound("that revision's file is past its retention period (retention.payloads)")
    if isinstance(body, str):
        return f"{hit.id.removesuffix('.txt')}.txt", body.encode()
    is_open = hit.shows_all or caller.has("auditor")
    if not is_open and get_source(ledger, caller.tenant, hit.source).policy.originals != "readers":
        raise Forbidden(f"{_UNCHECKED if hit.shows_all is None else _HIDES}, {_FOR_AUDITORS}")
    return hit.path or content["filename"], body


async def _recorded(searcher: Searcher, run: Run, origin: Origin, arrived_us: int) -> SearchResult:
    result = await searcher.responder.respond(SearchResult, run, origin, arrived_us, "document")
    if result.status in ("no-authorized-evidence", "no-relevant-evidence"):
        raise NotFound(_ABSENT)
    return result
