"""Documents without a query: a page in some order, how many there are, and their values. It all adds up over shards."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from freshline_core.freshness.standing import Confirmation, Cutoffs, SourceRules, staleness
from freshline_core.index.search.eligibility import Eligible
from freshline_core.index.search.facets import FacetCounts
from freshline_core.index.search.sorting import Key, Sorter, in_order
from freshline_core.index.segments.postings import Ints, Mask
from freshline_core.index.segments.segment import Versions


class Browse(NamedTuple):
    size: int
    sort: Sequence[str]
    after: Key | None
    is_counted: bool
    facets: Sequence[str]
    max_staleness_s: float | None
    group_by: str | None = None
    leaders: Ints | None = None
    """With `group_by`, the documents that stand for its values."""


class Listed(NamedTuple):
    key: Key
    version: int
    lead: int


class Page(NamedTuple):
    listed: list[Listed]
    total: int
    tallies: dict[str, FacetCounts]
    """Like the total, they leave out what is withheld as stale."""

    @classmethod
    def gathered(cls, parts: Sequence["Page"], browse: Browse) -> "Page":
        return cls(
            in_order(chain.from_iterable(part.listed for part in parts), browse.sort)[: browse.size],
            sum(part.total for part in parts),
            {field: FacetCounts.gathered([part.tallies[field] for part in parts]) for field in browse.facets},
        )


class Contender(NamedTuple):
    key: Key
    values: list[str]


def page(eligible: Eligible, browse: Browse) -> Page:
    parts = []
    for versions, matching, served in _matches(eligible, browse):
        if browse.group_by and browse.leaders is not None:
            is_led = np.zeros(len(versions), bool)
            is_led[versions.fields.holders(versions.fields.values(browse.group_by))] = True
            is_led[versions.rows_of(browse.leaders)[1]] = False
            matching, served = matching & ~(is_led & served), served & ~is_led
        sorter = Sorter(versions, browse.sort)
        rows = sorter.first(
            np.flatnonzero(matching & sorter.after(browse.after) if browse.after else matching), browse.size
        )
        listed = [Listed(sorter.key(row), int(versions.number[row]), int(versions.lead[row])) for row in rows.tolist()]
        tallies = {field: FacetCounts.of(versions.fields, field, served) for field in browse.facets}
        parts.append(Page(listed, int(np.count_nonzero(served)), tallies))
    return Page.gathered(parts, browse)


def contenders(eligible: Eligible, browse: Browse) -> list[Contender]:
    """The documents that could stand for a value of `group_by`: of those that have the same values, the first."""
    assert browse.group_by
    found = []
    for versions, _, served in _matches(eligible, browse):
        fields, sorter = versions.fields, Sorter(versions, browse.sort)
        values, signatures = fields.values(browse.group_by), np.zeros(len(versions), np.uint64)
        marks = np.random.default_rng(0).integers(1, 2**64, values.stop - values.start, np.uint64)
        np.add.at(signatures, fields.holders(values), fields.beside_holders(values, marks))
        rows = sorter.in_order(np.flatnonzero(served & (signatures > 0)))
        is_first = np.zeros(len(versions), bool)
        is_first[rows[np.unique(signatures[rows], return_index=True)[1]]] = True
        found += [Contender(sorter.key(row), held) for row, held in fields.held_by(browse.group_by, is_first).items()]
    return found


def leaders(found: Sequence[Contender], sort: Sequence[str]) -> Ints:
    """In order, each document none of whose values an earlier one has taken."""
    taken: set[str] = set()
    documents = []
    for key, values in in_order(found, sort):
        if taken.isdisjoint(values):
            taken.update(values)
            documents.append(key.document)
    return np.array(documents, np.int64)


def _matches(eligible: Eligible, browse: Browse) -> Iterator[tuple[Versions, Mask, Mask]]:
    """Each segment's matches, and those of them that `freshness.standing` would not withhold."""
    matches = [(versions, mask) for versions, _, mask, _ in eligible.judged if mask.any()]
    if not (browse.is_counted or browse.facets or browse.group_by):
        yield from ((versions, mask, mask) for versions, mask in matches)
        return
    now_us, size = eligible.scope.now_us, len(eligible.access.in_scope)
    only_labels, cutoffs = np.zeros(size, bool), np.zeros((len(Cutoffs._fields), size), np.int64)
    for source in eligible.snapshot.sources.values():
        rules = SourceRules.of(source, now_us)
        only_labels[source.number] = rules.on_stale == "label"
        cutoffs[:, source.number] = rules.cutoffs(now_us, browse.max_staleness_s)
    for versions, mask in matches:
        confirmation = Confirmation(versions.confirmed_us, versions.outdated_us, versions.doubt, versions.failed)
        is_stale = staleness(confirmation, Cutoffs(*map(versions.by_source, cutoffs)), now_us).is_stale
        yield versions, mask, mask & (~is_stale | versions.by_source(only_labels))
