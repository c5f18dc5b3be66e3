"""Whether an answer still holds. All that it looks at passes the index's mask, as the one who asked."""

import asyncio
from dataclasses import replace
from typing import Any

from freshline.api.audit import AnswerCheck, ChangeKind, CitationChange
from freshline.errors import Invalid, Unavailable
from freshline_core.audit.outdated.changes import check_changes
from freshline_core.audit.outdated.edits import Revisions, is_quoted, quotation_in
from freshline_core.audit.outdated.succession import has_given_way
from freshline_core.clock import SECOND_US
from freshline_core.editions.rivals import DOUBTED
from freshline_core.editions.windows import Window
from freshline_core.freshness.standing import Standing, standing
from freshline_core.ledger.answers import log
from freshline_core.ledger.answers.records import Record
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.tokens import Caller
from freshline_core.ledger.versions import by_number
from freshline_core.ledger.versions.evidence import Hit, hydrate
from freshline_core.query.editions.rivalry import is_of_rivals
from freshline_core.query.gate import Ranked, strengths_of
from freshline_core.query.messages import Judgement, Late, Pinned, Query
from freshline_core.query.recording.record import query_of
from freshline_core.query.run import Run
from freshline_core.query.searcher import Searcher
from freshline_core.text.wording import flat

BUDGET_US = 20 * SECOND_US
_TOO_LATE = "the answer could not be checked in time; try again"

Listed = dict[int, tuple[Hit, Standing]]
"""By document."""


async def check(ledger: Ledger, searcher: Searcher, caller: Caller, answer_id: str) -> AnswerCheck:
    record = await asyncio.to_thread(log.load, ledger, caller.tenant, answer_id)
    if record.body["token_id"] != caller.token_id:
        if not caller.has("auditor"):
            raise log.absent()
        caller.require_sources(record.body.get("sources", ()))
    return await Check(ledger, searcher, record, caller).run()


def _scope(caller: Caller, record: Record) -> dict[str, Any]:
    """As it was asked, but no wider than this caller could ask now: a person's groups change."""
    principals = record.settings["principals"]
    if record.body["token_id"] == caller.token_id and not caller.has("delegate"):
        principals = caller.principals
    return {"principals": principals, "sources": _within(caller, record.settings["sources"])}


def _within(caller: Caller, sources: list[str] | None) -> list[str] | None:
    return sources if caller.sources is None else [it for it in caller.sources if sources is None or it in sources]


