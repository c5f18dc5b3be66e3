"""What passes between the Gateway, the Retriever and the Reranker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from freshline.api.search import EditionState, FacetValue
from freshline_core.answering.editions import Lineage
from freshline_core.clock import NEVER
from freshline_core.freshness.standing import SourceRules
from freshline_core.index.search.scope import Scope
from freshline_core.ledger.versions.evidence import Hit
from freshline_core.query.conversation import Conversation
from freshline_core.ranking import Support

SCORED = np.dtype([("passage", "<i8"), ("lexical", "<f4"), ("dense", "<f4"), ("fused", "<f4")])


class Late(Exception):
    """The deadline passed before the search could begin."""


@dataclass(frozen=True)
class Query:
    tenant: str
    text: str | None
    """`None` lists what the filters match."""
    principals: Sequence[str]
    now_us: int
    sources: Sequence[str] | None = None
    named_sources: Sequence[str] = ()
    """Those that the request itself names, which must exist."""
    knows_sources: bool = True
    """Whether the caller may learn of a source in which they see nothing. To others it is like one that is absent."""
    filters: Mapping[str, Any] | None = None
    k: int = 8
    max_hits: int | None = None
    """How many passages there was time to fetch, if that was fewer than it takes. A replay stops there too."""
    max_per_document: int = 1_000
    rerank: bool = True
    min_relevance: float | None = None
    max_staleness_s: float | None = None
    valid_at_us: int | None = None
    any_validity: bool = False
    is_probe: bool = False
    editions: Literal["in-force", "all", "off"] = "off"
    """Under `off` they are not even told, as in a record from before there were any."""
    reach: Sequence[str] | None = ()
    """For a listing that looks documents up: the sources in which their other editions count, if not its own."""
    cursor: str | None = None
    context: int = 0
    group_by: str | None = None
    sort: Sequence[str] = ()
    count: bool = False
    facets: Sequence[str] = ()
    is_past: bool = False
    """Search what the ledger held at `now_us`."""
    deadline_us: int = NEVER
    pinned: "Pinned | None" = None
    conversation: Conversation | None = None
    is_for_answer: bool = False
    """Only then is a named edition read whole, to tell whether it lacks what was asked."""

    @property
    def earlier(self) -> str:
        return self.conversation.earlier if self.conversation else ""

    @property
    def at_us(self) -> int:
        """When validity is tested."""
        return self.now_us if self.valid_at_us is None else self.valid_at_us

    def later(self, waited_us: int) -> "Query":
        """As if it had come that much later. One about the past is still about the same moment."""
        now_us = self.now_us if self.is_past else self.now_us + waited_us
        return replace(self, now_us=now_us, deadline_us=self.deadline_us + waited_us)

    @property
    def scope(self) -> Scope:
        who = self.principals, self.now_us, self.sources
        return Scope(*who, self.filters, self.valid_at_us, self.any_validity, self.is_probe)


class Pinned(NamedTuple):
    """What a replay takes from the record instead of from the moment."""

    position: int
    model: str
    dense: bool
    nominees: Sequence[int] | None
    """The candidates, or `None` for a listing. After a compaction, a quantised index could name others."""


class Judgement(NamedTuple):
    """Of a passage's edition."""

    state: EditionState = "current"
    label: str | None = None
    in_force: tuple[int, str, str] | None = None
    """That document's number, source and id."""
    because: str | None = None
    is_named: bool = False
    """The question asks for this edition."""


class Doubt(NamedTuple):
    """A later document says otherwise, but whether it has replaced the earlier one cannot be known."""

    earlier: int
    later: int
    """The documents' numbers."""
    gives_way: bool
    """Nothing in the question speaks for the earlier, so it ranks second."""


class Part(NamedTuple):
    """What a query asks, or one of the things."""

    text: str
    support: Support
    strengths: Mapping[int, float] | None
    """For one of several: each passage's for this part alone, by its number."""


@dataclass
class Retrieval:
    position: int
    hash: str
    model: str
    model_version: str
    sources: dict[str, SourceRules]
    sees_any: bool
    languages: frozenset[str] = frozenset()
    hits: list[Hit] = field(default_factory=list)
    reply_us: int = 0
    """How long it will take to record and send them, beyond what every query allows for."""
    editions: dict[int, Judgement] = field(default_factory=dict)
    disagreements: list[tuple[int, int]] = field(default_factory=list)
    lineages: dict[int, Lineage] = field(default_factory=dict)
    """These three go by the passages' numbers."""
    doubts: list[Doubt] = field(default_factory=list)
    is_only_elsewhere: bool = False
    """The question names an edition, and asks about what only another has."""
    has_passed_over_window: bool = False
    fused: list[float] = field(default_factory=list)
    """The hits' strengths, before any reranker."""
    parts: list[Part] = field(default_factory=list)
    weak: frozenset[int] = frozenset()
    """The numbers of the passages that would only pad the list."""
    scored: bytes = b""
    """Every candidate as `SCORED`, best first."""
    dense: bool = False
    corrected_query: str | None = None
    next_cursor: str | None = None
    total: int | None = None
    facets: dict[str, list[FacetValue]] | None = None
    shards: dict[str, int] = field(default_factory=dict)
    """The version of each shard that was read; 0 for one that has published none."""
    hints: list[str] = field(default_factory=list)
    """Why there may be nothing to show."""
    warning: str | None = None
    """What looks wrong with the request, even if there is something to show."""
    degraded: list[str] = field(default_factory=list)
    timings_ms: dict[str, float] = field(default_factory=dict)
