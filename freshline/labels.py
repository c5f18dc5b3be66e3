"""Principals as 64-bit labels, the form in which versions hold them and the index matches them."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

# How a version's access is given: by its own list, by its source's default, or (for `served_access`) not at all.
UNSET, LISTED, INHERITED = range(3)


def grant_labels(register: str, principals: Iterable[str]) -> NDArray[np.uint64]:
    return np.array([_label(register, principal) for principal in principals], np.uint64)


@lru_cache(maxsize=65_536)
def _label(register: str, principal: str) -> int:
    return int.from_bytes(hashlib.blake2b(f"{len(register)}:{register}{principal}".encode(), digest_size=8).digest())
