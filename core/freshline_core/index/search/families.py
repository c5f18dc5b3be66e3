"""Finding the documents that may be editions of others, among those that the caller may see and that are valid."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from freshline_core.editions.keys import MARKED, RELEASE, RELEASE_BITS, most_kin
from freshline_core.index.search.eligibility import Eligible, Judged
from freshline_core.index.segments.postings import Hashes, Ints, locate


class Relative(NamedTuple):
    key: int
    version: int
    is_eligible: bool
    is_marked: bool


def keys_of(eligible: Eligible, documents: Ints) -> list[int]:
    found = (judged.versions.kin.terms_of(rows) for judged, _, rows in eligible.versions_of(documents))
    return [key for keys in found for key in keys.tolist() if key != MARKED]


def marked(eligible: Eligible, keys: Collection[int]) -> list[int]:
    """Those that a marked document may have. It is a quick first look, which heeds no mask."""
    names = np.array([*keys], np.uint64)
    return [key for each in eligible.judged for key in names[locate(each.versions.marked_keys, names)[0]].tolist()]


def relatives(eligible: Eligible, keys: Collection[int]) -> list[Relative]:
    """Under each key, up to one more than it may have. Under a manual's, one page of each of its releases."""
    names = np.array([key for key in keys if not key & RELEASE], np.uint64)
    manuals = [key for key in keys if key & RELEASE]
    return [each for judged in eligible.judged for each in _in_segment(judged, names, manuals)]


def _in_segment(judged: Judged, names: Hashes, manuals: list[int]) -> Iterator[Relative]:
    versions, _, eligible, valid = judged
    kin = versions.kin
    found, columns = locate(kin.terms, names)
    sought = list(zip(names[found].tolist(), columns.tolist(), strict=True))
    for manual in manuals:
        first, end = kin.terms.searchsorted(np.array([manual, manual | 2**RELEASE_BITS - 1], np.uint64)).tolist()
        sought += [(manual, column) for column in range(first, end) if kin.terms[column] & RELEASE]
    for key, column in sought:
        rows = kin.rows[kin.starts[column] : kin.starts[column + 1]]
        rows = rows[valid[rows]]
        rows = rows[np.unique(versions.source[rows], return_index=True)[1]] if key & RELEASE else rows
        for row in rows[: most_kin(key) + 1].tolist():
            yield Relative(key, int(versions.number[row]), bool(eligible[row]), bool(versions.is_marked[row]))
