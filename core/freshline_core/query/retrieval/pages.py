"""A page of a listing, and the cursor to the next."""

from freshline.errors import Invalid
from freshline_core.index.replicas.gather import ScatterGather
from freshline_core.index.search.listing import Browse
from freshline_core.index.search.sorting import Key, Sorter
from freshline_core.index.segments.reader import read_numbered
from freshline_core.ledger.ledger import Ledger
from freshline_core.query.messages import Query, Retrieval
from freshline_core.query.retrieval.fetching import Fetcher


def list_page(ledger: Ledger, query: Query, corpus: ScatterGather, found: Retrieval) -> None:
    """Each document is shown by its first passage."""
    after = _key_at_cursor(ledger, query)
    page = corpus.page(
        Browse(query.k + 1, query.sort, after, query.count, query.facets, query.max_staleness_s, query.group_by)
    )
    wanted, listed = page.listed[: query.k], []
    hits = Fetcher(ledger, query, found).hits([(each.lead, each.version) for each in wanted])
    for each, hit in zip(wanted, hits, strict=False):
        listed.append(each)
        found.hits += [hit] if hit else []
    found.fused = [1.0] * len(found.hits)
    if len(page.listed) > len(listed):
        found.next_cursor = _cursor_after(
            ledger, query.tenant, found.hits[-1].version if found.hits else listed[-1].version
        )
    if query.count:
        found.total = page.total
    if query.facets:
        found.facets = {field: tally.most_frequent() for field, tally in page.tallies.items()}


def _cursor_after(ledger: Ledger, tenant: str, version: int) -> str:
    """It names a version, so it holds however that document changes. It is sealed, since the number would tell how
    much else has been written."""
    tag = ledger.opaque("cursor", tenant, str(version))[:16]
    return f"{tag}{version ^ _pad(ledger, tag):016x}"


def _key_at_cursor(ledger: Ledger, query: Query) -> Key | None:
    if query.cursor is None:
        return None
    version = int(query.cursor[16:], 16) ^ _pad(ledger, query.cursor[:16])
    if query.cursor == _cursor_after(ledger, query.tenant, version):
        with ledger.database.read() as connection:
            if len(found := read_numbered(connection, query.tenant, [version])):
                return Sorter(found, query.sort).key(0)
    raise Invalid("cursor: it is not known any more; start the listing again")


def _pad(ledger: Ledger, tag: str) -> int:
    return int(ledger.opaque("cursor pad", tag)[:16], 16)
