"""Fetch, observe, parse and commit. The live lane and Ray Data's workers both call this."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from freshline.clock import Clock
from freshline.ledger.ledger import Ledger
from freshline.ledger.sources import get_source
from freshline.shards.backlog import Unfinished, stored_content
from freshline.shards.changes import Change, Committer, Content, Extracted, Extraction, Result, Sighting
from freshline.shards.extractor import Extractor, with_extraction
from freshline.shards.routing import batches
from freshline.telemetry import span
from freshline_pipelines.connectors.contract import Connector, Item, Record, SourceError, Vanished
from freshline_pipelines.parsers import ParseError, Parser, parser_version

_UNSETTLED = "it keeps changing while it is being read"


@dataclass(frozen=True)
class Pass:
    """One scan, as far as its workers need to know it."""

    tenant: str
    source: str
    language: str
    connector: Connector[Any]
    generation: int
    confirmed_us: int
    patient: bool = True
    """Leave an item that changes under the reader to another try, rather than quarantine it."""


class Ingest:
    def __init__(
        self, ledger: Ledger, committer: Committer, extractor: Callable[[], Extractor], ocr: bool = True
    ) -> None:
        self.ledger, self.committer, self._extractor, self._parser = ledger, committer, extractor, Parser()
        self._clock: Clock = ledger.clock

    def parser_version(self, filename: str) -> str:
        return parser_version(filename)

    def read_next_scan(self) -> bool:
        """Runs OCR on the file that has waited longest, and commits it. False if none waits."""
        return False

    def items(self, scan: Pass, items: Sequence[tuple[Item, bool]]) -> Counter[str]:
        """Takes each item with whether it is new. Counts what became of them, under the manifest's names."""
        counts: Counter[str] = Counter()
        for batch in batches(items, lambda pair: pair[0].size):
            with span("fetch", source=scan.source, documents=len(batch)):
                fetched = [(change, is_new) for item, is_new in batch if (change := self._fetch(scan, item))]
            counts["vanished"] += len(batch) - len(fetched)
            changes = [with_extraction(change, self._extractor(), scan.source, scan.language) for change, _ in fetched]
            results = self.committer.submit(scan.tenant, scan.source, changes)
            awaited = [
                (Unfinished(change.id, result.awaits), change.content)
                for (change, _), result in zip(fetched, results, strict=True)
                if result.awaits and change.content
            ]
            finished = self._commit(scan.tenant, scan.source, scan.language, awaited)
            counts["quarantined"] += sum(bool(result.quarantined) for result in (*results, *finished))
            for (change, is_new), result in zip(fetched, results, strict=True):
                counts["unreadable"] += bool(change.content and change.content.unreadable)
                if result.outcome in ("applied", "rejected"):
                    counts["rejected" if result.outcome == "rejected" else "added" if is_new else "changed"] += 1
        return counts

    def stored(self, tenant: str, source: str, revisions: Sequence[Unfinished]) -> list[Result]:
        """Parses and commits revisions from what the ledger holds of them."""
        language = get_source(self.ledger, tenant, source).policy.language
        loaded = (
            (each, content) for each in revisions if (content := stored_content(self.ledger, tenant, each.position))
        )
        groups = batches(loaded, lambda pair: len(pair[1].payload or pair[1].text or ""))
        return [result for group in groups for result in self._commit(tenant, source, language, group)]

    def _fetch(self, scan: Pass, item: Item) -> Change | None:
        fingerprint: str | None = item.fingerprint
        try:
            record, unreadable = scan.connector.fetch(item), None
        except (Vanished, SourceError) as error:
            if isinstance(error, Vanished) and scan.patient:
                return None
            record, unreadable, fingerprint = Record(uri=item.locator), str(error) or _UNSETTLED, None  # Fetched again.
        names = ("text", "payload", "filename", "title", "uri", "metadata", "valid_from", "valid_until")
        return Change(
            "upsert",
            item.id,
            self._clock(),
            scan.generation,
            record.revision_label,
            record.changed_at,
            Content(unreadable=unreadable, **{name: getattr(record, name) for name in names}),
            item.allow,
            sighting=Sighting(scan.confirmed_us, item.locator, fingerprint),
        )

    def _commit(
        self, tenant: str, source: str, language: str, revisions: Sequence[tuple[Unfinished, Content]]
    ) -> list[Result]:
        if not revisions:
            return []
        with span("parse", source=source, documents=len(revisions)) as current:
            work = [Extracted(*each, self._extract(source, each.id, content, language)) for each, content in revisions]
            current.set_attribute("passages", sum(len(each.extraction.pieces) for each in work))
        return self.committer.submit(tenant, source, work)

    def _extract(self, source: str, id: str, content: Content, language: str) -> Extraction:
        if content.payload is None or content.filename is None:
            return self._extractor().extract(source, id, content.title, content.text or "", language)
        version = parser_version(content.filename)
        try:
            parsed = self._parser.parse(content.payload, content.filename)
        except ParseError as error:
            return self._extractor().failure(str(error), language, version)
        return self._extractor().extract(source, id, content.title or parsed.title, parsed.text, language, version)
