"""Applies work to distinct documents inside one transaction: loads their rows, hands each its work, and saves them."""

from collections.abc import Mapping
from dataclasses import fields

from freshline_core.ledger.chain import proof
from freshline_core.ledger.encryption.sealing import new_secret
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.sources.policies import Source
from freshline_core.ledger.writes.buffer import Buffers
from freshline_core.shards import registers, serving
from freshline_core.shards.changes import Change, Extracted, Result, Work
from freshline_core.shards.document import Document, is_overtaken, rejection
from freshline_core.shards.draft import Draft, Workspace
from freshline_core.shards.gate import Gate
from freshline_core.shards.passages import PassageWriter

_FIELDS = [field.name for field in fields(Document)]


class Batch:
    def __init__(
        self, ledger: Ledger, transaction: Transaction, source: Source, floor: int, work: Mapping[str, Work]
    ) -> None:
        """`work` goes by the documents' keys."""
        self._transaction, self._source, self._floor = transaction, source, floor
        self._work, self._gate = work, Gate(ledger, transaction, source, work)
        self._buffers = buffers = Buffers(transaction)

        buffers.documents.load(work)
        known = buffers.documents.rows.values()
        buffers.versions.load(row["version"] for row in known if row["version"])
        awaited = [item.position for item in work.values() if isinstance(item, Extracted)]
        buffers.changes.load(awaited)
        buffers.contents.load(awaited)
        self._passages = PassageWriter(transaction, source, (row["number"] for row in known if row["passages"]))
        self._space = Workspace(ledger, transaction, source, floor, buffers, self._passages)

    def apply(self) -> list[Result]:
        results = [self._apply(key, item) for key, item in self._work.items()]
        self._buffers.save()
        self._passages.save(len(results))
        return results

    def will_serve(self, key: str) -> bool:
        """Whether a scan's upsert is news, and nothing stands in its way. It writes nothing."""
        row, change = self._buffers.documents.rows.get(key), self._work[key]
        assert isinstance(change, Change) and change.sighting and change.revision
        # A twin of erased content is let in only while the document holds it, which an earlier revision would end.
        if self._gate.admit(key, change, row) is not change or self._gate.has_erased_content(key, change):
            return False
        if row is None:
            return change.revision > self._floor
        document = Document(*(row[name] for name in _FIELDS))
        is_barred = rejection(document, change) or is_overtaken(document, change.revision, self._floor)
        return not is_barred and document.fingerprint != change.sighting.fingerprint

    def _apply(self, key: str, offered: Work) -> Result:
        documents, start = self._buffers.documents, self._transaction.position
        row = documents.rows.get(key)
        item = self._gate.admit(key, offered, row)
        if isinstance(item, Result):
            return item
        if row is None:
            document = Document(
                key, self._source.name, item.id, new_secret(), self._transaction.documents + 1, start + 1
            )
        else:
            document = Document(*(row[name] for name in _FIELDS))
        draft = Draft(self._space, document)

        if isinstance(item, Extracted):
            result = serving.finish(draft, item)
        elif item.forgets:
            result = registers.forget(draft, item)
        elif item.logged_us and item.ticket:
            result = registers.observe_logged(draft, item)
        elif item.op == "doubt":
            result = registers.put_in_doubt(draft, item)
        elif item.op == "backdate":
            result = registers.backdate(draft, item)
        else:
            result = registers.observe(draft, item)

        if self._transaction.position > start:
            draft.publish()
            self._transaction.vouch(registers=proof.registers_digest(vars(document)))
        if row is not None:
            documents.update(key, **vars(document))
        elif self._transaction.position > start:
            self._transaction.documents += 1
            documents.add(vars(document))
        return result
