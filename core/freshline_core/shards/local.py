"""Committing without owner actors: for commands that run before the service does, and for tests."""

from collections.abc import Callable, Sequence

from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import get_source
from freshline_core.shards.changes import Result, Work
from freshline_core.shards.extractor import Extractor
from freshline_core.shards.routing import Request, route
from freshline_core.shards.writer import Writer, prepare


def _no_text() -> Extractor:
    raise TypeError("an upsert needs an extractor")


class LocalCommitter:
    """A `Committer`. It takes each shard from its owner, which takes it back with its next request."""

    def __init__(self, ledger: Ledger, extractor: Callable[[], Extractor] = _no_text) -> None:
        self._ledger, self._extractor = ledger, extractor

    def submit(self, tenant: str, source: str, work: Sequence[Work]) -> list[Result]:
        ledger, policy = self._ledger, get_source(self._ledger, tenant, source).policy
        results: dict[int, Result] = {}
        for shard, requests in route(ledger, tenant, source, policy, work).items():
            for places in requests:
                request = Request(source, policy.analysis, [work[place] for place in places])
                (reply,) = Writer(ledger, tenant, shard).apply([prepare(ledger, tenant, request, self._extractor)])
                results.update(zip(places, reply.results, strict=True))
        return [results[place] for place in range(len(work))]
