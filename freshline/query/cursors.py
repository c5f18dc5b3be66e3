"""A listing's cursor names the version with which its page ended, so it holds however that document changes.

It is sealed, since a version's number would tell how much else has been written.
"""

from freshline.errors import Invalid
from freshline.index.reader import read_version
from freshline.index.sorting import Key, Sorter
from freshline.ledger.ledger import Ledger
from freshline.query.messages import Query


def cursor_after(ledger: Ledger, tenant: str, version: int) -> str:
    tag = ledger.opaque("cursor", tenant, str(version))[:16]
    return f"{tag}{version ^ _pad(ledger, tag):016x}"


def key_at_cursor(ledger: Ledger, query: Query) -> Key | None:
    if query.cursor is None:
        return None
    version = int(query.cursor[16:], 16) ^ _pad(ledger, query.cursor[:16])
    if query.cursor == cursor_after(ledger, query.tenant, version):
        with ledger.database.read() as connection:
            if len(found := read_version(connection, query.tenant, version)):
                return Sorter(found, query.sort).key(0)
    raise Invalid("cursor: it is not known any more; start the listing again")


def _pad(ledger: Ledger, tag: str) -> int:
    return int(ledger.opaque("cursor pad", tag)[:16], 16)
