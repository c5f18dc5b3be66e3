"""History, answer records, replay, outdated answers and erasure. The plain functions run in FastAPI's threads."""

import asyncio
from typing import Annotated

from fastapi import Query, Request

from freshline.api.audit import (
    AnswerCheck,
    AnswerPage,
    AnswerRecord,
    Comparison,
    Conflicts,
    Erasure,
    ErasurePage,
    ErasureRequest,
    History,
    KnownDocuments,
    OutdatedPage,
    Replay,
)
from freshline.api.common import Moment, Name
from freshline.errors import Invalid
from freshline_core.audit import conflicts, finding, history
from freshline_core.audit.answers import comparison, log, replay
from freshline_core.audit.erasure import erase as erasure
from freshline_core.audit.outdated import check, feed
from freshline_core.ledger.answers.records import Record
from freshline_serve.http.common import SourceName, admit, router

routes = router("audit")

Id = Annotated[str, Query(min_length=1, max_length=2_048)]
Position = Annotated[int | None, Query(ge=1, lt=2**63)]
Limit = Annotated[int, Query(ge=1, le=1_000)]
Sources = Annotated[list[Name] | None, Query(max_length=1_000)]


@routes.get("/v1/documents")
def find_documents(
    name: Id,
    request: Request,
    source: Sources = None,
    cursor: Annotated[str | None, Query(pattern=r"^[\w-]{1,128}$")] = None,
    limit: Limit = 50,
) -> KnownDocuments:
    """The documents whose id, path or title has these words: in any state, and whoever may read them."""
    service, caller = admit(request, "auditor", *source or ())
    within = source or caller.sources
    return finding.find_documents(service.ledger, caller.tenant, name, within, cursor, limit, named=bool(source))


@routes.get("/v1/sources/{source}/history")
def document_history(
    source: SourceName, id: Id, request: Request, before: Position = None, limit: Limit = 200
) -> History:
    """A document's latest events, oldest first, with their clocks and diffs."""
    service, caller = admit(request, "auditor", source)
    return history.history(service.ledger, caller.tenant, source, id, before, limit)


@routes.get("/v1/conflicts")
def find_conflicts(request: Request, source: Sources = None, limit: Limit = 100) -> Conflicts:
    """Editions with no clear order, and copies that are behind, with how often each was cited."""
    service, caller = admit(request, "auditor", *source or ())
    return conflicts.conflicts(service.ledger, caller.tenant, source or caller.sources, limit, named=bool(source))


@routes.get("/v1/answers")
def find_answers(
    request: Request,
    source: Annotated[str | None, Query(max_length=64)] = None,
    id: Annotated[str | None, Query(min_length=1, max_length=2_048)] = None,
    since: Moment | None = None,
    until: Moment | None = None,
    cursor: Position = None,
    limit: Limit = 50,
) -> AnswerPage:
    """Answers, newest first, with what later happened to each citation. `source` and `id` keep those that cited it."""
    service, caller = admit(request, "auditor")
    caller.require_all_sources()  # An answer may draw on any of them.
    if (source is None) != (id is None):
        raise Invalid("source, id: give both, or neither")
    cited = (source, id) if source is not None and id is not None else None
    return log.find_answers(service.ledger, caller.tenant, cited, since, until, cursor, limit)


@routes.get("/v1/answers/{answer_id}")
def answer_record(answer_id: str, request: Request) -> AnswerRecord:
    """All that was recorded of one response."""
    return log.full_record(request.app.state.service.ledger, _load(request, answer_id))


@routes.post("/v1/answers/{answer_id}/replay")
async def replay_answer(answer_id: str, request: Request) -> Replay:
    """Computes the response again from the ledger as it stood."""
    service = request.app.state.service
    return await replay.replay(service.ledger, service.searcher, await asyncio.to_thread(_load, request, answer_id))


@routes.post("/v1/answers/{answer_id}/check")
async def check_answer(answer_id: str, request: Request) -> AnswerCheck:
    """Whether a response still holds, for the token that asked for it or an auditor."""
    service = request.app.state.service
    return await check.check(service.ledger, service.searcher, request.state.caller, answer_id)


@routes.post("/v1/answers/{answer_id}/compare")
async def compare_answer(answer_id: str, request: Request) -> Comparison:
    """A check, with the cited text then and now, and what the question would get now. It leaves no record."""
    service, record = request.app.state.service, await asyncio.to_thread(_load, request, answer_id)
    return await comparison.compare(service.ledger, service.searcher, request.state.caller, record)


@routes.get("/v1/outdated")
def outdated_answers(
    request: Request,
    cursor: Annotated[str | None, Query(max_length=64)] = None,
    limit: Limit = 100,
    newest: bool = False,
) -> OutdatedPage:
    """The answers whose citations have changed, in that order; with `newest`, backwards, to browse them."""
    service, caller = admit(request, "auditor")
    caller.require_all_sources()
    return feed.page(service.ledger, caller.tenant, cursor, limit, newest)


@routes.post("/v1/erasures")
def erase(body: ErasureRequest, request: Request) -> Erasure:
    """Hides a document and its history at once, and has them purged from every file."""
    service, caller = admit(request, "admin", body.source)
    return erasure.erase(
        service.ledger, service.store, caller.tenant, body.source, body.id, dry_run=body.dry_run, exact=body.exact
    )


@routes.get("/v1/erasures")
def list_erasures(request: Request, cursor: Position = None, limit: Limit = 50) -> ErasurePage:
    """The receipts, newest first."""
    service, caller = admit(request, "admin")
    return erasure.list_erasures(service.ledger, caller.tenant, caller.sources, cursor, limit)


@routes.get("/v1/erasures/{erasure_id}")
def get_erasure(erasure_id: str, request: Request) -> Erasure:
    """The receipt."""
    service, caller = admit(request, "admin")
    receipt = erasure.get_erasure(service.ledger, caller.tenant, erasure_id)
    caller.require_sources([receipt.source])
    return receipt


@routes.delete("/v1/erasures/{erasure_id}")
def lift_erasure(erasure_id: str, request: Request) -> Erasure:
    """Lets the source send the document again."""
    service, caller = admit(request, "admin", get_erasure(erasure_id, request).source)
    return erasure.lift(service.ledger, service.store, caller.tenant, erasure_id)


def _load(request: Request, answer_id: str) -> Record:
    service, caller = admit(request, "auditor")
    record = log.load_answer(service.ledger, caller.tenant, answer_id)
    caller.require_sources(record.body.get("sources", ()))
    return record
