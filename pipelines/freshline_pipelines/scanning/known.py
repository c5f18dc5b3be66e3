"""What the ledger holds of a source, as connectors see it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from freshline_core.freshness import scans
from freshline_core.ledger.documents import current
from freshline_core.ledger.ledger import Ledger
from freshline_core.shards.changes import Change, Sighting
from freshline_pipelines.connectors.contract import Allow, Known


class KnownDocuments(Mapping[str, Known]):
    """The source's documents by id, read when first needed."""

    def __init__(self, load: Callable[[], Sequence[current.LiveDocument]]) -> None:
        self._load = load

    @classmethod
    def of(cls, ledger: Ledger, tenant: str, source: str) -> Self:
        return cls(lambda: scans.live_documents(ledger, tenant, source))

    @cached_property
    def all(self) -> dict[str, Known]:
        return {
            row.id: Known(
                row.id, row.locator or row.id, row.fingerprint or "", _as_allow(row.allow), row.doubt, row.doubted_by
            )
            for row in self._load()
        }

    def __getitem__(self, id: str) -> Known:
        return self.all[id]

    def __iter__(self) -> Iterator[str]:
        return iter(self.all)

    def __len__(self) -> int:
        return len(self.all)

    def values(self) -> Any:
        return self.all.values()

    def items(self) -> Any:
        return self.all.items()


def _as_allow(principals: Sequence[str] | None) -> Allow:
    return None if principals is None else tuple(principals)


def access_change(
    document: Known, allow: Allow, generation: int, now_us: int, confirmed_us: int, *, is_final: bool = False
) -> Change:
    """Without reading the document. Unless `is_final`, it gets a fingerprint that no listing has, to be read next."""
    fingerprint = document.fingerprint if is_final else document.fingerprint and f"{document.fingerprint}?"
    sighting = Sighting(confirmed_us, document.locator, fingerprint)
    return Change("access", document.id, now_us, generation, allow=allow, sighting=sighting)
