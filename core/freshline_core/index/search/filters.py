"""Filters, compiled once and tested against each segment's versions. `api.filters` has checked their form."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow.compute as pc

from freshline.api.filters import BOUNDS, JOINS, listed, ordinal
from freshline_core.index.segments.fields import SCALES, Place, Texts, spelling
from freshline_core.index.segments.postings import Mask
from freshline_core.index.segments.segment import Versions

Test = Callable[[Versions], Mask]


def compile_filters(filters: Mapping[str, Any]) -> Test:
    return _all(
        [
            (_any if field == "$or" else _all)([*map(compile_filters, wanted)])
            if field in JOINS
            else _condition(field, wanted)
            for field, wanted in filters.items()
        ]
    )


def named_fields(filters: Mapping[str, Any]) -> Iterator[str]:
    for field, wanted in filters.items():
        yield from (name for each in wanted for name in named_fields(each)) if field in JOINS else [field]


def _all(tests: Sequence[Test]) -> Test:
    return lambda versions: reduce(operator.iand, (test(versions) for test in tests), np.ones(len(versions), bool))


def _any(tests: Sequence[Test]) -> Test:
    return lambda versions: reduce(operator.ior, (test(versions) for test in tests), np.zeros(len(versions), bool))


def _not(test: Test) -> Test:
    return lambda versions: ~test(versions)


def _condition(field: str, wanted: Any) -> Test:
    if not isinstance(wanted, Mapping):
        return _one_of(field, listed(wanted))
    tests = [_one_of(field, [value]) for value in wanted.get("all", ())]
    if bounds := {name: (SCALES[at[0]], at[1]) for name in BOUNDS if (at := ordinal(wanted.get(name)))}:
        tests.append(partial(_within, field, bounds))
    if "not" in wanted:
        tests.append(_not(_condition(field, wanted["not"])))
    if "exists" in wanted:
        exists = partial(_starting_with, field, "")
        tests.append(exists if wanted["exists"] else _not(exists))
    if "prefix" in wanted:  # The added letter keeps a space at its end, which says that a word ends there.
        tests.append(partial(_starting_with, field, spelling(field, wanted["prefix"] + "x")[:-1]))
    tests += (partial(_containing, field, spelling(field, text).split()) for text in listed(wanted.get("contains", [])))
    return _all(tests)


def _one_of(field: str, wanted: Sequence[Any]) -> Test:
    if not (texts := sorted({spelling(field, value) for value in wanted})):
        return _any([])
    as_arrow = Texts.of(texts).arrow

    def test(versions: Versions) -> Mask:
        values = versions.fields.between(field, texts[0], texts[-1])
        if len(texts) == 1:
            return _holding(versions, values)
        return _holding(versions, values, _as_mask(pc.is_in(versions.fields.texts.arrow[values], value_set=as_arrow)))

    return test


def _starting_with(field: str, prefix: str, versions: Versions) -> Mask:
    return _holding(versions, versions.fields.between(field, prefix, prefix, chars=len(prefix)))


def _containing(field: str, words: Sequence[str], versions: Versions) -> Mask:
    values = versions.fields.values(field)
    texts = versions.fields.texts.arrow[values]
    found = (_as_mask(pc.match_substring(texts, word, ignore_case=True)) for word in words)
    return _holding(versions, values, reduce(operator.iand, found, np.ones(len(texts), bool)))


def _as_mask(booleans: Any) -> Mask:
    return np.from_dlpack(booleans.cast("uint8")).view(bool)


def _within(field: str, bounds: Mapping[str, Place], versions: Versions) -> Mask:
    fields, scale = versions.fields, next(iter(bounds.values()))[0]
    lowest, beyond = (fields.ranks_at(field, (each,)).start for each in (scale, scale + 1))
    for name, place in bounds.items():
        at = fields.ranks_at(field, place)
        edge = at.start if name in ("gte", "lt") else at.stop
        lowest, beyond = (max(lowest, edge), beyond) if name in ("gte", "gt") else (lowest, min(beyond, edge))
    values = fields.values(field)
    return _holding(versions, values, (fields.ranks[values] >= lowest) & (fields.ranks[values] < beyond))


def _holding(versions: Versions, values: slice, chosen: Mask | None = None) -> Mask:
    mask, rows = np.zeros(len(versions), bool), versions.fields.holders(values)
    mask[rows if chosen is None else rows[versions.fields.beside_holders(values, chosen)]] = True
    return mask
