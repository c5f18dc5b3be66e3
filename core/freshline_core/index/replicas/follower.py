"""Keeps one tenant's snapshot at the ledger's head. It only ever reads."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from freshline.errors import Invalid, Unavailable
from freshline_core.embedding.choice import read_choice
from freshline_core.index.replicas import cache
from freshline_core.index.segments import files, tiers
from freshline_core.index.segments.manifest import Catalog, Layout, SegmentFile, Stretch, read_catalog
from freshline_core.index.segments.reader import SegmentReader
from freshline_core.index.segments.segment import Segment
from freshline_core.index.segments.tiers import Tier
from freshline_core.index.snapshot import Snapshot
from freshline_core.layout import Shard
from freshline_core.ledger.index import manifests
from freshline_core.ledger.index.rows import Extent
from freshline_core.ledger.ledger import Ledger, Tip, read_tip
from freshline_core.ledger.sql.database import Connection
from freshline_core.storage import Store

log = logging.getLogger(__name__)

_TAIL_FLOOR_ROWS = 4
_TAIL_MERGED_ROWS = 1_500
"""Larger batches are not read twice: a compaction will soon replace them."""
_ASKED_STAYS_S = 30


class PastRetention(Invalid):
    """Retention has removed what the index held at that position."""


class Follower:
    def __init__(
        self,
        ledger: Ledger,
        store: Store,
        folder: Path,
        tenant: str,
        assigned: Callable[[Catalog], Collection[Shard]],
        load_model: Callable[[str], object],
    ) -> None:
        self._ledger, self._store, self._folder, self._tenant = ledger, store, folder, tenant
        self._assigned, self._load_model = assigned, load_model
        self._advancing, self._reshaping, self._rewinding = threading.Lock(), threading.RLock(), threading.Lock()
        self._past: LRUCache[Hashable, Snapshot] = LRUCache(4)
        self._opened: dict[str, Segment] = {}
        self._asked: dict[Shard, float] = {}
        self.damaged: set[str] = set()
        """The files in place of which it has read the database."""
        self.snapshot: Snapshot | None = None

    def current(self, shards: Collection[Shard] = ()) -> Snapshot:
        """At a position no earlier than the head when the call began, or an error: a query never guesses.

        It holds the shards that are assigned to this replica and, if the layout still has them, those asked for.
        """
        self._asked |= dict.fromkeys(shards, time.monotonic())
        if self.snapshot is None or not self.snapshot.shards.issuperset(shards):
            self.reopen()
        with self._ledger.database.read() as connection:
            tip = read_tip(connection, self._tenant)
            if (snapshot := self.snapshot) and snapshot.position < tip.position:
                with self._advancing:
                    if (snapshot := self.snapshot) and snapshot.position < tip.position:  # Still, after the wait.
                        snapshot = self.snapshot = self._advanced(connection, snapshot, tip)
        return snapshot or self.reopen()

    def at(self, now: Snapshot, position: int, model: str) -> Snapshot:
        if (position, model) == (now.position, now.model):
            return now
        if position < now.tip.horizon:
            raise PastRetention("as_of: the text of that time is past its retention period (retention.old_text)")
        key = (position, model, now.erased_through, now.catalog.version, now.shards)
        with self._rewinding:
            if (past := self._past.get(key)) is None:
                tip = now.tip._replace(position=position, hash=self._ledger.hash_at(self._tenant, position) or "")
                with self._ledger.database.read() as connection:
                    if model == now.model:
                        past = now.rewound(connection, tip)
                    else:
                        past = replace(now, model=model, tip=Tip(), segments=()).advanced(connection, tip)
                self._past[key] = past
            return past

    def holds(self, catalog_version: int) -> bool:
        """Whether it has that catalog's versions of just the shards that it should."""
        now = self.snapshot
        return now is not None and (now.catalog.version, now.shards) == (catalog_version, self._wanted(now.catalog))

    def reopen(self) -> Snapshot:
        """Takes up the newest versions. Queries go on against the old snapshot until the new one has caught up."""
        with self._reshaping:
            with self._ledger.database.read() as connection:
                catalog, tip = read_catalog(connection, self._tenant), read_tip(connection, self._tenant)
                if (before := self.snapshot) and self.holds(catalog.version):
                    return before
                shards = self._wanted(catalog)
                model = catalog.model or read_choice(connection).active
                self._load_model(model)  # Before the switch to it, not during the first query after.
                snapshot = Snapshot(self._tenant, model, catalog, shards, Tip(), catalog.erased_through)
                if catalog.position >= tip.horizon:  # Otherwise the rows that say what has ended may be gone.
                    published = self._open(snapshot.reader(connection), catalog, shards)
                    snapshot = replace(snapshot, tip=Tip(catalog.position), segments=published)
                opened = self._advanced(connection, snapshot, tip)
            snapshot = self._swap(opened)
            with self._rewinding:
                self._past.clear()
            cache.sweep(self._ledger, self._folder, self._tenant)
            return snapshot

    def merge_tail(self) -> None:
        """Each catching up adds segments, and each segment costs a query time."""
        with self._reshaping:
            if (before := self.snapshot) is None:
                return
            rows: Counter[Stretch] = Counter()
            for segment in before.segments:
                if segment.stretch.after >= before.catalog.position:
                    rows[segment.stretch] += segment.size
            runs = [Tier(*each) for each in sorted(rows.items())]
            plan = tiers.merge(runs, fan_in=3, floor_rows=_TAIL_FLOOR_ROWS, max_rows=_TAIL_MERGED_ROWS)
            if joined := [run.stretch for run in plan if run.stretch not in rows]:
                replaced = rows.keys() - {run.stretch for run in plan}
                segments = [each for each in before.segments if each.stretch not in replaced]
                with self._ledger.database.read() as connection:
                    for stretch in joined:
                        segments += before.reader(connection).segments(before.shards, Extent(*stretch, before.position))
                self._swap(replace(before, segments=tuple(segments)))

    def reconcile(self) -> int:
        """Counts the passages on which it and the database disagree. If there are any, it trusts only the database."""
        snapshot, drift = self.current(), 0
        position = snapshot.position
        with self._ledger.database.snapshot() as connection:
            erased, _ = manifests.erased_after(connection, self._tenant, snapshot.erased_through)
            layout = Layout(
                apart=snapshot.catalog.layout.apart, sources=Layout.wanted(connection, self._tenant).sources
            )
            for shard in snapshot.shards:
                extent = layout.extent(shard, Stretch(0, position), position)
                expected = manifests.live_passages(connection, self._tenant, extent)
                parts = [each.erasing(erased).passages for each in snapshot.segments if each.shard == shard]
                drift += len(np.setxor1d(expected, np.concatenate([expected[:0], *(p.number[p.alive] for p in parts)])))
        if drift:
            with self._reshaping:
                with self._advancing:
                    self.damaged |= self._opened.keys()
                    self._opened, self.snapshot = {}, None
                self.reopen()
        return drift

    def _wanted(self, catalog: Catalog) -> frozenset[Shard]:
        since = time.monotonic() - _ASKED_STAYS_S
        asked = [shard for shard, at in self._asked.copy().items() if at > since and shard in catalog.shards]
        return frozenset([*self._assigned(catalog), *asked])

    def _open(self, reader: SegmentReader, catalog: Catalog, shards: Collection[Shard]) -> tuple[Segment, ...]:
        listed = [(shard, file) for shard in catalog.shards if shard in shards for file in catalog.shards[shard].files]
        self._opened = {
            file.name: self._opened.get(file.name)
            or self._mapped(shard, file)
            or reader.segment(shard, file.stretch, catalog.position)
            for shard, file in listed
        }
        self.damaged &= self._opened.keys()
        for segment in self._opened.values():
            segment.warm()  # Before it is copied, so that every copy shares the result.
        return tuple(self._opened[file.name].ending(*file.ended.numbers()) for _, file in listed)

    def _mapped(self, shard: Shard, file: SegmentFile) -> Segment | None:
        if file.name not in self.damaged:
            try:
                if data := cache.mapped(self._folder, self._store, self._tenant, file):
                    return files.decode(data, shard, file)
                log.warning("%s is missing or damaged; reading it from the database", file.name)
                self.damaged.add(file.name)
            except Unavailable as error:
                log.warning("reading %s from the database, since %s", file.name, error)
        return None

    def _swap(self, snapshot: Snapshot | None) -> Snapshot:
        for segment in snapshot.segments if snapshot else ():
            segment.warm()
        with self._advancing, self._ledger.database.read() as connection:
            if snapshot and snapshot.position < (tip := read_tip(connection, self._tenant)).position:
                snapshot = self._advanced(connection, snapshot, tip)
            if snapshot is None:
                raise Unavailable("retention overtook the index while it was being opened")
            self.snapshot = snapshot
        return snapshot

    def _advanced(self, connection: Connection, snapshot: Snapshot, tip: Tip) -> Snapshot | None:
        """`None` if retention may have removed rows that ended since the snapshot, which would then seem to live on."""
        advanced = snapshot.advanced(connection, tip)
        is_sure = not snapshot.segments or read_tip(connection, self._tenant).horizon <= snapshot.position
        return advanced if is_sure else None
