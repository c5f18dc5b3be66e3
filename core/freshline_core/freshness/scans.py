"""The ledger's side of a scan: its generation, its lease, what the source held before, and its manifest."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from freshline.api.ingest import ScanManifest
from freshline_core.clock import SECOND_US, maybe_datetime, to_us
from freshline_core.freshness.pace import marked
from freshline_core.freshness.watermarks import advanced, latest
from freshline_core.ledger.documents import current
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.sources.notes import Notes, amend_notes, read_notes
from freshline_core.ledger.sources.policies import (
    Source,
    as_source,
    move_watermark,
    note,
    source_row,
    source_rows,
    update_source,
)
from freshline_core.ledger.sql.database import Connection, Row

live_documents = current.live_documents

MAX_SKIPPED_NAMED = 1_000
LEASE_S = 15
_INTERRUPTED = "the last scan was interrupted before it finished"


class Generation(NamedTuple):
    """Taken before the source is read and used as the revision of all that is read, so a slow scan undoes nothing."""

    number: int
    started_us: int
    cursor: dict[str, Any]


class AppliedListing(NamedTuple):
    """A listing whose access has been applied to every document."""

    at_us: int
    scan_us: int
    """How long its scan had taken when it last got anywhere."""


def is_running(row: Row, now_us: int) -> bool:
    return bool(row.scanning and abs(now_us - row.scanning["renewed_us"]) < LEASE_S * SECOND_US)


def is_scanning(ledger: Ledger, tenant: str, source: str) -> bool:
    with ledger.database.read() as connection:
        return is_running(source_row(connection, tenant, source), ledger.clock())


def last_generation(ledger: Ledger, tenant: str, source: str) -> int:
    with ledger.database.read() as connection:
        return int(source_row(connection, tenant, source).generation)


def remembers_any(ledger: Ledger, tenant: str, source: str) -> bool:
    with ledger.database.read() as connection:
        return bool(current.remembered_ids(connection, tenant, source, 1))


def last_error(row: Row, notes: Notes, now_us: int) -> str | None:
    return _INTERRUPTED if row.scanning and not is_running(row, now_us) else notes.last_error


def has_been_scanned(row: Row) -> bool:
    """A quarantine may hold the watermark back from a scan that has ended."""
    return row.watermark_us is not None or row.watermark_held is not None


def has_failed(connection: Connection, row: Row, now_us: int) -> bool:
    """Whether the last scan confirmed nothing, other than by holding removals, and none is getting further now."""
    if row.generation == row.floor or (is_running(row, now_us) and row.scanning["listed_us"]):
        return False
    last = read_notes(connection, row.tenant, row.name).last_scan
    return last is not None and last["generation"] > row.floor and not (last["complete"] or last.get("held"))


def begin_whole(ledger: Ledger, tenant: str, source: str) -> Generation | None:
    """`None` while another process holds the lease, which only saves work: overlapping scans would be safe too."""
    with ledger.writing(tenant) as transaction:
        row, now_us = source_row(transaction.connection, tenant, source), ledger.clock()
        if is_running(row, now_us):
            return None
        if row.scanning:
            amend_notes(transaction, source, last_error=_INTERRUPTED)
        lease = {"generation": row.generation + 1, "renewed_us": now_us, "listed_us": None}
        return _next(transaction, row, now_us, scanning=lease)


def begin_partial(ledger: Ledger, tenant: str, source: str) -> Generation:
    with ledger.writing(tenant) as transaction:
        return _next(transaction, source_row(transaction.connection, tenant, source), ledger.clock())


def supersede(ledger: Ledger, tenant: str, source: str) -> Generation:
    """A generation after which no earlier scan commits anything more, and the next lists everything."""
    with ledger.writing(tenant) as transaction:
        row = source_row(transaction.connection, tenant, source)
        amend_notes(transaction, source, cursor=None)
        return _next(transaction, row, ledger.clock(), floor=row.generation, scanning=None)


def _next(transaction: Transaction, row: Row, now_us: int, **columns: Any) -> Generation:
    connection = transaction.connection
    update_source(connection, row.tenant, row.name, generation=row.generation + 1, **columns)
    return Generation(row.generation + 1, now_us, read_notes(connection, row.tenant, row.name).cursor or {})


def renew(
    ledger: Ledger,
    tenant: str,
    source: str,
    generation: int,
    listed_us: int | None,
    done: int = 0,
    total: int | None = None,
    listed: AppliedListing | None = None,
    stage: str = "reading",
) -> None:
    """`listed_us` is since when listed changes have been waiting to be fetched. `done` of `total` are past `stage`."""
    with ledger.writing(tenant) as transaction:
        row = source_row(transaction.connection, tenant, source)
        if (scanning := row.scanning) and scanning["generation"] == generation:
            marks = scanning["marks"] if scanning.get("stage") == stage else ()
            scanning |= {"stage": stage, "marks": marked(marks, ledger.clock(), done)}
            scanning |= {"renewed_us": ledger.clock(), "listed_us": listed_us, "done": done, "total": total}
            update_source(transaction.connection, tenant, source, scanning=scanning)
            before = as_source(row)
            # A long scan says so each time that it has grown by half, not each second.
            if listed and (listed.at_us != before.listed_us or listed.scan_us > 1.5 * (before.scan_us or 0)):
                move_watermark(transaction, before, _listed(transaction, before, listed))


def _listed(transaction: Transaction, source: Source, listed: AppliedListing | None) -> Source:
    if listed is None or source.policy.access_from == "settings":
        return source
    return source._replace(listed_us=latest(transaction, source.listed_us, listed.at_us), scan_us=listed.scan_us)


def finish(
    ledger: Ledger,
    tenant: str,
    manifest: ScanManifest,
    confirmed_us: int | None,
    cursor: dict[str, Any] | None,
    skipped: Sequence[tuple[str, str]] | None = None,
    listed: AppliedListing | None = None,
) -> None:
    """Records the manifest, and fills in its watermark and ledger head. It confirms the source up to `confirmed_us`.

    Without `skipped`, the last scan's list stays.
    """
    with ledger.writing(tenant) as transaction:
        row, name = source_row(transaction.connection, tenant, manifest.source), manifest.source
        if manifest.added or manifest.changed or manifest.removed:  # Of the others, the watermark is record enough.
            counts = manifest.model_dump(
                include={"generation", "complete", "listed", "added", "changed", "removed", "checksum"}
            )
            transaction.append("scan", name, started_us=to_us(manifest.started_at), **counts)
        before = after = as_source(row)
        if manifest.generation > row.floor:  # Otherwise what it found was superseded.
            after = _listed(transaction, before, listed)
            if confirmed_us is not None:
                after, held = advanced(transaction, after, confirmed_us)
                update_source(transaction.connection, tenant, name, watermark_held=held, floor=manifest.generation)
            move_watermark(transaction, before, after)
        if has_lease := row.scanning and row.scanning["generation"] == manifest.generation:
            update_source(transaction.connection, tenant, name, scanning=None)
        manifest.watermark, manifest.ledger = maybe_datetime(after.watermark_us), ledger.head(transaction)
        if has_lease:
            named = {} if skipped is None else {"skipped": skipped[:MAX_SKIPPED_NAMED]}
            last_scan = manifest.model_dump(mode="json")
            amend_notes(transaction, name, cursor=cursor, last_scan=last_scan, last_error=manifest.reason, **named)


def show(ledger: Ledger, tenant: str, manifest: ScanManifest) -> None:
    """Notes that someone has been told of the removals which this scan held."""
    with ledger.writing(tenant) as transaction:
        amend_notes(transaction, manifest.source, shown=manifest.generation)


def last_shown(ledger: Ledger, tenant: str, source: str) -> int | None:
    with ledger.database.read() as connection:
        return read_notes(connection, tenant, source).shown


def fail_interrupted(ledger: Ledger) -> None:
    """For a start at which no earlier scan can still be running."""
    for row in source_rows(ledger):
        if row.scanning:
            note(ledger, row.tenant, row.name, scanning=row.scanning | {"renewed_us": 0})
