"""Keeps a document's stored passages in step with its text, touching only the runs that differ."""

from collections.abc import Collection, Container, Iterable, Iterator
from itertools import groupby, islice
from typing import Any

import numpy as np

from freshline_core.clock import NEVER
from freshline_core.embedding.queue import Lane, enqueue, known_vectors, lane_for
from freshline_core.layout import slot_of
from freshline_core.ledger.chain.proof import LAYOUT
from freshline_core.ledger.encryption.sealed import Fields
from freshline_core.ledger.ledger import Transaction
from freshline_core.ledger.passages import runs
from freshline_core.ledger.passages.runs import MAX_RUN, Passage
from freshline_core.ledger.sources.policies import Source
from freshline_core.shards.changes import Extraction
from freshline_core.shards.document import Document


class PassageWriter:
    def __init__(self, transaction: Transaction, source: Source, documents: Iterable[int]) -> None:
        """`documents` are those of the batch that have passages."""
        self._transaction, self._source = transaction, source
        self._live = runs.live(transaction.connection, transaction.tenant, documents)
        self._new: list[tuple[Fields, int, Passage]] = []
        """Each after what it shares with the rest of its run, and its number."""
        self._ends: dict[int, list[int]] = {}

    def replace(self, document: Document, extraction: Extraction, position: int) -> dict[str, Any]:
        """Returns the version's `layout`, and its `lead`: the first passage, which a listing shows, or 0."""
        spans, transaction = self._live.get(document.number, ()), self._transaction
        unused = {identity: number for span in spans for number, identity in enumerate(span.identities, span.number)}
        common = {"tenant": transaction.tenant, "document": document.number, "secret": document.secret}
        common |= {"source": self._source.number, "slot": slot_of(document.key), "since": position, "until": NEVER}
        places = []
        for passage, place in zip(extraction.passages, extraction.places, strict=True):
            if (number := unused.pop(passage.identity, None)) is None:
                transaction.passages = number = transaction.passages + 1
                self._new.append((common, number, passage))
            places.append((number, *place))
        self.end(document, position, unused)
        return {"layout": np.array(places, LAYOUT).tobytes(), "lead": places[0][0] if places else 0}

    def end(self, document: Document, position: int, only: Container[int] | None = None) -> None:
        """All of its passages, or those with these identities."""
        for span in self._live.pop(document.number, ()):
            ends = [position if only is None or each in only else NEVER for each in span.identities]
            if position in ends:
                self._ends[span.number] = ends

    def save(self, documents: int) -> None:
        """`documents` is how many the batch had, which tells an edit from a load."""
        transaction, lane = self._transaction, lane_for(documents, len(self._new))
        # What is only cut, placed or sent anew keeps its vector at once. A load's repeats are found in the queue.
        may_repeat = self._ends or lane is Lane.LIVE
        keys = {each.vector_key for *_, each in self._new} if may_repeat else set()
        known = known_vectors(transaction, keys) if self._new else {}
        added = [*self._runs(known.values())]
        runs.end(transaction.connection, transaction.tenant, self._ends)
        runs.add(transaction.connection, added)
        enqueue(transaction, self._source.name, lane, added, known)

    def _runs(self, known: Collection[Container[bytes]]) -> Iterator[Fields]:
        """In each, a model has the vectors of all the passages or of none."""
        for _, alike in groupby(self._new, lambda new: (new[0]["document"], [new[2].vector_key in it for it in known])):
            while some := [*islice(alike, MAX_RUN)]:
                common, number, _ = some[0]
                yield common | runs.run_of(number, [each for *_, each in some])
