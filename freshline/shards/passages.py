"""Keeps a document's stored passages in step with its text, touching only those that differ."""

from collections import defaultdict
from collections.abc import Iterable

import sqlalchemy as sa

from freshline.clock import NEVER
from freshline.embedding.queue import Lane, enqueue
from freshline.ledger.database import among, each_among, of_tenant
from freshline.ledger.ledger import Transaction
from freshline.ledger.schema import passages
from freshline.shards.buffer import Buffer
from freshline.shards.changes import Extraction

_LIVE = sa.select(passages.c.document, passages.c.identity, passages.c.number).where(
    of_tenant(passages), among(passages.c.document), passages.c.until == NEVER
)


class PassageWriter:
    def __init__(self, transaction: Transaction, documents: Iterable[int]) -> None:
        self._transaction = transaction
        self._buffer = Buffer(transaction, passages)
        self._live: defaultdict[int, dict[int, int]] = defaultdict(dict)
        for document, identity, number in each_among(transaction.connection, _LIVE, documents, of=transaction.tenant):
            self._live[document][identity] = number

    def replace(self, document: int, extraction: Extraction, position: int, source: int, slot: int) -> int:
        """Returns the number of the first passage, or 0 if there is none."""
        numbers = []
        for piece in extraction.pieces:
            number = self._live[document].pop(piece.identity, None)
            if number is None:
                self._transaction.passages = number = self._transaction.passages + 1
                place = {"number": number, "document": document, "since": position, "until": NEVER}
                self._buffer.add(
                    dict(list(piece._asdict().items())[:6])
                    | place
                    | {"title": extraction.title, "source": source, "slot": slot}
                )
            numbers.append(number)
        self.end(document, position)
        return numbers[0] if numbers else 0

    def end(self, document: int, position: int) -> None:
        for number in self._live.pop(document, {}).values():
            self._buffer.update(number, until=position)

    def save(self, source: str, lane: Lane) -> None:
        self._buffer.save()
        enqueue(self._transaction, source, lane, {row["hash"] for row in self._buffer.rows.values()})
