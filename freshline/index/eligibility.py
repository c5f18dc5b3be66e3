"""The one mask. Position, access, validity and filters decide what may be searched; every stage works inside it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar
from weakref import ref

import numpy as np

from freshline import labels
from freshline.clock import NEVER, SECOND_US
from freshline.index.filters import compile_filters
from freshline.index.postings import Ints, Mask
from freshline.index.segment import Passages, Rows, Selection, Vectors, Versions
from freshline.index.snapshot import Snapshot
from freshline.ledger.sources import Source

R = TypeVar("R", bound=Rows)
T = TypeVar("T")


@dataclass(frozen=True)
class Scope:
    principals: Collection[str]
    now_us: int
    sources: Collection[str] | None = None
    filters: Mapping[str, Any] | None = None
    valid_at_us: int | None = None
    any_validity: bool = False


@dataclass
class _Sources:
    """What each source, by number, means for this caller."""

    in_scope: Mask
    admits: Mask
    """Its default access includes the caller."""
    restricted: Mask
    access_limit_us: Ints
    """How long access stays confirmed; 0 where the watermark confirms it for all of the source."""
    lapsed: list[str] = field(default_factory=list)


class Counted(NamedTuple):
    """A mask over passages, with what BM25 needs to know of them."""

    mask: Mask
    passages: int
    length: float

    @classmethod
    def of(cls, part: Passages, mask: Mask) -> "Counted":
        return cls(mask, int(np.count_nonzero(mask)), float(part.length.sum(where=mask, dtype=np.float64)))


class Work(NamedTuple):
    """The masks of a segment's parts depend on nothing but a position and which documents are eligible."""

    position: int
    is_eligible: Mask
    masks: dict[ref[Rows], Any]
    """By weak reference, so that replaced segments are not kept in memory."""

    def still_right(self, now: "Work") -> dict[Rows, Any]:
        if len(self.is_eligible) > len(now.is_eligible):
            return {}
        differing = np.flatnonzero(self.is_eligible != now.is_eligible[: len(self.is_eligible)])
        settled = min(self.position, now.position)
        return {
            part: mask
            for reference, mask in self.masks.copy().items()
            if (part := reference()) and part.last_change <= settled and not part.may_hold_any(differing)
        }


