"""Keeps a document's stored passages in step with its text, touching only those that differ."""

from collections import defaultdict
from typing import Any

import numpy as np

from freshline.clock import NEVER
from freshline.embedding.queue import Lane, enqueue
from freshline.layout import slot_of
from freshline.ledger.buffer import Buffer
from freshline.ledger.ledger import Transaction
from freshline.ledger.proof import LAYOUT
from freshline.ledger.sources import Source
from freshline.shards.changes import Extraction
from freshline.shards.document import Document


class PassageWriter:
    def __init__(
        self, transaction: Transaction, source: Source, buffer: Buffer, live: defaultdict[int, dict[int, int]]
    ) -> None:
        self._transaction, self._source, self._buffer, self._live = transaction, source, buffer, live

    def replace(self, document: Document, extraction: Extraction, position: int) -> dict[str, Any]:
        """Returns the version's `layout`, and its `lead`: the first passage, which a listing shows, or 0."""
        live, places = self._live[document.number], []
        place = {"document": document.number, "source": self._source.number, "slot": slot_of(document.key)}
        for piece, passage in zip(extraction.pieces, extraction.passages, strict=True):
            number = live.pop(piece.identity, None)
            if number is None:
                self._transaction.passages = number = self._transaction.passages + 1
                self._buffer.add(passage, **place, number=number, since=position, until=NEVER, secret=document.secret)
            places.append((number, piece.start, piece.end))
        self.end(document, position)
        return {"layout": np.array(places, LAYOUT).tobytes(), "lead": places[0][0] if places else 0}

    def end(self, document: Document, position: int) -> None:
        for number in self._live.pop(document.number, {}).values():
            self._buffer.update(number, until=position)

    def enqueue(self, lane: Lane) -> None:
        enqueue(self._transaction, self._source.name, lane, {row["hash"] for row in self._buffer.added.values()})
