"""Which shard a document belongs to. It follows from the document's source and key, so no row records it."""

from typing import NamedTuple


class Shard(NamedTuple):
    """The documents of one source whose slot is `part` modulo `parts`, or those of all the sources that share."""

    source: str | None = None
    part: int = 0
    parts: int = 1

    def __str__(self) -> str:
        return f"{self.source}/{self.part + 1}-of-{self.parts}" if self.source else "shared"


SHARED = Shard()
PROBE_TENANT, PROBE_SOURCE = "_canary", "canary"
"""Where canaries are kept. No user can name that tenant."""


def slot_of(key: str) -> int:
    return int(key[:4], 16)


def shards_of(source: str, count: int) -> list[Shard]:
    """`count` is the source's `Policy.own_shards`."""
    return [Shard(source, index, count) for index in range(count)] or [SHARED]


def shard_of(source: str, count: int, key: str) -> Shard:
    return Shard(source, slot_of(key) % count, count) if count else SHARED
