"""A canary that was written to a source is read as any document is, and then committed where no user sees it."""

from collections.abc import Sequence
from dataclasses import replace

from freshline_core.config import BUILT_IN_CLASSES
from freshline_core.freshness import scans
from freshline_core.layout import PROBE_SOURCE, PROBE_TENANT
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import Policy, put_source
from freshline_core.shards.changes import Change, Sighting
from freshline_pipelines.connectors.contract import Item
from freshline_pipelines.fetching import take_batch
from freshline_pipelines.ingest import Ingest, Pass

READER = "canary:keeps"


def make_room(ledger: Ledger) -> None:
    put_source(ledger, PROBE_TENANT, PROBE_SOURCE, Policy(class_="static", freshness=BUILT_IN_CLASSES["static"]))


def id_of(ledger: Ledger, tenant: str, source: str) -> str:
    return ledger.opaque("written canary", tenant, source)


def take(ingest: Ingest, scan: Pass, item: Item | None) -> None:
    """`None` says that the source no longer holds it."""
    ledger, id = ingest.ledger, id_of(ingest.ledger, scan.tenant, scan.source)
    if item:
        make_room(ledger)
        diverted = replace(scan, tenant=PROBE_TENANT, source=PROBE_SOURCE)
        take_batch(ingest, diverted, [(replace(item, id=id, allow=(READER,)), False)])
    elif scans.live_documents(ledger, PROBE_TENANT, PROBE_SOURCE, ids=[id]):
        gone = Change("delete", id, ledger.clock(), scan.generation, sighting=Sighting(scan.confirmed_us))
        ingest.committer.submit(PROBE_TENANT, PROBE_SOURCE, [gone])


def take_events(ingest: Ingest, tenant: str, source: str, events: Sequence[Change]) -> None:
    make_room(ingest.ledger)
    id = id_of(ingest.ledger, tenant, source)
    diverted = [replace(each, id=id, allow=None if each.op == "delete" else [READER]) for each in events]
    ingest.committer.submit(PROBE_TENANT, PROBE_SOURCE, diverted)
