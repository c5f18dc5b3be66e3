"""One declared source with its connector: what scans, followers and refetches all do to commit what they have read."""

import threading
from collections.abc import Collection, Sequence

from freshline.errors import Conflict
from freshline_core.clock import SECOND_US, to_us
from freshline_core.config import Config
from freshline_core.freshness import cursors, scans
from freshline_core.ledger.sources.policies import Policy, change_source, get_source
from freshline_core.query.refetching import Refetched
from freshline_core.shards.changes import Change, Result
from freshline_pipelines.connectors import open_connector
from freshline_pipelines.connectors.contract import Busy, Item, Known, Listing, SourceError
from freshline_pipelines.fetching import in_batches, take_batch
from freshline_pipelines.ingest import Ingest, Pass
from freshline_pipelines.scanning import canaries
from freshline_pipelines.scanning.comparison import access_now, to_fetch
from freshline_pipelines.scanning.known import KnownDocuments, access_change
from freshline_pipelines.scanning.rules import rules_of

MAX_WAIT_S = 86_400
_REVISION = "3"
"""Raise it when connectors list an unchanged source differently, so that no cursor says there is nothing to do."""
_GIVEN_UP = "the scan was given up, since the service no longer has the settings that it started with"


class SourceReader:
    def __init__(self, ingest: Ingest, config: Config, name: str) -> None:
        self.ingest, self.ledger, self.name = ingest, ingest.ledger, name
        self.settings, self.connector = config.sources[name], open_connector(name, config)
        self.tenant, self.connector.step = self.settings.tenant, self._step
        self.version = self.ledger.opaque(_REVISION, self.settings.model_dump_json(), str(config.base))
        """A cursor says that nothing has changed, which holds only under the settings that it was made with."""
        self.rules = rules_of(self.settings.kind, self.connector)
        self._analysis = Policy.of(self.settings, config, kind=self.settings.kind).analysis
        self.stopped = threading.Event()
        """Set it to end a scan at its next step."""
        self.committing = threading.Lock()
        """Held while a log's batch has its generation and is not yet in the ledger, where a scan has to find it."""
        self.not_before_us = 0
        """Until when the source has asked to be left alone."""
        self.steps = 0
        """Rises for as long as a scan gets anywhere."""

    def update(self, locators: Collection[str]) -> bool:
        """Commits changes at just these locators, confirming nothing else. False if it takes a whole scan."""
        generation = scans.begin_partial(self.ledger, self.tenant, self.name)
        if not self._is_current(self.policy()):
            return False
        known = KnownDocuments(lambda: scans.live_documents(self.ledger, self.tenant, self.name, locators=locators))
        listing = self.connector.look(locators, known)
        if listing is None or listing.incomplete or known.keys() - {item.id for item in listing.items}:
            return False
        return self._commit_differing(self.new_pass(generation.number, generation.started_us), listing.items, known.all)

    def refetch(self, ids: Collection[str]) -> Refetched:
        """Asks the source for these documents, and commits those that have changed. Absence is left to a scan."""
        if (started_us := self.ledger.clock()) < self.not_before_us:
            return Refetched({})
        last = scans.last_generation(self.ledger, self.tenant, self.name)
        rows = scans.live_documents(self.ledger, self.tenant, self.name, ids=ids)
        known = KnownDocuments(lambda: rows)
        try:
            listing = self.connector.look([row.locator for row in rows], known) or self.connector.list(self.known(), {})
            listed, at_us = {it.id: it for it in listing.items if it.id in known}, confirmed_us(listing, started_us)
            differing = {it.id: it for it in listed.values() if (it.fingerprint, it.allow) != known[it.id][2:4]}
            generation = cursors.reserve(self.ledger, self.tenant, self.name, last) if differing else None
            if generation and self._is_current(self.policy()):
                self._commit_differing(self.new_pass(generation, at_us), [*differing.values()], known.all)
        except SourceError as error:
            self.note_wait(error)
            return Refetched({})
        same = (row.content_position for row in rows if row.id in listed and row.id not in differing)
        return Refetched(dict.fromkeys(same, at_us), generation is not None)

    def without_canary(self, scan: Pass, items: Sequence[Item], *, is_covered: bool) -> list[Item]:
        """The source's canary goes to the canaries' tenant. `is_covered`: if it is not among these, it is gone."""
        if (locator := self.connector.canary_locator) is None:
            return [*items]
        canary = next((item for item in items if item.locator == locator), None)
        if canary or is_covered:
            canaries.take(self.ingest, scan, canary)
        return [item for item in items if item is not canary]

    def apply_access(self, scan: Pass, items: Sequence[Item], known: dict[str, Known]) -> Collection[str]:
        """Returns the ids of those whose access it changed."""
        changed, now_us = access_now(items, known, self.policy()), self.ledger.clock()
        # One that is yet to be fetched must not look as if it had been, should its source change back meanwhile.
        whole = {item.id for item in items if item.id in changed and item.fingerprint == known[item.id].fingerprint}
        self.submit(
            [
                access_change(known[id], allow, scan.generation, now_us, scan.confirmed_us, is_final=id in whole)
                for id, allow in changed.items()
            ]
        )
        return changed.keys()

    def submit(self, changes: Sequence[Change]) -> list[Result]:
        return self.ingest.committer.submit(self.tenant, self.name, changes) if changes else []

    def new_pass(self, generation: int, confirmed_us: int) -> Pass:
        return Pass(self.tenant, self.name, self._analysis, self.connector, generation, confirmed_us)

    def known(self) -> KnownDocuments:
        return KnownDocuments.of(self.ledger, self.tenant, self.name)

    def policy(self) -> Policy:
        return get_source(self.ledger, self.tenant, self.name).policy

    def require_current(self) -> Policy:
        self._step()
        if not self._is_current(policy := self.policy()):
            raise Conflict(_GIVEN_UP)
        return policy

    def note_in_policy(self, **fields: bool) -> None:
        def noted(policy: Policy | None) -> Policy:
            assert policy
            return policy.model_copy(update=fields) if self._is_current(policy) else policy

        change_source(self.ledger, self.tenant, self.name, noted)

    def note_wait(self, error: Exception) -> None:
        if isinstance(error, Busy):
            self.not_before_us = self.ledger.clock() + int(min(error.wait_s, MAX_WAIT_S) * SECOND_US)

    def _commit_differing(self, scan: Pass, items: Sequence[Item], known: dict[str, Known]) -> bool:
        """False if some changed under the reader."""
        self.apply_access(scan, items, known)
        batches = in_batches(to_fetch(items, known))
        return not sum(take_batch(self.ingest, scan, batch)["vanished"] for batch in batches)

    def _is_current(self, policy: Policy) -> bool:
        """Asked after a generation is taken: new rules are noted first, and then supersede every earlier one."""
        return policy.rules in (None, self.rules)

    def _step(self) -> None:
        self.steps += 1
        if self.stopped.is_set():
            raise Conflict(_GIVEN_UP)


def confirmed_us(listing: Listing, started_us: int) -> int:
    read_us = started_us - int(listing.age_s * SECOND_US)
    return min(to_us(listing.snapshot_at), read_us) if listing.snapshot_at else read_us
