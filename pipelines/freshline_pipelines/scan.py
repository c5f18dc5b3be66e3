"""Scans: compare a connector's listing with the ledger, and commit the difference."""

import hashlib
import logging
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from freshline.api.ingest import ScanManifest
from freshline.clock import to_datetime, to_us
from freshline.config import Config
from freshline.errors import FreshlineError
from freshline.freshness import scans
from freshline.ledger import chain
from freshline.ledger.database import Row
from freshline.shards.changes import Change, Sighting
from freshline_pipelines.connectors import open_connector
from freshline_pipelines.connectors.contract import Item, Known, Listing, SourceError, Spread
from freshline_pipelines.ingest import Ingest, Pass

log = logging.getLogger(__name__)

Lane = Callable[[Pass, Sequence[tuple[Item, bool]]], Counter[str]]
"""Does what `Ingest.items` does, here or on other workers."""

FEW_REMOVALS = 5
_TRIES = 3
_MAX_LISTED_IN_MANIFEST = 1_000


class _Held(Mapping[str, Known]):
    """The source's documents by id, read when first needed."""

    def __init__(self, load: Callable[[], list[Row]]) -> None:
        self._load = load

    @cached_property
    def all(self) -> dict[str, Known]:
        return {id: Known(id, locator or id, fingerprint or "") for id, locator, fingerprint, _ in self._load()}

    def __getitem__(self, id: str) -> Known:
        return self.all[id]

    def __iter__(self) -> Iterator[str]:
        return iter(self.all)

    def __len__(self) -> int:
        return len(self.all)

    def values(self) -> Any:
        return self.all.values()


@dataclass
class _Progress:
    manifest: ScanManifest
    confirmed_us: int
    listed_us: int | None = None
    cursor: dict[str, Any] | None = None
    unsettled: bool = False
    drift: int = 0


