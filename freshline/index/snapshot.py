"""A tenant's index as it stands at one ledger position."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import sqlalchemy as sa

from freshline.index import tiers
from freshline.index.postings import Ints
from freshline.index.reader import apply_ends, read_segment
from freshline.index.segment import Segment
from freshline.index.span import Span
from freshline.ledger.database import of_tenant
from freshline.ledger.ledger import Tip
from freshline.ledger.schema import erasures
from freshline.ledger.sources import Source, sources_at

_SURELY_SMALL_EVENTS = 2_000
_ERASED = sa.select(erasures.c.document).where(
    of_tenant(erasures), erasures.c.position > sa.bindparam("after"), erasures.c.document.is_not(None)
)


@dataclass(frozen=True, eq=False)
class Snapshot:
    tenant: str
    model: str
    tip: Tip = field(default_factory=Tip)
    segments: tuple[Segment, ...] = ()
    sources: Mapping[str, Source] = field(default_factory=dict)
    erased: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """Documents that are hidden at every position, though a segment may still hold them."""

    @property
    def position(self) -> int:
        return self.tip.position

    def advanced(self, connection: sa.Connection, tip: Tip, *, ends_known: bool = False) -> "Snapshot":
        """With the ledger's tail up to `tip`. The work follows what has changed, not the size of the index."""
        if tip.position <= self.position:
            return self
        after = self.segments[-1].span.through if self.segments else 0
        spans = [Span(after, tip.position, tip.position)] if after < tip.position else []
        if tip.position - after > _SURELY_SMALL_EVENTS:
            spans = [tier.span for tier in tiers.cut(connection, self.tenant, self.model, after, tip.position)]
        if self.segments and not ends_known:
            apply_ends(connection, self.tenant, self.segments, self.position, tip.position)
        added = (read_segment(connection, self.tenant, self.model, span) for span in spans)
        return replace(
            self,
            tip=tip,
            segments=(*self.segments, *added),
            sources=sources_at(connection, self.tenant, tip.position, self.sources),
        ).with_erasures(connection, self.position)

    def with_erasures(self, connection: sa.Connection, after: int) -> "Snapshot":
        erased = connection.scalars(_ERASED, {"of": self.tenant, "after": after}).all()
        return replace(self, erased=np.union1d(self.erased, erased)) if erased else self

    def rewound(self, connection: sa.Connection, tip: Tip) -> "Snapshot":
        """At an earlier position: the same segments, and beside each, the rows that it left out as ended since."""
        position = tip.position
        segments = [segment for segment in self.segments if segment.span.after < position]
        for after, through, alive_at in [segment.span for segment in segments]:
            if alive_at > position:
                span = Span(after, min(through, position), position)
                segments.append(read_segment(connection, self.tenant, self.model, span, ended_by=alive_at))
        sources = sources_at(connection, self.tenant, position, self.sources)
        return replace(self, tip=tip, segments=tuple(segments), sources=sources)
