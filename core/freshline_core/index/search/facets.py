"""How many documents hold each value of a field."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from freshline.api.search import MAX_FACET_VALUES, FacetValue
from freshline_core.index.segments.fields import TEXT, Fields, Place, place_of
from freshline_core.index.segments.postings import Ints, Mask


class _Part(NamedTuple):
    """Of one segment. In Arrow's strings, since a field may have as many values as there are documents."""

    field: str
    texts: Any
    kinds: NDArray[np.uint8]
    ranks: NDArray[np.int32]
    counts: Ints

    def in_order(self, chosen: Mask, numbers: Ints) -> Iterator[tuple[Place, str, int]]:
        """The chosen values, each with its entry in `numbers`."""
        entries = np.flatnonzero(chosen)
        for entry in entries[self.ranks[entries].argsort(kind="stable")]:
            text = self.texts[entry].as_py()
            yield place_of(self.field, text, self.kinds[entry]), text, int(numbers[entry])


class FacetCounts(NamedTuple):
    parts: list[_Part]

    @classmethod
    def of(cls, fields: Fields, field: str, among: Mask) -> "FacetCounts":
        values = fields.values(field)
        starts = fields.starts[values.start : values.stop + 1]
        counts = np.diff(starts)
        if len(counts) and not among.all():
            held = among.take(fields.holders(values)).view(np.uint8)
            counts = np.add.reduceat(held, starts[:-1] - starts[0], dtype=np.int32).astype(np.int64)
        if not len(used := np.flatnonzero(counts)):
            return cls([])
        texts = fields.texts.arrow[values].take(_as_arrow(used))
        return cls([_Part(field, texts, fields.kinds[values][used], fields.ranks[values][used], counts[used])])

    @classmethod
    def gathered(cls, tallies: Sequence["FacetCounts"]) -> "FacetCounts":
        return cls([part for tally in tallies for part in tally.parts])

    def most_frequent(self) -> list[FacetValue]:
        """Equally frequent ones go as they sort. A value is a number or a boolean if any document gave it as one."""
        if not self.parts:
            return []
        _, texts, given_as, _, held = zip(*self.parts, strict=True)
        distinct = pc.dictionary_encode(pa.concat_arrays(texts))
        numbers, size = _as_numpy(distinct.indices), len(distinct.dictionary)
        kinds, counts = np.zeros(size, np.uint8), np.bincount(numbers, np.concatenate(held), size).astype(np.int64)
        np.maximum.at(kinds, numbers, np.concatenate(given_as))
        least = np.sort(counts)[-MAX_FACET_VALUES:][0]
        by_part = list(zip(self.parts, np.split(numbers, np.cumsum([*map(len, held)])[:-1]), strict=True))

        def first(chosen: Mask) -> Iterator[tuple[str, int]]:
            merged = heapq.merge(*(part.in_order(chosen[own], own) for part, own in by_part))
            return (value for value, _ in groupby(merged, lambda entry: entry[1:]))

        best = dict(first(counts > least))
        best.update(islice(first(counts == least), MAX_FACET_VALUES - len(best)))
        return [
            FacetValue(value=text if kinds[number] == TEXT else orjson.loads(text), count=int(counts[number]))
            for text, number in sorted(best.items(), key=lambda pair: -counts[pair[1]])
        ]


def _as_arrow(numbers: Ints) -> Any:
    """Arrow's usual conversions, in both directions, import pandas."""
    return pa.Array.from_buffers(pa.int64(), len(numbers), [None, pa.py_buffer(numbers)])


def _as_numpy(numbers: Any) -> NDArray[Any]:
    return np.from_dlpack(numbers)