class Check:
    def __init__(self, ledger: Ledger, searcher: Searcher, record: Record, caller: Caller) -> None:
        scope, reach = _scope(caller, record), _within(caller, record.reach)
        self._ledger, self._searcher, self._record = ledger, searcher, record
        self._revisions, self._now_us = Revisions(ledger, record.tenant), ledger.clock()
        self._quote, settings = quotation_in(record), record.settings
        moment: dict[str, Any] = {"now_us": self._now_us, "deadline_us": self._now_us + BUDGET_US}
        self._scope, self._is_auditor = scope, caller.has("auditor")
        self.question = query_of(record, reach=(), **scope, **moment)
        """As it would be asked now, unless it was erased or redacted."""
        limits = {name: settings[name] for name in ("valid_at_us", "max_staleness_s")}
        filters = self.question.filters if self.question else None
        self._listing = Query(
            record.tenant, None, filters=filters, editions="all", reach=reach, **scope, **moment, **limits
        )
        self._editions: dict[int, Judgement] = {}
        """Of the documents that have been listed, as they stand now."""

    async def run(self) -> AnswerCheck:
        try:
            if self._record.body["kind"] == "changes":
                return await check_changes(self._ledger, self._searcher, self._record, self._scope, self._is_auditor)
            return await self._of_evidence()
        except Late:
            raise Unavailable(_TOO_LATE) from None

    async def present(self, names: list[tuple[str, str]]) -> list[Ranked]:
        """Those of the documents that whoever asked may still see, whatever their validity and fields."""
        listing = replace(self._listing, filters=None, any_validity=True, deadline_us=self._ledger.clock() + BUDGET_US)
        try:
            listed = await self._listed(listing, names)
        except Late:
            raise Unavailable(_TOO_LATE) from None
        return [Ranked(hit, 1, stands, self._editions[each]) for each, (hit, stands) in listed.items()]

    async def _of_evidence(self) -> AnswerCheck:
        record = self._record
        names, cited = await asyncio.to_thread(self._cited)
        if record.settings["is_past"]:  # The past does not change, unless it is erased.
            changes: dict[int, ChangeKind] = {e.document: "withdrawn" for e in record.cited if e.document not in names}
            listed: Listed = {}
        else:
            listed = await self._listed(self._listing, list(names.values()))
            changes = await asyncio.to_thread(self._edits, cited, listed)
            changes |= {each: change for each, (hit, _) in listed.items() if (change := self._of_edition(hit))}
            changes |= await self._absences(names, listed)
        sources = {each.document: each.source for each in record.cited}
        found = [
            CitationChange(source=source, id=names[number][1] if number in names else None, change=changes[number])
            for number, source in sources.items()
            if number in changes
        ]
        is_confirmed = not any(stands.cause or stands.update_pending for _, stands in listed.values())
        if not (found or record.settings["is_past"] or (record.is_whole_document and listed)):
            found, is_asked_again = await self._better([hit for hit in cited if hit])
            is_confirmed &= is_asked_again
        return AnswerCheck(state="outdated" if found else "current" if is_confirmed else "unconfirmed", changes=found)

    def _cited(self) -> tuple[dict[int, tuple[str, str]], list[Hit | None]]:
        """The source and id of each cited document that is left, and each passage as it was cited."""
        ledger, record = self._ledger, self._record
        if not log.has_what_it_read(ledger, record):
            return {}, [None] * len(record.cited)
        with ledger.database.read() as connection:
            named = by_number.names(connection, record.tenant, (each.document for each in record.cited))
        names = {number: (each.source, each.id) for number, each in named.items() if each.id is not None}
        return names, hydrate(ledger, record.tenant, [each[:2] for each in record.cited])

    async def _listed(self, listing: Query, names: list[tuple[str, str]]) -> Listed:
        if not names:
            return {}
        sources = [
            name for name in {source for source, _ in names} if listing.sources is None or name in listing.sources
        ]
        ids = sorted({id for _, id in names})
        filters = {**(listing.filters or {}), "$id": ids}
        found = await self._searcher.stages.retrieve(
            replace(listing, sources=sources, filters=filters, k=max(len(ids) * len(sources), 1))
        )
        if not listing.pinned:
            self._editions |= {hit.document: found.editions.get(hit.passage, Judgement()) for hit in found.hits}
        return {
            hit.document: (hit, standing(hit, found.sources[hit.source], self._now_us, listing.max_staleness_s))
            for hit in found.hits
            if (hit.source, hit.id) in names
        }

    def _of_edition(self, hit: Hit) -> ChangeKind | None:
        record, (state, _, in_force, *_) = self._record, self._editions[hit.document]
        if has_given_way(record, hit.document, state, in_force is not None):
            return (
                "expired"
                if Window(hit.valid_from_us, hit.valid_until_us).is_over(self._listing.at_us)
                else "superseded"
            )
        # An answer says in words what is not current, and which one is.
        told = (record.editions.get(each.passage) for each in record.cited if each.document == hit.document)
        said = (
            each[:2] for each in told if each and each[0] not in ("current", "behind") and not is_of_rivals(each[2])
        )
        is_untrue = any(each != [state, in_force and in_force[0]] for each in said)
        return "edited" if is_untrue and record.body["kind"] == "answer" else None

    def _edits(self, cited: list[Hit | None], listed: Listed) -> dict[int, ChangeKind]:
        return {
            shown.document: "edited"
            for shown, then in zip(self._record.cited, cited, strict=True)
            if shown.document in listed
            and self._revisions.differ(
                then, listed[shown.document][0], whole=self._record.is_whole_document, quote=self._quote
            )
        }

    async def _absences(self, names: dict[int, tuple[str, str]], listed: Listed) -> dict[int, ChangeKind]:
        """Why the listing lacks the others. What the caller may not see is `withdrawn`, whatever else befell it."""
        absent = {each.document for each in self._record.cited} - set(listed)
        wanted = [names[number] for number in absent if number in names]
        unfiltered = replace(self._listing, filters=None)
        visible = await self._listed(replace(unfiltered, any_validity=True), wanted)
        valid = await self._listed(unfiltered, wanted) if visible else {}
        # One that is visible and valid has been edited out of the query's filters.
        return {each: "edited" if each in valid else "expired" if each in visible else "withdrawn" for each in absent}

    async def _better(self, cited: list[Hit]) -> tuple[list[CitationChange], bool]:
        """The evidence that the question has gained, and whether that could be established."""
        record, query = self._record, self.question
        if query is None:
            return [], False
        if query.conversation and query.conversation.is_small_talk:
            return [], True
        run = await self._ask(query)
        hits = [each.hit for each in run.decision.served]
        if behind := self._fallen_behind(run):
            return [CitationChange(source=source, id=id, change="superseded") for source, id in behind], True
        if cited:
            ahead = [hit for order in _orders(run) for hit in _ahead_of(cited, self._quote, order)]
            ahead = ahead + _disagreeing(cited, run, record) if query.text else hits
            gained = await self._gained(ahead)
        elif record.body["kind"] == "answer" and hits:
            is_as_before = {hit.passage for hit in hits} <= {each.passage for each in record.served}
            again = run if is_as_before else await self._ask(query, answering=True)
            numbers = [each.number for each in again.answer.citations] if again.answer else []
            gained = [again.decision.served[number - 1].hit for number in numbers]
        else:
            gained = hits[:1]
        change: ChangeKind = "outranked" if cited else "answerable"
        names = dict.fromkeys((hit.source, hit.id) for hit in gained)
        changes = [CitationChange(source=source, id=id, change=change) for source, id in names]
        # An id that was unknown then can be recognised only in the sources of that time.
        may_miss = record.has_unknown_ids and run.found and not set(run.found.sources) <= set(record.searched)
        return changes, run.decision.status != "stale-evidence" and not may_miss

    def _fallen_behind(self, run: Run) -> list[tuple[str, str]]:
        """Only a search can tell, since it goes by what else was found."""
        assert run.found
        record, editions = self._record, run.found.editions
        cited = {each.passage for each in record.cited if record.edition_state(each.passage) == "current"}
        hits = (hit for hit in run.found.hits if hit.passage in cited and hit.passage in editions)
        judged = ((hit, editions[hit.passage]) for hit in hits)
        return sorted({(hit.source, hit.id) for hit, it in judged if it.state == "behind" or is_of_rivals(it.because)})

    async def _ask(self, query: Query, answering: bool = False) -> Run:
        run = await self._searcher.run(query, self._now_us, answering)
        if run.found is None:
            raise Late
        return run

    async def _gained(self, hits: list[Hit]) -> list[Hit]:
        """Those whose text the search could not have served then. A mere change of order is the ranking's noise."""
        record = self._record
        shown = {each.passage for each in record.served}
        if not (hits := [hit for hit in hits if hit.passage not in shown]):
            return []
        pinned = Pinned(record.position or 0, record.body["versions"]["embedder"], False, None)
        then = replace(self._listing, pinned=pinned, **{n: record.settings[n] for n in ("now_us", "principals")})
        try:
            listed = await self._listed(then, [(hit.source, hit.id) for hit in hits])
        except Invalid:  # That time is past its retention period.
            return hits
        servable = set(listed) - {each.document for each in record.withheld}
        return await asyncio.to_thread(
            lambda: [h for h in hits if h.document not in servable or self._revisions.rewords(h, listed[h.document][0])]
        )


