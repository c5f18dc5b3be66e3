"""Scans: compare a connector's listing with the ledger, and commit the difference."""

import hashlib
import random
import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from freshline.api.ingest import ScanManifest
from freshline.clock import SECOND_US, to_datetime, to_us
from freshline.config import Config
from freshline.errors import Conflict, FreshlineError
from freshline.freshness import scans
from freshline.freshness.standing import MISSING, UNREACHED
from freshline.ledger import chain
from freshline.ledger.sources import Policy, change_source, get_source
from freshline.shards.changes import Change, Result, Sighting
from freshline_pipelines.comparison import absences, access_now, to_fetch
from freshline_pipelines.connectors import open_connector
from freshline_pipelines.connectors.contract import Busy, Item, Known, Listing, SourceError, Spread
from freshline_pipelines.counting import Tally, tallied
from freshline_pipelines.fetching import Items, Lane, explained, on_threads
from freshline_pipelines.held import Held, access_change
from freshline_pipelines.ingest import Ingest, Pass
from freshline_pipelines.rules import rules_of

_REVISION = "3"
"""Raise it when connectors list an unchanged source differently, so that no cursor says there is nothing to do."""
_TRIES = 3
_MAX_LISTED_IN_MANIFEST = 1_000
_MAX_WAIT_S = 86_400
_GIVEN_UP = "the scan was given up, since the service no longer has the settings that it started with"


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
    def listed(self) -> scans.Listed | None:
        took_us = max(self.worked_us - to_us(self.manifest.started_at), 0)
        return None if self.access_us is None else scans.Listed(self.access_us, took_us)


class _Order(NamedTuple):
    """What a scan is asked to do beyond the usual."""

    force: bool = False
    shown: int | None = None
    sample: int = 0


