"""From a request for changes to its recorded response."""

import asyncio
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from freshline.api.changes import ChangesRequest, ChangesResult, PassageChange
from freshline.api.search import SearchRequest, SearchResult
from freshline.errors import Unavailable
from freshline_core.clock import SECOND_US, to_datetime, to_us
from freshline_core.freshness.standing import Standing
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.tokens import Caller
from freshline_core.query.changes.edits import Edit, as_difference
from freshline_core.query.changes.pages import ChangesPage, Ground, PageOptions, read_page
from freshline_core.query.gate import Decision, Ranked, as_evidence
from freshline_core.query.messages import Judgement, Late, Query, Retrieval
from freshline_core.query.plan import plan
from freshline_core.query.recording.record import Origin
from freshline_core.query.refetching import refetch, worth_refetching
from freshline_core.query.run import Run
from freshline_core.query.searcher import Searcher

_LEADERS, _LEADERS_PER_DOCUMENT = 20, 5
_REPLY_US = SECOND_US // 4
"""Kept for recording and sending a page, or a quarter of the time if there is less."""
_LOOK_UP_US = 20 * SECOND_US
_EARLIER = "it is earlier text, which has been replaced"
_NO_CHANGE = "nothing that this caller may see has changed; widen the period, the query or the filters"
_TOO_MANY = "none of the newest changes is relevant, and older ones were left unread; narrow the period or the sources"
_OUT_OF_TIME = "the budget ran out before a change was found; raise `budget_ms`, or follow any `next_cursor`"

_readers = ThreadPoolExecutor(2, thread_name_prefix="changes")
"""A page can take seconds, and must not use up the threads that searches need."""


def plan_changes(caller: Caller, request: ChangesRequest, arrived_us: int) -> tuple[Query, PageOptions]:
    """An auditor who asks on another's behalf gets what that reader would."""
    scope = request.model_dump(include={"query", "sources", "principals", "valid_at", "max_staleness_s", "budget_ms"})
    search = SearchRequest(
        **scope, filters=request.filters or {}, max_per_document=_LEADERS_PER_DOCUMENT, editions="all"
    )
    reader = replace(caller, roles=[*caller.roles, "reader"]) if caller.has("auditor") else caller
    query = replace(plan(reader, search, arrived_us), k=1 if search.is_listing else _LEADERS, cursor=request.cursor)
    since_us, until_us = (to_us(each) if each else None for each in (request.since, request.until))
    return query, PageOptions(since_us, until_us, request.limit, caller.has("auditor") and request.principals is None)


async def list_changes(
    ledger: Ledger, searcher: Searcher, query: Query, options: PageOptions, origin: Origin, arrived_us: int
) -> ChangesResult:
    run, page, leaders = await find_changes(ledger, searcher, query, options, arrived_us)
    settings = options._asdict() | {"leaders": leaders}
    result = await searcher.responder.respond(SearchResult, run, origin, arrived_us, "changes", settings)
    shared = {name: value for name, value in result if name in ChangesResult.model_fields}
    changes = [_as_change(edit, stands, page.edition_of(edit)) for edit, stands in page.served]
    return ChangesResult(**shared | {"changes": changes, "next_cursor": page.next_cursor})


