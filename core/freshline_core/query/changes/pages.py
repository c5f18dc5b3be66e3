"""A page of changes. Its limits count only what the caller may see; the rest can cost nothing but time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from freshline.errors import Invalid
from freshline_core.clock import NEVER, SECOND_US
from freshline_core.freshness.standing import SourceRules, Standing, standing
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.versions import revisions
from freshline_core.ledger.versions.revisions import Step
from freshline_core.query.changes import cursors
from freshline_core.query.changes.cursors import Cursor
from freshline_core.query.changes.edits import Edit, Edits
from freshline_core.query.changes.period import Period
from freshline_core.query.changes.relevance import Ranking
from freshline_core.query.messages import Judgement, Query
from freshline_core.query.visibility import Seen, Visibility
from freshline_core.text.languages import AUTO, guess_language

_FIRST_STRIDE, _LONGEST_STRIDE = 256, 4_096
"""In positions."""
_RANKED_EDITS, _RANKED_STEPS = 5_000, 500
"""A query is matched against the edits of the documents that a search finds, and then the newest, up to these."""
_STEPS_OF_LEADER = 20


class PageOptions(NamedTuple):
    """What a request has beyond its query."""

    since_us: int | None
    until_us: int | None
    limit: int
    is_auditor: bool


class Ground(NamedTuple):
    """What the index said of the same query, which is all that a page takes from it."""

    position: int
    rules: Mapping[str, SourceRules]
    leaders: list[tuple[int, int]]
    """The passages that a search served, with their documents."""
    refetched: Mapping[int, int]


@dataclass
class ChangesPage:
    served: list[tuple[Edit, Standing]] = field(default_factory=list)
    withheld: dict[int, tuple[Edit, Standing]] = field(default_factory=dict)
    """By document."""
    next_cursor: str | None = None
    degraded: list[str] = field(default_factory=list)
    editions: dict[int, Judgement] = field(default_factory=dict)
    """By document."""

    def edition_of(self, edit: Edit) -> Judgement:
        return self.editions.get(edit.document.document, Judgement())


class _OutOfTime(Exception):
    def __init__(self, position: int) -> None:
        self.position = position
        """The newest that is still unread."""


def read_page(ledger: Ledger, query: Query, options: PageOptions, ground: Ground, after: int = 0) -> ChangesPage:
    """Of the changes after a position."""
    cursor = cursors.opened(ledger, query)
    with ledger.database.read() as connection:
        visibility = Visibility(connection, query, ground.position, options.is_auditor)
        period = Period(ledger, visibility, options.since_us, options.until_us)
        after, through = max(after, period.after), period.through
        reader = _Reader(ledger, visibility, period, ground, options.limit)
        if query.text:
            reader.most_relevant(query.text, after, min(through, cursor.newest) if cursor else through, cursor)
        else:
            reader.newest(after, min(through, cursor.position) if cursor else through, cursor)
    return reader.page


class _Reader:
    def __init__(self, ledger: Ledger, visibility: Visibility, period: Period, ground: Ground, limit: int) -> None:
        self._ledger, self._visibility, self._query, self._ground, self._limit = (
            ledger,
            visibility,
            visibility.query,
            ground,
            limit,
        )
        self._period, self._edits, self.page = period, Edits(ledger, visibility), ChangesPage()

    def newest(self, after: int, through: int, cursor: Cursor | None) -> None:
        last = cursor
        try:
            for edit in (edit for each in self._steps(after, through) for edit in self._edits_of(*each, cursor)):
                if not self._take(edit):
                    return self._continue_after(last)
                last = Cursor(edit.position, edit.place)
        except _OutOfTime as late:
            self.page.degraded.append("time")
            self._continue_after(last if last and last.position == late.position else Cursor(late.position + 1, NEVER))
        return None

    def most_relevant(self, text: str, after: int, through: int, cursor: Cursor | None) -> None:
        # Edits are analysed here and now, so the query's own language serves for a source that has none set.
        settings = {each.name: each.policy.language for each in self._visibility.sources.values()}
        languages = {name: guess_language(text) if each == AUTO else each for name, each in settings.items()}
        known = {language for name, language in languages.items() if name in self._ground.rules}
        ranking = Ranking(text, known or {"en"}, [passage for passage, _ in self._ground.leaders])
        newest = 0
        try:
            for edit in self._candidates(after, through):
                ranking.add(edit, languages[edit.document.source])
                newest = max(newest, edit.position)
        except _OutOfTime:
            self.page.degraded.append("time")
        ranked = ranking.best_first()
        places = [(each.position, each.place) for each in ranked]
        if cursor and cursor[:2] not in places:
            raise Invalid("cursor: it is not known any more; ask for the first page again")
        for place in range(places.index(cursor[:2]) + 1 if cursor else 0, len(ranked)):
            if not self._take(ranked[place]):
                return self._continue_after(Cursor(*places[place - 1], newest))
            if self.page.withheld and not (self.page.served or cursor):
                break  # Weaker changes are not passed off in place of the best one.
        return None

    def _candidates(self, after: int, through: int) -> Iterator[Edit]:
        """Those of the search's documents first, since time may run out."""
        leaders, read, count = {passage for passage, _ in self._ground.leaders}, set(), 0
        for step, seen in self._steps_of_leaders(after, through):
            read.add(step.position)
            for edit in self._edits_of(step, seen):
                if (count := count + 1) <= _RANKED_EDITS or (edit.new and edit.new.passage in leaders):
                    yield edit
        steps = 0
        for step, seen in self._steps(after, through):
            for number, edit in enumerate(() if step.position in read else self._edits_of(step, seen)):
                steps, count = steps + (number == 0), count + 1
                if steps > _RANKED_STEPS or count > _RANKED_EDITS:
                    return self.page.degraded.append("depth")
                yield edit
        return self.page.degraded.append("depth") if count > _RANKED_EDITS else None

    def _steps_of_leaders(self, after: int, through: int) -> Iterator[tuple[Step, Seen]]:
        documents = dict.fromkeys(document for _, document in self._ground.leaders)
        seen = self._visibility.documents(documents)
        for document in filter(seen.__contains__, documents):
            bounds = (document, after, through, _STEPS_OF_LEADER)
            steps = revisions.steps_of(self._visibility.connection, self._query.tenant, *bounds)
            yield from ((step, seen[document]) for step in steps if step in self._period)

    def _steps(self, after: int, through: int) -> Iterator[tuple[Step, Seen]]:
        """Of the documents that the caller may see, newest first."""
        visibility, stride = self._visibility, _FIRST_STRIDE
        while through > after and visibility.sources:
            self._check_time(through)
            start = max(through - stride, after)
            steps = revisions.steps_between(
                visibility.connection, self._query.tenant, visibility.sources, start, through
            )
            steps = [step for step in steps if step in self._period]
            seen = visibility.documents({step.document for step in steps})
            yield from ((step, seen[step.document]) for step in steps if step.document in seen)
            through, stride = start, min(2 * stride, _LONGEST_STRIDE)

    def _edits_of(self, step: Step, seen: Seen, cursor: Cursor | None = None) -> Iterator[Edit]:
        skipped = cursor.place + 1 if cursor and cursor.position == step.position else 0
        if skipped <= NEVER:
            self._check_time(step.position)
            for edit in self._edits.of(step, seen, skipped):
                yield edit
                self._check_time(step.position)

    def _check_time(self, position: int) -> None:
        if self._ledger.clock() > self._query.deadline_us:
            raise _OutOfTime(position)

    def _take(self, edit: Edit) -> bool:
        """False if the page is full. A stale document takes one place, however much of it has changed."""
        page = self.page
        if edit.document.document in page.withheld:
            return True
        if len(page.served) + len(page.withheld) == self._limit:
            return False
        if (stands := self._standing(edit)).withheld:
            page.withheld[edit.document.document] = edit, stands
        else:
            page.served.append((edit, stands))
        return True

    def _standing(self, edit: Edit) -> Standing:
        query, hit = self._query, edit.document
        if edit.deleted_us:  # Nothing of it is given as current.
            return Standing(edit.deleted_us, max(query.now_us - edit.deleted_us, 0) / SECOND_US, False, None, False)
        refetched_us = self._ground.refetched.get(hit.content, 0)
        return standing(hit, self._ground.rules[hit.source], query.now_us, query.max_staleness_s, refetched_us)

    def _continue_after(self, cursor: Cursor | None) -> None:
        self.page.next_cursor = cursor and cursors.sealed(self._ledger, self._query, cursor)