class Scanner:
    def __init__(
        self, ingest: Ingest, config: Config, name: str, lane: Lane | None = None, spread: Spread | None = None
    ) -> None:
        self._ingest, self._ledger, self._name = ingest, ingest.ledger, name
        self._settings, self.connector = config.sources[name], open_connector(name, config)
        self.connector.spread, self.connector.step = spread, self._step
        self._tenant, self._lane = self._settings.tenant, lane or partial(on_threads, ingest, 1)
        # A cursor says that nothing has changed, which holds only under the settings that it was made with.
        self._version = self._ledger.opaque(_REVISION, self._settings.model_dump_json(), str(config.base))
        self._rules = rules_of(self._settings.kind, self.connector)
        self.stopped = threading.Event()
        """Set it to end a scan at its next step."""
        self.not_before_us = 0
        """Until when the source has asked to be left alone."""
        self.steps = 0
        """Rises for as long as a scan gets anywhere."""

    def scan(self, *, force: bool = False, shown: int | None = None, after: ScanManifest | None = None) -> ScanManifest:
        """A failure of the source is in the manifest. The counts go on from those of `after`.

        `force` carries out the removals that were held, up to the scan whose generation is `shown`.
        """
        return self._scan_until_settled(_Order(force, shown), after).manifest

    def reconcile(self, sample: int) -> tuple[int, int]:
        """A scan that also reads some documents that look unchanged. Returns how many, and how many were not."""
        progress = self._scan_until_settled(_Order(sample=sample), None)
        return min(sample, progress.manifest.listed), progress.drift

    def update(self, locators: Collection[str]) -> bool:
        """Commits changes at just these locators, confirming nothing else. False if it takes a whole scan."""
        generation = scans.begin_partial(self._ledger, self._tenant, self._name)
        if not self._is_current(self._policy()):
            return False
        known = Held(lambda: scans.held_documents(self._ledger, self._tenant, self._name, locators=locators))
        listing = self.connector.look(locators, known)
        if listing is None or listing.incomplete or known.keys() - {item.id for item in listing.items}:
            return False
        scan = self._pass(generation)
        self._apply_access(scan, listing.items, known.all)
        return not self._ingest.items(scan, to_fetch(listing.items, known.all))["vanished"]

    def confirm(self, ids: Collection[str]) -> dict[int, int]:
        """Asks the source about these documents. Gives the time for each that is unchanged, by content position."""
        started_us = self._ledger.clock()
        if started_us < self.not_before_us:
            return {}
        rows = scans.held_documents(self._ledger, self._tenant, self._name, ids=ids)
        known = Held(lambda: rows)
        try:
            listing = self.connector.look([row.locator for row in rows], known)
            listing = listing or self.connector.list(self._known(), {})
        except SourceError as error:
            self._note_wait(error)
            return {}
        listed = {item.id: (item.fingerprint, item.allow) for item in listing.items}
        same = (row for row in rows if listed.get(row.id) == (row.fingerprint, known[row.id].allow))
        return dict.fromkeys((row.content_position for row in same), _confirmed_us(listing, started_us))

    def _known(self) -> Held:
        return Held.of(self._ledger, self._tenant, self._name)

    def _policy(self) -> Policy:
        return get_source(self._ledger, self._tenant, self._name).policy

    def _is_current(self, policy: Policy) -> bool:
        """Asked after a generation is taken: new rules are noted first, and then supersede every earlier one."""
        return policy.rules in (None, self._rules)

    def _require_current(self) -> Policy:
        self._step()
        if not self._is_current(policy := self._policy()):
            raise Conflict(_GIVEN_UP)
        return policy

    def _step(self) -> None:
        self.steps += 1
        if self.stopped.is_set():
            raise Conflict(_GIVEN_UP)

    def _note_wait(self, error: Exception) -> None:
        if isinstance(error, Busy):
            self.not_before_us = self._ledger.clock() + int(min(error.wait_s, _MAX_WAIT_S) * SECOND_US)

    def _pass(self, generation: scans.Generation) -> Pass:
        language = self._settings.language
        return Pass(self._tenant, self._name, language, self.connector, generation.number, generation.started_us)

    def _scan_until_settled(self, order: _Order, earlier: ScanManifest | None) -> _Progress:
        """A file that was being written when it was listed is listed again; the counts cover all the tries."""
        for _ in range(_TRIES - 1):
            progress = self._scan(order, patient=True, earlier=earlier)
            if not progress.unsettled:
                return progress
            earlier = progress.manifest
        return self._scan(order, patient=False, earlier=earlier)

    def _scan(self, order: _Order, patient: bool, earlier: ScanManifest | None) -> _Progress:
        while not (generation := scans.begin_whole(self._ledger, self._tenant, self._name)):
            time.sleep(0.5)
        counted = (
            earlier.model_dump(include={"added", "changed", "removed", "quarantined", "rekeyed"}) if earlier else {}
        )
        manifest = ScanManifest(
            source=self._name, generation=generation.number, started_at=to_datetime(generation.started_us), **counted
        )
        progress = _Progress(manifest)
        last = generation.cursor if generation.cursor.get("version") == self._version else {}
        self.connector.reached = reached = last.get("connector") or last.get("reached", {})
        self.not_before_us = max(self.not_before_us, last.get("not_before_us", 0))
        if self.not_before_us > generation.started_us + _MAX_WAIT_S * SECOND_US:  # The clock has been set back since.
            self.not_before_us = 0
        try:
            if (wait_us := self.not_before_us - generation.started_us) > 0:
                raise SourceError(str(Busy("the source", wait_us / SECOND_US)))
            self._require_current()
            with self._leased(progress), tallied(progress.found):
                scan = replace(self._pass(generation), patient=patient)
                self._compare(scan, progress, {} if order.sample or order.force else last, order)
            if self._require_current().suspended and manifest.reason is None:
                self._note_in_policy(suspended=False)
        except Exception as error:
            self._note_wait(error)
            manifest.reason, progress.confirmed_us = str(explained(f"the scan of {self._name}", error)), None
        manifest.complete, manifest.ended_at = manifest.reason is None, to_datetime(self._ledger.clock())
        cursor = progress.cursor
        if not (manifest.complete and cursor):
            cursor = {"version": self._version, "not_before_us": self.not_before_us, "reached": reached}
        scans.finish(
            self._ledger, self._tenant, manifest, progress.confirmed_us, cursor, progress.skipped, progress.listed
        )
        return progress

    def _note_in_policy(self, **fields: bool) -> None:
        def noted(policy: Policy | None) -> Policy:
            assert policy
            return policy.model_copy(update=fields) if self._is_current(policy) else policy

        change_source(self._ledger, self._tenant, self._name, noted)

    def _compare(self, scan: Pass, progress: _Progress, last: dict[str, Any], order: _Order) -> None:
        """What takes something away comes first, and needs no fetch."""
        manifest, known = progress.manifest, self._known()
        listing = self.connector.list(known, last.get("connector", {}))
        scan = replace(scan, confirmed_us=_confirmed_us(listing, scan.confirmed_us))
        summary = last["summary"] if listing.unchanged else _summary(listing)
        for name, value in summary.items():
            setattr(manifest, name, value)
        manifest.page_tokens = listing.page_tokens[:_MAX_LISTED_IN_MANIFEST]
        manifest.rekeyed = (listing.rekeyed or manifest.rekeyed)[:_MAX_LISTED_IN_MANIFEST]
        manifest.reason = listing.incomplete
        progress.cursor = {"version": self._version, "connector": listing.cursor, "summary": summary}
        covers_all = not listing.incomplete or listing.unreached is not None
        narrowed: Collection[str] = ()
        if not listing.unchanged:
            progress.listed_us, progress.skipped = self._ledger.clock(), listing.skipped
            if covers_all:
                self._settle_absent(scan, manifest, listing, known.all, order)
                summary["unreached"] = manifest.unreached
            if listing.hides and (manifest.reason or manifest.unreached):
                self._hide_absent(scan, listing)
            narrowed = self._apply_access(scan, listing.items, known.all)
            manifest.changed += len(narrowed)
        if covers_all:
            progress.access_us = to_us(manifest.started_at) - int(listing.age_s * SECOND_US)
            if self._require_current().restored:
                self._note_in_policy(restored=False)
        progress.worked_us = self._ledger.clock()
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
        max_share = 1 if self._require_current().suspended else self._settings.max_removed_share
        confirmed = self._confirmed_removals(known, order)
        removed, held, unreached = absences(listing, known, max_share, confirmed)
        now_us, sighting = self._ledger.clock(), Sighting(scan.confirmed_us)
        times = {id: listing.removed_at.get(known[id].locator, listing.snapshot_at) for id in sorted(removed)}
        deletes = [
            Change("delete", id, now_us, scan.generation, changed_at=at, sighting=sighting) for id, at in times.items()
        ]
        manifest.removed += sum(result.outcome == "applied" for result in self._submit(deletes))
        doubts: dict[str, int | None] = {id: known[id].doubt or UNREACHED for id in unreached}
        doubts |= dict.fromkeys(held, MISSING)
        # One that is back and differs stays in doubt until it has been fetched.
        doubts |= {
            item.id: None
            for item in listing.items
            if (before := known.get(item.id)) and before.doubt and before.fingerprint == item.fingerprint
        }
        new = sorted(id for id, doubt in doubts.items() if doubt != known[id].doubt)
        self._submit([Change("doubt", id, now_us, scan.generation, doubt=doubts[id]) for id in new])
        manifest.held, manifest.unreached = len(held), len(unreached)
        if held:
            manifest.reason = (
                f"held: the listing would remove {len(held)} of {len(known) - len(removed)} documents; "
                f"if that is right, run `freshline sync {self._name} --force`"
            )

    def _confirmed_removals(self, known: dict[str, Known], order: _Order) -> set[str]:
        """`force` covers what its caller can have seen held. If nothing was ever held, it covers all."""
        if not order.force:
            return set()
        since = {id: each.doubted_by or 0 for id, each in known.items() if each.doubt == MISSING}
        if order.shown is None and not since:
            return set(known)
        shown = order.shown or max(scans.last_shown(self._ledger, self._tenant, self._name) or 0, min(since.values()))
        return {id for id, generation in since.items() if generation <= shown}

    def _hide_absent(self, scan: Pass, listing: Listing) -> None:
        listed, now_us = {item.id for item in listing.items}, self._ledger.clock()
        absent = (each for id, each in self._known().items() if id not in listed and each.allow != ())
        self._submit([access_change(each, (), scan.generation, now_us, scan.confirmed_us) for each in absent])

    def _apply_access(self, scan: Pass, items: Sequence[Item], known: dict[str, Known]) -> Collection[str]:
        """Returns the ids of those whose access it changed."""
        changed, now_us = access_now(items, known, self._policy()), self._ledger.clock()
        # One that is yet to be fetched must not look as if it had been, should its source change back meanwhile.
        whole = {item.id for item in items if item.id in changed and item.fingerprint == known[item.id].fingerprint}
        self._submit(
            [
                access_change(known[id], allow, scan.generation, now_us, scan.confirmed_us, is_final=id in whole)
                for id, allow in changed.items()
            ]
        )
        return changed.keys()

    def _submit(self, changes: Sequence[Change]) -> list[Result]:
        return self._ingest.committer.submit(self._tenant, self._name, changes) if changes else []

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
            progress.cursor = {"version": self._version, "reached": listing.cursor}

    def _through_lane(self, scan: Pass, progress: _Progress, items: Items) -> Counter[str]:
        counts: Counter[str] = Counter()
        if not items:
            return counts
        with closing(self._lane(scan, items)) as batches:
            for batch in batches:
                counts += batch
                progress.done += batch["done"] - batch["unread"]
                progress.worked_us = self._ledger.clock()
                for name in ("added", "changed", "quarantined", "rejected"):
                    setattr(progress.manifest, name, getattr(progress.manifest, name) + batch[name])
                self._require_current()
        return counts

    @contextmanager
    def _leased(self, progress: _Progress) -> Iterator[None]:
        done = threading.Event()

        def renew() -> None:
            while not done.wait(1):
                with suppress(FreshlineError):
                    stage, count = ("reading", progress) if progress.total else ("listing", progress.found)
                    state = (progress.manifest.generation, progress.listed_us, count.done, count.total)
                    scans.renew(self._ledger, self._tenant, self._name, *state, progress.listed, stage)

        threading.Thread(target=renew, name="scan lease", daemon=True).start()
        try:
            yield
        finally:
            done.set()


def _confirmed_us(listing: Listing, started_us: int) -> int:
    read_us = started_us - int(listing.age_s * SECOND_US)
    return min(to_us(listing.snapshot_at), read_us) if listing.snapshot_at else read_us


def _summary(listing: Listing) -> dict[str, Any]:
    checksum = hashlib.sha256(chain.canonical(sorted((item.id, item.fingerprint) for item in listing.items)))
    return {
        "listed": len(listing.items),
        "skipped": len(listing.skipped),
        "checksum": checksum.hexdigest(),
        "warnings": listing.warnings[:_MAX_LISTED_IN_MANIFEST],
        "duplicate_keys": listing.duplicate_keys[:_MAX_LISTED_IN_MANIFEST],
    }
