"""The one mask. Position, access, validity and filters decide what may be searched; every stage works inside it.

It is computed anew for each query, from bitmaps that belong to a principal and a segment. So a caller who has never
been seen costs what any other does, and no mask can outlive the access that it stands for.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from freshline_core import access
from freshline_core.clock import NEVER
from freshline_core.freshness.permissions import Lapse, lapse
from freshline_core.freshness.standing import believed
from freshline_core.index.search.filters import compile_filters
from freshline_core.index.search.scope import Scope
from freshline_core.index.segments.postings import Ints, Mask
from freshline_core.index.segments.segment import Passages, Rows, Segment, Vectors, Versions
from freshline_core.index.snapshot import Snapshot
from freshline_core.layout import Shard
from freshline_core.ledger.sources.policies import Source

R = TypeVar("R", bound=Rows)


class Access:
    """What each source, by number, means for one caller. The last entry stands for those that are retired."""

    def __init__(self, sources: Mapping[str, Source], scope: Scope) -> None:
        size = max((source.number for source in sources.values()), default=0) + 2
        self.in_scope, self.admits, self._within_bounds, self._has_embargo = np.zeros((4, size), bool)
        """`admits`: its default access includes the caller."""
        self._lapses = np.full((len(Lapse._fields), size), -NEVER)
        self._now_us = scope.now_us
        principals, wanted = set(scope.principals), sources if scope.sources is None else set(scope.sources)
        for name, source in sources.items():
            if name in wanted:
                number, policy = source.number, source.policy
                self.in_scope[number] = True
                self.admits[number], self._within_bounds[number] = policy.admits(principals)
                if not scope.is_probe:
                    self._has_embargo[number], self._lapses[:, number] = policy.embargo, lapse(source, scope.now_us)
        self._grants = {name: access.grant_labels(name, principals) for name in access.REGISTERS}

    def permitted(self, versions: Versions) -> Mask:
        """By the access that was last known."""
        mask: Mask = versions.alive & versions.has_text & versions.by_source(self.in_scope)
        of_source = versions.by_source(self.admits), versions.by_source(self._within_bounds)

        def lists(register: str) -> Mask:
            return versions.grants.holding_any(self._grants[register], len(versions))

        mask &= access.permits(versions.access, versions.served_access, lists, *of_source)
        if versions.has_windows:
            mask &= ~access.is_embargoed(versions.by_source(self._has_embargo), versions.public_us, self._now_us)
        return mask

    def lapsed(self, versions: Versions) -> Mask | None:
        """Those whose access nothing has vouched for within the limit, if there may be any. They fail closed."""
        listed_us, inherited_us, doubted_us = map(versions.by_source, self._lapses)
        if np.all(listed_us == -NEVER) and not versions.has_doubts:
            return None
        oldest_us = np.where(versions.access == access.LISTED, listed_us, inherited_us)
        oldest_us = np.where(versions.doubt > 0, np.maximum(oldest_us, doubted_us), oldest_us)
        mask: Mask = believed(versions.access_us, self._now_us) <= oldest_us
        return mask


class Judged(NamedTuple):
    """A segment's versions, of which the caller may see at least one."""

    versions: Versions
    visible: Mask
    eligible: Mask
    """Those that also match the filters and are valid."""
    valid: Mask
    """Those that are visible and valid, whatever the filters."""


class Eligible:
    """Nothing here depends on a document that the caller may not see."""

    def __init__(self, snapshot: Snapshot, shards: Collection[Shard], scope: Scope) -> None:
        self.snapshot, self.scope, self.access = snapshot, scope, Access(snapshot.sources, scope)
        self._filter = compile_filters(scope.filters) if scope.filters else None
        self._segments = [segment for segment in snapshot.segments if segment.shard in shards]
        self.has_matches_outside_window = False
        self.judged: list[Judged] = []
        self.lapsed: set[int] = set()
        """The sources in which the caller would see more, had their permissions not lapsed."""
        self._partial: set[Shard] = set()
        """The shards in which some document is not eligible. In the others, a passage needs only to be alive."""
        for segment in self._segments:
            if len(segment.versions):
                self._judge(segment)

    @property
    def has_vectors(self) -> bool:
        return any(len(segment.vectors) for segment in self._segments)

    @cached_property
    def passages(self) -> list[tuple[Passages, Mask]]:
        return [each for segment in self._segments for each in self._select(segment.shard, segment.passages)]

    @cached_property
    def totals(self) -> tuple[int, int]:
        """The number of eligible passages, and their length together."""
        count = sum(int(np.count_nonzero(mask)) for _, mask in self.passages)
        return count, sum(int((part.length * mask).sum(dtype=np.int64)) for part, mask in self.passages)

    @cached_property
    def vectors(self) -> list[list[tuple[Vectors, Mask]]]:
        """Shard by shard."""
        found: dict[Shard, list[tuple[Vectors, Mask]]] = {}
        for segment in self._segments:
            found.setdefault(segment.shard, []).extend(self._select(segment.shard, segment.vectors))
        return list(found.values())

    def versions_of(self, documents: Ints) -> Iterator[tuple[Judged, Ints, Ints]]:
        """Segment by segment, the places in `documents` of those whose eligible version is there, and its rows."""
        for judged in self.judged:
            found, rows = judged.versions.rows_of(documents)
            if (inside := judged.eligible[rows]).any():
                yield judged, np.flatnonzero(found)[inside], rows[inside]

    def _judge(self, segment: Segment) -> None:
        versions, scope = segment.versions, self.scope
        visible = self.access.permitted(versions)
        if (lapsed := self.access.lapsed(versions)) is not None:
            self.lapsed.update(np.flatnonzero(np.bincount(versions.source[visible & lapsed])).tolist())
            visible &= ~lapsed
        mask = valid = visible
        if visible.any():
            if self._filter:
                mask = mask & self._filter(versions)
            if scope.without:
                mask = mask & ~np.isin(versions.document, [*scope.without])
            if versions.has_windows and not scope.any_validity:
                at_us = scope.now_us if scope.valid_at_us is None else scope.valid_at_us
                is_valid = access.is_valid(versions.valid_from_us, versions.valid_until_us, at_us)
                self.has_matches_outside_window |= bool((mask & ~is_valid).any())
                mask, valid = mask & is_valid, visible & is_valid
            self.judged.append(Judged(versions, visible, mask, valid))
        if np.count_nonzero(mask) < np.count_nonzero(versions.alive & versions.has_text):
            self._partial.add(segment.shard)

    @cached_property
    def _documents(self) -> Mask:
        """By number."""
        documents = np.zeros(self.snapshot.tip.documents + 1, bool)
        for versions, _, eligible, _ in self.judged:
            documents[versions.document.take(np.flatnonzero(eligible))] = True
        return documents

    def _select(self, shard: Shard, part: R) -> list[tuple[R, Mask]]:
        mask = part.alive
        if shard in self._partial:
            mask = mask & self._documents.take(part.document, mode="wrap")  # The fastest mode; nothing wraps.
        return [(part, mask)] if mask.any() else []
