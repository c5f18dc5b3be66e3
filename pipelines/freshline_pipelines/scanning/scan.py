"""Scans: compare a connector's listing with the ledger, and commit the difference."""

import hashlib
import random
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from freshline.api.ingest import ScanManifest
from freshline.errors import FreshlineError
from freshline_core.background import repeat
from freshline_core.clock import SECOND_US, to_datetime, to_us
from freshline_core.config import Config
from freshline_core.freshness import scans
from freshline_core.freshness.standing import MISSING, UNREACHED
from freshline_core.ledger.chain import hashing
from freshline_core.shards.changes import Change, Sighting
from freshline_core.telemetry import span
from freshline_pipelines.connectors.common.counting import Tally, tallied
from freshline_pipelines.connectors.contract import Busy, Known, Listing, SourceError, Spread
from freshline_pipelines.fetching import Items, Lane, explained, on_threads
from freshline_pipelines.ingest import Ingest, Pass
from freshline_pipelines.scanning.catching_up import catch_up
from freshline_pipelines.scanning.comparison import absences, to_fetch
from freshline_pipelines.scanning.known import access_change
from freshline_pipelines.scanning.reader import MAX_WAIT_S, SourceReader, confirmed_us

_TRIES = 3
_MAX_LISTED_IN_MANIFEST = 1_000


@dataclass
class _Progress:
    manifest: ScanManifest
    confirmed_us: int | None = None
    """Set once the scan has confirmed all that it has not put in doubt."""
    listed_us: int | None = None
    access_us: int | None = None
    """As of when the listing has given every document its access."""
    worked_us: int = 0
    cursor: dict[str, Any] | None = None
    unsettled: bool = False
    drift: int = 0
    done: int = 0
    total: int | None = None
    found: Tally = field(default_factory=Tally)
    skipped: list[tuple[str, str]] | None = None

    @property
    def listed(self) -> scans.AppliedListing | None:
        took_us = max(self.worked_us - to_us(self.manifest.started_at), 0)
        return None if self.access_us is None else scans.AppliedListing(self.access_us, took_us)


class _Order(NamedTuple):
    """What a scan is asked to do beyond the usual."""

    force: bool = False
    shown: int | None = None
    sample: int = 0


