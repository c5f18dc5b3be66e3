"""An answer's record, and the bytes in which the log keeps it.

Records are chained, so they are never rewritten: those of format 1 are given today's shape as they are read.
"""

import itertools
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import orjson

from freshline_core.ledger.old_formats import upcast_record

LEADERS = 12
"""How many candidates are kept with their scores. The others are kept by number."""

# What most records have in common, which deflate can then refer to. Records cannot be read with any other.
_COMMON = (
    b'"answer":{"text":"When last observed at  UTC on , the source said: ","citations":[{"number":1,"source":"",'
    b'"id":"","revision":1,"passage_id":"","confirmed_at":""}],"holds_as_of":"","generator":"extractive"},'
    b'{"query":"What is the ","filters":null,"cursor":null,"redacted":false,"salt":"'
    b"no-relevant-evidence no-authorized-evidence stale-evidence: the best evidence is stale: it was last confirmed "
    b' ago, and the limit is ; send a heartbeat; run `freshline sync "reading" "generation" "group:" "user:" listing'
    b'{"kind":"search","token_id":"root","request_id":null,"trace_id":null,"settings":{"principals":[],"now_us":17'
    b',"sources":null,"k":8,"max_per_document":2,"rerank":true,"min_relevance":null,"max_staleness_s":null,'
    b'"valid_at_us":null,"any_validity":false,"context":0,"group_by":null,"sort":[],"count":false,"facets":[],'
    b'"is_past":false},"status":"evidence-ready","reason":null,"stages":["filter","lexical","dense","rerank",'
    b'"freshness"],"degraded":[],"timings_ms":{"queue":0.,"catch_up":0.,"filter":0.,"lexical":,"dense":,"fetch":0.,'
    b'"rerank":},"served":[[,"docs",1,0.,false,null,false]],[,"withheld":[],"cited":null,"versions":{"ranker":"",'
    b'"code":"","generator":null,"embedder":"ibm-granite/granite-embedding-30m-english","embedder_digest":"",'
    b'"reranker":"cross-encoder/ms-marco-MiniLM-L6-v2","reranker_digest":"","strong":"mixedbread-ai/mxbai-rerank-'
    b'xsmall-v1","strong_digest":""},"ledger":{"ledger_id":"","position":,"hash":""},"sources":["docs"],"shards":'
    b'{"shared":},"depths":{"reranker":,"strong":},"refetched":[],"leaders":[[,null],[,"gaps":[,"asked":"'
)
_FORMAT_2 = b"\x02"


def pack(value: dict[str, Any]) -> bytes:
    deflate = zlib.compressobj(6, wbits=-zlib.MAX_WBITS, memLevel=5, zdict=_COMMON)
    return _FORMAT_2 + deflate.compress(orjson.dumps(value)) + deflate.flush()


def unpack(data: bytes) -> dict[str, Any]:
    """Raises `ValueError` for bytes that are neither this format's nor the plain JSON of format 1."""
    try:
        if data.startswith(_FORMAT_2):
            data = zlib.decompressobj(-zlib.MAX_WBITS, _COMMON).decompress(data[1:])
        return dict(orjson.loads(data))
    except (zlib.error, TypeError) as error:
        raise ValueError(str(error)) from None


def gaps_of(numbers: list[int]) -> list[int]:
    """A set of numbers in fewer digits."""
    return [after - before for before, after in itertools.pairwise([0, *sorted(numbers)])]


class Shown(NamedTuple):
    """A passage that a response served or withheld."""

    passage: int
    version: int
    document: int
    source: str
    revision: int
    score: float
    standing: list[Any]


@dataclass(frozen=True)
class Record:
    tenant: str
    id: str
    time_us: int
    body: dict[str, Any]
    """Names documents only by number. Without `ledger` if the budget ran out before the search began."""
    asked: dict[str, Any] | None = None
    """The query, its filters and the answer. `None` once a document that was shown has been erased."""
    has_unknown_ids: bool = False
    """Its filters named an id that no source which it searched has now."""

    @classmethod
    def read(cls, tenant: str, id: str, time_us: int, body: bytes) -> "Record":
        fields = unpack(body)
        return cls(tenant, id, time_us, fields if body.startswith(_FORMAT_2) else upcast_record(fields))

    @cached_property
    def served(self) -> list[Shown]:
        return [Shown(*each) for each in self.body["served"]]

    @cached_property
    def withheld(self) -> list[Shown]:
        return [Shown(*each) for each in self.body["withheld"]]

    @cached_property
    def editions(self) -> dict[int, list[Any]]:
        """For each served passage that was not current: its state, the document in force, and the sign."""
        return {passage: rest for passage, *rest in self.body.get("editions", ())}

    def edition_state(self, passage: int) -> str:
        return str(self.editions.get(passage, ["current"])[0])

    @property
    def cited(self) -> list[Shown]:
        """An answer cites some of its evidence; any other response, all of it."""
        places = self.body["cited"]
        return self.served if places is None else [self.served[place] for place in places]

    @property
    def citations(self) -> set[tuple[int, int, int]]:
        """The document, passage and version of each. Passage 0 stands for a document that was read whole."""
        newest_last = sorted(self.cited, key=lambda each: each.version)  # Changes may show a passage in two versions.
        found = {(each.document, 0 if self.is_whole_document else each.passage): each.version for each in newest_last}
        return {(*place, version) for place, version in found.items()}

    @property
    def documents(self) -> list[int]:
        """Those under whose secrets `asked` is sealed."""
        return sorted({*self.body.get("named", ()), *(each.document for each in (*self.served, *self.withheld))})

    @property
    def candidates(self) -> list[int]:
        return list(itertools.accumulate(self.body.get("gaps", ())))

    @property
    def position(self) -> int | None:
        """Where the search read the ledger."""
        return int(self.body["ledger"]["position"]) if "ledger" in self.body else None

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.body["settings"])

    @property
    def searched(self) -> list[str]:
        """The sources that it was confined to, or else those that it found."""
        return list(self.body["settings"]["sources"] or self.body.get("sources", ()))

    @property
    def reach(self) -> list[str] | None:
        """The sources in which other editions counted."""
        settings = self.body["settings"]
        found: list[str] | None = settings["sources"] if settings.get("reach", []) == [] else settings["reach"]
        return found

    @property
    def is_question(self) -> bool:
        """Someone asked it about the present. It is no listing, reading or look back."""
        return self.body["kind"] in ("search", "answer") and not self.body["settings"]["is_past"]

    @property
    def is_whole_document(self) -> bool:
        return bool(self.body["kind"] == "document")
