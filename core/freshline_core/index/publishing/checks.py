"""Whether segment files say what the ledger says."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from freshline_core.index.segments import files
from freshline_core.index.segments.manifest import Catalog, SegmentFile, Stretch, get_catalog
from freshline_core.index.segments.reader import SegmentReader
from freshline_core.layout import Shard
from freshline_core.ledger.index import manifests
from freshline_core.ledger.ledger import Ledger, read_tip
from freshline_core.storage import Store


def check_segments(ledger: Ledger, store: Store, tenant: str) -> Iterator[str]:
    """Builds each file's live rows again and compares them. Yields what is wrong, with its remedy."""
    catalog = get_catalog(ledger, tenant)
    found: list[tuple[SegmentFile | None, str]] = []
    for shard, manifest in catalog.shards.items():
        after = 0
        for file in manifest.files:
            if (data := file.fetch(store)) is None:
                found.append((file, f"{file.name}, from position {file.stretch.after + 1}, is missing or damaged"))
            elif not _agrees(ledger, tenant, catalog, shard, Stretch(after, file.stretch.through), file, data):
                found.append((file, f"{file.name} does not hold what the ledger does"))
            after = file.stretch.through
        if not _agrees(ledger, tenant, catalog, shard, Stretch(after, catalog.position), None, b""):
            found.append((None, f"shard {shard} of tenant {tenant} lacks rows from position {after + 1} on"))
    now = get_catalog(ledger, tenant)  # A compaction may have replaced a file meanwhile.
    yield from (f"{fault}; run `freshline rebuild`" for file, fault in found if file is None or file in now.files)


def _agrees(
    ledger: Ledger, tenant: str, catalog: Catalog, shard: Shard, stretch: Stretch, file: SegmentFile | None, data: bytes
) -> bool:
    with ledger.database.snapshot() as connection:
        head = read_tip(connection, tenant).position
        expected = SegmentReader(connection, tenant, catalog.model, catalog.layout).segment(shard, stretch, head)
        changes = manifests.changes(connection, tenant, catalog.position, head, catalog.erased_through)
    if file is None:
        return not expected.size
    try:
        held = files.decode(data, shard, file).ending(*file.ended.numbers())
        arrays = files.arrays(held.ending(changes.versions, changes.passages).erasing(changes.erased).purged())
    except (pa.ArrowException, LookupError, ValueError):
        return False
    # The codes are trained on a sample, and only nominate: the vectors decide.
    return all(
        np.array_equal(arrays[name], array) for name, array in files.arrays(expected).items() if "codes" not in name
    )
