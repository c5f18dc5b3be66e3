"""Moving a source's watermark: the time up to which the ledger is known to hold all of its changes."""

import bisect
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from freshline.api.ingest import Heartbeat, HeartbeatResult
from freshline.clock import SECOND_US, maybe_datetime, to_us
from freshline.errors import Invalid
from freshline.freshness.standing import believed
from freshline.ledger.documents import has_quarantine
from freshline.ledger.ledger import Ledger, Transaction
from freshline.ledger.sources import Source, as_source, confirmation_at, move_watermark, source_row, update_source

_MAX_RUNS = 10_000
_MAX_WAITING = 100


@dataclass
class Offsets:
    """The offsets received, as sorted inclusive runs, and the heartbeats that wait for a gap to fill.

    A log may begin anywhere, so nothing is missing below the lowest offset received.
    """

    runs: list[list[int]] = field(default_factory=list)
    waiting: list[list[int]] = field(default_factory=list)
    """[offset, complete_through_us] pairs."""

    def receive(self, offset: int) -> None:
        at = bisect.bisect_right(self.runs, offset, key=lambda run: run[0])
        self.runs.insert(at, [offset, offset])
        for index in (at, at - 1):
            if 0 <= index < len(self.runs) - 1 and self.runs[index][1] + 1 >= self.runs[index + 1][0]:
                self.runs[index][1] = max(self.runs[index][1], self.runs.pop(index + 1)[1])
        del self.runs[_MAX_RUNS:]  # Forgetting a run can only hold the watermark back.

    def first_missing(self, through: int) -> int | None:
        missing = self.runs[0][1] + 1 if self.runs else 1
        return missing if missing <= through else None

    def wait(self, offset: int | None, time_us: int) -> None:
        highest = self.runs[-1][1] if self.runs else 0
        self.waiting = [*self.waiting[: _MAX_WAITING - 1], [highest if offset is None else offset, time_us]]

    def release(self) -> int | None:
        """The latest time that a waiting heartbeat now confirms."""
        ready = [entry for entry in self.waiting if self.first_missing(entry[0]) is None]
        self.waiting = [entry for entry in self.waiting if entry not in ready]
        return max((time_us for _, time_us in ready), default=None)

    def hold(self) -> str | None:
        if not self.waiting:
            return None
        return f"the event at offset {self.first_missing(self.waiting[0][0])} has not arrived; send it"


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
        connection = transaction.connection
        row = source_row(connection, tenant, name)
        source, offsets = as_source(row), Offsets(**row.offsets or {})
        if max(source.watermark_us or 0, (source.listed_us or 0) + (source.scan_us or 0)) > time_us:
            move_watermark(
                transaction, source, source.confirmed(confirmation_at(connection, tenant, name, position)[1])
            )
        if (waiting := [entry for entry in offsets.waiting if entry[1] <= time_us]) != offsets.waiting:
            update_source(connection, tenant, name, offsets=asdict(Offsets(offsets.runs, waiting)))


def receive_offsets(transaction: Transaction, name: str, received: Iterable[int]) -> None:
    row = source_row(transaction.connection, transaction.tenant, name)
    offsets = Offsets(**row.offsets or {})
    for offset in received:
        offsets.receive(offset)
    _settle(transaction, as_source(row), offsets)


def heartbeat(ledger: Ledger, tenant: str, name: str, beat: Heartbeat, arrived_us: int) -> HeartbeatResult:
    with ledger.writing(tenant) as transaction:
        row = source_row(transaction.connection, tenant, name)
        source, offsets = as_source(row), Offsets(**row.offsets or {})
        claimed_us = to_us(beat.complete_through) if beat.complete_through else arrived_us
        if claimed_us > arrived_us + source.policy.freshness.clock_skew * SECOND_US:
            raise Invalid("complete_through: is in the future; check the sender's clock")
        offsets.wait(beat.offset, min(claimed_us, arrived_us))
        watermark_us, held = _settle(transaction, source, offsets)
    watermark = maybe_datetime(watermark_us)
    return HeartbeatResult(watermark=watermark, held=held, ledger=ledger.head(transaction))


def _settle(transaction: Transaction, source: Source, offsets: Offsets) -> tuple[int | None, str | None]:
    after, held = source, None
    if (time_us := offsets.release()) is not None:
        after, held = advanced(transaction, source, time_us)
        move_watermark(transaction, source, after)
    held = held or offsets.hold()
    update_source(transaction.connection, transaction.tenant, source.name, offsets=asdict(offsets), watermark_held=held)
    return after.watermark_us, held
