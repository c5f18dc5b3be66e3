"""Principals and metadata as 64-bit labels, the form in which the index holds and matches them."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from freshline.clock import to_us

NUMBER = np.dtype([("field", "<u8"), ("value", "<f8")])

# How a version's access is given: by its own list, by its source's default, or (for `served_access`) not at all.
UNSET, LISTED, INHERITED = range(3)

_DECIMAL = re.compile(r"-?\d{1,18}(\.\d+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@lru_cache(maxsize=65_536)
def label(kind: str, name: str = "") -> int:
    return int.from_bytes(hashlib.blake2b(f"{len(kind)}:{kind}{name}".encode(), digest_size=8).digest())


def grant_labels(register: str, principals: Iterable[str]) -> NDArray[np.uint64]:
    return np.array([label(register, principal) for principal in principals], np.uint64)


def field_label(field: str) -> int:
    return label("field", field)


def value_label(field: str, value: object) -> int:
    """A number and its plain spelling are one value, since tables and APIs disagree on which they give.

    So are texts that look the same, as with a no-break space.
    """
    if isinstance(value, bool):
        value = str(value).lower()
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    return label(f"={field}", " ".join(unicodedata.normalize("NFC", str(value)).split()))


def ordinal(field: str, value: object) -> tuple[int, float] | None:
    """Where a value lies for range filters: on the field's scale of numbers, or on its scale of times."""
    if isinstance(value, bool):
        return None
    try:
        if isinstance(value, int | float) or (isinstance(value, str) and _DECIMAL.fullmatch(value)):
            return label("number", field), float(value)
        if isinstance(value, str) and _DATE.match(value):
            moment = datetime.fromisoformat(value)
            return label("time", field), float(to_us(moment if moment.tzinfo else moment.replace(tzinfo=UTC)))
    except (ValueError, OverflowError):
        pass
    return None


def metadata_labels(metadata: Mapping[str, Any]) -> tuple[bytes, bytes]:
    """The labels of its fields and values, and its ordinals."""
    facets: set[int] = set()
    numbers = []
    for field, value in _leaves("", metadata):
        facets.add(field_label(field))
        if value is not None and not (isinstance(value, float) and math.isnan(value)):
            facets.add(value_label(field, value))
            if place := ordinal(field, value):
                numbers.append(place)
    return np.array(sorted(facets), np.uint64).tobytes(), np.array(numbers, NUMBER).tobytes()


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _leaves(f"{path}.{key}" if path else key, inner)
    elif isinstance(value, list | tuple):
        for inner in value or [None]:
            yield from _leaves(path, inner)
    else:
        yield path, value
