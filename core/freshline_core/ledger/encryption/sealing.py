"""What an erasure must remove is stored encrypted, under a secret of its document's.

Destroying that secret makes every copy unreadable, wherever a database has left one: in free pages, dead rows, logs
and statistics. It is no defence against whoever can read the database, which holds the secrets too.
"""

import hashlib
import os
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import msgpack
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from freshline.errors import Unavailable

_SECRET_BYTES = 16
_NONCE_BYTES = 12

_cipher = lru_cache(4_096)(AESGCM)


class Damaged(Unavailable):
    """What is stored was not sealed with that secret, or has been altered since."""

    def __init__(self, message: str = "a row of the database is damaged; run `freshline verify`") -> None:
        super().__init__(message)


def new_secret() -> bytes:
    return os.urandom(_SECRET_BYTES)


def joint(secrets: Iterable[bytes]) -> bytes:
    """A secret that is lost with any one of these."""
    return hashlib.blake2b(b"".join(sorted(set(secrets))), digest_size=_SECRET_BYTES).digest()


def seal(secret: bytes, data: bytes) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + _cipher(secret).encrypt(nonce, data, None)


def unseal(secret: bytes, sealed: bytes) -> bytes:
    try:
        return _cipher(secret).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
    except (InvalidTag, ValueError, TypeError):
        raise Damaged from None


def pack(value: Any) -> bytes:
    packed: bytes = msgpack.packb(value, buf_size=1_024)
    return packed


def seal_value(secret: bytes, value: Any) -> bytes:
    return seal(secret, pack(value))


def unseal_value(secret: bytes, sealed: bytes) -> Any:
    return msgpack.unpackb(unseal(secret, sealed))