class Scanner(SourceReader):
    def __init__(
        self, ingest: Ingest, config: Config, name: str, lane: Lane | None = None, spread: Spread | None = None
    ) -> None:
        super().__init__(ingest, config, name)
        self._lane, self.connector.spread = lane or partial(on_threads, ingest, 1), spread

    def scan(self, *, force: bool = False, shown: int | None = None, after: ScanManifest | None = None) -> ScanManifest:
        """A failure of the source is in the manifest. The counts go on from those of `after`.

        `force` carries out the removals that were held, up to the scan whose generation is `shown`.
        """
        return self._scan_until_settled(_Order(force, shown), after).manifest

    def reconcile(self, sample: int) -> tuple[int, int]:
        """A scan that also reads some documents that look unchanged. Returns how many, and how many were not."""
        progress = self._scan_until_settled(_Order(sample=sample), None)
        return min(sample, progress.manifest.listed), progress.drift

    def _scan_until_settled(self, order: _Order, earlier: ScanManifest | None) -> _Progress:
        """A file that was being written when it was listed is listed again; the counts cover all the tries."""
        for _ in range(_TRIES - 1):
            progress = self._scan(order, patient=True, earlier=earlier)
            if not progress.unsettled:
                return progress
            earlier = progress.manifest
        return self._scan(order, patient=False, earlier=earlier)

    def _scan(self, order: _Order, patient: bool, earlier: ScanManifest | None) -> _Progress:
        while not (generation := scans.begin_whole(self.ledger, self.tenant, self.name)):
            time.sleep(0.5)
        counted = (
            earlier.model_dump(include={"added", "changed", "removed", "quarantined", "rekeyed"}) if earlier else {}
        )
        manifest = ScanManifest(
            source=self.name, generation=generation.number, started_at=to_datetime(generation.started_us), **counted
        )
        progress = _Progress(manifest)
        last = generation.cursor if generation.cursor.get("version") == self.version else {}
        self.connector.reached = reached = last.get("connector") or last.get("reached", {})
        self.not_before_us = max(self.not_before_us, last.get("not_before_us", 0))
        if self.not_before_us > generation.started_us + MAX_WAIT_S * SECOND_US:  # The clock has been set back since.
            self.not_before_us = 0
        try:
            if (wait_us := self.not_before_us - generation.started_us) > 0:
                raise SourceError(str(Busy("the source", wait_us / SECOND_US)))
            self.require_current()
            with self._leased(progress), tallied(progress.found), span("scan", source=self.name):
                scan = replace(self.new_pass(generation.number, generation.started_us), patient=patient)
                if self.connector.IS_LISTED:
                    self._compare(scan, progress, {} if order.sample or order.force else last, order)
                else:
                    catch_up(self, generation.started_us, force=order.force)
            if self.require_current().suspended and manifest.reason is None:
                self.note_in_policy(suspended=False)
        except Exception as error:
            self.note_wait(error)
            manifest.reason, progress.confirmed_us = str(explained(f"the scan of {self.name}", error)), None
        manifest.complete, manifest.ended_at = manifest.reason is None, to_datetime(self.ledger.clock())
        cursor = progress.cursor
        if not (manifest.complete and cursor):
            cursor = {"version": self.version, "not_before_us": self.not_before_us, "reached": reached}
        scans.finish(
            self.ledger, self.tenant, manifest, progress.confirmed_us, cursor, progress.skipped, progress.listed
        )
        return progress

    def _compare(self, scan: Pass, progress: _Progress, last: dict[str, Any], order: _Order) -> None:
        """What takes something away comes first, and needs no fetch."""
        with self.committing:
            manifest, known = progress.manifest, self.known()
        listing = self.connector.list(known, last.get("connector", {}))
        scan = replace(scan, confirmed_us=confirmed_us(listing, scan.confirmed_us))
        covers_all = not listing.incomplete or listing.unreached is not None
        listing.items = self.without_canary(
            scan, listing.items, is_covered=not (listing.incomplete or listing.unchanged)
        )
        summary = last["summary"] if listing.unchanged else _summary(listing)
        for name, value in summary.items():
            setattr(manifest, name, value)
        manifest.page_tokens = listing.page_tokens[:_MAX_LISTED_IN_MANIFEST]
        manifest.rekeyed = (listing.rekeyed or manifest.rekeyed)[:_MAX_LISTED_IN_MANIFEST]
        manifest.reason = listing.incomplete
        progress.cursor = {"version": self.version, "connector": listing.cursor, "summary": summary}
        narrowed: Collection[str] = ()
        if not listing.unchanged:
            progress.listed_us, progress.skipped = self.ledger.clock(), listing.skipped
            if covers_all:
                self._settle_absent(scan, manifest, listing, known.all, order)
                summary["unreached"] = manifest.unreached
            if listing.hides and (manifest.reason or manifest.unreached):
                self._hide_absent(scan, listing)
            narrowed = self.apply_access(scan, listing.items, known.all)
            manifest.changed += len(narrowed)
        if covers_all:
            progress.access_us = to_us(manifest.started_at) - int(listing.age_s * SECOND_US)
            if self.require_current().restored:
                self.note_in_policy(restored=False)
        progress.worked_us = self.ledger.clock()
        if not listing.unchanged:
            self._fetch(scan, progress, listing, known.all, narrowed, order.sample)
        manifest.unchanged = max(manifest.listed - manifest.added - manifest.changed - manifest.rejected, 0)
        if covers_all and not (manifest.held or progress.unsettled):
            progress.confirmed_us = scan.confirmed_us

    def _settle_absent(
        self, scan: Pass, manifest: ScanManifest, listing: Listing, known: dict[str, Known], order: _Order
    ) -> None:
        """Removes what is gone, and marks what cannot be removed, so that the watermark does not confirm it."""
        # New rules may well take away most of a source, and whoever wrote them meant it.
        max_share = 1 if self.require_current().suspended else self.settings.max_removed_share
        confirmed = set(known) if listing.is_certain else self._confirmed_removals(known, order)
        removed, held, unreached = absences(listing, known, max_share, confirmed)
        now_us, sighting = self.ledger.clock(), Sighting(scan.confirmed_us)
        times = {id: listing.removed_at.get(known[id].locator, listing.snapshot_at) for id in sorted(removed)}
        deletes = [
            Change("delete", id, now_us, scan.generation, changed_at=at, sighting=sighting) for id, at in times.items()
        ]
        manifest.removed += sum(result.outcome == "applied" for result in self.submit(deletes))
        doubts: dict[str, int | None] = {id: known[id].doubt or UNREACHED for id in unreached}
        doubts |= dict.fromkeys(held, MISSING)
        # One that is back and differs stays in doubt until it has been fetched.
        doubts |= {
            item.id: None
            for item in listing.items
            if (before := known.get(item.id)) and before.doubt and before.fingerprint == item.fingerprint
        }
        new = sorted(id for id, doubt in doubts.items() if doubt != known[id].doubt)
        self.submit([Change("doubt", id, now_us, scan.generation, doubt=doubts[id]) for id in new])
        manifest.held, manifest.unreached = len(held), len(unreached)
        if held:
            manifest.reason = (
                f"held: the listing would remove {len(held)} of {len(known) - len(removed)} documents; "
                f"if that is right, run `freshline sync {self.name} --force`"
            )

    def _confirmed_removals(self, known: dict[str, Known], order: _Order) -> set[str]:
        """`force` covers what its caller can have seen held. If nothing was ever held, it covers all."""
        if not order.force:
            return set()
        since = {id: each.doubted_by or 0 for id, each in known.items() if each.doubt == MISSING}
        if order.shown is None and not since:
            return set(known)
        shown = order.shown or max(scans.last_shown(self.ledger, self.tenant, self.name) or 0, min(since.values()))
        return {id for id, generation in since.items() if generation <= shown}

    def _hide_absent(self, scan: Pass, listing: Listing) -> None:
        listed, now_us = {item.id for item in listing.items}, self.ledger.clock()
        absent = (each for id, each in self.known().items() if id not in listed and each.allow != ())
        self.submit([access_change(each, (), scan.generation, now_us, scan.confirmed_us) for each in absent])

    def _fetch(
        self,
        scan: Pass,
        progress: _Progress,
        listing: Listing,
        known: dict[str, Known],
        counted: Collection[str],
        sample: int,
    ) -> None:
        """`counted` are in the manifest as changed already."""
        manifest, differing = progress.manifest, to_fetch(listing.items, known)
        progress.total = len(differing) + min(sample, len(listing.items) - len(differing))
        counts = self._through_lane(scan, progress, [pair for pair in differing if pair[0].id in counted])
        manifest.changed -= counts["changed"]
        counts += self._through_lane(scan, progress, [pair for pair in differing if pair[0].id not in counted])
        if sample:
            fetched = {item.id for item, _ in differing}
            same = [(item, False) for item in listing.items if item.id not in fetched]
            checked = self._through_lane(scan, progress, random.sample(same, min(sample, len(same))))
            progress.drift = checked["changed"]
            counts += checked
        if counts["vanished"]:
            progress.unsettled = True
            manifest.reason = (
                manifest.reason or f"{counts['vanished']} items changed or went away while they were being read"
            )
        if counts["unreadable"]:
            # So that the next scan lists them, and tries again.
            progress.cursor = {"version": self.version, "reached": listing.cursor}

    def _through_lane(self, scan: Pass, progress: _Progress, items: Items) -> Counter[str]:
        counts: Counter[str] = Counter()
        if not items:
            return counts
        with closing(self._lane(scan, items)) as batches:
            for batch in batches:
                counts += batch
                progress.done += batch["done"] - batch["unread"]
                progress.worked_us = self.ledger.clock()
                for name in ("added", "changed", "quarantined", "rejected"):
                    setattr(progress.manifest, name, getattr(progress.manifest, name) + batch[name])
                self.require_current()
        return counts

    @contextmanager
    def _leased(self, progress: _Progress) -> Iterator[None]:
        def renew() -> float:
            with suppress(FreshlineError):
                stage, count = ("reading", progress) if progress.total else ("listing", progress.found)
                state = (progress.manifest.generation, progress.listed_us, count.done, count.total)
                scans.renew(self.ledger, self.tenant, self.name, *state, progress.listed, stage)
            return 1

        done = repeat("renewing a scan's lease", renew, delay_s=1)
        try:
            yield
        finally:
            done.set()


def _summary(listing: Listing) -> dict[str, Any]:
    checksum = hashlib.sha256(hashing.canonical(sorted((item.id, item.fingerprint) for item in listing.items)))
    return {
        "listed": len(listing.items),
        "skipped": len(listing.skipped),
        "checksum": checksum.hexdigest(),
        "warnings": listing.warnings[:_MAX_LISTED_IN_MANIFEST],
        "duplicate_keys": listing.duplicate_keys[:_MAX_LISTED_IN_MANIFEST],
    }
