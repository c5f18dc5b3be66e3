"""What is published: a manifest for each version of a shard, and a catalog of a tenant's shards."""

import base64
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, ConfigDict

from freshline_core.layout import SHARED, Shard, shards_of
from freshline_core.ledger.index import manifests
from freshline_core.ledger.index.rows import Extent
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sql.database import Connection
from freshline_core.storage import Blob, Store

FORMAT = 3
"""Of segment files and manifests. Those of another are not migrated but built again."""


class Stretch(NamedTuple):
    """The positions in (`after`, `through`]."""

    after: int
    through: int


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Ended(_Frozen):
    """The numbers of a file's rows that had ended when its manifest was published, as compressed gaps."""

    versions: str = ""
    passages: str = ""
    rows: int = 0

    def numbers(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        versions, passages = (
            np.frombuffer((text and zlib.decompress(base64.b64decode(text))) or b"", "<i8").cumsum()
            for text in (self.versions, self.passages)
        )
        return versions, passages

    def adding(self, versions: NDArray[np.int64], passages: NDArray[np.int64], rows: int) -> "Ended":
        packed = [
            base64.b64encode(zlib.compress(np.diff(np.union1d(*pair), prepend=0).astype("<i8").tobytes())).decode()
            for pair in zip(self.numbers(), (versions, passages), strict=True)
        ]
        return Ended(versions=packed[0], passages=packed[1], rows=self.rows + rows)


class SegmentFile(_Frozen):
    name: str
    stretch: Stretch
    versions: int
    passages: int
    vectors: int
    documents: tuple[int, int]
    """The lowest and the highest number among them."""
    sources: tuple[int, ...]
    size: int
    crc32: int
    ended: Ended = Ended()

    @property
    def rows(self) -> int:
        return self.versions + self.passages + self.vectors

    def is_in(self, stored: Mapping[str, Blob]) -> bool:
        return self.name in stored and stored[self.name].size == self.size

    def fetch(self, store: Store) -> bytes | None:
        """`None` if the file is missing or damaged."""
        data = store.get(self.name)
        return data if data is not None and (len(data), zlib.crc32(data)) == (self.size, self.crc32) else None


class Manifest(_Frozen):
    """One version of one shard. It stands until the shard's rows change."""

    version: int = 0
    position: int = 0
    files: tuple[SegmentFile, ...] = ()


class Layout(_Frozen):
    apart: Annotated[dict[str, tuple[int, int]], AfterValidator(lambda apart: dict(sorted(apart.items())))] = {}
    """For each source that has shards of its own: its number, and how many."""
    sources: int = 0
    """Every source had a lower number than this."""

    @classmethod
    def wanted(cls, connection: Connection, tenant: str) -> "Layout":
        sources = manifests.shard_counts(connection, tenant)
        apart = {name: (number, count) for name, number, count in sources if count}
        return cls(apart=apart, sources=max((number + 1 for _, number, _ in sources), default=0))

    @property
    def shards(self) -> list[Shard]:
        return [SHARED, *(shard for name, (_, count) in self.apart.items() for shard in shards_of(name, count))]

    def extent(self, shard: Shard, stretch: Stretch, alive_at: int) -> Extent:
        """For a stretch that had passed when the layout was made."""
        if shard.source:
            sources = [self.apart[shard.source][0]]
        else:
            sources = sorted(set(range(self.sources)) - {number for number, _ in self.apart.values()})
        return Extent(*stretch, alive_at, sources=sources if self.apart else None, part=shard.part, parts=shard.parts)

    def places(self, sources: NDArray[Any], slots: NDArray[Any]) -> NDArray[np.int64]:
        """For each row, the place of its shard in `shards`."""
        places, first = np.zeros(len(sources), np.int64), 1
        for number, count in self.apart.values():
            mine = sources == number
            places[mine] = first + slots[mine] % count
            first += count
        return places


class Catalog(_Frozen):
    """A tenant's shards, each up to date with the ledger through `position`. Readers take the rest from its tail.

    They go by this layout, not by the sources' policies, so a new layout counts only once its shards are built.
    """

    version: int = 0
    time_us: int = 0
    model: str = ""
    position: int = 0
    erased_through: int = 0
    """No file holds a document that was erased by this position."""
    layout: Layout = Layout()
    manifests: dict[str, Manifest] = {}

    @cached_property
    def shards(self) -> dict[Shard, Manifest]:
        return {shard: self.manifests.get(str(shard), Manifest()) for shard in self.layout.shards}

    @cached_property
    def passages(self) -> int:
        return sum(file.passages for file in self.files)

    @property
    def files(self) -> list[SegmentFile]:
        return [file for manifest in self.manifests.values() for file in manifest.files]


def segment_folder(tenant: str) -> str:
    return f"segments/{tenant.encode().hex() if tenant != tenant.lower() else tenant}"  # A disk may ignore case.


def read_catalog(connection: Connection, tenant: str) -> Catalog:
    """An empty one in place of one that is of another format or not whole, so that the index is built again."""
    rows = manifests.read(connection, tenant)
    if (root := rows.pop(manifests.CATALOG, None)) is None:
        return Catalog()
    with suppress(LookupError, TypeError, ValueError):
        shards = {name: Manifest(version=row.version, **row.body) for name, row in rows.items()}
        catalog = Catalog(version=root.version, time_us=root.time_us, model=root.model, manifests=shards, **root.body)
        if root.body["format"] == FORMAT and shards.keys() == {*map(str, catalog.shards)}:
            return catalog
    return Catalog(version=root.version)


def get_catalog(ledger: Ledger, tenant: str) -> Catalog:
    with ledger.database.read() as connection:
        return read_catalog(connection, tenant)


def publish(ledger: Ledger, tenant: str, before: Catalog, catalog: Catalog) -> bool:
    """Replaces `before` and no other. Returns false, and does nothing, after an erasure that `catalog` has missed."""
    changed = {
        name: (manifest.version, manifest.model_dump(mode="json", exclude={"version"}))
        for name, manifest in catalog.manifests.items()
        if manifest != before.manifests.get(name)
    }
    body = catalog.model_dump(mode="json", include={"position", "erased_through", "layout"})
    changed[manifests.CATALOG] = (before.version + 1, body | {"format": FORMAT})
    return manifests.replace(ledger, tenant, catalog.model, changed, catalog.manifests, catalog.erased_through)