class Eligible:
    """Nothing here depends on a document that the caller may not see."""

    def __init__(self, snapshot: Snapshot, scope: Scope, earlier: Work | None = None) -> None:
        self.snapshot, self._scope = snapshot, scope
        self.holds_until_us = NEVER
        """Time alone changes the mask then, as a window opens or closes or a confirmation lapses."""
        self._filters = compile_filters(scope.filters)
        self._sources = self._judge_sources()
        self._grants = {name: labels.grant_labels(name, scope.principals) for name in ("access", "served_access")}
        self._touched = self._sources.in_scope & self._sources.admits
        self._is_kept = np.ones(snapshot.tip.documents + 1, bool)
        self._is_kept[snapshot.erased[snapshot.erased <= snapshot.tip.documents]] = False

        self.sees_any = self.has_matches_outside_window = False
        self._visible: list[tuple[Versions, Mask]] = []
        self.version_of = np.zeros(snapshot.tip.documents + 1, np.int64)
        """By document: its eligible version, or 0."""
        for segment in snapshot.segments:
            if len(segment.versions):
                self._admit(segment.versions)
        self._is_eligible = self.version_of > 0
        self.work = Work(snapshot.position, self._is_eligible, {})
        self._reusable = earlier.still_right(self.work) if earlier else {}

    @property
    def lapsed_sources(self) -> list[str]:
        """Those in scope whose permissions have gone unconfirmed for too long."""
        return [name for name in self._sources.lapsed if self._touched[self.snapshot.sources[name].number]]

    @cached_property
    def sources(self) -> list[Source]:
        """Those that the query touches."""
        return [source for source in self.snapshot.sources.values() if self._touched[source.number]]

    @cached_property
    def languages(self) -> frozenset[str]:
        return frozenset(source.policy.language for source in self.sources)

    @cached_property
    def passages(self) -> list[tuple[Passages, Counted]]:
        return self._select([segment.passages for segment in self.snapshot.segments], Counted.of)

    @cached_property
    def vectors(self) -> list[tuple[Vectors, Selection]]:
        return self._select([segment.vectors for segment in self.snapshot.segments], lambda _, mask: Selection.of(mask))

    @cached_property
    def statistics(self) -> tuple[int, float]:
        """The number of eligible passages and their mean length."""
        count = sum(counted.passages for _, counted in self.passages)
        return count, max(sum(counted.length for _, counted in self.passages), 1) / max(count, 1)

    def unknown_fields(self) -> list[str]:
        return [
            each.field
            for each in self._filters
            if not any((each.applies(versions) & visible).any() for versions, visible in self._visible)
        ]

    def _judge_sources(self) -> _Sources:
        scope, sources = self._scope, self.snapshot.sources
        size = max((source.number for source in sources.values()), default=0) + 2  # The last stands for retired ones.
        judged = _Sources(np.zeros(size, bool), np.zeros(size, bool), np.zeros(size, bool), np.zeros(size, np.int64))
        principals = set(scope.principals)
        for name, number, policy, watermark_us, _ in sources.values():
            if scope.sources is not None and name not in scope.sources:
                continue
            judged.in_scope[number], judged.restricted[number] = True, policy.allow is not None
            judged.admits[number] = policy.allow is None or not principals.isdisjoint(policy.allow)
            if limit_s := policy.freshness.max_access_staleness:
                limit_us = int(limit_s * SECOND_US)
                if watermark_us is not None and watermark_us + limit_us > scope.now_us:
                    self.holds_until_us = min(self.holds_until_us, watermark_us + limit_us)
                else:
                    judged.access_limit_us[number] = limit_us
                    if watermark_us is not None:
                        judged.lapsed.append(name)
        return judged

    def _admit(self, versions: Versions) -> None:
        source = np.minimum(versions.source, len(self._sources.in_scope) - 1).astype(np.intp)
        mask = self._is_live(versions) & self._sources.in_scope[source] & self._is_granted(versions, source)
        mask &= versions.lead > 0  # A document without text has nothing to show.
        if len(self.snapshot.erased):
            mask &= self._is_kept[versions.document]
        if self._sources.access_limit_us.any():
            mask &= self._is_access_confirmed(versions, source, mask)
        if not mask.any():
            return
        self.sees_any = True
        self._visible.append((versions, mask))
        if (self._touched != self._sources.in_scope).any():
            self._touched[source[mask]] = True
        for each in self._filters:
            mask = mask & each.matches(versions)
        if versions.has_windows and not self._scope.any_validity:
            is_valid = self._is_valid(versions, mask)
            self.has_matches_outside_window |= bool((mask & ~is_valid).any())
            mask = mask & is_valid
        self.version_of[versions.document[mask]] = versions.number[mask]

    def _is_live(self, rows: Rows) -> Mask:
        position = self.snapshot.position
        return (rows.since <= position) & (rows.until > position)

    def _select(self, parts: list[R], describe: Callable[[R, Mask], T]) -> list[tuple[R, T]]:
        """The parts that have eligible rows. A small write leaves most of them, and so their masks, as they were."""
        selected = []
        for part in filter(len, parts):
            described = self._reusable.get(part, ...)
            if described is ...:
                mask = self._is_live(part) & self._is_eligible.take(part.document)
                described = describe(part, mask) if mask.any() else None
            self.work.masks[ref(part)] = described
            if described is not None:
                selected.append((part, described))
        return selected

    def _is_granted(self, versions: Versions, source: Ints) -> Mask:
        by_default = self._sources.admits[source]
        granted = np.ones(len(versions), bool)
        for register, mode in (("access", versions.access), ("served_access", versions.served_access)):
            if mode.any():
                listed = versions.labels.holding_any(self._grants[register], len(versions))
                granted &= (mode == labels.UNSET) | listed | ((mode == labels.INHERITED) & by_default)
        return granted

    def _is_access_confirmed(self, versions: Versions, source: Ints, among: Mask) -> Mask:
        """A restricted document fails closed once nothing has vouched for its permissions within the limit."""
        is_restricted = (versions.access == labels.LISTED) | self._sources.restricted[source]
        confirmed = np.ones(len(versions), bool)
        rows = np.flatnonzero(is_restricted & among)
        limit_us = self._sources.access_limit_us[source[rows]]
        lapses_us = np.where(limit_us > 0, versions.access_us[rows] + limit_us, NEVER)
        confirmed[rows] = lapses_us > self._scope.now_us
        self._expect_change(lapses_us)
        return confirmed

    def _is_valid(self, versions: Versions, among: Mask) -> Mask:
        at_us = self._scope.valid_at_us
        if at_us is None:
            at_us = self._scope.now_us
            self._expect_change(versions.valid_from_us[among])
            self._expect_change(versions.valid_until_us[among])
        return (versions.valid_from_us <= at_us) & (at_us < versions.valid_until_us)

    def _expect_change(self, times_us: Ints) -> None:
        self.holds_until_us = int(times_us.min(where=times_us > self._scope.now_us, initial=self.holds_until_us))
