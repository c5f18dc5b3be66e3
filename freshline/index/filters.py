"""Metadata filters, compiled to labels and tested against a segment's versions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from freshline import labels
from freshline.errors import Invalid

if TYPE_CHECKING:  # The Gateway checks filters too, and has no use for FAISS or SciPy.
    from freshline.index.postings import Mask, Terms
    from freshline.index.segment import Versions

_COMPARISONS = {"gte": operator.ge, "gt": operator.gt, "lte": operator.le, "lt": operator.lt}


class Filter(NamedTuple):
    field: str
    values: Terms | None = None
    scale: int = 0
    bounds: tuple[tuple[Callable[[Any, float], Any], float], ...] = ()

    def matches(self, versions: Versions) -> Mask:
        if self.values is not None:
            return versions.labels.holding_any(self.values, len(versions))
        inside = versions.ordinal_field == np.uint64(self.scale)
        for compare, bound in self.bounds:
            inside &= compare(versions.ordinal_value, bound)
        mask = np.zeros(len(versions), bool)
        mask[versions.ordinal_row[inside]] = True
        return mask

    def applies(self, versions: Versions) -> Mask:
        """The versions that have the field at all."""
        return versions.labels.holding_any(np.array([labels.field_label(self.field)], np.uint64), len(versions))


def compile_filters(filters: Mapping[str, Any] | None) -> list[Filter]:
    return [_compile(field, wanted) for field, wanted in (filters or {}).items()]


def _compile(field: str, wanted: Any) -> Filter:
    if not isinstance(wanted, Mapping):
        values = wanted if isinstance(wanted, list) else [wanted]
        return Filter(field, np.array([labels.value_label(field, value) for value in values], np.uint64))
    places = {name: labels.ordinal(field, bound) for name, bound in wanted.items() if bound is not None}
    scales = {place and place[0] for place in places.values()}
    if len(scales) != 1 or not (scale := scales.pop()):
        raise Invalid(f"filters.{field}: a range needs bounds that are all numbers, or all ISO 8601 dates or times")
    return Filter(field, None, scale, tuple((_COMPARISONS[name], place[1]) for name, place in places.items() if place))
