"""An earlier response beside the present, as whoever asked would find it. Like a check, it leaves no record."""

import asyncio
from collections.abc import Collection
from dataclasses import replace

from freshline.api.audit import AskedAgain, CitationChange, ComparedDocument, ComparedPassage, Comparison, FieldChange
from freshline_core.audit.outdated.check import BUDGET_US, Check
from freshline_core.audit.outdated.edits import Revisions
from freshline_core.ledger.answers.records import Record
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.tokens import Caller
from freshline_core.ledger.versions import revisions
from freshline_core.ledger.versions.evidence import Hit, hydrate
from freshline_core.query.changes.edits import Revision, as_difference, kind_of
from freshline_core.query.gate import Ranked, as_evidence
from freshline_core.query.messages import Query
from freshline_core.query.searcher import Searcher
from freshline_core.text.differences import Difference, differences

_MOST_DOCUMENTS = 20
"""Whose passages are compared."""
_MOST_PASSAGES = 20


async def compare(ledger: Ledger, searcher: Searcher, caller: Caller, record: Record) -> Comparison:
    """Only for auditors: it shows earlier text, and what another person may read."""
    check = Check(ledger, searcher, record, caller)
    checked = await check.run()
    if checked.state != "outdated":
        return Comparison(state=checked.state)
    listed = await check.present([(each.source, each.id) for each in checked.changes if each.id is not None])
    present = {(each.hit.source, each.hit.id): each for each in listed}
    changes = await asyncio.to_thread(
        lambda: [
            _document(ledger, record, each, present.get((each.source, each.id or "")), place < _MOST_DOCUMENTS)
            for place, each in enumerate(checked.changes)
        ]
    )
    query, is_answer = check.question, record.body["kind"] == "answer"
    today = await _asked_again(ledger, searcher, query, is_answer) if query and record.is_question else None
    return Comparison(state=checked.state, changes=changes, today=today)


async def _asked_again(ledger: Ledger, searcher: Searcher, query: Query, is_answer: bool) -> AskedAgain:
    now_us = ledger.clock()
    run = await searcher.run(replace(query, now_us=now_us, deadline_us=now_us + BUDGET_US), now_us, is_answer)
    evidence = [*map(as_evidence, run.decision.served)]
    return AskedAgain(status=run.decision.status, reason=run.decision.reason, answer=run.answer, evidence=evidence)


def _document(
    ledger: Ledger, record: Record, change: CitationChange, now: Ranked | None, in_detail: bool
) -> ComparedDocument:
    if now is None:
        return ComparedDocument(**dict(change))
    shown = as_evidence(now)
    found = ComparedDocument(
        **dict(change), title=shown.title, path=shown.path, freshness=shown.freshness, edition=shown.edition
    )
    cited = [each for each in record.cited if each.document == now.hit.document]
    if change.change != "edited" or not (cited and in_detail):
        return found
    if (then := hydrate(ledger, record.tenant, [cited[0][:2]])[0]) is None:
        return found
    found.fields = [
        FieldChange(name=name, before=then.metadata.get(name), after=now.hit.metadata.get(name))
        for name in Revisions(ledger, record.tenant).changed_fields(then, now.hit)
    ]
    numbers = None if record.is_whole_document else {each.passage for each in cited}
    found.passages, found.more_passages = _passages(ledger, record.tenant, then, now.hit, numbers)
    return found


def _passages(
    ledger: Ledger, tenant: str, then: Hit, now: Hit, cited: Collection[int] | None
) -> tuple[list[ComparedPassage], int]:
    """The first few differences, with those of the `cited` passages ahead; and how many more there are."""
    with ledger.database.read() as connection:
        old, new = (
            Revision.read(connection, tenant, revisions.version(connection, tenant, it.version)) for it in (then, now)
        )
    if old is None or new is None:
        return [], 0
    found = differences(old.split, new.split)
    places = {place for place, number in enumerate(old.numbers) if cited is None or number in cited}
    own = set(found) if cited is None else _in_place_of(places, found)
    compared = []
    for each in sorted(found, key=lambda each: each not in own)[:_MOST_PASSAGES]:
        before = hydrate(ledger, tenant, [(old.numbers[place], then.version) for place in each.old])
        (after,) = [None] if each.new is None else hydrate(ledger, tenant, [(new.numbers[each.new], now.version)])
        difference = as_difference(kind_of(each), [*filter(None, before)], after, each.lost, each.gained)
        compared.append(ComparedPassage(**dict(difference), cited=each in own))
    return compared, len(found) - len(compared)


def _in_place_of(places: set[int], found: list[Difference]) -> set[Difference]:
    """Those of these passages, with the new ones that adjoin them. If one is gone, any new one may stand for it."""
    own = {each for each in found if places.intersection(each.old)}
    added = {each.new: each for each in found if not each.old}
    if any(each.new is None for each in own):
        return own | set(added.values())
    for start in [each.new for each in own if each.new is not None]:
        for step in (-1, 1):
            place = start
            while (place := place + step) in added:
                own.add(added[place])
    return own
