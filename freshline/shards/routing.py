"""Divides work among a source's shards, in requests small enough that no transaction holds up the others for long."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from freshline.api.common import Head
from freshline.shards.changes import Change, Result, Work

T = TypeVar("T")

_MAX_REQUEST_ITEMS = 200
_MAX_REQUEST_BYTES = 2**18


class Request(NamedTuple):
    work: Sequence[Work]
    id: str | None = None
    """Given again, it returns the first outcome. Events without a revision need that to be safe to repeat."""


class Reply(NamedTuple):
    results: list[Result]
    head: Head


def shard_of(id: str, shards: int) -> int:
    return zlib.crc32(id.encode()) % shards


def route(work: Sequence[Work], shards: int) -> dict[int, list[list[int]]]:
    """For each shard, its requests in order, as places in `work`."""
    by_shard: dict[int, list[int]] = {}
    for place, item in enumerate(work):
        by_shard.setdefault(shard_of(item.id, shards), []).append(place)
    return {shard: list(batches(places, lambda place: _size(work[place]))) for shard, places in by_shard.items()}


def batches(items: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    batch: list[T] = []
    total = 0
    for item in items:
        if batch and (len(batch) == _MAX_REQUEST_ITEMS or total + size(item) > _MAX_REQUEST_BYTES):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size(item)
    if batch:
        yield batch


def _size(item: Work) -> int:
    if not isinstance(item, Change):
        return len(item.extraction.text)
    return len(item.content.text or item.content.payload or "") if item.content else 0
