"""Committing without owner actors: for commands that run before the service does, and for tests."""

from collections.abc import Callable, Sequence

from freshline.ledger.ledger import Ledger
from freshline.ledger.sources import get_source
from freshline.shards.changes import Result, Work
from freshline.shards.extractor import Extractor, with_extraction
from freshline.shards.routing import Request, route
from freshline.shards.shard import Shard


class LocalCommitter:
    """A `Committer`. It takes each shard from its owner, which takes it back with its next request."""

    def __init__(self, ledger: Ledger, extractor: Callable[[], Extractor]) -> None:
        self._ledger, self._extractor = ledger, extractor

    def submit(self, tenant: str, source: str, work: Sequence[Work]) -> list[Result]:
        policy = get_source(self._ledger, tenant, source).policy
        results: dict[int, Result] = {}
        for index, requests in route(work, policy.shards).items():
            shard = Shard(self._ledger, tenant, source, index)
            shard.claim()
            for places in requests:
                items = [with_extraction(work[place], self._extractor(), source, policy.language) for place in places]
                results.update(zip(places, shard.apply([Request(items)])[0].results, strict=True))
        return [results[place] for place in range(len(work))]
