"""Divides work among a source's shards, in requests small enough that no transaction holds up the others for long."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from freshline.api.common import Head
from freshline_core.layout import Shard, shard_of
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import Analysis, Policy
from freshline_core.shards.changes import Change, Result, Work

T = TypeVar("T")

MAX_REQUEST_ITEMS = 500
_MAX_REQUEST_BYTES = 2**18


class Request(NamedTuple):
    source: str
    analysis: Analysis
    work: Sequence[Work]
    batch: str | None = None
    """Given again, it returns the first outcomes. Events without a revision need that to be safe to repeat."""
    places: Sequence[int] = ()
    """Of the work in that batch."""
    trace: Mapping[str, str] | None = None

    @property
    def only_withdraws(self) -> bool:
        return all(isinstance(item, Change) and item.op != "upsert" for item in self.work)


class Reply(NamedTuple):
    results: list[Result]
    head: Head


def route(
    ledger: Ledger, tenant: str, source: str, policy: Policy, work: Sequence[Work]
) -> dict[Shard, list[list[int]]]:
    """For each shard, its requests in order, as places in `work`."""
    by_shard: dict[Shard, list[int]] = {}
    count = policy.own_shards
    for place, item in enumerate(work):
        key = ledger.document_key(tenant, source, item.id) if count > 1 else "0"
        by_shard.setdefault(shard_of(source, count, key), []).append(place)
    return {shard: list(batches(places, lambda place: _size(work[place]))) for shard, places in by_shard.items()}


def batches(items: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    batch: list[T] = []
    total = 0
    for item in items:
        if batch and (len(batch) == MAX_REQUEST_ITEMS or total + size(item) > _MAX_REQUEST_BYTES):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size(item)
    if batch:
        yield batch


def _size(item: Work) -> int:
    if not isinstance(item, Change):
        return len(item.extraction.text)
    return len(item.content.text or item.content.payload or "") + sum(map(_size, item.earlier)) if item.content else 0
