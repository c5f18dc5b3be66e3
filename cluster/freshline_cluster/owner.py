"""The actor that serialises one shard's commits: a thin shell around `freshline.shards`."""

from collections.abc import Sequence

from freshline.config import Config
from freshline.ledger.batching import GroupCommit
from freshline.shards.extractor import with_extraction
from freshline.shards.routing import Reply, Request
from freshline.shards.shard import Fenced, Shard
from freshline_cluster import priority
from freshline_cluster.context import Context

CONCURRENCY = 32


class Owner:
    def __init__(self, config: Config, tenant: str, source: str, shard: int) -> None:
        priority.share_the_interpreter()
        self._context, self._source, self._name = Context(config), source, f"{tenant}/{source}/{shard}"
        self._shard = Shard(self._context.ledger, tenant, source, shard)
        self._is_claimed = False
        self._commits = GroupCommit(self._commit, name=self._name, capacity=CONCURRENCY, group=16)

    def __repr__(self) -> str:
        return self._name

    def apply(self, request: Request, language: str) -> Reply:
        """Each caller's thread splits its own text, so a delete does not wait behind a large upsert."""
        priority.lower(priority.LIVE_INGEST)
        work = [with_extraction(item, self._context.extractor(), self._source, language) for item in request.work]
        return self._commits.submit(request._replace(work=work)).result()

    def warm(self) -> None:
        self._context.extractor().extract(self._source, "", None, "Loads the tokenizer.", "en")

    def _commit(self, requests: list[Request]) -> Sequence[Reply]:
        if not self._is_claimed:
            self._shard.claim()
            self._is_claimed = True
        try:
            return self._shard.apply(requests)
        except Fenced:
            self._is_claimed = False  # It takes the shard back only if callers still come to it.
            raise