async def find_changes(
    ledger: Ledger, searcher: Searcher, query: Query, options: PageOptions, arrived_us: int, after: int = 0
) -> tuple[Run, ChangesPage, list[tuple[int, int]]]:
    """All but the record. The index is asked first, for the position, the sources' rules and a query's passages."""
    left_us = query.deadline_us - ledger.clock()
    run = await searcher.run(replace(query, cursor=None, deadline_us=query.deadline_us - left_us // 2), arrived_us)
    run.query, searched = query, run.decision
    if run.found is None:
        return run, ChangesPage(), []
    shown = (*searched.served, *searched.withheld) if query.text else ()
    leaders = [(each.hit.passage, each.hit.document) for each in sorted(shown, key=lambda each: -each.score)]
    ground = Ground(run.found.position, run.found.sources, leaders, run.refetched)
    reading = replace(query, deadline_us=query.deadline_us - min(_REPLY_US, left_us // 4))
    page = await page_apart(ledger, reading, options, ground, after)
    wanted = worth_refetching(((edit.document, stands) for edit, stands in page.withheld.values()), ground.rules)
    (confirmed, _), _ = await refetch(
        searcher.stages.refetch, wanted, (reading.deadline_us - ledger.clock()) / 2 / SECOND_US
    )
    if confirmed:
        run.refetched |= confirmed
        page = await page_apart(ledger, reading, options, ground._replace(refetched=run.refetched), after)
    listed = await look_up(ledger, searcher, query, {(it.document.source, it.document.id) for it, _ in page.served})
    page.editions = (
        {hit.document: listed.editions.get(hit.passage, Judgement()) for hit in listed.hits} if listed else {}
    )
    run.decision = decision_of(page, searched, run.found.warning)
    run.degraded += page.degraded
    return run, page, leaders


async def look_up(
    ledger: Ledger, searcher: Searcher, query: Query, names: Collection[tuple[str, str]]
) -> Retrieval | None:
    """Documents by source and id, for their editions. It is not skipped for lack of time."""
    if not names:
        return None
    sources, ids = (sorted(set(each)) for each in zip(*names, strict=True))
    listing = Query(query.tenant, None, query.principals, query.now_us, sources, filters={"$id": ids})
    settings: dict[str, Any] = {"k": len(sources) * len(ids), "editions": "all", "reach": query.sources}
    deadline_us = ledger.clock() + _LOOK_UP_US
    try:
        return await searcher.stages.retrieve(
            replace(listing, valid_at_us=query.valid_at_us, deadline_us=deadline_us, **settings)
        )
    except Late:
        raise Unavailable("the changed documents could not be looked up in time; try again") from None


async def page_apart(ledger: Ledger, query: Query, options: PageOptions, ground: Ground, after: int = 0) -> ChangesPage:
    return await asyncio.wrap_future(_readers.submit(read_page, ledger, query, options, ground, after))


def decision_of(page: ChangesPage, searched: Decision, warning: str | None = None) -> Decision:
    """The passages whose text was shown, for the record. Passage 0 stands for a change that was shown without any."""
    served = [each for edit, stands in page.served for each in _as_recorded(edit, stands, page.edition_of(edit))]
    withheld = [Ranked(edit.document, 1, stands) for edit, stands in page.withheld.values()]
    if served:  # Without the warning, which may quote a filter, as this reason is recorded.
        return Decision("evidence-ready", None, served, withheld)
    if withheld:
        return Decision("stale-evidence", f"what has changed is stale: {withheld[0].standing.cause}", [], withheld)
    if "time" in page.degraded:
        return Decision("budget-exceeded", _OUT_OF_TIME)
    if searched.status in ("stale-evidence", "no-authorized-evidence"):  # So "nothing has changed" cannot be said.
        return Decision(searched.status, searched.reason, [], searched.withheld)
    return Decision("no-relevant-evidence", warning or (_TOO_MANY if "depth" in page.degraded else _NO_CHANGE))


def _as_recorded(edit: Edit, stands: Standing, edition: Judgement) -> list[Ranked]:
    earlier = stands._replace(cause=_EARLIER)
    shown = [
        Ranked(hit, 1, stands if hit is edit.new and edit.is_current else earlier, edition) for hit in edit.passages
    ]
    return shown or [Ranked(edit.document._replace(passage=0), 1, stands, edition)]


def _as_change(edit: Edit, stands: Standing, edition: Judgement) -> PassageChange:
    document = as_evidence(Ranked(edit.document, 1, stands, edition))
    return PassageChange(
        **{name: getattr(document, name) for name in ("source", "id", "uri", "title", "path", "freshness", "edition")},
        **dict(as_difference(edit.kind, edit.old, edit.new, edit.lost, edit.gained)),
        at=to_datetime(edit.at_us),
        changed_at=edit.changed_at,
        current=edit.is_current,
    )
