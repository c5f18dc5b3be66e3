"""Moving a source's watermark: the time up to which the ledger is known to hold all of its changes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict

from freshline.api.ingest import MAX_PARTITIONS, Heartbeat, HeartbeatResult
from freshline.errors import Invalid
from freshline_core.clock import SECOND_US, maybe_datetime, to_us
from freshline_core.freshness.partitions import Partition
from freshline_core.freshness.standing import believed
from freshline_core.ledger.documents.current import has_quarantine
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.sources.policies import (
    Source,
    as_source,
    confirmation_at,
    move_watermark,
    source_row,
    update_source,
)
from freshline_core.ledger.sources.streams import read_partitions, write_partitions
from freshline_core.ledger.sql.database import Connection


def partitions_of(connection: Connection, tenant: str, source: str, *, ended: bool = False) -> dict[str, Partition]:
    found = ((name, Partition(**state)) for name, state in sorted(read_partitions(connection, tenant, source).items()))
    return {name: each for name, each in found if ended or not each.has_ended}


class Partitions:
    """A source's, within one transaction. Its watermark is the lowest of theirs."""

    def __init__(self, transaction: Transaction, name: str) -> None:
        self._transaction, self._this = transaction, (transaction.connection, transaction.tenant, name)
        self.source = as_source(source_row(*self._this))
        self.all = partitions_of(*self._this, ended=True)
        self._touched: set[str] = set()

    def __getitem__(self, name: str) -> Partition:
        """To be changed. One that is new begins to count."""
        if name not in self.all:
            if len(self.all) >= MAX_PARTITIONS:
                self._forget_an_ended_one()
            self.all[name] = Partition(self._transaction.now_us, self.source.watermark_us)
        self._touched.add(name)
        return self.all[name]

    def settle(self, *, has_news: bool = False) -> tuple[int | None, str | None]:
        """Stores them. Returns the source's watermark, and why it is held."""
        transaction, before = self._transaction, self.source
        touched = [self.all[name] for name in self._touched & self.all.keys()]
        released = [each.release(transaction.now_us) for each in touched]
        after, held = before, None
        if has_news or any(released):
            counting = [each for each in self.all.values() if not each.has_ended]
            after, held = self._lowered_to(self._lowest_us(counting or touched))
            move_watermark(transaction, before, after)
        held = held or next((_named(name, each.held) for name, each in self.all.items() if each.held), None)
        update_source(*self._this, watermark_held=held)
        self.save()
        return after.watermark_us, held

    def save(self) -> None:
        write_partitions(*self._this, {it: asdict(self.all[it]) if it in self.all else None for it in self._touched})

    def _forget_an_ended_one(self) -> None:
        if not (ended := [(each.since_us, name) for name, each in self.all.items() if each.has_ended]):
            raise Invalid(f"partition: a source may have {MAX_PARTITIONS:,}; close those that have ended")
        del self.all[min(ended)[1]]
        self._touched.add(min(ended)[1])

    def _lowest_us(self, partitions: Iterable[Partition]) -> int:
        return int(min(believed(each.watermark_us or 0, self._transaction.now_us) for each in partitions))

    def _lowered_to(self, time_us: int) -> tuple[Source, str | None]:
        """It goes back where a partition that no one knew of turns out to be behind."""
        source = self.source
        if time_us > (source.watermark_us or 0):
            return advanced(self._transaction, source, time_us)
        return source._replace(watermark_us=time_us or None), None


def _named(partition: str, cause: str) -> str:
    return f"partition {partition}: {cause}" if partition else cause


def advanced(transaction: Transaction, source: Source, time_us: int) -> tuple[Source, str | None]:
    """The source confirmed up to `time_us`, and why not, if its watermark stays behind. Nothing is written."""
    if source.policy.freshness.on_quarantine == "block" and has_quarantine(
        transaction.connection, transaction.tenant, source.name
    ):
        return source, "a document is quarantined, and the class waits for it; mend or retry it"
    return source._replace(watermark_us=latest(transaction, source.watermark_us, time_us)), None


def latest(transaction: Transaction, *times_us: int | None) -> int | None:
    """Of those that are not in the future, so that a true time replaces one from a clock that was wrong."""
    return max(believed(each or 0, transaction.now_us) for each in times_us) or None


def retract(ledger: Ledger, tenant: str, name: str, position: int, time_us: int) -> None:
    """If the source is confirmed past `time_us`, it goes back to how it was at `position`."""
    with ledger.writing(tenant) as transaction:
        partitions = Partitions(transaction, name)
        source = then = partitions.source
        if max(source.watermark_us or 0, (source.listed_us or 0) + (source.scan_us or 0)) > time_us:
            then = source.confirmed(confirmation_at(transaction.connection, tenant, name, position)[1])
            move_watermark(transaction, source, then)
        for each in map(partitions.__getitem__, [*partitions.all]):
            each.waiting = [entry for entry in each.waiting if entry[1] <= time_us]
            if (each.watermark_us or 0) > time_us:
                each.watermark_us = then.watermark_us
        partitions.save()


def receive_offsets(transaction: Transaction, name: str, received: Mapping[str, Sequence[int]]) -> None:
    """By partition."""
    partitions = Partitions(transaction, name)
    for partition, offsets in received.items():
        counted = partitions[partition]
        if counted.has_ended and not (offsets and max(offsets) <= (counted.offset or -1)):
            counted.reopen(partitions.source.watermark_us)
        for offset in offsets:
            counted.receive(offset)
    partitions.settle()


def heartbeat(ledger: Ledger, tenant: str, name: str, beat: Heartbeat, arrived_us: int) -> HeartbeatResult:
    with ledger.writing(tenant) as transaction:
        partitions = Partitions(transaction, name)
        claimed_us = to_us(beat.complete_through) if beat.complete_through else arrived_us
        if claimed_us > arrived_us + partitions.source.policy.freshness.clock_skew * SECOND_US:
            raise Invalid("complete_through: is in the future; check the sender's clock")
        partition = partitions[beat.partition or ""]
        partition.reopen(partitions.source.watermark_us)
        partition.wait(beat.offset, min(claimed_us, arrived_us))
        partition.is_closed = beat.closed
        watermark_us, held = partitions.settle()
    return HeartbeatResult(watermark=maybe_datetime(watermark_us), held=held, ledger=ledger.head(transaction))
