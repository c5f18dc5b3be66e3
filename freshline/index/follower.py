"""Keeps one tenant's snapshot at the ledger's head."""

import logging
import threading
from dataclasses import replace

import sqlalchemy as sa
from cachetools import LRUCache

from freshline.embedding.choice import read_choice
from freshline.errors import Invalid, Unavailable
from freshline.index import files, tiers
from freshline.index.manifest import Entry, Manifest, read_manifest
from freshline.index.reader import apply_ends, read_segment
from freshline.index.segment import QUANTISE_FROM_ROWS, Segment
from freshline.index.snapshot import Snapshot
from freshline.index.tiers import Tier
from freshline.ledger.ledger import Ledger, Tip, read_tip
from freshline.storage import Store

log = logging.getLogger(__name__)

_TAIL_FLOOR_ROWS = 64


class Expired(Invalid):
    """Retention has removed what the index held at that position."""


class Follower:
    def __init__(self, ledger: Ledger, store: Store, tenant: str) -> None:
        self._ledger, self._store, self._tenant = ledger, store, tenant
        self._advancing, self._reshaping, self._rewinding = threading.Lock(), threading.RLock(), threading.Lock()
        self._past: LRUCache[tuple[int, str], Snapshot] = LRUCache(2)
        self._sealed: dict[Entry, Segment] = {}
        self._manifest_version = -1
        self.snapshot = Snapshot(tenant, "")
        self.reload()

    def current(self) -> Snapshot:
        """At a position no earlier than the head when the call began, or an error: a query never guesses."""
        with self._ledger.database.read() as connection:
            tip = read_tip(connection, self._tenant)
            if tip.position > self.snapshot.position:
                with self._advancing:
                    if advanced := self._advanced(connection, self.snapshot, tip):
                        self.snapshot = advanced
        if self.snapshot.position < tip.position:
            self.reload()
        return self.snapshot

    def at(self, position: int, model: str) -> Snapshot:
        now = self.current()
        if (position, model) == (now.position, now.model):
            return now
        if position < now.tip.horizon:
            raise Expired("as_of: the text of that time is past its retention period (retention.old_text)")
        with self._rewinding:
            past = self._past.get((position, model))
            if past is None or len(past.erased) != len(now.erased):
                tip = now.tip._replace(position=position, hash=self._ledger.hash_at(self._tenant, position) or "")
                with self._ledger.database.read() as connection:
                    if model == now.model:
                        past = now.rewound(connection, tip)
                    else:
                        past = Snapshot(self._tenant, model).advanced(connection, tip)
                self._past[position, model] = past
            return past

    def tend(self, manifest_version: int) -> None:
        """The work that queries should not have to do: taking up a new manifest, and merging the tail."""
        if manifest_version != self._manifest_version:
            self.reload()
        with self._reshaping:
            before = self.current()
            sealed, tail = before.segments[: len(self._sealed)], before.segments[len(self._sealed) :]
            sizes = [Tier(segment.span, segment.size) for segment in tail]
            plan = tiers.merge(sizes, before.position, floor_rows=_TAIL_FLOOR_ROWS, max_rows=QUANTISE_FROM_ROWS - 1)
            if len(plan) < len(tail):
                kept = {segment.span: segment for segment in tail}
                with self._ledger.database.read() as connection:
                    merged = [
                        kept.get(span) or read_segment(connection, self._tenant, before.model, span) for span, _ in plan
                    ]
                self._swap(replace(before, segments=(*sealed, *merged)))

    def reload(self, *, trust_files: bool = True) -> None:
        """Opens the newest manifest. Queries go on against the old snapshot until the new one has caught up."""
        with self._reshaping:
            with self._ledger.database.read() as connection:
                manifest = read_manifest(connection, self._tenant)
                model = manifest.model or read_choice(connection).active
                tip = read_tip(connection, self._tenant)
                sealed = self._open(connection, manifest, model, tip, trust_files)
                snapshot = Snapshot(self._tenant, model, segments=tuple(sealed.values()))
                snapshot = snapshot.advanced(connection, tip, ends_known=True)
            self._swap(snapshot)
            self._sealed, self._manifest_version = sealed, manifest.version
            with self._rewinding:
                self._past.clear()

    def _open(
        self, connection: sa.Connection, manifest: Manifest, model: str, tip: Tip, trust_files: bool
    ) -> dict[Entry, Segment]:
        sealed = {}
        for entry in manifest.entries:
            span, segment = entry.span, None
            if not trust_files:
                self._store.delete(entry.name)
            elif span.alive_at >= tip.horizon:  # Otherwise the rows that say what has ended may be gone.
                segment = self._sealed.get(entry) or self._fetch(entry)
            span = span._replace(alive_at=tip.position)
            segment = segment or read_segment(connection, self._tenant, model, span)
            apply_ends(connection, self._tenant, [segment], segment.span.alive_at, tip.position)
            sealed[entry] = segment
        return sealed

    def _fetch(self, entry: Entry) -> Segment | None:
        try:
            if data := entry.fetch(self._store):
                return files.decode(data, entry.span)
            self._store.delete(entry.name)  # The next compaction then writes it again.
            log.warning("%s is missing or damaged; reading it from the database", entry.name)
        except Unavailable as error:
            log.warning("reading %s from the database, since %s", entry.name, error)
        return None

    def _swap(self, snapshot: Snapshot) -> None:
        for segment in snapshot.segments:
            segment.vectors.warm()
        with self._advancing, self._ledger.database.read() as connection:
            advanced = self._advanced(connection, snapshot, self.snapshot.tip)
            if advanced is None:
                raise Unavailable("retention overtook the index while it was being opened")
            self.snapshot = advanced

    def _advanced(self, connection: sa.Connection, snapshot: Snapshot, tip: Tip) -> Snapshot | None:
        """`None` if retention may have removed rows that ended since the snapshot, which would then seem to live on."""
        advanced = snapshot.advanced(connection, tip)
        return advanced if read_tip(connection, self._tenant).horizon <= snapshot.position else None
