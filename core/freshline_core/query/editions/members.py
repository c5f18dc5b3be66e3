"""Versions as the members of families, under their sources' settings."""

import re
import threading
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from wcmatch import glob

from freshline_core.clock import SECOND_US, to_day
from freshline_core.editions.families import Families, Member
from freshline_core.editions.labels import compare
from freshline_core.editions.marks import Marks
from freshline_core.editions.names import Status
from freshline_core.editions.stored import Stored, prints_of
from freshline_core.editions.windows import Window
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sources.policies import OF_ROWS, Policy, Source
from freshline_core.ledger.versions.corrections import Corrections, includes
from freshline_core.ledger.versions.evidence import read_marked
from freshline_core.query.messages import Query

_NUMBERS, _EXTENSION = re.compile(r"\d+"), re.compile(r"\.[A-Za-z]\w{1,4}$")
_DAY_US = 86_400 * SECOND_US
_CACHED_BYTES = 64 * 2**20
_GLOBS = glob.GLOBSTAR | glob.DOTGLOB | glob.IGNORECASE | glob.FORCEUNIX | glob.MATCHBASE


def has_rules(policy: Policy) -> bool:
    """Whether it marks documents that have no marks of their own."""
    return isinstance(policy.editions, dict) and not {"off", "current"}.issuperset(policy.editions.values())


def may_disagree(families: Families, one: Member, other: Member, policy: Policy) -> bool:
    """Rows whose ids differ only in their numbers are two things, such as tickets, whatever their titles. A wiki's
    pages are numbered too, and are no rows. `policy` is that of `one`'s source."""
    is_one_table = one.source == other.source and policy.kind in ("push", *OF_ROWS)
    shapes = {_NUMBERS.sub("0", each.id) for each in (one, other)}
    are_rows = is_one_table and one.id != other.id and len(shapes) == 1 and not _EXTENSION.search(one.path)
    return not are_rows and families.are_unordered(one, other)


class MarkedVersion(NamedTuple):
    """A version, before it is known who asks and when."""

    member: Member
    window: Window
    corrections: list[Corrections]

    def at(self, at_us: int, policy: Policy, principals: Collection[str] | None = ()) -> Member | None:
        """`None` for `principals` is one who may know of every revision."""
        member, window = self.member, self.window
        if known := [it.replaced for it in self.corrections if principals is None or includes(it.audience, principals)]:
            member = replace(member, replaced=np.unique(prints_of(b"".join(known))))
        # Marks go by days, and a window may begin or end within one.
        if window.is_ahead(at_us) and compare(member.marks.effective or (1,), to_day(at_us)) <= 0:
            member = replace(member, marks=replace(member.marks, effective=to_day(at_us + _DAY_US)))
        if window.is_over(at_us):
            member = replace(member, marks=replace(member.marks, until=to_day(at_us - _DAY_US)))
        return ruled(member, policy)


class Members:
    """A version never changes, so they are kept until an erasure. Who may see one is for the index to say."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._lock = ledger, threading.Lock()
        self._marked: LRUCache[tuple[str, int], MarkedVersion] = LRUCache(_CACHED_BYTES, _size)
        self._erased_through: dict[str, int] = {}

    def follow(self, tenant: str, erased_through: int) -> None:
        with self._lock:
            if self._erased_through.get(tenant, erased_through) < erased_through:
                self._marked.clear()
            self._erased_through[tenant] = erased_through

    def read(self, query: Query, versions: Collection[int], sources: Mapping[str, Source]) -> dict[int, Member]:
        """Without those that have no marks yet, or whose source or path has no editions."""
        tenant = query.tenant
        with self._lock:
            found = {number: marked for number in versions if (marked := self._marked.get((tenant, number)))}
        read = read_marked_versions(self._ledger, tenant, set(versions) - found.keys())
        new = {each.member.version: each for each in read}
        with self._lock:
            self._marked.update({(tenant, number): each for number, each in new.items()})
        return {
            number: member
            for number, each in (found | new).items()
            if (source := sources.get(each.member.source))
            if (member := each.at(query.at_us, source.policy, query.principals))
        }


def read_marked_versions(ledger: Ledger, tenant: str, versions: set[int]) -> Iterator[MarkedVersion]:
    """Those that have marks."""
    for row in read_marked(ledger, tenant, versions):
        if row.edition and (stored := Stored(*row.edition)).marks:
            place = (row.document, row.version, row.source, row.id, row.path or row.id)
            member = Member(*place, stored.read(), prints_of(stored.prints), prints_of(b""))
            yield MarkedVersion(member, Window(*row.window), row.corrections)


def _size(marked: MarkedVersion) -> int:
    corrections = sum(len(lot.replaced) + 120 * len(lot.times) for lot in marked.corrections)
    return 2_000 + marked.member.prints.nbytes + corrections


def ruled(member: Member, policy: Policy) -> Member | None:
    """The first rule that matches its path counts, before all that the document says."""
    if not isinstance(policy.editions, dict):
        return member if policy.has_editions else None
    rule = next((rule for pattern, rule in policy.editions.items() if _matches(pattern, member.path)), None)
    if rule is None or rule == "off":
        return None if rule else member
    status = None if rule == "current" else Status(rule, "a rule of its source")
    marks: Marks = replace(
        member.marks, status=status, is_declared_current=not status, starts=None, is_tentative=False, is_unsettled=False
    )
    return replace(member, marks=marks)


@lru_cache(65_536)
def _matches(pattern: str, path: str) -> bool:
    return glob.globmatch(path, [pattern, f"{pattern.rstrip('/')}/**"], flags=_GLOBS)
