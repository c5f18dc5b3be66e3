"""Which replicas hold which shards. Rendezvous hashing: one that comes or goes moves only its own share."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from freshline_core.index.segments.manifest import Catalog
from freshline_core.layout import Shard


@lru_cache(maxsize=65_536)
def ranked(members: tuple[str, ...], key: str) -> Sequence[str]:
    """All the members, in the order of their claim to the key."""
    return sorted(members, key=lambda member: hashlib.blake2b(f"{member} {key}".encode(), digest_size=8).digest())


class Placement(NamedTuple):
    """As one of the members sees it. By default it is alone."""

    me: str = "gateway"
    members: tuple[str, ...] = ()
    copies: int = 2
    spread_from: int = 0

    def holders(self, tenant: str, catalog: Catalog) -> dict[Shard, Sequence[str]]:
        """A tenant that fits one replica is held whole by any that is asked, so that a query takes no further hop."""
        if not self.members or catalog.passages < self.spread_from:
            return dict.fromkeys(catalog.shards, (self.me,))
        return {shard: ranked(self.members, f"{tenant} {shard}")[: self.copies] for shard in catalog.shards}

    def mine(self, tenant: str, catalog: Catalog) -> list[Shard]:
        return [shard for shard, holders in self.holders(tenant, catalog).items() if self.me in holders]

    def expects(self, tenant: str, catalog: Catalog) -> bool:
        """Whether queries of this tenant would come here."""
        is_spread = catalog.passages >= self.spread_from
        return is_spread or self.me in ranked(self.members, tenant)[: self.copies]
