"""The tables of format 2 that format 3 has replaced: a row for each passage, and vectors that go by their text."""

import hashlib

import sqlalchemy as sa

from freshline_core.ledger.schema.columns import Int, key, optional, required

metadata = sa.MetaData()

passages = sa.Table(
    "passages", metadata, key("tenant"), key("number", Int),
    *required(Int, "document", "source", "slot", "since", "until", "identity"),
    *required(sa.LargeBinary, "hash"),
    *optional(Int, "page"),
    *required(sa.LargeBinary, "sealed"),
    sa.Index("passages_by_start", "tenant", "since"),
    sa.Index("passages_by_end", "tenant", "until", "number"),
    sa.Index("passages_by_document", "tenant", "document", "until"),
    sa.Index("passages_by_hash", "tenant", "hash", "until"),
    info={"sealed": ("vector_key", "terms", "title", "heading", "text")},
)  # fmt: skip

# Sealed under the `vector_key` of the passages that share it.
vectors = sa.Table(
    "vectors", metadata, key("tenant"), key("model"), key("hash", sa.LargeBinary),
    *required(Int, "position", "time_us"),
    *required(sa.LargeBinary, "vector"),
    sa.Index("vectors_by_position", "tenant", "model", "position"),
)  # fmt: skip

embedding_queue = sa.Table(
    "embedding_queue", metadata, key("tenant"), key("model"), key("hash", sa.LargeBinary),
    *required(sa.Text, "source"),
    *required(Int, "lane", "queued_us", "leased_until_us"),
    sa.Index("embedding_queue_order", "model", "lane", "queued_us"),
)  # fmt: skip


def hash_of(vector_key: bytes) -> bytes:
    return hashlib.blake2b(vector_key, digest_size=16).digest()