class Scanner:
    def __init__(
        self, ingest: Ingest, config: Config, name: str, lane: Lane | None = None, spread: Spread | None = None
    ) -> None:
        self._ingest, self._ledger, self._name = ingest, ingest.ledger, name
        self._settings, self.connector = config.sources[name], open_connector(name, config)
        self.connector.spread = spread
        self._tenant, self._lane = self._settings.tenant, lane or ingest.items
        # A cursor says that nothing has changed, which holds only under the settings that it was made with.
        self._version = self._ledger.opaque(self._settings.model_dump_json(), str(config.base))

    def scan(self, *, force: bool = False, after: ScanManifest | None = None) -> ScanManifest:
        """A failure of the source is in the manifest. The counts go on from those of `after`."""
        return self._scan_until_settled(force, 0, after).manifest

    def reconcile(self, sample: int) -> tuple[int, int]:
        """A scan that also reads some documents that look unchanged. Returns how many, and how many were not."""
        progress = self._scan_until_settled(False, sample, None)
        return min(sample, progress.manifest.listed), progress.drift

    def update(self, locators: Collection[str]) -> bool:
        """Commits changes at just these locators, confirming nothing else. False if it takes a whole scan."""
        generation = scans.begin_partial(self._ledger, self._tenant, self._name)
        known = _Held(lambda: scans.held_documents(self._ledger, self._tenant, self._name, locators=locators))
        listing = self.connector.look(locators, known)
        if listing is None or listing.incomplete or known.keys() - {item.id for item in listing.items}:
            return False
        return not self._ingest.items(self._pass(generation), _differing(listing.items, known.all))["vanished"]

    def confirm(self, ids: Collection[str]) -> dict[int, int]:
        """Asks the source about these documents. Gives the time for each that is unchanged, by content position."""
        started_us = self._ledger.clock()
        rows = scans.held_documents(self._ledger, self._tenant, self._name, ids=ids)
        listing = self.connector.look([row.locator for row in rows], _Held(lambda: rows))
        listing = listing or self.connector.list(self._known(), {})
        listed = {item.id: item.fingerprint for item in listing.items}
        confirmed_us = _confirmed_us(listing, started_us)
        return {row.content_position: confirmed_us for row in rows if listed.get(row.id, "") == row.fingerprint}

    def _known(self) -> _Held:
        return _Held(lambda: scans.held_documents(self._ledger, self._tenant, self._name))

    def _pass(self, generation: scans.Generation) -> Pass:
        language = self._settings.language
        return Pass(self._tenant, self._name, language, self.connector, generation.number, generation.started_us)

    def _scan_until_settled(self, force: bool, sample: int, earlier: ScanManifest | None) -> _Progress:
        """A file that was being written when it was listed is listed again; the counts cover all the tries."""
        for _ in range(_TRIES - 1):
            progress = self._scan(force, sample, patient=True, earlier=earlier)
            if not progress.unsettled:
                return progress
            earlier = progress.manifest
        return self._scan(force, sample, patient=False, earlier=earlier)

    def _scan(self, force: bool, sample: int, patient: bool, earlier: ScanManifest | None) -> _Progress:
        while not (generation := scans.begin_whole(self._ledger, self._tenant, self._name)):
            time.sleep(0.5)
        counted = (
            earlier.model_dump(include={"added", "changed", "removed", "quarantined", "rekeyed"}) if earlier else {}
        )
        manifest = ScanManifest(
            source=self._name, generation=generation.number, started_at=to_datetime(generation.started_us), **counted
        )
        progress = _Progress(manifest, generation.started_us)
        try:
            with self._leased(progress):
                self._compare(progress, generation, force, sample, patient)
        except (SourceError, FreshlineError) as error:
            manifest.reason = str(error)
        except Exception as error:
            log.error("the scan of %s failed with %s", self._name, type(error).__name__, stack_info=True)
            manifest.reason = f"the scan failed unexpectedly ({type(error).__name__})"
        manifest.complete, manifest.ended_at = manifest.reason is None, to_datetime(self._ledger.clock())
        cursor = progress.cursor if manifest.complete else None
        scans.finish(self._ledger, self._tenant, manifest, progress.confirmed_us, cursor)
        return progress

    def _compare(
        self, progress: _Progress, generation: scans.Generation, force: bool, sample: int, patient: bool
    ) -> None:
        manifest, known = progress.manifest, self._known()
        last = generation.cursor if generation.cursor.get("version") == self._version and not (sample or force) else {}
        listing = self.connector.list(known, last.get("connector", {}))
        progress.confirmed_us = _confirmed_us(listing, generation.started_us)
        summary = last["summary"] if listing.unchanged else _summary(listing)
        for name, value in summary.items():
            setattr(manifest, name, value)
        manifest.page_tokens = listing.page_tokens[:_MAX_LISTED_IN_MANIFEST]
        manifest.rekeyed = (listing.rekeyed or manifest.rekeyed)[:_MAX_LISTED_IN_MANIFEST]
        manifest.reason = listing.incomplete
        progress.cursor = {"version": self._version, "connector": listing.cursor, "summary": summary}
        if not listing.unchanged:
            scan = replace(self._pass(generation), confirmed_us=progress.confirmed_us, patient=patient)
            progress.listed_us = self._ledger.clock()
            if listing.removes and not listing.incomplete:  # Removals go first.
                self._remove(scan, manifest, known.all.keys() - {item.id for item in listing.items}, len(known), force)
            self._fetch(scan, progress, listing, known.all, sample)
        manifest.unchanged = max(manifest.listed - manifest.added - manifest.changed - manifest.rejected, 0)

    def _remove(self, scan: Pass, manifest: ScanManifest, gone: set[str], held: int, force: bool) -> None:
        is_many = len(gone) > FEW_REMOVALS and len(gone) > held * self._settings.max_removed_share
        # An unmounted disk or a cut-off export looks just like this.
        if not force and (is_many or (manifest.listed == 0 and held > 1)):
            manifest.reason = (
                f"held: the listing would remove {len(gone)} of {held} documents; "
                f"if that is right, run `freshline sync {self._name} --force`"
            )
            return
        now_us, sighting = self._ledger.clock(), Sighting(scan.confirmed_us)
        deletes = [Change("delete", id, now_us, scan.generation, sighting=sighting) for id in sorted(gone)]
        results = self._ingest.committer.submit(self._tenant, self._name, deletes)
        manifest.removed += sum(result.outcome == "applied" for result in results)

    def _fetch(self, scan: Pass, progress: _Progress, listing: Listing, known: dict[str, Known], sample: int) -> None:
        manifest, differing = progress.manifest, _differing(listing.items, known)
        counts = self._lane(scan, differing) if differing else Counter()
        if sample:
            fetched = {item.id for item, _ in differing}
            same = [(item, False) for item in listing.items if item.id not in fetched]
            checked = self._lane(scan, random.sample(same, min(sample, len(same))))
            progress.drift = checked["changed"]
            counts += checked
        for name in ("added", "changed", "quarantined", "rejected"):
            setattr(manifest, name, getattr(manifest, name) + counts[name])
        if counts["vanished"]:
            progress.unsettled = True
            manifest.reason = (
                manifest.reason or f"{counts['vanished']} items changed or went away while they were being read"
            )
        if counts["unreadable"]:
            progress.cursor = None  # So that the next scan lists them, and tries again.

    @contextmanager
    def _leased(self, progress: _Progress) -> Iterator[None]:
        done = threading.Event()

        def renew() -> None:
            while not done.wait(1):
                with suppress(FreshlineError):
                    scans.renew(
                        self._ledger, self._tenant, self._name, progress.manifest.generation, progress.listed_us
                    )

        threading.Thread(target=renew, name="scan lease", daemon=True).start()
        try:
            yield
        finally:
            done.set()


def _differing(items: Sequence[Item], known: dict[str, Known]) -> list[tuple[Item, bool]]:
    """Those to fetch, each with whether it is new. Changes come first: they may be taking access away."""
    changed = [(item, False) for item in items if item.id in known and known[item.id].fingerprint != item.fingerprint]
    return changed + [(item, True) for item in items if item.id not in known]


def _confirmed_us(listing: Listing, started_us: int) -> int:
    return min(to_us(listing.snapshot_at), started_us) if listing.snapshot_at else started_us


def _summary(listing: Listing) -> dict[str, Any]:
    checksum = hashlib.sha256(chain.canonical(sorted((item.id, item.fingerprint) for item in listing.items)))
    return {
        "listed": len(listing.items),
        "skipped": listing.skipped,
        "checksum": checksum.hexdigest(),
        "duplicate_keys": listing.duplicate_keys[:_MAX_LISTED_IN_MANIFEST],
    }
