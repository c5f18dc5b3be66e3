"""What an owner could tidy: editions that nothing orders, and copies of sentences that have been replaced."""

from collections.abc import Collection, Iterator, Mapping
from itertools import combinations

import numpy as np

from freshline.api.audit import Conflict, Conflicting, Conflicts
from freshline.errors import NotFound, TooLarge
from freshline_core.clock import to_day
from freshline_core.editions import sentences
from freshline_core.editions.families import Families, Member
from freshline_core.editions.keys import REFERS, RELEASE, most_kin
from freshline_core.ledger.answers import feed
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import Source, as_source, source_rows
from freshline_core.ledger.versions import by_number, states
from freshline_core.query.editions.members import may_disagree, read_marked_versions

MAX_DOCUMENTS = 250_000
_MOST_COMPARED = 16
"""Of the documents with one name. A dozen that disagree are a template, and no one's oversight."""


def conflicts(
    ledger: Ledger, tenant: str, sources: Collection[str] | None, limit: int, named: bool = False
) -> Conflicts:
    """Among all documents, whoever may read them. The most cited come first. `named` sources must exist."""
    every = [as_source(row) for row in source_rows(ledger, tenant) if sources is None or row.name in sources]
    if named and (unknown := set(sources or ()) - {each.name for each in every}):
        raise NotFound(f"source: there is no source {min(unknown)!r}")
    compared = {each.name: each for each in every if each.policy.has_editions}
    members = list(_members(ledger, tenant, compared))
    families = Families.of(members, to_day(ledger.clock()))
    found = [("unordered", pair) for pair in _unordered(members, families, compared)]
    found += [("behind", pair) for pair in _behind(members, families)]
    numbers = {each.document for _, pair in found for each in pair}
    cited = feed.times_cited(ledger, tenant, numbers)
    with ledger.database.read() as connection:
        paths = {number: each.path for number, each in by_number.names(connection, tenant, numbers).items()}
    listed = [
        Conflict.model_validate(
            {
                "kind": kind,
                "documents": [
                    Conflicting(
                        source=it.source,
                        id=it.id,
                        path=paths.get(it.document),
                        label=it.marks.label,
                        cited=cited.get(it.document, 0),
                    )
                    for it in pair
                ],
            }
        )
        for kind, pair in found
    ]
    listed.sort(key=lambda each: (-each.cited, [it.id for it in each.documents]))
    return Conflicts(conflicts=listed[:limit], total=len(listed))


def _members(ledger: Ledger, tenant: str, sources: Mapping[str, Source]) -> Iterator[Member]:
    with ledger.database.read() as connection:
        versions = states.current(connection, tenant, [each.number for each in sources.values()], MAX_DOCUMENTS + 1)
    if len(versions) > MAX_DOCUMENTS:
        raise TooLarge(f"up to {MAX_DOCUMENTS:,} documents can be compared at a time; name fewer sources")
    now_us = ledger.clock()
    for start in range(0, len(versions), 1_000):
        read = read_marked_versions(ledger, tenant, set(versions[start : start + 1_000]))
        valid = (each.at(now_us, sources[each.member.source].policy, None) for each in read)
        yield from filter(None, valid)


def _unordered(members: list[Member], families: Families, sources: Mapping[str, Source]) -> set[tuple[Member, Member]]:
    groups: dict[int, list[Member]] = {}
    for member in members:
        for key in (key for key in member.marks.keys if not key & (REFERS | RELEASE)):
            groups.setdefault(key, []).append(member)
    shared = (group for key, group in groups.items() if 1 < len(group) <= most_kin(key))
    current = ([each for each in group if families.verdict(each).state == "current"] for group in shared)
    return {
        (one, other)
        for group in current
        if len(group) <= _MOST_COMPARED
        for one, other in combinations(group, 2)
        if may_disagree(families, one, other, sources[one.source].policy)
        and len(sentences.replaced(one.prints, other.prints))
    }


def _behind(members: list[Member], families: Families) -> set[tuple[Member, Member]]:
    """Each copy, with the document that has the newer sentence."""
    newer = {int(each): in_force for in_force, gone in families.replacements(members) for each in gone}
    replaced = np.array(sorted(newer), np.uint64)
    return {
        (member, newer[each])
        for member in members
        if newer and families.verdict(member).state == "current"
        for each in member.prints[
            replaced.take(replaced.searchsorted(member.prints), mode="clip") == member.prints
        ].tolist()
        if member.may_copy(newer[each])
    }
