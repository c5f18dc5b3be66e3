"""The writer of one shard. It keeps no state but its epoch, so a crash loses nothing."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from freshline.errors import Unavailable
from freshline_core.freshness.watermarks import receive_offsets
from freshline_core.layout import Shard
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.sources.policies import as_source, source_row
from freshline_core.ledger.writes import ownership
from freshline_core.shards.batch import Batch
from freshline_core.shards.changes import Change, Result, Work
from freshline_core.shards.extractor import Extractor, readied
from freshline_core.shards.routing import Reply, Request
from freshline_core.telemetry import continuing, link, span

_CAUSE_LOST = "the cause was given in the first reply, and is no longer kept; see `freshline history`"


class Fenced(Unavailable):
    """Another owner has claimed the shard. Nothing was written."""


class Prepared(NamedTuple):
    """A request for which all is done that needs no lock."""

    request: Request
    keys: list[str]


def prepare(ledger: Ledger, tenant: str, request: Request, extractor: Callable[[], Extractor]) -> Prepared:
    with continuing(request.trace), span("split", events=len(request.work)):
        work = [readied(item, extractor, request.source, request.analysis) for item in request.work]
    keys = [ledger.document_key(tenant, request.source, item.id) for item in work]
    return Prepared(request._replace(work=work), keys)


class Writer:
    def __init__(self, ledger: Ledger, tenant: str, shard: Shard) -> None:
        self._ledger, self._tenant, self._shard = ledger, tenant, str(shard)
        self._epoch: int | None = None

    def apply(self, requests: Sequence[Prepared]) -> list[Reply]:
        """All in one transaction. The first claims the shard; a writer that was fenced takes it back with its next."""
        traces = [each.request.trace for each in requests if each.request.trace]
        with (
            continuing(traces[0] if traces else None),
            span("index", shard=self._shard, events=sum(len(each.keys) for each in requests)) as current,
            self._ledger.writing(self._tenant) as transaction,
        ):
            epoch = self._epoch or ownership.claim(transaction, self._shard)
            if epoch != ownership.epoch_of(transaction, self._shard):
                self._epoch = None
                raise Fenced(f"the shard {self._shard} has a newer owner")
            results = [self._apply_once(transaction, each) for each in requests]
            current.set_attribute("ledger.position", transaction.position)
            for other in traces[1:]:
                link(current, other)
        self._epoch = epoch
        return [Reply(each, self._ledger.head(transaction)) for each in results]

    def _apply_once(self, transaction: Transaction, prepared: Prepared) -> list[Result]:
        """Receipts go by places in the caller's batch, which stay the same however that is divided next time."""
        request = prepared.request
        if request.batch is None:
            return self._apply(transaction, request.source, request.work, prepared.keys)
        batch = self._ledger.opaque("request", request.source, request.batch)
        causes, kept = ownership.Causes(transaction, request.source), dict(ownership.read_receipts(transaction, batch))
        results = {
            place: _opened(causes, Result(*kept[place]), item)
            for place, item in zip(request.places, request.work, strict=True)
            if place in kept
        }
        if left := [at for at, place in enumerate(request.places) if place not in results]:
            work, keys = [request.work[at] for at in left], [prepared.keys[at] for at in left]
            applied = self._apply(transaction, request.source, work, keys)
            new = {request.places[at]: result for at, result in zip(left, applied, strict=True)}
            ownership.keep_receipt(transaction, batch, [(place, _sealed(causes, each)) for place, each in new.items()])
            results |= new
        return [results[place] for place in request.places]

    def _apply(self, transaction: Transaction, name: str, work: Sequence[Work], keys: list[str]) -> list[Result]:
        row = source_row(transaction.connection, self._tenant, name)
        source = as_source(row)
        results: dict[int, Result] = {}
        if late := {key: it for key, it in zip(keys, work, strict=True) if isinstance(it, Change) and it.earlier}:
            batch = Batch(self._ledger, transaction, source, row.floor, late)
            earlier = [(key, each) for key in filter(batch.will_serve, late) for each in late[key].earlier]
            self._apply(transaction, name, [each for _, each in earlier], [key for key, _ in earlier])
        for places in _rounds(work):
            batch = Batch(self._ledger, transaction, source, row.floor, {keys[place]: work[place] for place in places})
            results.update(zip(places, batch.apply(), strict=True))
        if offsets := _offsets(work, results):
            receive_offsets(transaction, source.name, offsets)
        return [results[place] for place in range(len(work))]


def _offsets(work: Sequence[Work], results: Mapping[int, Result]) -> dict[str, list[int]]:
    """By partition. A rejected event is still missing, so its offset stays a gap."""
    offsets: dict[str, list[int]] = {}
    for place, item in enumerate(work):
        if isinstance(item, Change) and (item.partition or item.offset is not None):
            received = offsets.setdefault(item.partition or "", [])
            if item.offset is not None and results[place].outcome != "rejected":
                received.append(item.offset)
    return offsets


def _sealed(causes: ownership.Causes, result: Result) -> list[Any]:
    return list(result._replace(reason=causes.sealed(result.reason), quarantined=causes.sealed(result.quarantined)))


def _opened(causes: ownership.Causes, result: Result, item: Work) -> Result:
    lost = (isinstance(item, Change) and item.malformed) or _CAUSE_LOST
    return result._replace(
        reason=causes.opened(result.reason, lost), quarantined=causes.opened(result.quarantined, lost)
    )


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
