"""The keys by which the index finds a document's kin. They are hashes, whose lowest bits say what they stand for."""

import hashlib

REFERS = 1
"""A name that another document mentions, where the same key without this bit is that name as its own."""
CLOSE = 2
"""A name in its folder."""
RELEASE = 4
"""A release of a manual. Those of one manual differ only in their `RELEASE_BITS` lowest bits."""
RELEASE_BITS = 20
MARKED = 8
"""Not a key: the index holds it beside those of a document that has any mark."""


def key(name: str, kind: int = 0) -> int:
    digest = hashlib.blake2b(name.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) >> 4 << 4 | kind


def release_key(manual: str, release: str) -> int:
    return manual_of(key(manual)) | key(release) % (1 << RELEASE_BITS)


def manual_of(release: int) -> int:
    return release >> RELEASE_BITS << RELEASE_BITS | RELEASE


def sought(own: int) -> tuple[int, ...]:
    """The keys under which the kin of a document with this one are."""
    return (manual_of(own),) if own & RELEASE else (own,) if own & CLOSE else (own & ~REFERS, own | REFERS)


def most_kin(sought: int) -> int:
    """A key that more documents hold says nothing. Many share a name such as `index`, but few in one folder."""
    return 5_000 if sought & (CLOSE | RELEASE) else 64
