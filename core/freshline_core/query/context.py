"""The text around a piece of evidence."""

from collections.abc import Sequence
from functools import lru_cache, partial

from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.versions.evidence import Hit, around, text_of

_STEP = 16
_CHARACTERS_PER_US = 50
"""How fast a reply is encoded, hashed and sent, at the least."""


def contexts_of(ledger: Ledger, tenant: str, hits: Sequence[Hit], reach: int, deadline_us: int) -> list[str]:
    """For each hit, the stretch of its document from `reach` passages before it to as many after, as it is written.

    Past the first few, it stops when the time left is what sending them will take.
    """
    contexts: list[str] = []
    by_version = {hit.version: hit for hit in hits}
    text, size = lru_cache(_STEP)(partial(_text, ledger, tenant, by_version)), 0
    for start in range(0, len(hits), _STEP):
        if start and ledger.clock() + size // _CHARACTERS_PER_US >= deadline_us:
            break
        some = hits[start : start + _STEP]
        for hit, stretch in zip(some, around(ledger, tenant, some, reach), strict=True):
            whole = stretch and text(hit.version)
            # The first passage as it is served, with its table's header if it has one.
            contexts.append(stretch.first + whole[stretch.start : stretch.end] if stretch and whole else hit.text)
            size += len(contexts[-1])
    return contexts


def _text(ledger: Ledger, tenant: str, hits: dict[int, Hit], version: int) -> str | None:
    return text_of(ledger, tenant, hits[version])
