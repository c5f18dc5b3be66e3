"""What a ledger must no longer assume once it has been restored from a backup."""

import secrets

from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import Policy, change_source, source_rows
from freshline_core.ledger.writes import arrivals


def begin_anew(ledger: Ledger) -> None:
    """Its positions no longer mean what they did in the ledger that went on from the backup."""
    ledger.id = secrets.token_hex(8)
    ledger.put_setting("ledger_id", ledger.id)
    for tenant in ledger.tips():
        with ledger.writing(tenant) as transaction:
            transaction.append("restored", ledger_id=ledger.id)
    arrivals.recount(ledger)
    for row in source_rows(ledger):
        if row.policy["kind"] != "push":
            change_source(ledger, row.tenant, row.name, _restored)


def _restored(policy: Policy | None) -> Policy:
    """Access may have been taken away since the backup, which only a scan can tell."""
    assert policy
    return policy.model_copy(update={"restored": True})
