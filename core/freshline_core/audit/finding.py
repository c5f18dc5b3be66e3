"""Finding a document by its id, its path or its title. Names are sealed, so words take a pass over them all."""

from collections.abc import Collection
from unicodedata import normalize

from freshline.api.audit import KnownDocument, KnownDocuments
from freshline.errors import NotFound
from freshline_core.clock import SECOND_US
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import source_rows
from freshline_core.ledger.versions import directory
from freshline_core.ledger.versions.directory import Entry

_AT_ONCE = 1_000
_PATIENCE_US = 3 * SECOND_US
_STATES = {"failed": "quarantined", "absent": "deleted"}


def find_documents(
    ledger: Ledger,
    tenant: str,
    words: str,
    sources: Collection[str] | None,
    cursor: str | None = None,
    limit: int = 50,
    named: bool = False,
) -> KnownDocuments:
    """Those whose id or path is just `words` come first, beside the `limit`. `named` sources must exist."""
    names = [row.name for row in source_rows(ledger, tenant) if sources is None or row.name in sources]
    if named and (unknown := set(sources or ()).difference(names)):
        raise NotFound(f"source: there is no source {min(unknown)!r}")
    wanted, give_up_us, found = _folded(words).split(), ledger.clock() + _PATIENCE_US, list[Entry]()
    with ledger.database.read() as connection:
        exact = directory.named(ledger, connection, tenant, names, words)
        key: str | None = cursor or ""
        while key is not None and len(found) <= limit and (ledger.clock() < give_up_us or key == (cursor or "")):
            page = directory.following(connection, tenant, names, key, _AT_ONCE)
            found += (each for each in page if _has(each, wanted) and each not in exact)
            key = page[-1].key if len(page) == _AT_ONCE else None
    shown = sorted(found[:limit], key=lambda each: (each.source, each.path or each.id))
    return KnownDocuments(
        documents=[*map(as_known, shown if cursor else [*exact, *shown])],
        next_cursor=found[limit - 1].key if len(found) > limit else key,
    )


def as_known(entry: Entry) -> KnownDocument:
    return KnownDocument.model_validate(entry._asdict() | {"state": _STATES.get(entry.state, entry.state)})


def _has(entry: Entry, words: list[str]) -> bool:
    names = _folded(f"{entry.id} {entry.path or ''} {entry.title or ''}")
    return all(word in names for word in words)


def _folded(text: str) -> str:
    return normalize("NFKC", text).casefold()
