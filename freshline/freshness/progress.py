"""How fast work is going, and how far a load has come. Both are read off the ledger, so every Gateway agrees."""

from typing import Any, Literal, NamedTuple

from freshline.api.status import Progress, SourceStatus, Throughput
from freshline.clock import SECOND_US
from freshline.ledger import answers, delays
from freshline.ledger.ledger import Ledger

_WINDOW_S = 60


class Rates(NamedTuple):
    published: Throughput
    embedding_per_s: float
    """Since the window's first vector, so that a load which has just begun is not thought slow."""


def throughput(ledger: Ledger, tenant: str, model: str) -> Rates:
    now_us = ledger.clock()
    after = ledger.position_at(tenant, now_us - _WINDOW_S * SECOND_US)
    with ledger.database.read() as connection:
        parsed, committed, embedded, since_us = delays.activity(connection, tenant, model, after)
    published = Throughput(
        parsed_per_s=round(parsed / _WINDOW_S, 3),
        committed_per_s=round(committed / _WINDOW_S, 3),
        embedded_per_s=round(embedded / _WINDOW_S, 3),
        queries_per_s=answers.queries_per_s(ledger, tenant),
    )
    return Rates(published, _rate(embedded, since_us, now_us))


def progress(
    source: SourceStatus, scan: dict[str, Any] | None, now_us: int, rates: Rates, vectors_pending: int
) -> Progress | None:
    """`vectors_pending` is that of all the tenant's sources, which share the embedder."""
    if source.scanning and scan and (total := scan.get("total")):
        return _progress("reading", scan["done"], total, _rate(scan["done"], scan["listed_us"], now_us))
    if left := source.vectors_pending:
        share = rates.embedding_per_s * left / vectors_pending
        return _progress("embedding", max(source.passages - left, 0), max(source.passages, left), share)
    return _progress("listing", 0, None, 0) if source.scanning else None


def _rate(count: int, since_us: int | None, now_us: int) -> float:
    return count / max((now_us - since_us) / SECOND_US, 1) if since_us else 0


def _progress(stage: Literal["listing", "reading", "embedding"], done: int, total: int | None, rate: float) -> Progress:
    eta_s = round((total - done) / rate, 1) if rate and total else None
    return Progress(stage=stage, done=done, total=total, per_second=round(rate, 2) or None, eta_s=eta_s)
