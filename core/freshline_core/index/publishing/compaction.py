"""The index's only writer: writes the ledger's tail to files, lists the rows that ended, and publishes versions."""

import secrets
import zlib
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from freshline.errors import Conflict, Invalid
from freshline_core.clock import SECOND_US
from freshline_core.embedding.choice import read_choice
from freshline_core.index.segments import files, tiers
from freshline_core.index.segments.manifest import (
    Catalog,
    Layout,
    Manifest,
    SegmentFile,
    Stretch,
    get_catalog,
    publish,
    segment_folder,
)
from freshline_core.index.segments.postings import Ints
from freshline_core.index.segments.reader import SegmentReader
from freshline_core.index.segments.segment import Segment
from freshline_core.index.segments.tiers import Tier
from freshline_core.layout import Shard
from freshline_core.ledger.index import manifests
from freshline_core.ledger.index.rows import Columns, Extent
from freshline_core.ledger.ledger import Ledger, read_tip
from freshline_core.storage import Store

_FAN_IN = 4
_REWRITE_FROM_ENDED_SHARE = 0.3
_ENDS_STEP_POSITIONS = 10_000
_ORPHAN_AGE_US = 3_600 * SECOND_US

Progress = Callable[[int, int], None]
Plan = Mapping[Shard, list[SegmentFile | Stretch]]
"""For each shard, the files that it keeps and the stretches that are to be read."""


def compact(ledger: Ledger, store: Store, tenant: str, progress: Progress = lambda done, total: None) -> Catalog:
    """Brings every shard up to the head, in the layout that the sources' policies ask for."""
    return _Compaction(ledger, store, tenant).run(None, progress, anew=False)


def rebuild(
    ledger: Ledger, store: Store, tenant: str, up_to: int | None = None, progress: Progress = lambda done, total: None
) -> Catalog:
    """Builds every segment anew. Readers take what lies beyond `up_to` from the ledger's tail, as they always do."""
    return _Compaction(ledger, store, tenant).run(up_to, progress, anew=True)


def remove_erased(ledger: Ledger, store: Store, tenant: str) -> None:
    """Afterwards no file in the store holds an erased document. Only the files that did are written again."""
    compaction = _Compaction(ledger, store, tenant)
    before = compaction.before
    compaction.publish(before, {shard: list(manifest.files) for shard, manifest in before.shards.items()})
    collect(ledger, store, tenant, at_once=True)


def collect(ledger: Ledger, store: Store, tenant: str, *, at_once: bool = False) -> None:
    """A young unnamed file may belong to a compaction that is still running, so it is spared unless `at_once`."""
    stored = store.list(segment_folder(tenant))
    named = {file.name for file in get_catalog(ledger, tenant).files}
    for name, blob in stored.items():
        if name not in named and (at_once or abs(ledger.clock() - blob.written_us) > _ORPHAN_AGE_US):
            store.delete(name)


