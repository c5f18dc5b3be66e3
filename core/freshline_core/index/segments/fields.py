"""The fields of a segment's documents: for each, its values in the order of their text, and who holds each value."""

import math
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from freshline.api.filters import ordinal
from freshline_core.index.segments.alphabet import alphabetical
from freshline_core.index.segments.postings import Ints, Mask, renumbered, starts_of, thinned

# How a value was given. A field that is null or an empty list has the one value `NULL`, which matches nothing.
NULL, TEXT, BOOLEAN, NUMBER = range(4)
SCALES = {"number": 0, "time": 1, "text": 2}
"""What a value is compared as, in the order of sorting."""
Place = tuple[Any, ...]
"""Where a value stands in ranges and sorting: its scale, and where on that. Empty for no value."""

_ALWAYS_TEXT = ("$id", "$path", "$title", "$type")


def spelling(field: str, value: object) -> str:
    """A number and its plain spelling are one value, since tables and APIs disagree on which they give.

    So are texts that look the same, as with a no-break space; but two ids that differ are two documents.
    """
    if isinstance(value, str):
        return value if field == "$id" else " ".join(unicodedata.normalize("NFC", value).split())
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).lower()


@dataclass(frozen=True)
class Texts:
    """A list of strings, as Arrow lays one out."""

    data: NDArray[np.uint8]
    starts: Ints

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        encoded = [text.encode(errors="replace") for text in texts]
        return cls(np.frombuffer(b"".join(encoded), np.uint8), starts_of([*map(len, encoded)]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, place: int) -> str:
        return self.data[self.starts[place] : self.starts[place + 1]].tobytes().decode()

    def only(self, kept: Mask) -> "Texts":
        sizes = np.diff(self.starts)
        return Texts(self.data[np.repeat(kept, sizes)], starts_of(sizes[kept]))

    @cached_property
    def arrow(self) -> Any:
        return pa.LargeStringArray.from_buffers(len(self), pa.py_buffer(self.starts), pa.py_buffer(self.data))


@dataclass(frozen=True)
class Fields:
    """Values are numbered through all the fields, so a field's values, and their holders, each lie side by side."""

    names: Texts
    first_values: Ints
    texts: Texts
    kinds: NDArray[np.uint8]
    ranks: NDArray[np.int32]
    """The values' places, numbered in their order without a gap, one field after another."""
    starts: Ints
    rows: NDArray[np.int32]

    @classmethod
    def build(cls, documents: Sequence[Mapping[str, Any]]) -> Self:
        holders: dict[str, dict[tuple[str, int], list[int]]] = defaultdict(lambda: defaultdict(list))
        for row, document in enumerate(documents):
            for field, value in _leaves(document, ""):
                rows = holders[field][("", NULL) if value is None else (spelling(field, value), _kind(value))]
                if not rows or rows[-1] != row:
                    rows.append(row)
        names = sorted(holders)
        values = [(name, *value) for name in names for value in sorted(holders[name])]
        lists = [holders[name][text, kind] for name, text, kind in values]
        ranks: list[int] = []
        count = 0
        for name, own in groupby(values, itemgetter(0)):
            places = [place_of(name, text, kind) for _, text, kind in own]
            numbers = {place: rank for rank, place in enumerate(sorted(dict.fromkeys(places)), count)}
            ranks += map(numbers.__getitem__, places)
            count += len(numbers)
        return cls(
            Texts.of(names),
            starts_of([len(holders[name]) for name in names]),
            Texts.of(text for _, text, _ in values),
            np.array([kind for _, _, kind in values], np.uint8),
            np.array(ranks, np.int32),
            starts_of([*map(len, lists)]),
            np.fromiter(chain.from_iterable(lists), np.int32),
        )

    def only(self, kept: Mask) -> "Fields":
        """With no trace of the other rows."""
        entries = kept[self.rows]
        values, starts = thinned(self.starts, entries)
        names, first_values = thinned(self.first_values, values)
        ranks = np.unique(self.ranks[values], return_inverse=True)[1].astype(np.int32)
        described = self.texts.only(values), self.kinds[values], ranks
        return Fields(self.names.only(names), first_values, *described, starts, renumbered(self.rows[entries], kept))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {self.names[number]: number for number in range(len(self.names))}

    @cached_property
    def _by_rank(self) -> NDArray[np.int32]:
        """A value of each rank."""
        numbers = np.zeros(len(self.ranks), np.int32)
        numbers[self.ranks] = np.arange(len(self.ranks))
        return numbers

    @cached_property
    def orders(self) -> dict[str, Any]:
        """Where `sorting` keeps what it has worked out."""
        return {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def values(self, field: str, *, with_null: bool = False) -> slice:
        if (number := self._numbers.get(field)) is None:
            return slice(0, 0)
        first, end = self.first_values[number : number + 2].tolist()
        return slice(first + int(self.kinds[first] == NULL and not with_null), end)

    def between(self, field: str, lowest: str, highest: str, *, chars: int | None = None) -> slice:
        """The field's values whose text, or its first `chars`, lies between the two."""
        values = self.values(field)
        first = bisect_left(self.texts, lowest, values.start, values.stop)
        return slice(first, bisect_right(self.texts, highest, first, values.stop, key=lambda text: text[:chars]))

    def place_at(self, field: str, rank: int) -> Place:
        number = self._by_rank[rank]
        return place_of(field, self.texts[number], int(self.kinds[number]))

    def ranks_at(self, field: str, place: Place) -> range:
        """The one rank that the place has among the field's values; or none, starting where it would be."""
        if not len(own := self.ranks[self.values(field)]):
            return range(0)
        at, end = partial(self.place_at, field), int(own.max()) + 1
        rank = bisect_left(range(end), place, int(own.min()), key=at)
        return range(rank, rank + (rank < end and at(rank) == place))

    def holders(self, values: slice) -> NDArray[np.int32]:
        """The rows that hold the first value, then those that hold the second, and so on."""
        return self.rows[self.starts[values.start] : self.starts[values.stop]]

    def beside_holders(self, values: slice, by_value: NDArray[Any]) -> NDArray[Any]:
        """Each value's entry, once for each of its holders."""
        return np.repeat(by_value, np.diff(self.starts[values.start : values.stop + 1]))

    def held_by(self, field: str, among: Mask) -> dict[int, list[str]]:
        """The texts of the field's values, for those of the rows that have any."""
        values, found = self.values(field), defaultdict(list)
        entries = np.flatnonzero(among.take(self.holders(values))) + self.starts[values.start]
        numbers = self.starts.searchsorted(entries, side="right") - 1
        for row, number in zip(self.rows[entries].tolist(), numbers.tolist(), strict=True):
            found[row].append(self.texts[number])
        return found


def _kind(value: object) -> int:
    return TEXT if isinstance(value, str) else BOOLEAN if isinstance(value, bool) else NUMBER


def place_of(field: str, text: str, kind: int) -> Place:
    if kind == NULL:
        return ()
    if kind == NUMBER:
        return SCALES["number"], Decimal(text)
    found = field not in _ALWAYS_TEXT and ordinal(text)
    return (SCALES[found[0]], found[1]) if found else (SCALES["text"], *alphabetical(text))


def _leaves(fields: Mapping[str, Any], within: str) -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        waiting = [value]
        while waiting:
            value = waiting.pop()
            if isinstance(value, dict):
                yield from _leaves(value, f"{within}{name}.")
            elif isinstance(value, list):
                waiting += value or [None]
            else:
                yield f"{within}{name}", None if isinstance(value, float) and not math.isfinite(value) else value
