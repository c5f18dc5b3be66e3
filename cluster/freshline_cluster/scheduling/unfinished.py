"""Revisions that nobody is waiting for: those whose parser died, that lack their OCR, or that are to be read again."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from freshline_cluster import priority
from freshline_cluster.scheduling.attempts import Attempts
from freshline_core.freshness.scans import is_running
from freshline_core.ledger.documents.current import sources_with_pending
from freshline_core.ledger.documents.readings import sources_awaiting_ocr
from freshline_core.ledger.sources.policies import Analysis, as_source, source_rows
from freshline_core.shards import backlog
from freshline_core.shards.extractor import Extractor
from freshline_pipelines.ingest import Ingest

_READ_AGAIN_AT_ONCE = 20
"""Few, since each commit of them holds the lock that live edits need."""


class Finisher:
    def __init__(self, ingest: Ingest, extractor: Callable[[], Extractor]) -> None:
        self._ingest, self._extractor, self._ledger = ingest, extractor, ingest.ledger
        self._finishing, self._reading = Attempts(self._ledger), Attempts(self._ledger)
        self._passes = Counter[tuple[str, str, str]]()
        """How often each source has been gone through for its present pipeline."""

    def finish_abandoned(self) -> float:
        priority.lower(priority.LIVE_INGEST)
        for tenant, source in sorted({*sources_with_pending(self._ledger), *sources_awaiting_ocr(self._ledger)}):
            self._finishing.run(tenant, f"parsing {source}", partial(self._finish, tenant, source))
        return 3

    def read_outmoded(self) -> float:
        """The old passages are served meanwhile.

        Work that began under the old settings may commit after the first pass, so a second follows once no scan runs.
        """
        priority.lower(priority.BACKGROUND)
        passes = Counter[tuple[str, str, str]]()
        for row in source_rows(self._ledger):
            analysis = as_source(row).policy.analysis
            key = row.tenant, row.name, f"{self._extractor().pipeline(analysis)} {self._ingest.parser_version('.pdf')}"
            passes[key] = self._passes[key]
            if passes[key] == 0 or (passes[key] == 1 and not is_running(row, self._ledger.clock())):
                work = partial(self._read_again, row.tenant, row.name, analysis)
                passes[key] += bool(self._reading.run(row.tenant, f"reading {row.name} again", work))
        self._passes = passes
        return 5

    def _finish(self, tenant: str, source: str) -> None:
        self._ingest.put_aside(tenant, source, backlog.awaiting_ocr(self._ledger, tenant, source))
        self._ingest.stored(tenant, source, backlog.abandoned(self._ledger, tenant, source))

    def _read_again(self, tenant: str, source: str, analysis: Analysis) -> bool:
        pipeline = self._extractor().pipeline(analysis)
        outmoded = backlog.outmoded(self._ledger, tenant, source, pipeline, self._ingest.parser_version)
        for first in range(0, len(outmoded), _READ_AGAIN_AT_ONCE):
            self._ingest.stored(tenant, source, outmoded[first : first + _READ_AGAIN_AT_ONCE])
        return True