class _Compaction:
    def __init__(self, ledger: Ledger, store: Store, tenant: str) -> None:
        self._ledger, self._store, self._tenant = ledger, store, tenant
        self.before = get_catalog(ledger, tenant)
        self._written: list[SegmentFile] = []

    def run(self, up_to: int | None, progress: Progress, *, anew: bool) -> Catalog:
        ledger, tenant, before = self._ledger, self._tenant, self.before
        ledger.database.refresh_statistics()
        with ledger.database.read() as connection:
            tip, model = read_tip(connection, tenant), read_choice(connection).active
            position = tip.position if up_to is None else up_to
            if not tip.horizon <= position <= tip.position:
                raise Invalid(f"position: tenant {tenant} can be rebuilt at {tip.horizon} to {tip.position}")
            reader = SegmentReader(connection, tenant, model, Layout.wanted(connection, tenant))
            # Past the horizon, the rows that say what has ended may be gone.
            is_usable = not anew and before.model == model and before.position >= tip.horizon
            plan = self._plan(reader, before if is_usable else Catalog(), position)
        erased_through = before.erased_through if is_usable else tip.position
        catalog = Catalog(model=model, position=position, erased_through=erased_through, layout=reader.layout)
        wanted = [(shard, each) for shard, listed in plan.items() for each in listed]
        made: dict[Shard, list[SegmentFile]] = {shard: [] for shard in plan}
        for done, (shard, each) in enumerate(wanted, 1):
            made[shard] += [each] if isinstance(each, SegmentFile) else self._write(self._read(catalog, shard, each))
            progress(done, len(wanted))
        return self.publish(catalog, made)

    def publish(self, catalog: Catalog, made: Mapping[Shard, list[SegmentFile]]) -> Catalog:
        """Takes erased documents out first, and again if another is erased meanwhile."""
        ledger, before, is_published = self._ledger, self.before, False
        while not is_published:
            with ledger.database.read() as connection:
                erased, erased_through = manifests.erased_after(connection, self._tenant, catalog.erased_through)
            made = {
                shard: [kept for file in listed for kept in self._without(erased, catalog, shard, file)]
                for shard, listed in made.items()
            }
            versions = {str(shard): self._next(shard, catalog.position, listed) for shard, listed in made.items()}
            catalog = Catalog(**dict(catalog) | {"erased_through": erased_through, "manifests": versions})
            try:
                is_published = publish(ledger, self._tenant, before, catalog)
            except Conflict:
                self._delete(self._written, ())
                raise
        # Readers have copies of their own, and one that finds a file gone reads that stretch from the database.
        self._delete([*before.files, *self._written], catalog.files)
        return catalog

    def _plan(self, reader: SegmentReader, before: Catalog, position: int) -> Plan:
        stored, layout = self._store.list(segment_folder(self._tenant)), reader.layout
        listed = _with_ends(reader, before, position)
        moved_out = {number for number, _ in layout.apart.values()}
        plan = {}
        for shard in layout.shards:
            kept, runs = {}, []
            for file in listed.get(shard, ()):
                if file.ended.rows < file.rows:
                    runs.append(Tier(file.stretch, max(file.versions, file.passages, file.vectors)))
                is_worth_keeping = file.ended.rows < _REWRITE_FROM_ENDED_SHARE * file.rows
                if is_worth_keeping and file.is_in(stored) and (shard.source or moved_out.isdisjoint(file.sources)):
                    kept[file.stretch] = file
            tail = layout.extent(shard, Stretch(before.position if shard in listed else 0, position), position)
            runs += tiers.cut(reader.connection, self._tenant, reader.model, tail)
            runs = tiers.merge(runs, fan_in=_FAN_IN, floor_rows=1, max_rows=tiers.MAX_SEGMENT_ROWS)
            plan[shard] = [kept.get(run.stretch, run.stretch) for run in runs]
        return plan

    def _without(self, erased: Ints, catalog: Catalog, shard: Shard, file: SegmentFile) -> list[SegmentFile]:
        if not ((file.documents[0] <= erased) & (erased <= file.documents[1])).any():
            return [file]
        if (data := file.fetch(self._store)) is None:
            return self._write(self._read(catalog, shard, file.stretch))
        segment = files.decode(data, shard, file).erasing(erased)
        if all(part.alive.all() for part in segment.parts):
            return [file]
        return self._write(segment.ending(*file.ended.numbers()).purged())

    def _next(self, shard: Shard, position: int, listed: list[SegmentFile]) -> Manifest:
        last = self.before.shards.get(shard, Manifest())
        if last.version and last.files == tuple(listed):
            return last
        return Manifest(version=last.version + 1, position=position, files=tuple(listed))

    def _read(self, catalog: Catalog, shard: Shard, stretch: Stretch) -> Segment:
        with self._ledger.database.read() as connection:
            reader = SegmentReader(connection, self._tenant, catalog.model, catalog.layout)
            segment = reader.segment(shard, stretch, catalog.position)
        return segment.with_codes()

    def _write(self, segment: Segment) -> list[SegmentFile]:
        """Nothing, if it is empty."""
        if not segment.size:
            return []
        data, (after, through) = files.encode(segment), segment.stretch
        documents = np.concatenate([part.document for part in segment.parts])
        file = SegmentFile(
            name=f"{segment_folder(self._tenant)}/{after + 1}-{through}-{secrets.token_hex(6)}.arrow",
            stretch=segment.stretch,
            versions=len(segment.versions),
            passages=len(segment.passages),
            vectors=len(segment.vectors),
            documents=(int(documents.min()), int(documents.max())),
            sources=tuple(np.unique(np.concatenate([part.source for part in segment.parts])).tolist()),
            size=len(data),
            crc32=zlib.crc32(data),
        )
        self._store.put(file.name, data)
        self._written.append(file)
        return [file]

    def _delete(self, unwanted: Iterable[SegmentFile], kept: Iterable[SegmentFile]) -> None:
        for name in {file.name for file in unwanted} - {file.name for file in kept}:
            self._store.delete(name)


def _with_ends(reader: SegmentReader, before: Catalog, position: int) -> dict[Shard, list[SegmentFile]]:
    """Each shard's files, with their rows that have ended since. In steps, as a whole source may have been deleted."""
    listed = {shard: list(manifest.files) for shard, manifest in before.shards.items()}
    for after in range(before.position, position if before.files else 0, _ENDS_STEP_POSITIONS):
        extent = Extent(0, before.position, after, min(after + _ENDS_STEP_POSITIONS, position))
        for shard, ended in reader.places(listed, extent):
            listed[shard] = [_ending(file, ended) for file in listed[shard]]
    return listed


def _ending(file: SegmentFile, ended: list[Columns]) -> SegmentFile:
    after, through = file.stretch
    versions, passages, vectors = (it["number"][(after < it["since"]) & (it["since"] <= through)] for it in ended)
    if rows := len(versions) + len(passages) + len(vectors):
        return file.model_copy(update={"ended": file.ended.adding(versions, np.union1d(passages, vectors), rows)})
    return file
