"""The ledger's side of following a source's log: the revision of a batch, and the cursor with what it confirms."""

from collections.abc import Mapping
from typing import NamedTuple

from freshline_core.freshness.scans import last_error
from freshline_core.freshness.watermarks import Partitions, advanced, latest
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.sources.notes import read_notes
from freshline_core.ledger.sources.policies import as_source, move_watermark, source_row, update_source
from freshline_core.ledger.sources.streams import Stream, forget_partitions, read_stream, write_stream


class Reached(NamedTuple):
    """How far a log, or one of its partitions, has been read."""

    time_us: int | None
    """Every change before this is among those that were given."""
    offset: int | None = None
    cause: str | None = None
    """Why that time cannot move on."""


def load(ledger: Ledger, tenant: str, source: str) -> Stream | None:
    with ledger.database.read() as connection:
        return read_stream(connection, tenant, source)


def reserve(
    ledger: Ledger, tenant: str, source: str, after: int, at_least: int = 0, noting: tuple[Stream, Stream] | None = None
) -> int | None:
    """A generation for what has been read since the source's was `after`.

    `None` if another has been taken meanwhile. Whoever took it may have read earlier, or later, so read again.
    `noting` is a stream, with what is to take its place.
    """
    with ledger.writing(tenant) as transaction:
        if source_row(transaction.connection, tenant, source).generation != after:
            return None
        if noting and noting[0] != noting[1]:
            if _place(read_stream(transaction.connection, tenant, source)) != _place(noting[0]):
                return None
            write_stream(transaction.connection, tenant, source, noting[1])
        update_source(transaction.connection, tenant, source, generation=max(after + 1, at_least))
    return max(after + 1, at_least)


def commit(
    ledger: Ledger, tenant: str, source: str, before: Stream | None, after: Stream, reached: Mapping[str, Reached]
) -> bool:
    """For changes that are durable. False, with nothing written, if someone else has moved the cursor."""
    with ledger.writing(tenant) as transaction:
        connection = transaction.connection
        if _place(read_stream(connection, tenant, source)) != _place(before):
            return False
        write_stream(connection, tenant, source, after)
        if not after.cursor:
            forget_partitions(connection, tenant, source)
        if reached and not after.awaits_scan(source_row(connection, tenant, source).floor):
            _confirm(transaction, source, reached)
    return True


def _place(stream: Stream | None) -> object:
    return stream and (stream.version, stream.cursor, stream.owed)


def _confirm(transaction: Transaction, name: str, reached: Mapping[str, Reached]) -> None:
    """A log that has no partitions goes by the name "", and shares the watermark with its source's scans."""
    this = transaction.connection, transaction.tenant, name
    if "" not in reached:
        partitions = Partitions(transaction, name)
        for each, (time_us, offset, cause) in zip(map(partitions.__getitem__, reached), reached.values(), strict=True):
            each.runs, each.cause = [] if offset is None else [[0, offset]], cause
            if time_us:
                each.confirm(time_us, transaction.now_us)
        partitions.settle(has_news=True)
    elif time_us := reached[""].time_us:
        before = as_source(source_row(*this))
        after, held = advanced(transaction, before, time_us)
        if before.listed_us:
            after = after._replace(listed_us=latest(transaction, before.listed_us, time_us))
        move_watermark(transaction, before, after)
        update_source(*this, watermark_held=held)


def needs_scan(ledger: Ledger, tenant: str, source: str) -> bool:
    """For a source whose log confirms it, and which is otherwise never scanned."""
    with ledger.database.read() as connection:
        row, stream = source_row(connection, tenant, source), read_stream(connection, tenant, source)
        error = last_error(row, read_notes(connection, tenant, source), ledger.clock())
    if stream is None:
        return False  # A scan before the log has begun would leave a gap.
    is_owed = stream.awaits_scan(row.floor)
    return bool(is_owed or error or stream.error or row.policy.get("suspended") or row.policy.get("restored"))
