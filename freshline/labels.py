"""Principals as 64-bit labels, the form in which versions hold them and the index matches them."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

# How a version's access is given: by its own list, by its source's default, or (for `served_access`) not at all.
UNSET, LISTED, INHERITED = range(3)


def passes(mode: Any, is_listed: Any, by_default: Any, within_bounds: Any) -> Any:
    """The one rule of access, for a version or for arrays of them; see `Policy.admits` for the last two."""
    return (mode == UNSET) | (is_listed & within_bounds) | ((mode == INHERITED) & by_default)


def grant_labels(register: str, principals: Iterable[str]) -> NDArray[np.uint64]:
    return np.array([_label(register, principal) for principal in principals], np.uint64)


@lru_cache(maxsize=65_536)
def _label(register: str, principal: str) -> int:
    return int.from_bytes(hashlib.blake2b(f"{len(register)}:{register}{principal}".encode(), digest_size=8).digest())
