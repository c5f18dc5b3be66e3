"""What the chain covers. Each digest here is in an event, and all but a policy's are keyed by an erasable secret.

Searches are served from versions. A version's digest takes in all of its fields, and through `body` its text and its
passages; the events that carry these digests also say where each version begins and ends.
"""

import hashlib
import unicodedata
from collections.abc import Iterable, Mapping
from operator import itemgetter
from typing import Any

import numpy as np

from freshline_core.ledger.chain import hashing
from freshline_core.ledger.encryption.sealing import pack
from freshline_core.ledger.old_formats import SINCE_FORMAT_3
from freshline_core.ledger.schema.tables import versions

LAYOUT = np.dtype([("number", "<i8"), ("start", "<i4"), ("end", "<i4")])
"""A version's passages in their order, each with its place in the text."""
VECTOR_DIGEST_BYTES = 6

_of_later = itemgetter(*SINCE_FORMAT_3)
_of_version = itemgetter(
    *(column.name for column in versions.c if column.name not in ("tenant", "until", "sealed", *SINCE_FORMAT_3)),
    *(name for name in versions.info["sealed"] if name not in SINCE_FORMAT_3),
)
_of_registers = itemgetter(
    "content_revision", "access_revision", "tombstone_revision", "hidden_until_revision", "served_revision", "state",
    "rejected", "content_position", "served_position", "version", "digest", "allow", "served_allow",
)  # fmt: skip


def hash_body(body: str | bytes) -> str:
    return hashlib.sha256(unicodedata.normalize("NFC", body).encode() if isinstance(body, str) else body).hexdigest()


def content_digest(secret: bytes, id: str, content: Mapping[str, Any]) -> str:
    """What the source said, before any parser added to it."""
    fields = ("body_hash", "title", "uri", "metadata", "valid_from_us", "valid_until_us")
    return hashing.keyed_digest(secret.hex(), [id, *(content[name] for name in fields)])


def claims_digest(secret: bytes, change: Mapping[str, Any]) -> str:
    """What the source said about access and time."""
    return hashing.keyed_digest(secret.hex(), [change[name] for name in ("allow", "changed_at", "revision_label")])


def version_digest(version: Mapping[str, Any]) -> str:
    later = _of_later(version)
    fields = _of_version(version) + (later if any(each is not None for each in later) else ())
    return hashlib.blake2b(pack(fields), key=version["secret"], digest_size=16).hexdigest()


def registers_digest(document: Mapping[str, Any]) -> str:
    """What decides whether a later event wins, and what it then serves."""
    return hashlib.blake2b(pack(_of_registers(document)), key=document["secret"], digest_size=8).hexdigest()


def passage_hash(passage: tuple[object, ...]) -> bytes:
    """Of a `runs.Passage`."""
    return _short_hash(pack(passage))


def body_hash(passages: Iterable[bytes]) -> bytes:
    """Of the `passage_hash` of each, in their order."""
    return _short_hash(b"".join(passages))


def text_hash(text: str) -> bytes:
    return _short_hash(text.encode())


def vector_name(vector_key: bytes) -> int:
    return int.from_bytes(vector_key[:8], signed=True)


def vector_digest(vector_key: bytes, vector: bytes) -> bytes:
    return hashlib.blake2b(vector, key=vector_key, digest_size=VECTOR_DIGEST_BYTES).digest()


def policy_digest(policy: Mapping[str, Any]) -> str:
    return hashing.keyed_digest("policy", policy)


def marks_digest(marks: Iterable[str]) -> str:
    return hashing.keyed_digest("marks", sorted(marks))


def _short_hash(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=16).digest()
