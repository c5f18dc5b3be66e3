"""The ledger's side of a scan: its generation, its lease, what the source held before, and its manifest."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from freshline.api.ingest import ScanManifest
from freshline.clock import SECOND_US, maybe_datetime, to_us
from freshline.freshness.watermarks import advance
from freshline.ledger.database import Row, among, each_among
from freshline.ledger.ledger import Ledger, Transaction
from freshline.ledger.schema import documents, sources
from freshline.ledger.sources import as_source, source_row, update_source

LEASE_S = 15
_INTERRUPTED = "the last scan was interrupted before it finished"


class Generation(NamedTuple):
    """Taken before the source is read and used as the revision of all that is read, so a slow scan undoes nothing."""

    number: int
    started_us: int
    cursor: dict[str, Any]


def is_running(row: Row, now_us: int) -> bool:
    return bool(row.scanning and now_us < row.scanning["renewed_us"] + LEASE_S * SECOND_US)


def last_error(row: Row, now_us: int) -> str | None:
    return _INTERRUPTED if row.scanning and not is_running(row, now_us) else row.last_error


def begin_whole(ledger: Ledger, tenant: str, source: str) -> Generation | None:
    """`None` while another process holds the lease, which only saves work: overlapping scans would be safe too."""
    with ledger.writing(tenant) as transaction:
        row, now_us = source_row(transaction.connection, tenant, source), ledger.clock()
        if is_running(row, now_us):
            return None
        lease = {"generation": row.generation + 1, "renewed_us": now_us, "listed_us": None}
        return _next(transaction, row, now_us, scanning=lease, last_error=last_error(row, now_us))


def begin_partial(ledger: Ledger, tenant: str, source: str) -> Generation:
    with ledger.writing(tenant) as transaction:
        return _next(transaction, source_row(transaction.connection, tenant, source), ledger.clock())


def _next(transaction: Transaction, row: Row, now_us: int, **columns: Any) -> Generation:
    update_source(transaction.connection, row.tenant, row.name, generation=row.generation + 1, **columns)
    return Generation(row.generation + 1, now_us, row.cursor or {})


def renew(
    ledger: Ledger,
    tenant: str,
    source: str,
    generation: int,
    listed_us: int | None,
    done: int = 0,
    total: int | None = None,
) -> None:
    """`listed_us` is since when listed changes have been waiting to be fetched."""
    with ledger.writing(tenant) as transaction:
        scanning = source_row(transaction.connection, tenant, source).scanning
        if scanning and scanning["generation"] == generation:
            scanning |= {"renewed_us": ledger.clock(), "listed_us": listed_us, "done": done, "total": total}
            update_source(transaction.connection, tenant, source, scanning=scanning)


def finish(
    ledger: Ledger,
    tenant: str,
    manifest: ScanManifest,
    confirmed_us: int,
    cursor: dict[str, Any] | None,
    skipped: Sequence[tuple[str, str]] | None = None,
) -> None:
    """Records the manifest, and fills in its watermark and ledger head. Only a complete scan confirms anything."""
    with ledger.writing(tenant) as transaction:
        row = source_row(transaction.connection, tenant, manifest.source)
        counts = manifest.model_dump(
            include={"generation", "complete", "listed", "added", "changed", "removed", "checksum"}
        )
        transaction.append("scan", manifest.source, started_us=to_us(manifest.started_at), **counts)
        watermark_us = row.watermark_us
        columns: dict[str, Any] = {"last_error": manifest.reason, "cursor": cursor}
        if manifest.complete:
            watermark_us, columns["watermark_held"] = advance(transaction, as_source(row), confirmed_us)
            columns["floor"] = max(row.floor, manifest.generation)
        if row.scanning and row.scanning["generation"] == manifest.generation:
            columns["scanning"] = None
        manifest.watermark, manifest.ledger = maybe_datetime(watermark_us), ledger.head(transaction)
        update_source(
            transaction.connection, tenant, manifest.source, last_scan=manifest.model_dump(mode="json"), **columns
        )


def fail_interrupted(ledger: Ledger) -> None:
    """For a start at which no earlier scan can still be running."""
    with ledger.database.write() as connection:
        connection.execute(
            sources.update().where(sources.c.scanning.is_not(None)).values(scanning=None, last_error=_INTERRUPTED)
        )


def held_documents(
    ledger: Ledger,
    tenant: str,
    source: str,
    *,
    locators: Collection[str] | None = None,
    ids: Collection[str] | None = None,
) -> list[Row]:
    """The id, locator, fingerprint and content position of the source's documents that are not deleted."""
    query = sa.select(*documents.c["id", "locator", "fingerprint", "content_position"]).where(
        documents.c.tenant == tenant
    )
    query = query.where(documents.c.state != "absent")
    with ledger.database.read() as connection:
        if ids is not None:
            keys = (ledger.document_key(tenant, source, id) for id in ids)
            return each_among(connection, query.where(among(documents.c.key)), keys)
        query = query.where(documents.c.source == source)
        if locators is not None:
            return each_among(connection, query.where(among(documents.c.locator)), locators)
        return list(connection.execute(query))
