"""The edits of one step in a document's history, with only the text that the caller may see."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from cachetools import LRUCache

from freshline.api.changes import EditKind, PassageDifference
from freshline_core.ledger.chain.proof import LAYOUT
from freshline_core.ledger.documents.bodies import read_text
from freshline_core.ledger.encryption.sealed import Fields
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sql.database import Connection
from freshline_core.ledger.versions import by_number, revisions, states
from freshline_core.ledger.versions.evidence import Hit, hydrate
from freshline_core.ledger.versions.revisions import Step
from freshline_core.query.messages import Query
from freshline_core.query.visibility import Seen, Visibility
from freshline_core.text.differences import Difference, Split, differences
from freshline_core.text.outline import Span
from freshline_core.text.wording import flat, is_same, survives

_AT_ONCE = 200
_STEPS_BACK = 100
_NOTHING = Split("", ())
_Wanted = list[tuple[int, int]]
"""Passages, with their versions."""


class Edit(NamedTuple):
    position: int
    place: int
    """Among its step's differences."""
    at_us: int
    made_us: int
    """The same, but for a git commit, which has a time of its own."""
    changed_at: str | None
    kind: EditKind
    document: Hit
    """The first passage of the document as it is now."""
    deleted_us: int | None
    old: tuple[Hit, ...]
    new: Hit | None
    is_current: bool
    lost: str
    gained: str
    """The sentences that differ, or all of `after` if the earlier text is not shown."""

    @property
    def before(self) -> str | None:
        return "\n\n".join(each.text for each in self.old) or None

    @property
    def after(self) -> str | None:
        return self.new.text if self.new else None

    @property
    def passages(self) -> list[Hit]:
        return [self.new, *self.old] if self.new else [*self.old]


class Revision:
    def __init__(self, version: Fields, text: str) -> None:
        places = np.sort(np.frombuffer(version["layout"], LAYOUT), order="start")
        rows = places[places["end"] > 0].tolist()  # The others hold its title.
        self.version, self.numbers = version, [row[0] for row in rows]
        self.split = Split(text, [Span(*row[1:]) for row in rows])

    @classmethod
    def read(cls, connection: Connection, tenant: str, version: Fields | None) -> Self | None:
        """`None` once its text has been erased or has expired."""
        text = read_text(connection, tenant, version["text"]) if version else None
        return cls(version, text or "") if version and (text or not version["lead"]) else None

    @cached_property
    def _places(self) -> dict[str, int]:
        return {flat(self.split.wording(place)): place for place in range(len(self.numbers))}

    @cached_property
    def _flat(self) -> str:
        return flat(self.split.text)

    def still_says(self, earlier: "Revision", place: int) -> tuple[bool, int | None]:
        """Whether it has an earlier revision's passage, and as which of its own, unless it is split otherwise."""
        if earlier.version["since"] == self.version["since"]:
            return True, self.numbers[place]
        wording = earlier.split.wording(place)
        if (own := self._places.get(key := flat(wording))) is not None:
            return (True, self.numbers[own]) if is_same(wording, self.split.wording(own)) else (False, None)
        return key in self._flat and survives(wording, earlier.split.text, self.split.text), None


