"""The hash chain: each link covers the one before it, so a change to any event shows in every later hash."""

import hashlib
from typing import Any

import orjson

GENESIS = "0" * 64


def canonical(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def link(previous: str, *fields: str | int | None, body: bytes) -> str:
    return hashlib.sha256(previous.encode() + canonical(fields) + body).hexdigest()


def keyed_digest(key: str, value: Any) -> str:
    """Says nothing about `value` to anyone who lacks the key, even if they can guess it."""
    return hashlib.blake2b(canonical(value), key=key.encode(), digest_size=16).hexdigest()
