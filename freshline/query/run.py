"""One search as it passes through the stages: all that its response and its record are made from."""

from dataclasses import dataclass, field

from freshline.api.search import Answer
from freshline.models import ModelInfo
from freshline.query.gate import Decision
from freshline.query.messages import Query, Retrieval


@dataclass
class Run:
    query: Query
    decision: Decision
    found: Retrieval | None = None
    reranked: list[float] = field(default_factory=list)
    refetched: dict[int, int] = field(default_factory=dict)
    degraded: list[str] = field(default_factory=list)
    timings_ms: dict[str, float] = field(default_factory=dict)
    generator: str | None = None
    answer: Answer | None = None
    reranker: ModelInfo | None = None

    @property
    def stages(self) -> list[str]:
        found = self.found
        ran = {
            "filter": found,
            "lexical": found and found.support,
            "dense": found and found.dense,
            "rerank": self.reranked,
            "refetch": self.refetched,
            "freshness": found,
            "generation": self.generator,
        }
        return [stage for stage, did in ran.items() if did]