class Edits:
    def __init__(self, ledger: Ledger, visibility: Visibility) -> None:
        self._ledger, self._visibility, self._connection, self._tenant = (
            ledger,
            visibility,
            visibility.connection,
            visibility.query.tenant,
        )
        self._revisions: LRUCache[int, Revision | None] = LRUCache(4)

    def of(self, step: Step, seen: Seen, skipped: int = 0) -> Iterator[Edit]:
        """From a place on. Nothing, if a row that it needs has been erased or has expired."""
        connection, tenant = self._connection, self._tenant
        (document,) = hydrate(self._ledger, tenant, [(seen.lead, seen.version)])
        at_us = states.time_at(connection, tenant, step.position)
        if document is None or (sides := self._sides(step, document, at_us)) is None:
            return
        old, new = sides
        now = None if seen.deleted_at else self._revision(seen.version)
        shows_old, shows_new = (bool(each and self._visibility.shows_earlier(each.version)) for each in sides)
        is_known = all(self._visibility.knows_of(each.version) for each in sides if each)
        deleted_us = seen.deleted_at and states.time_at(connection, tenant, seen.deleted_at)
        changed_at = new.version["changed_at"] if new else None
        is_dated = self._visibility.sources[step.source].policy.kind == "git"
        times = at_us, min(step.made_us or at_us, at_us) if is_dated else at_us, changed_at
        found = differences(*(each.split if each else _NOTHING for each in sides))
        wordless: set[EditKind] = set()
        for start in range(0, len(found), _AT_ONCE):
            chosen: list[tuple[Edit, _Wanted, _Wanted]] = []
            for place, each in enumerate(found[start : start + _AT_ONCE], start):
                is_current, after, kind = False, [], kind_of(each)
                if new and each.new is not None:
                    is_current, number = now.still_says(new, each.new) if now else (False, None)
                    if number:
                        after = [(number, seen.version)]
                    elif is_current or shows_new:
                        after = [(new.numbers[each.new], new.version["since"])]
                before = [(old.numbers[at], old.version["since"]) for at in each.old] if old and shows_old else []
                if not (before or after):  # One of each kind says all that there is to say.
                    if kind in wordless or not is_known:
                        continue
                    wordless.add(kind)
                if place >= skipped:
                    is_whole = bool(before) == bool(each.old) and bool(after) == (each.new is not None)
                    gist = (each.lost, each.gained) if is_whole else ("", "")
                    edit = Edit(step.position, place, *times, kind, document, deleted_us, (), None, is_current, *gist)
                    chosen.append((edit, before, after))
            yield from self._with_text(chosen, seen, shows_new)

    def _with_text(self, chosen: list[tuple[Edit, _Wanted, _Wanted]], seen: Seen, shows_new: bool) -> Iterator[Edit]:
        wanted = [pair for _, before, after in chosen for pair in (*before, *after)]
        hits = {(hit.passage, hit.version): hit for hit in hydrate(self._ledger, self._tenant, wanted) if hit}
        for edit, before, after in chosen:
            if all(pair in hits for pair in (*before, *after)):
                new = hits[after[0]] if after else None
                if new and new.version != seen.version and not shows_new:
                    # Only its words are known to stand: not its headings, nor the header that it took from a table.
                    new = new._replace(heading=None, text=new.text[(new.start or 0) - (new.end or 0) :])
                shown = edit._replace(old=tuple(hits[pair] for pair in before), new=new)
                is_plain = not (shown.lost or shown.gained)
                yield shown._replace(lost=shown.before or "", gained=shown.after or "") if is_plain else shown

    def _sides(self, step: Step, document: Hit, at_us: int) -> tuple[Revision | None, Revision | None] | None:
        """The revisions before and after, each by its last reading. `None` if they cannot differ, or one is gone."""
        connection, tenant = self._connection, self._tenant
        if step.is_deletion:
            old = self._revision(step.old or 0)
            return (old, None) if old else None
        first = revisions.version(connection, tenant, step.position)
        last = first and revisions.last_reading(connection, tenant, first, self._visibility.position)
        if not (last and (new := self._revision(last["since"], last))):
            return None
        if step.old is None:
            return (None, new) if revisions.is_first(connection, tenant, document.key, step.position, at_us) else None
        old = self._revision(step.old)
        if old is None or by_number.have_same_bytes(connection, tenant, old.version["content"], new.version["content"]):
            return None
        return old, new

    def _revision(self, number: int, version: Fields | None = None) -> Revision | None:
        if number not in self._revisions:
            version = version or revisions.version(self._connection, self._tenant, number)
            self._revisions[number] = Revision.read(self._connection, self._tenant, version)
        return self._revisions[number]


def latest_edit(ledger: Ledger, query: Query, hit: Hit, *, is_auditor: bool = False) -> Edit | None:
    """The last edit that made a served passage what it is. `None` if it has stood since its document's first revision.

    It reads the database, so call it off the event loop. It gives up at the query's deadline.
    """
    head = ledger.tip(query.tenant).position
    position = min(ledger.position_at(query.tenant, query.now_us), head) if query.is_past else head
    with ledger.database.read() as connection:
        visibility = Visibility(connection, query, query.pinned.position if query.pinned else position, is_auditor)
        if (seen := visibility.documents([hit.document]).get(hit.document)) is None:
            return None
        edits, words = Edits(ledger, visibility), flat(hit.text)
        for step in revisions.steps_of(connection, query.tenant, hit.document, 0, hit.version, _STEPS_BACK):
            if step.old is None or ledger.clock() > query.deadline_us:
                return None
            for edit in edits.of(step, seen):
                if edit.new and (edit.new.passage == hit.passage or _is_within(edit, seen, words)):
                    return edit
    return None


def _is_within(edit: Edit, seen: Seen, words: str) -> bool:
    """Whether a passage that was split otherwise has taken over what the edit wrote."""
    is_split_anew = edit.is_current and edit.new is not None and edit.new.version != seen.version
    return is_split_anew and any(flat(line) in words for line in edit.gained.splitlines() if line.strip())


def kind_of(difference: Difference) -> EditKind:
    return "removed" if difference.new is None else "edited" if difference.old else "added"


def as_difference(kind: EditKind, old: Sequence[Hit], new: Hit | None, lost: str, gained: str) -> PassageDifference:
    def lines(text: str) -> list[str]:
        return [*filter(None, map(str.strip, text.splitlines()))] if old and new else []

    return PassageDifference(
        kind=kind,
        heading=next((each.heading for each in (new, *old) if each), None),
        before="\n\n".join(each.text for each in old) or None,
        after=new.text if new else None,
        lost=lines(lost),
        gained=lines(gained),
    )