def _disagreeing(cited: list[Hit], run: Run, record: Record) -> list[Hit]:
    """A document that raises a doubt counts though it is not served, unless the answer has told of a doubt already."""
    own = {hit.passage for hit in cited}
    assert run.found
    others = {it for pair in run.found.disagreements if own.intersection(pair) for it in pair} - own
    served = [hit for hit, *_ in run.decision.served]
    was_doubted = any(DOUBTED in record.editions.get(passage, ()) for passage in own)
    best = {hit.document: hit for hit in reversed(served if was_doubted else run.found.hits)}
    later = {each.later for each in run.found.doubts for hit in cited if hit.document == each.earlier}
    return [*(hit for hit in served if hit.passage in others), *(best[each] for each in best if each in later)]


def _orders(run: Run) -> list[list[Hit]]:
    """What is served, as each part of the question ranks it."""
    assert run.found
    hits = [each.hit for each in run.decision.served]
    ranks = (strengths_of(run.found, run.opinions, part) for part in run.found.parts if part.strengths)
    return [sorted(hits, key=lambda hit: -each[hit.passage]) for each in ranks] or [hits]


def _ahead_of(cited: list[Hit], quote: str | None, hits: list[Hit]) -> list[Hit]:
    """The hits that come before the first that has the cited text, however it is split now."""
    for place, hit in enumerate(hits):
        documents = {hit.document, *(number for number, *_ in hit.copies)}
        own, text = [flat(each.text) for each in cited if each.document in documents], flat(hit.text)
        if any(each in text or text in each for each in own) or (own and quote and is_quoted(quote, hit.text)):
            return hits[:place]
    return hits
