"""Checking and replaying a page of changes."""

import asyncio
from dataclasses import replace
from typing import Any

from freshline.api.audit import AnswerCheck, ChangeKind, CitationChange, Replay
from freshline.errors import Invalid
from freshline_core.audit.outdated.succession import has_given_way
from freshline_core.clock import NEVER, SECOND_US
from freshline_core.freshness.standing import standing
from freshline_core.ledger.answers import log
from freshline_core.ledger.answers.records import Record
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.versions import by_number
from freshline_core.query.change_reports import decision_of, find_changes, look_up, page_apart
from freshline_core.query.changes.pages import Ground, PageOptions
from freshline_core.query.gate import Decision, as_evidence
from freshline_core.query.messages import Late, Pinned, Query
from freshline_core.query.recording.record import query_of
from freshline_core.query.searcher import Searcher
from freshline_core.query.visibility import Visibility

_BUDGET_US = 20 * SECOND_US


async def check_changes(
    ledger: Ledger, searcher: Searcher, record: Record, scope: dict[str, Any], is_auditor: bool
) -> AnswerCheck:
    """A page is outdated once a document on it is withdrawn, and a first page also once there is more to tell."""
    now_us, asked = ledger.clock(), _asked(record)
    asked = asked._replace(is_auditor=asked.is_auditor and is_auditor)
    moment: dict[str, Any] = {"now_us": now_us, "deadline_us": now_us + _BUDGET_US}
    query = query_of(record, **scope, **moment)
    bare = Query(record.tenant, None, valid_at_us=record.settings["valid_at_us"], **scope, **moment)
    found = await asyncio.to_thread(_absences, ledger, record, bare, asked.is_auditor)
    if query is None:
        return AnswerCheck(state="outdated" if found else "unconfirmed", changes=found)
    run, page, _ = await find_changes(
        ledger, searcher, replace(query, cursor=None), asked, now_us, record.position or 0
    )
    if run.found is None:
        raise Late
    shown = {each.document for each in record.served}
    later = {edit.document.document: edit.document for edit, _ in page.served}
    for number, hit in later.items():
        if number in shown or query.cursor is None:
            found.append(
                CitationChange(source=hit.source, id=hit.id, change="edited" if number in shown else "answerable")
            )
    is_confirmed = not (page.withheld or run.decision.status == "stale-evidence" or "time" in page.degraded)
    is_confirmed &= record.body["status"] not in ("stale-evidence", "budget-exceeded")
    if not found:
        found, are_fresh = await _of_shown(ledger, searcher, record, bare)
        is_confirmed &= are_fresh
    return AnswerCheck(state="outdated" if found else "current" if is_confirmed else "unconfirmed", changes=found)


async def replay_changes(ledger: Ledger, searcher: Searcher, record: Record, position: int) -> Replay:
    body = record.body
    query = query_of(record, deadline_us=NEVER, pinned=Pinned(position, body["versions"]["embedder"], False, None))
    gone = {
        "the query, which was redacted, or erased with a document that it found": query is None,
        "the time at which its budget ran out": "time" in body["degraded"],
        "the text of that time, which is past its retention period": position < ledger.tip(record.tenant).horizon,
        "that part of the ledger, which a restore left out": not log.has_what_it_read(ledger, record),
    }
    if query is None or any(gone.values()):
        return Replay(identical=None, missing=[name for name, is_gone in gone.items() if is_gone])
    found = await searcher.stages.retrieve(replace(query, text=None, cursor=None, k=1))
    ground = Ground(position, found.sources, [*map(tuple, record.settings["leaders"])], dict(body["refetched"]))
    try:
        page = await page_apart(ledger, query, _asked(record), ground)
    except Invalid as error:
        return Replay(identical=None, missing=[f"a request that can still be made ({error})"])
    decision = decision_of(page, Decision(body["status"]))
    then = [(each.passage, each.version, each.standing[0]) for each in record.served]
    is_same = then == [(hit.passage, hit.version, stands.confirmed_us) for hit, _, stands, _ in decision.served]
    if not is_same and await asyncio.to_thread(_has_lost_text, ledger, record.tenant, position):
        return Replay(identical=None, missing=["earlier text, which was erased or is past its retention period"])
    evidence = [as_evidence(each) for each in decision.served if each.hit.passage]
    return Replay(identical=is_same, status=decision.status, evidence=evidence)


async def _of_shown(
    ledger: Ledger, searcher: Searcher, record: Record, query: Query
) -> tuple[list[CitationChange], bool]:
    """Those of its documents that have given way to another edition, and whether all are fresh."""

    def named() -> dict[int, by_number.Named]:
        with ledger.database.read() as connection:
            return by_number.names(connection, record.tenant, (each.document for each in record.served))

    names = await asyncio.to_thread(named)
    if not (found := await look_up(ledger, searcher, query, {(it.source, it.id or "") for it in names.values()})):
        return [], True
    hits, limit_s = [hit for hit in found.hits if hit.document in names], record.settings["max_staleness_s"]
    superseded = [
        CitationChange(source=hit.source, id=hit.id, change="superseded")
        for hit in hits
        if (edition := found.editions.get(hit.passage))
        and has_given_way(record, hit.document, edition.state, edition.in_force is not None)
    ]
    stand = (standing(hit, found.sources[hit.source], query.now_us, limit_s) for hit in hits)
    return superseded, not any(each.cause or each.update_pending for each in stand)


def _asked(record: Record) -> PageOptions:
    return PageOptions(**{name: record.settings[name] for name in PageOptions._fields})


def _has_lost_text(ledger: Ledger, tenant: str, position: int) -> bool:
    with ledger.database.read() as connection:
        return by_number.has_lost_documents(connection, tenant, position) or ledger.tip(tenant).horizon > 0


def _absences(ledger: Ledger, record: Record, query: Query, is_auditor: bool) -> list[CitationChange]:
    sources, head = {each.document: each.source for each in record.served}, ledger.tip(record.tenant).position
    kept = list(sources) if log.has_what_it_read(ledger, record) else []
    with ledger.database.read() as connection:
        names = by_number.names(connection, record.tenant, kept)
        valid, visible = (
            Visibility(connection, replace(query, any_validity=any_validity), head, is_auditor).documents(kept)
            for any_validity in (False, True)
        )
    absent: dict[int, ChangeKind] = {
        number: "expired" if number in visible else "withdrawn" for number in sources if number not in valid
    }
    return [
        CitationChange(source=sources[number], id=names[number].id if number in names else None, change=change)
        for number, change in absent.items()
    ]
