"""The shards of a tenant that one replica holds, as they stand at one ledger position."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from freshline_core.index.segments import tiers
from freshline_core.index.segments.manifest import Catalog
from freshline_core.index.segments.reader import SegmentReader
from freshline_core.index.segments.segment import Segment
from freshline_core.layout import Shard
from freshline_core.ledger.index import manifests
from freshline_core.ledger.index.rows import Extent
from freshline_core.ledger.ledger import Tip
from freshline_core.ledger.sources.policies import Source, sources_at
from freshline_core.ledger.sql.database import Connection

_SURELY_SMALL_EVENTS = 2_000


@dataclass(frozen=True, eq=False)
class Snapshot:
    tenant: str
    model: str
    catalog: Catalog
    shards: frozenset[Shard]
    tip: Tip
    erased_through: int
    segments: tuple[Segment, ...] = ()
    """Those of the catalog, and then the tail's."""
    sources: Mapping[str, Source] = field(default_factory=dict)

    @property
    def position(self) -> int:
        return self.tip.position

    @property
    def edition(self) -> tuple[str, Mapping[str, tuple[int, int]]]:
        """Replicas that agree on this divide the same rows in the same way, whichever versions they hold."""
        return self.model, self.catalog.layout.apart

    def reader(self, connection: Connection) -> SegmentReader:
        return SegmentReader(connection, self.tenant, self.model, self.catalog.layout)

    def advanced(self, connection: Connection, tip: Tip) -> "Snapshot":
        """With the ledger's tail up to `tip`. The work follows what has changed, not the size of the index."""
        after, through = self.position, tip.position
        changes = manifests.changes(
            connection, self.tenant, after if self.segments else through, through, self.erased_through
        )
        segments = [each.ending(changes.versions, changes.passages).erasing(changes.erased) for each in self.segments]
        stretches = [(after, through)]
        if self.shards and through - after > _SURELY_SMALL_EVENTS:
            whole = Extent(after, through, through)
            stretches = [tier.stretch for tier in tiers.cut(connection, self.tenant, self.model, whole)]
        for stretch in stretches:
            segments += self.reader(connection).segments(self.shards, Extent(*stretch, through))
        sources = sources_at(connection, self.tenant, through, self.sources)
        return replace(self, tip=tip, erased_through=changes.erased_through, segments=tuple(segments), sources=sources)

    def rewound(self, connection: Connection, tip: Tip) -> "Snapshot":
        """At an earlier position: without the rows that have begun since, and with those that have ended."""
        position = tip.position
        segments = [each.begun_by(position) for each in self.segments if each.stretch.after < position]
        segments += self.reader(connection).segments(self.shards, Extent(0, position, position, self.position))
        sources = sources_at(connection, self.tenant, position, self.sources)
        return replace(self, tip=tip, segments=tuple(segments), sources=sources)
