"""Principals as 64-bit labels, the form in which versions hold them and the index matches them."""

import hashlib
import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

# How a version's access is given: by its own list, by its source's default, or (for `served_access`) not at all.
UNSET, LISTED, INHERITED = range(3)

_ADDRESS = re.compile(r"(?<![^:|])[^\s:|@]++@(?:[\w-]++\.)++[\w-]++\Z")


def passes(mode: Any, is_listed: Any, by_default: Any, within_bounds: Any) -> Any:
    """The one rule of access, for a version or for arrays of them; see `Policy.admits` for the last two."""
    return (mode == UNSET) | (is_listed & within_bounds) | ((mode == INHERITED) & by_default)


def admits(access: int, served_access: int, grants: bytes, of_source: tuple[bool, bool], who: Collection[str]) -> bool:
    """For one version."""
    held = set(np.frombuffer(grants, np.uint64).tolist())
    return all(
        passes(mode, not held.isdisjoint(grant_labels(register, who).tolist()), *of_source)
        for register, mode in (("access", access), ("served_access", served_access))
    )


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
