"""What a ledger must no longer assume once it has been restored from a backup."""

import secrets

from freshline.ledger.ledger import Ledger


def begin_anew(ledger: Ledger) -> None:
    """Its positions no longer mean what they did in the ledger that went on from the backup."""
    ledger.id = secrets.token_hex(8)
    ledger.put_setting("ledger_id", ledger.id)
    for tenant in ledger.tips():
        with ledger.writing(tenant) as transaction:
            transaction.append("restored", ledger_id=ledger.id)
