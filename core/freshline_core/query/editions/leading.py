"""The best hits, which are compared with each other. Copies of one passage take one place among them."""

from collections.abc import Callable, Hashable, Iterable
from itertools import islice
from typing import TypeVar

from freshline_core.ledger.versions.evidence import Hit
from freshline_core.query.messages import Retrieval

T = TypeVar("T")

LEADING = 12
_MOST_WITH_COPIES = 48
"""Comparing them takes time for each pair."""


def leading_hits(found: Retrieval) -> list[Hit]:
    return first_distinct(islice(found.hits, _MOST_WITH_COPIES), LEADING, key=lambda hit: hit.text)


def first_distinct(items: Iterable[T], count: int, key: Callable[[T], Hashable]) -> list[T]:
    """The items up to the first that would make more than `count` different keys."""
    first, keys = [], set()
    for item in items:
        keys.add(key(item))
        if len(keys) > count:
            break
        first.append(item)
    return first
