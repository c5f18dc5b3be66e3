"""Who may see a version, and when. The index applies these rules to arrays, and the audit to one version at a time.

Versions hold principals as 64-bit labels.
"""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache, reduce
from operator import and_
from typing import Any

import numpy as np
from numpy.typing import NDArray

# How a version's access is given: by its own list, by its source's default, or (for `served_access`) not at all.
UNSET, LISTED, INHERITED = range(3)
REGISTERS = ("access", "served_access")

_ADDRESS = re.compile(r"(?<![^:|])[^\s:|@]++@(?:[\w-]++\.)++[\w-]++\Z")


def permits(access: Any, served_access: Any, lists: Callable[[str], Any], by_default: Any, within_bounds: Any) -> Any:
    """Text that awaits its successor is for those whom both its own access and the newest admit.

    `lists` tells whether a register's list names the caller. The last two are what `Policy.admits` gives.
    """
    verdicts = [
        (mode == UNSET) | (lists(register) & within_bounds) | ((mode == INHERITED) & by_default)
        for register, mode in zip(REGISTERS, (access, served_access), strict=True)
        if np.any(mode)
    ]
    return reduce(and_, verdicts) if verdicts else True


def admits(access: int, served_access: int, grants: bytes, of_source: tuple[bool, bool], who: Collection[str]) -> bool:
    """`permits`, for one stored version."""
    held = set(np.frombuffer(grants, np.uint64).tolist())

    def lists(register: str) -> bool:
        return not held.isdisjoint(grant_labels(register, who).tolist())

    return bool(permits(access, served_access, lists, *of_source))


def admits_list(allow: Collection[str] | None, of_source: tuple[bool, bool], who: Collection[str]) -> bool:
    """`permits`, for a document that has no version yet."""
    return bool(permits(mode_of(allow), UNSET, lambda _: names(allow or (), who), *of_source))


def mode_of(allow: Collection[str] | None) -> int:
    return INHERITED if allow is None else LISTED


def names(allow: Iterable[str], who: Iterable[str]) -> bool:
    return not {*map(usual, who)}.isdisjoint(map(usual, allow))


def is_embargoed(has_embargo: Any, public_us: Any, at_us: int) -> Any:
    """Where its source has an embargo, no one may know of a version before it becomes valid."""
    return has_embargo & (at_us < public_us)


def is_valid(valid_from_us: Any, valid_until_us: Any, at_us: int) -> Any:
    return (valid_from_us <= at_us) & (at_us < valid_until_us)


def usual(principal: str) -> str:
    """An e-mail address in lower case. Its prefix stays, as does a sign that only looks like a capital (Kelvin's)."""
    if "@" not in principal or principal.islower() or not (found := _ADDRESS.search(principal)):
        return principal
    return principal[: found.start()] + "".join(c.lower() if c.lower().upper() == c else c for c in found[0])


def grant_labels(register: str, principals: Collection[str]) -> NDArray[np.uint64]:
    """An address also keeps its label as spelt, which is the only one that versions from formats 1 and 2 have."""
    return as_spelt(register, dict.fromkeys([*principals, *map(usual, principals)]))


def as_spelt(register: str, principals: Iterable[str]) -> NDArray[np.uint64]:
    return np.array([_label(register, principal) for principal in principals], np.uint64)


@lru_cache(maxsize=65_536)
def _label(register: str, principal: str) -> int:
    return int.from_bytes(hashlib.blake2b(f"{len(register)}:{register}{principal}".encode(), digest_size=8).digest())
