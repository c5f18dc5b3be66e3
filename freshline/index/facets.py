"""How many documents hold each value of a field."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from freshline.api.search import MAX_FACET_VALUES, FacetValue
from freshline.index.fields import TEXT, Fields, Texts
from freshline.index.postings import Ints, Mask


class Tally(NamedTuple):
    """In Arrow's strings, since a field may have as many values as there are documents."""

    texts: Any
    kinds: NDArray[np.uint8]
    counts: Ints

    @classmethod
    def of(cls, fields: Fields, field: str, among: Mask) -> "Tally":
        values = fields.values(field)
        starts = fields.starts[values.start : values.stop + 1]
        counts = np.diff(starts)
        if len(counts) and not among.all():
            held = among.take(fields.holders(values)).view(np.uint8)
            counts = np.add.reduceat(held, starts[:-1] - starts[0], dtype=np.int32).astype(np.int64)
        used = np.flatnonzero(counts)
        texts = fields.texts.arrow[values].take(_as_arrow(used))
        return cls(texts, fields.kinds[values][used], counts[used])

    @classmethod
    def gathered(cls, parts: Sequence["Tally"]) -> "Tally":
        """One entry for each text. It is a number or a boolean if any of the documents gave it as one."""
        texts, kinds, counts = zip(
            cls(Texts.of([]).arrow, np.zeros(0, np.uint8), np.zeros(0, np.int64)), *parts, strict=True
        )
        distinct = pc.dictionary_encode(pa.concat_arrays(texts))
        places, size = _as_numpy(distinct.indices), len(distinct.dictionary)
        kind = np.zeros(size, np.uint8)
        np.maximum.at(kind, places, np.concatenate(kinds))
        return cls(distinct.dictionary, kind, np.bincount(places, np.concatenate(counts), size).astype(np.int64))

    def most_frequent(self) -> list[FacetValue]:
        """Equally frequent ones go by their text."""
        if not len(self.counts):
            return []
        table = pa.Table.from_arrays([_as_arrow(self.counts), self.texts], ["count", "text"])
        best = pc.select_k_unstable(table, MAX_FACET_VALUES, [("count", "descending"), ("text", "ascending")])
        places = _as_numpy(best)
        found = zip(self.texts.take(best).to_pylist(), self.kinds[places], self.counts[places].tolist(), strict=True)
        return [
            FacetValue(value=text if kind == TEXT else orjson.loads(text), count=count) for text, kind, count in found
        ]


def _as_arrow(numbers: Ints) -> Any:
    """Arrow's usual conversions, in both directions, import pandas."""
    return pa.Array.from_buffers(pa.int64(), len(numbers), [None, pa.py_buffer(numbers)])


def _as_numpy(numbers: Any) -> NDArray[Any]:
    return np.from_dlpack(numbers)
