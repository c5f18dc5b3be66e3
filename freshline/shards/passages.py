"""Keeps a document's stored passages in step with its text, touching only the runs that differ."""

from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from freshline.clock import NEVER
from freshline.embedding.queue import enqueue, lane_for
from freshline.layout import slot_of
from freshline.ledger import runs
from freshline.ledger.ledger import Transaction
from freshline.ledger.proof import LAYOUT
from freshline.ledger.runs import MAX_RUN, Passage
from freshline.ledger.sealed import Fields
from freshline.ledger.sources import Source
from freshline.shards.changes import Extraction
from freshline.shards.document import Document


class PassageWriter:
    def __init__(self, transaction: Transaction, source: Source, documents: Iterable[int]) -> None:
        """`documents` are those of the batch that have passages."""
        self._transaction, self._source = transaction, source
        self._live = runs.live(transaction.connection, transaction.tenant, documents)
        self._added: list[Fields] = []
        self._ends: dict[int, list[int]] = {}

    def replace(self, document: Document, extraction: Extraction, position: int) -> dict[str, Any]:
        """Returns the version's `layout`, and its `lead`: the first passage, which a listing shows, or 0."""
        spans, transaction = self._live.get(document.number, ()), self._transaction
        known = {identity: number for span in spans for number, identity in enumerate(span.identities, span.number)}
        new: list[Passage] = []
        places = []
        for passage, place in zip(extraction.passages, extraction.places, strict=True):
            if (number := known.pop(passage.identity, None)) is None:
                new.append(passage)
                number = transaction.passages + len(new)
            places.append((number, *place))
        self._end(document, position, known)

        common = {"tenant": transaction.tenant, "document": document.number, "secret": document.secret}
        common |= {"source": self._source.number, "slot": slot_of(document.key), "since": position, "until": NEVER}
        for at in range(0, len(new), MAX_RUN):
            self._added.append(common | runs.run_of(transaction.passages + 1 + at, new[at : at + MAX_RUN]))
        transaction.passages += len(new)
        return {"layout": np.array(places, LAYOUT).tobytes(), "lead": places[0][0] if places else 0}

    def end(self, document: Document, position: int) -> None:
        for span in self._live.pop(document.number, ()):
            self._ends[span.number] = [position] * len(span.identities)

    def _end(self, document: Document, position: int, identities: Container[int]) -> None:
        for span in self._live.pop(document.number, ()):
            if position in (ends := [position if each in identities else NEVER for each in span.identities]):
                self._ends[span.number] = ends

    def save(self, documents: int) -> None:
        """`documents` is how many the batch had, which tells an edit from a load."""
        transaction = self._transaction
        runs.end(transaction.connection, transaction.tenant, self._ends)
        runs.add(transaction.connection, self._added)
        lane = lane_for(documents, sum(run["count"] for run in self._added))
        enqueue(transaction, self._source.name, lane, self._added)
