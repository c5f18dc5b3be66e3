"""The tables. A change here needs a migration in `migrations/versions`.

Times are microseconds (`_us`). `since` and `until` are a half-open range of ledger positions, with `NEVER` for an
open end. Only `events` and `answers` are chained, and they hold nothing that an erasure has to remove.
"""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()

_Json = sa.JSON(none_as_null=True)
_Int = sa.BigInteger


def _key(name: str, kind: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _partial(name: str, *columns: str, where: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


settings = sa.Table("settings", metadata, _key("name"), *_required(_Json, "value"))

# Locked by every writer. `documents` and `passages` count the numbers given out. Rows that ended at or before
# `horizon` may have been removed by retention.
heads = sa.Table(
    "heads", metadata, _key("tenant"),
    *_required(sa.Text, "hash"),
    *_required(_Int, "position", "time_us", "documents", "passages", "horizon"),
)  # fmt: skip

events = sa.Table(
    "events", metadata, _key("tenant"), _key("position", _Int),
    *_required(_Int, "time_us"),
    *_required(sa.Text, "kind", "body", "hash"),
    *_optional(sa.Text, "source", "document"),
    sa.Index("events_by_time", "tenant", "time_us", "position"),
    sa.Index("events_by_document", "tenant", "document", "position"),
)  # fmt: skip

# `generation` is the last one handed to a scan; `floor` is that of the last complete scan.
sources = sa.Table(
    "sources", metadata, _key("tenant"), _key("name"),
    *_required(_Int, "number", "generation", "floor", "passages_embedded"),
    *_required(_Json, "policy"),
    *_optional(_Int, "watermark_us"),
    *_optional(_Json, "offsets", "cursor", "scanning", "last_scan", "canary", "reconciliation"),
    *_optional(sa.Text, "watermark_held", "last_error"),
)  # fmt: skip

# Each source's policy and watermark from a position on.
source_states = sa.Table(
    "source_states", metadata, _key("tenant"), _key("name"), _key("position", _Int),
    *_required(_Json, "policy"),
    *_optional(_Int, "watermark_us"),
)  # fmt: skip

owners = sa.Table(
    "owners", metadata, _key("tenant"), _key("source"), _key("shard", _Int), *_required(_Int, "epoch", "used_us")
)

# The outcomes of recent batches, so that a repeated call is answered without being applied twice.
receipts = sa.Table(
    "receipts", metadata, _key("tenant"), _key("request"), *_required(_Int, "time_us"), *_required(_Json, "results")
)

# One row for each `shards.document.Document`, which explains the columns.
documents = sa.Table(
    "documents", metadata, _key("tenant"), _key("key"),
    *_required(sa.Text, "source", "id", "salt", "state"),
    *_required(_Int, "number", "first_position", "content_revision", "access_revision", "tombstone_revision"),
    *_required(_Int, "served_revision", "seen_revision", "hidden_until_revision", "passages"),
    *_optional(sa.Boolean, "numbered"),
    *_optional(_Int, "content_position", "served_position", "version"),
    *_optional(sa.Text, "digest", "served_digest", "locator", "fingerprint", "filename", "parser", "pipeline"),
    *_optional(_Json, "allow", "served_allow"),
    sa.Index("documents_by_number", "tenant", "number", unique=True),
    sa.Index("documents_by_state", "tenant", "source", "state", "passages"),
    _partial("documents_by_locator", "tenant", "source", "locator", where="locator IS NOT NULL"),
)  # fmt: skip

# The clocks of each applied upsert, delete or change of access, at the position where it was observed.
# `timed`: the source's change time is exact and credible, so delays are counted from it.
changes = sa.Table(
    "changes", metadata, _key("tenant"), _key("position", _Int),
    *_required(sa.Text, "source", "op", "state"),
    *_required(_Int, "document", "revision", "observed_us", "confirmed_us"),
    *_required(sa.Boolean, "timed"),
    *_optional(sa.Text, "revision_label", "changed_at", "reason"),
    *_optional(_Int, "changed_us", "extracted_us", "split_us", "indexed_us", "indexed_position"),
    *_optional(_Int, "served_us", "ended_us"),
    *_optional(_Json, "allow"),
    sa.Index("changes_by_document", "tenant", "document"),
    sa.Index("changes_by_time", "tenant", "source", "observed_us"),
    # The null columns are in the key so that SQLite, which goes by the columns matched, prefers this index.
    _partial(
        "changes_unserved", "tenant", "served_us", "ended_us", "source", where="served_us IS NULL AND ended_us IS NULL"
    ),
)  # fmt: skip

# An upsert's erasable content. `until` is where it stopped being either served or awaited.
contents = sa.Table(
    "contents", metadata, _key("tenant"), _key("position", _Int),
    *_required(_Int, "document", "until"),
    *_required(sa.Text, "digest", "body_hash"),
    *_optional(sa.Text, "title", "uri", "filename"),
    *_optional(_Int, "valid_from_us", "valid_until_us"),
    *_required(_Json, "metadata"),
    sa.Index("contents_by_document", "tenant", "document"),
    sa.Index("contents_by_end", "tenant", "until"),
)  # fmt: skip

# Apart from `contents`, so that reading or ending a revision never touches its bulk. Both are compressed.
texts = sa.Table("texts", metadata, _key("tenant"), _key("position", _Int), *_required(sa.LargeBinary, "data"))
payloads = sa.Table("payloads", metadata, _key("tenant"), _key("position", _Int), *_required(sa.LargeBinary, "data"))

# What a query needs to know about a document over a range of positions; see `shards.versions`.
versions = sa.Table(
    "versions", metadata, _key("tenant"), _key("since", _Int),
    *_required(_Int, "until", "document", "source", "content", "lead", "access", "served_access", "access_us"),
    *_required(_Int, "valid_from_us", "valid_until_us", "confirmed_us", "outdated_us", "dated_us"),
    *_required(sa.Boolean, "failed"),
    *_optional(_Int, "slot"),
    *_required(sa.LargeBinary, "grants", "facets", "numbers", "title_terms"),
    sa.Index("versions_by_end", "tenant", "until"),
    sa.Index("versions_by_document", "tenant", "document"),
)  # fmt: skip

# A passage outlives the revisions that leave it unchanged. `hash` is that of the text embedded.
passages = sa.Table(
    "passages", metadata, _key("tenant"), _key("number", _Int),
    *_required(_Int, "document", "since", "until", "identity"),
    *_required(sa.LargeBinary, "hash", "terms"),
    *_optional(_Int, "page", "slot", "source"),
    *_optional(sa.Text, "title", "heading"),
    *_required(sa.Text, "text"),
    sa.Index("passages_by_start", "tenant", "since"),
    sa.Index("passages_by_end", "tenant", "until", "number"),
    sa.Index("passages_by_document", "tenant", "document", "until"),
    sa.Index("passages_by_hash", "tenant", "hash", "until"),
)  # fmt: skip

vectors = sa.Table(
    "vectors", metadata, _key("tenant"), _key("model"), _key("hash", sa.LargeBinary),
    *_required(_Int, "position", "time_us"),
    *_required(sa.LargeBinary, "vector"),
    sa.Index("vectors_by_position", "tenant", "model", "position"),
)  # fmt: skip

embedding_queue = sa.Table(
    "embedding_queue", metadata, _key("tenant"), _key("model"), _key("hash", sa.LargeBinary),
    *_required(sa.Text, "source"),
    *_required(_Int, "lane", "queued_us", "leased_until_us"),
    sa.Index("embedding_queue_order", "model", "lane", "queued_us"),
)  # fmt: skip

manifests = sa.Table(
    "manifests", metadata, _key("tenant"),
    *_required(_Int, "version", "time_us"),
    *_required(sa.Text, "model"),
    *_required(_Json, "body"),
)  # fmt: skip

erasures = sa.Table(
    "erasures", metadata, _key("tenant"), _key("id"),
    *_required(sa.Text, "source", "key", "state", "hash"),
    *_required(_Int, "position", "hidden_us"),
    *_optional(_Int, "document", "first_position", "purged_us"),
    *_required(_Json, "counts"),
    sa.Index("erasures_by_position", "tenant", "position"),
)  # fmt: skip

# Opaque names (of an id, a path, a file's bytes) that may not be ingested again.
erasure_marks = sa.Table("erasure_marks", metadata, _key("tenant"), _key("mark"), _key("erasure"))

tokens = sa.Table(
    "tokens", metadata, _key("hash"),
    *_required(sa.Text, "id", "tenant"),
    *_required(_Json, "roles", "principals"),
    *_optional(_Json, "sources"),
    *_required(_Int, "created_us"),
    *_optional(_Int, "expires_us"),
)  # fmt: skip

# The answer log. Records up to `expired` are past retention, and the chain goes on from `expired_hash`.
answer_heads = sa.Table(
    "answer_heads", metadata, _key("tenant"),
    *_required(_Int, "position", "expired"),
    *_required(sa.Text, "hash", "expired_hash"),
)  # fmt: skip

# `asked` holds the query and filters. The body has only their salted digest, so that they can be erased.
answers = sa.Table(
    "answers", metadata, _key("tenant"), _key("position", _Int),
    *_required(sa.Text, "id", "hash"),
    *_required(_Int, "time_us"),
    *_optional(sa.LargeBinary, "asked"),
    *_required(sa.LargeBinary, "body"),
    sa.Index("answers_by_time", "tenant", "time_us", "position"),
    sa.Index("answers_by_id", "tenant", "id", unique=True),
)  # fmt: skip

citations = sa.Table(
    "citations", metadata, _key("tenant"), _key("document", _Int), _key("position", _Int),
    sa.Index("citations_by_position", "tenant", "position"),
    sqlite_with_rowid=False,
)  # fmt: skip

ANSWER_TABLES = (answer_heads, answers, citations)
