"""The order of a listing: numbers, then times, then texts alphabetically; what has no value last, either way.

Within a segment it is worked out on integer places. Between segments it is worked out on the values themselves.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from freshline_core.index.segments.fields import SCALES, Fields, Place
from freshline_core.index.segments.postings import Ints, Mask
from freshline_core.index.segments.segment import Versions

Keyed = TypeVar("Keyed", bound=tuple[Any, ...])

_MISSING = np.iinfo(np.int32).max
_KEPT_ORDERS = 8


class Key(NamedTuple):
    """Where a document stands. Those with equal values go by their first arrival."""

    values: tuple[Place, ...]
    document: int


class _Order:
    """One field in one direction. A list counts by the entry that comes first."""

    def __init__(self, fields: Fields, size: int, by: str) -> None:
        self._fields, self._field, self._sign = fields, by.removeprefix("-"), -1 if by.startswith("-") else 1
        values = fields.values(self._field)
        by_value = self._sign * (2 * fields.ranks[values] + 1)  # Odd, which leaves room for values that are not here.
        self.places = np.full(size, _MISSING, np.int32)
        np.minimum.at(self.places, fields.holders(values), fields.beside_holders(values, by_value))

    def value_of(self, row: int) -> Place:
        place = int(self.places[row])
        return () if place == _MISSING else self._fields.place_at(self._field, abs(place) // 2)

    def place_of(self, value: Place) -> int:
        if not value:
            return _MISSING
        ranks = self._fields.ranks_at(self._field, value)
        return self._sign * (2 * ranks.start + len(ranks))


class Sorter:
    """For the rows of one segment."""

    def __init__(self, versions: Versions, sort: Sequence[str]) -> None:
        kept = versions.fields.orders
        self._orders: list[_Order] = [kept.get(by) or _Order(versions.fields, len(versions), by) for by in sort]
        if len(kept) > _KEPT_ORDERS:
            kept.clear()
        kept.update(zip(sort, self._orders, strict=True))
        self._documents = versions.document
        self._columns: list[NDArray[Any]] = [*(order.places for order in self._orders), versions.document]

    def key(self, row: int) -> Key:
        return Key(tuple(order.value_of(row) for order in self._orders), int(self._documents[row]))

    def after(self, key: Key) -> Mask:
        later: Mask = self._documents > key.document
        for order, value in zip(reversed(self._orders), reversed(key.values), strict=True):
            place = order.place_of(value)
            later = (order.places > place) | ((order.places == place) & later)
        return later

    def first(self, rows: Ints, count: int) -> Ints:
        """The first `count` of the rows, in no order. Each key decides only among those that are still tied."""
        chosen = []
        for column in self._columns:
            if len(rows) <= count:
                break
            places = column.take(rows)
            last = np.partition(places, count - 1)[count - 1]
            chosen.append(rows[places < last])
            rows, count = rows[places == last], count - len(chosen[-1])
        return np.concatenate([*chosen, rows])

    def in_order(self, rows: Ints) -> Ints:
        return rows[np.lexsort([column.take(rows) for column in reversed(self._columns)])]


def in_order(entries: Iterable[Keyed], sort: Sequence[str]) -> list[Keyed]:
    """Each entry begins with its key."""
    ordered = sorted(entries, key=lambda entry: entry[0].document)
    for place, by in reversed(list(enumerate(sort))):
        is_descending = by.startswith("-")
        missing = () if is_descending else (len(SCALES),)
        ordered.sort(key=lambda entry: entry[0].values[place] or missing, reverse=is_descending)
    return ordered
