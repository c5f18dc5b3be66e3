"""Fetch, observe, parse and commit. The live lane and Ray Data's workers both call this."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from freshline_core.clock import Clock
from freshline_core.ledger.documents.readings import BEFORE_OCR, is_read
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import Analysis, get_source
from freshline_core.shards.backlog import Unfinished, stored_content
from freshline_core.shards.changes import Change, Committer, Content, Extracted, Extraction, Result, Sighting
from freshline_core.shards.extractor import Extractor, readied
from freshline_core.shards.routing import batches
from freshline_core.telemetry import carrier, continuing, span
from freshline_core.text.languages import AUTO
from freshline_pipelines.connectors.contract import Busy, Connector, Item, Record, SourceError, Vanished
from freshline_pipelines.parsers import NeedsOcr, ParseError, Parser, parser_version

_UNSETTLED = "it keeps changing while it is being read"

_Revisions = Sequence[tuple[Unfinished, Content]]


@dataclass(frozen=True)
class Pass:
    """One scan, as far as its workers need to know it."""

    tenant: str
    source: str
    analysis: Analysis
    connector: Connector[Any]
    generation: int
    confirmed_us: int
    patient: bool = True
    """Leave an item that changes under the reader to another try, rather than quarantine it."""
    trace: Mapping[str, str] | None = field(default_factory=carrier)


class Ingest:
    """A file that needs OCR is put aside for `read_next_scan`, so that it holds up nothing else. What text it has
    without OCR is committed meanwhile."""

    def __init__(
        self, ledger: Ledger, committer: Committer, extractor: Callable[[], Extractor], ocr: bool = True
    ) -> None:
        self.ledger, self.committer, self._extractor, self._ocr = ledger, committer, extractor, ocr
        self._clock: Clock = ledger.clock
        self._parser = Parser(ocr=ocr)
        self._awaiting_ocr: dict[tuple[str, str, str], int] = {}
        """The position of each document's latest scan, by tenant, source and id, in order of arrival."""

    def warm(self) -> None:
        """Loads the tokenizer and the languages' words, which the first change would otherwise wait for."""
        self._extractor().extract("", "", None, "Der erste Text.", Analysis(AUTO))

    def parser_version(self, filename: str) -> str:
        return parser_version(filename, self._ocr)

    def items(self, scan: Pass, items: Sequence[tuple[Item, bool]]) -> Counter[str]:
        """Takes each item with whether it is new. Counts what became of them, under the manifest's names."""
        counts: Counter[str] = Counter()
        for batch in batches(items, lambda pair: pair[0].size * (1 + len(pair[0].earlier))):
            fetched = self.fetch(scan, batch)
            counts += self.observe(scan, fetched) + Counter(vanished=len(batch) - len(fetched))
        return counts

    def fetch(self, scan: Pass, items: Sequence[tuple[Item, bool]]) -> list[tuple[Change, bool]]:
        """The first half of `items`, which writes nothing. Those that have vanished are left out."""
        with continuing(scan.trace), span("fetch", source=scan.source, documents=len(items)):
            fetched = ((change, is_new) for item, is_new in items if (change := self._fetch(scan, item)))
            return [(readied(it, self._extractor, scan.source, scan.analysis), is_new) for it, is_new in fetched]

    def observe(self, scan: Pass, fetched: Sequence[tuple[Change, bool]]) -> Counter[str]:
        with continuing(scan.trace):
            results = self.committer.submit(scan.tenant, scan.source, [change for change, _ in fetched])
            awaited = [
                (Unfinished(change.id, result.awaits), change.content)
                for (change, _), result in zip(fetched, results, strict=True)
                if result.awaits and change.content
            ]
            finished = self._commit(scan.tenant, scan.source, scan.analysis, awaited)
        counts = Counter(quarantined=sum(bool(result.quarantined) for result in (*results, *finished)))
        counts["unread"] = sum((scan.tenant, scan.source, each.id) in self._awaiting_ocr for each, _ in awaited)
        for (change, is_new), result in zip(fetched, results, strict=True):
            counts["unreadable"] += bool(change.content and change.content.unreadable)
            if result.outcome in ("applied", "rejected"):
                counts["rejected" if result.outcome == "rejected" else "added" if is_new else "changed"] += 1
        return counts

    def stored(self, tenant: str, source: str, revisions: Sequence[Unfinished]) -> list[Result]:
        """Parses and commits revisions from what the ledger holds of them."""
        fresh = [each for each in revisions if self._awaiting_ocr.get((tenant, source, each.id)) != each.position]
        return self._stored(tenant, source, fresh, wait_for_ocr=False)

    def put_aside(self, tenant: str, source: str, revisions: Sequence[Unfinished]) -> None:
        for id, position in revisions:
            key = tenant, source, id
            self._awaiting_ocr[key] = max(position, self._awaiting_ocr.get(key, position))

    def read_next_scan(self) -> bool:
        """Runs OCR on the file that has waited longest, and commits it. False if none waits."""
        for (tenant, source, id), position in self._awaiting_ocr.copy().items():
            try:
                self._stored(tenant, source, [Unfinished(id, position)], wait_for_ocr=True)
            finally:  # After a failure the ledger still shows the revision as unfinished, so it comes back.
                if self._awaiting_ocr.get((tenant, source, id)) == position:
                    del self._awaiting_ocr[tenant, source, id]
            return True
        return False

    def _stored(self, tenant: str, source: str, revisions: Sequence[Unfinished], wait_for_ocr: bool) -> list[Result]:
        analysis = get_source(self.ledger, tenant, source).policy.analysis
        loaded = (
            (each, content) for each in revisions if (content := stored_content(self.ledger, tenant, each.position))
        )
        groups = batches(loaded, lambda pair: len(pair[1].payload or pair[1].text or ""))
        return [result for group in groups for result in self._commit(tenant, source, analysis, group, wait_for_ocr)]

    def _fetch(self, scan: Pass, item: Item) -> Change | None:
        fingerprint: str | None = item.fingerprint
        try:
            record, unreadable = scan.connector.fetch(item), None
        except Busy:
            raise
        except (Vanished, SourceError) as error:
            if isinstance(error, Vanished) and scan.patient:
                return None
            record, unreadable, fingerprint = Record(uri=item.locator), str(error) or _UNSETTLED, None  # Fetched again.
        change = self._upsert(scan, item, record, fingerprint, unreadable)
        if record.earlier and (whole := self._read_whole(scan, change)):
            read = (self._read_whole(scan, self._upsert(scan, item, each)) for each in record.earlier)
            earlier = [replace(each, is_passed_over=True) for each in read if each]
            while earlier and earlier[-1].content == whole.content:  # Or that one would be served, and this not.
                earlier.pop()
            return replace(whole, earlier=earlier)
        return change

    def _upsert(
        self, scan: Pass, item: Item, record: Record, fingerprint: str | None = None, unreadable: str | None = None
    ) -> Change:
        return Change(
            "upsert",
            item.id,
            self._clock(),
            scan.generation,
            record.revision_label,
            record.changed_at or item.changed_at,
            record.content(unreadable),
            item.allow,
            sighting=Sighting(scan.confirmed_us, item.locator, fingerprint),
        )

    def _read_whole(self, scan: Pass, change: Change) -> Change | None:
        """Ready to be observed and committed in one step. `None` if it cannot be read, or needs OCR."""
        assert change.content
        found = self._extract(scan.source, change.id, change.content, scan.analysis, wait_for_ocr=False)
        is_whole = found and not (found.failure or (found.parser or "").endswith(BEFORE_OCR))
        return replace(change, extraction=found) if is_whole else None

    def _commit(
        self, tenant: str, source: str, analysis: Analysis, revisions: _Revisions, wait_for_ocr: bool = False
    ) -> list[Result]:
        if not revisions:
            return []
        work, scanned = [], []
        with span("parse", source=source, documents=len(revisions)) as current:
            for revision, content in revisions:
                extraction = self._extract(source, revision.id, content, analysis, wait_for_ocr)
                if wait_for_ocr and extraction and extraction.failure:
                    extraction = self._without_ocr(tenant, source, revision.id, content, analysis) or extraction
                if is_unfinished := extraction is None or (extraction.parser or "").endswith(BEFORE_OCR):
                    scanned.append(revision)
                # A part does not take the place of an earlier reading of the whole.
                if extraction and not (is_unfinished and is_read(self.ledger, tenant, source, revision.id)):
                    work.append(Extracted(*revision, extraction))
            current.set_attribute("passages", sum(len(each.extraction.passages) for each in work))
        results = self.committer.submit(
            tenant, source, [readied(each, self._extractor, source, analysis) for each in work]
        )
        self.put_aside(tenant, source, scanned)  # Only now, or the whole could be committed before the part.
        return results

    def _without_ocr(
        self, tenant: str, source: str, id: str, content: Content, analysis: Analysis
    ) -> Extraction | None:
        """OCR has failed, so the rest of the file is all that there will be, unless an earlier reading has more."""
        if is_read(self.ledger, tenant, source, id):
            return None
        part = self._extract(source, id, content, analysis, wait_for_ocr=False)
        return part and replace(part, parser=part.parser and part.parser.removesuffix(BEFORE_OCR))

    def _extract(
        self, source: str, id: str, content: Content, analysis: Analysis, wait_for_ocr: bool
    ) -> Extraction | None:
        """`None` if there is nothing to serve before OCR."""
        if content.payload is None or content.filename is None:
            return self._extractor().extract(source, id, content.title, content.text or "", analysis)
        version = self.parser_version(content.filename)
        try:
            parsed = self._parser.parse(content.payload, content.filename, wait_for_ocr)
        except NeedsOcr:
            return None
        except ParseError as error:
            return self._extractor().failure(str(error), analysis, version)
        version += BEFORE_OCR if parsed.awaits_ocr else ""
        split = self._extractor().extract(source, id, content.title or parsed.title, parsed.text, analysis, version)
        found = ("metadata", "ocr_pages", "unread_pages", "shows_all")
        return replace(split, **{name: getattr(parsed, name) for name in found})
