"""Removes what is past its retention period. Events, tombstones and current content are kept for good."""

from freshline_core.clock import SECOND_US
from freshline_core.config import RetentionConfig
from freshline_core.embedding.choice import get_choice
from freshline_core.index.publishing.compaction import compact
from freshline_core.ledger.answers import log
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.passages import vectors
from freshline_core.ledger.removal import expiry
from freshline_core.ledger.removal.steady_time import steady_now
from freshline_core.ledger.writes import arrivals, ownership
from freshline_core.storage import Store

RECEIPT_PERIOD_S = 86_400
EXPIRED_TOKEN_PERIOD_S = 30 * 86_400
_LONGEST_STEP_S, _SLACK_S = 3_600, 180
_STEP_POSITIONS = 5_000
"""Each transaction covers this many, so that writers are never held up for long."""


def expire(ledger: Ledger, store: Store, retention: RetentionConfig, tenant: str) -> None:
    # It runs at least twice in the shortest period, and each hour.
    step_s = min([_LONGEST_STEP_S, *filter(None, dict(retention).values())]) + _SLACK_S
    now_us = steady_now(ledger, int(step_s * SECOND_US))

    def ago(period_s: float) -> int:
        return now_us - int(period_s * SECOND_US)

    if retention.payloads:
        through = ledger.position_at(tenant, ago(retention.payloads))
        with ledger.writing(tenant) as transaction:
            expiry.delete_payloads(transaction, through)
    if retention.old_text:
        _expire_text(ledger, store, tenant, ago(retention.old_text))
    if retention.answers:
        log.expire(ledger, tenant, ago(retention.answers))
    ownership.expire_receipts(ledger, tenant, ago(RECEIPT_PERIOD_S))
    arrivals.expire(ledger, tenant, ago(RECEIPT_PERIOD_S))
    expiry.delete_tokens(ledger, tenant, ago(EXPIRED_TOKEN_PERIOD_S))


def _expire_text(ledger: Ledger, store: Store, tenant: str, before_us: int) -> None:
    horizon, choice = ledger.position_at(tenant, before_us), get_choice(ledger)
    if unused := {model for model, until_us in choice.earlier if until_us < before_us} - set(choice.models):
        with ledger.writing(tenant) as transaction:
            vectors.drop_models(transaction, unused)
    if expiry.first_end(ledger, tenant, horizon) is not None:
        compact(ledger, store, tenant)  # A segment learns that a row has ended from the row itself.
    while (first := expiry.first_end(ledger, tenant, horizon)) is not None:
        with ledger.writing(tenant) as transaction:
            expiry.delete_ended(transaction, min(first + _STEP_POSITIONS, horizon))
