"""One search as it passes through the stages: all that its response and its record are made from."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

from freshline.api.search import Answer, Dropped
from freshline_core.query.gate import Decision
from freshline_core.query.messages import Query, Retrieval
from freshline_core.ranking import Opinion


@dataclass
class Run:
    query: Query
    decision: Decision
    found: Retrieval | None = None
    opinions: list[Opinion] = field(default_factory=list)
    """The reranker's, then the strong one's, as far as there was time."""
    refetched: dict[int, int] = field(default_factory=dict)
    degraded: list[str] = field(default_factory=list)
    timings_ms: dict[str, float] = field(default_factory=dict)
    has_read: bool = False
    generator: str | None = None
    answer: Answer | None = None
    dropped: list[Dropped] = field(default_factory=list)
    nonce: str = field(default_factory=lambda: secrets.token_hex(8))
    """The end of its `answer_id`."""
    is_begun: bool = False
    """The start of its answer has gone to the log, on its way to the caller."""

    @property
    def question(self) -> str:
        """As it was searched."""
        return (self.found and self.found.corrected_query) or self.query.text or ""

    @property
    def reranked(self) -> Sequence[float]:
        """The reranker's scores of the first hits."""
        return self.opinions[0].logits if self.opinions else []

    @property
    def stages(self) -> list[str]:
        found = self.found
        ran = {
            "filter": found,
            "lexical": found and found.parts,
            "dense": found and found.dense,
            "rerank": self.reranked,
            "refetch": self.refetched,
            "freshness": found,
            "reading": self.has_read,
            "generation": self.generator,
        }
        return [stage for stage, did in ran.items() if did]
