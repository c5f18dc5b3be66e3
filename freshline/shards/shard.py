"""The writer of one (tenant, source, shard). It keeps no state but its epoch, so a crash loses nothing."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa

from freshline.errors import Unavailable
from freshline.freshness.watermarks import receive_offsets
from freshline.ledger.database import insert, insert_missing, of_tenant
from freshline.ledger.ledger import Ledger, Transaction
from freshline.ledger.schema import owners, receipts
from freshline.ledger.sources import as_source, source_row
from freshline.shards.batch import Batch
from freshline.shards.changes import Change, Result, Work
from freshline.shards.routing import Reply, Request
from freshline.telemetry import span

_OWNER = sa.and_(of_tenant(owners), owners.c.source == sa.bindparam("name"), owners.c.shard == sa.bindparam("index"))
_CLAIM = owners.update().where(_OWNER).values(epoch=owners.c.epoch + 1).returning(owners.c.epoch)
_FENCE = owners.update().where(_OWNER, owners.c.epoch == sa.bindparam("mine"))
_RECEIPT = sa.select(receipts.c.results).where(of_tenant(receipts), receipts.c.request == sa.bindparam("request"))


class Fenced(Unavailable):
    """Another owner has claimed the shard. Nothing was written."""


class Shard:
    def __init__(self, ledger: Ledger, tenant: str, source: str, index: int) -> None:
        self._ledger, self._tenant, self._source, self._index = ledger, tenant, source, index
        self._key = {"of": tenant, "name": source, "index": index}
        self._epoch = 0

    def claim(self) -> None:
        """Fences off every earlier owner."""
        row = {"tenant": self._tenant, "source": self._source, "shard": self._index, "epoch": 0, "used_us": 0}
        with self._ledger.writing(self._tenant) as transaction:
            insert_missing(transaction.connection, owners, [row])
            epoch = transaction.connection.execute(_CLAIM, self._key | {"used_us": transaction.time_us}).scalar_one()
        self._epoch = epoch

    def apply(self, requests: Sequence[Request]) -> list[Reply]:
        """All in one transaction, in which the epoch is checked."""
        count = sum(len(request.work) for request in requests)
        with (
            span("index", source=self._source, events=count) as current,
            self._ledger.writing(self._tenant) as transaction,
        ):
            fence = self._key | {"mine": self._epoch, "used_us": transaction.time_us}
            if not transaction.connection.execute(_FENCE, fence).rowcount:
                raise Fenced(f"shard {self._index} of {self._source} has a newer owner")
            results = [self._apply_once(transaction, request) for request in requests]
            current.set_attribute("ledger.position", transaction.position)
        return [Reply(each, self._ledger.head(transaction)) for each in results]

    def _apply_once(self, transaction: Transaction, request: Request) -> list[Result]:
        if request.id is None:
            return self._apply(transaction, request.work)
        name = self._ledger.opaque("request", self._source, str(self._index), request.id)
        stored = transaction.connection.scalar(_RECEIPT, {"of": self._tenant, "request": name})
        if stored is not None:
            return [Result(*result) for result in stored]
        results = self._apply(transaction, request.work)
        receipt = {"tenant": self._tenant, "request": name, "time_us": transaction.time_us}
        insert(transaction.connection, receipts, [receipt | {"results": [list(result) for result in results]}])
        return results

    def _apply(self, transaction: Transaction, work: Sequence[Work]) -> list[Result]:
        row = source_row(transaction.connection, self._tenant, self._source)
        source = as_source(row)
        results: dict[int, Result] = {}
        for places in _rounds(work):
            batch = Batch(self._ledger, transaction, source, row.floor, [work[place] for place in places])
            results.update(zip(places, batch.apply(), strict=True))
        # A rejected event is still missing, so its offset stays a gap.
        offsets = [
            item.offset
            for place, item in enumerate(work)
            if isinstance(item, Change) and item.offset is not None and results[place].outcome != "rejected"
        ]
        if offsets:
            receive_offsets(transaction, self._source, offsets)
        return [results[place] for place in range(len(work))]


def _rounds(work: Sequence[Work]) -> list[list[int]]:
    """Places in `work`, grouped so that no round names a document twice and each document keeps its order."""
    rounds: list[list[int]] = []
    seen: Counter[str] = Counter()
    for place, item in enumerate(work):
        if seen[item.id] == len(rounds):
            rounds.append([])
        rounds[seen[item.id]].append(place)
        seen[item.id] += 1
    return rounds
