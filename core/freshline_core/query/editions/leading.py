"""The best hits, which are compared with each other. Copies of one passage take one place among them."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from freshline_core.editions.rivals import day_of
from freshline_core.ledger.versions.evidence import Hit
from freshline_core.query.editions.choice import EditionChoice
from freshline_core.query.messages import Doubt, Judgement, Retrieval

T = TypeVar("T")

LEADING = 12
_MOST_WITH_COPIES = 48
"""Comparing them takes time for each pair."""


class _Outcome(NamedTuple):
    """What a comparison has found of one hit."""

    judgement: Judgement
    doubt: Doubt | None
    """Without its earlier document."""
    opponents: tuple[int, ...]


def leading_hits(found: Retrieval) -> list[Hit]:
    return first_distinct(found.hits, LEADING, key=lambda hit: hit.text)


def compared_hits(found: Retrieval) -> list[Hit]:
    """The leading hits of the first documents, and of a few more for each passage that those would crowd out."""
    leading, seen, documents = leading_hits(found), Counter[tuple[str, str]](), set()
    for place, hit in enumerate(leading):
        seen[hit.source, hit.text] += 1
        if place < _MOST_WITH_COPIES or seen[hit.source, hit.text] <= _MOST_WITH_COPIES // LEADING:
            documents.add(hit.document)
    return [hit for hit in leading if hit.document in documents]


@contextmanager
def shared_with_copies(choice: EditionChoice, found: Retrieval, chosen: Iterable[Hit]) -> Iterator[None]:
    """Around a comparison of the `chosen`. A copy that is not compared fares as most of those that are."""
    compared = {hit.document for hit in chosen}
    copies: dict[Hashable, list[Hit]] = {}
    for hit in found.hits if any(hit.document not in compared for hit in leading_hits(found)) else ():
        if member := choice.member(hit.version):
            standing = found.editions[hit.passage], member.marks.is_declared_current
            text = hit.text, member.prints.tobytes(), day_of(member.marks, choice.families.today)
            copies.setdefault((hit.source, text, standing), []).append(hit)
    yield
    doubts, opponents = {each.earlier: each._replace(earlier=0) for each in found.doubts}, opponents_of(found)
    for hits in copies.values():
        outcomes = Counter(
            _Outcome(found.editions[hit.passage], doubts.get(hit.document), opponents.get(hit.passage, ()))
            for hit in hits
            if hit.document in compared
        )
        usual = next((each for each, count in outcomes.items() if 2 * count > outcomes.total()), None)
        for hit in hits:
            if usual and hit.document not in compared:
                found.editions[hit.passage] = usual.judgement
                found.disagreements += [(hit.passage, each) for each in usual.opponents]
                if usual.doubt and hit.document not in doubts:
                    doubts[hit.document] = usual.doubt
                    found.doubts.append(usual.doubt._replace(earlier=hit.document))


def opponents_of(found: Retrieval) -> dict[int, tuple[int, ...]]:
    """For each passage that disagrees with others, those others."""
    opponents: dict[int, set[int]] = {}
    for one, other in found.disagreements:
        opponents.setdefault(one, set()).add(other)
        opponents.setdefault(other, set()).add(one)
    return {passage: tuple(sorted(its)) for passage, its in opponents.items()}


def first_distinct(items: Iterable[T], count: int, key: Callable[[T], Hashable]) -> list[T]:
    """The items up to the first that would make more than `count` different keys."""
    first, keys = [], set()
    for item in items:
        keys.add(key(item))
        if len(keys) > count:
            break
        first.append(item)
    return first
