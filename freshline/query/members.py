"""Versions as the members of families, under their sources' settings."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache

from cachetools import LRUCache
from wcmatch import glob

from freshline.editions.families import Member
from freshline.editions.marks import Marks
from freshline.editions.names import Status
from freshline.editions.stored import Stored, prints_of
from freshline.ledger.evidence import Marked, read_marked
from freshline.ledger.ledger import Ledger
from freshline.ledger.sources import Policy, Source

_OF_ROWS = ("table", "sql", "http", "xmltv", "feed")
"""Their `status` is an order's or a ticket's, and two that have one title are two things."""
_CACHED_BYTES = 64 * 2**20
_GLOBS = glob.GLOBSTAR | glob.DOTGLOB | glob.IGNORECASE | glob.FORCEUNIX | glob.MATCHBASE


def has_editions(policy: Policy) -> bool:
    return policy.kind not in _OF_ROWS if policy.editions == "auto" else policy.editions != "off"


class Members:
    """A version never changes, so they are kept. Who may see one is for the index to say."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._lock = ledger, threading.Lock()
        self._kept: LRUCache[tuple[str, int], Member] = LRUCache(_CACHED_BYTES, lambda each: 2_000 + each.prints.nbytes)

    def read(self, tenant: str, versions: Collection[int], sources: Mapping[str, Source]) -> dict[int, Member]:
        """Without those that have no marks yet, or whose source or path has no editions."""
        with self._lock:
            found = {number: kept for number in versions if (kept := self._kept.get((tenant, number)))}
        read = read_marked(self._ledger, tenant, set(versions) - found.keys())
        new = {each.version: member for each in read if (member := as_member(each))}
        with self._lock:
            self._kept.update({(tenant, number): each for number, each in new.items()})
        known = (each for each in (found | new).values() if each.source in sources)
        return {each.version: member for each in known if (member := ruled(each, sources[each.source].policy))}


def as_member(row: Marked) -> Member | None:
    if row.edition is None:
        return None
    stored = Stored(*row.edition)
    place = row.document, row.version, row.source, row.id, row.path or row.id
    return Member(*place, stored.read(), prints_of(stored.prints), prints_of(stored.replaced))


def ruled(member: Member, policy: Policy) -> Member | None:
    """The first rule that matches its path counts, before all that the document says."""
    if not isinstance(policy.editions, dict):
        return member if has_editions(policy) else None
    rule = next((rule for pattern, rule in policy.editions.items() if _matches(pattern, member.path)), None)
    if rule is None or rule == "off":
        return None if rule else member
    status = None if rule == "current" else Status(rule, "a rule of its source")
    marks: Marks = replace(member.marks, status=status)
    return replace(member, marks=marks)


@lru_cache(65_536)
def _matches(pattern: str, path: str) -> bool:
    return glob.globmatch(path, [pattern, f"{pattern.rstrip('/')}/**"], flags=_GLOBS)
