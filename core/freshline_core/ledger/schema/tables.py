"""The tables. A change here needs a migration in `migrations/versions`.

Times are microseconds (`_us`). `since` and `until` are a half-open range of ledger positions, with `NEVER` for an
open end. Only `events` and `answers` are chained. Whatever an erasure has to remove is in a `sealed` column, as the
list of fields that `_sealed` names; see `sealing`. A row from before a field was added at the end lacks it.
"""

from typing import Any

import sqlalchemy as sa

from freshline_core.clock import NEVER
from freshline_core.ledger.schema.columns import Int, Json, key, optional, partial, required

metadata = sa.MetaData()


def _sealed(name: str, *columns: Any, fields: str) -> sa.Table:
    """A table of what belongs to documents."""
    bulk = required(sa.LargeBinary, "sealed")
    return sa.Table(name, metadata, key("tenant"), *columns, *bulk, info={"sealed": tuple(fields.split())})


settings = sa.Table("settings", metadata, key("name"), *required(Json, "value"))

# Locked by every writer. `documents` and `passages` count the numbers given out. Rows that ended at or before
# `horizon` may have been removed by retention.
heads = sa.Table(
    "heads", metadata, key("tenant"),
    *required(sa.Text, "hash"),
    *required(Int, "position", "time_us", "documents", "passages", "horizon"),
)  # fmt: skip

events = sa.Table(
    "events", metadata, key("tenant"), key("position", Int),
    *required(Int, "time_us"),
    *required(sa.Text, "kind", "body", "hash"),
    *optional(sa.Text, "source", "document"),
    partial("events_of_documents", "tenant", "document", "position", where="document IS NOT NULL"),
    partial("events_of_watermarks", "tenant", "source", "position", where="kind = 'watermark'"),
    partial("events_of_setbacks", "tenant", "position", where="kind = 'clock-set-back'"),
    sqlite_with_rowid=False,
)  # fmt: skip

ASSUMED_STATISTICS = (
    ("events", "events", "1000000 1000000 1"),
    ("events", "events_of_documents", "1000000 1000000 4 1"),
    ("events", "events_of_watermarks", "10000 10000 1000 1"),
    ("events", "events_of_setbacks", "1 1 1"),
)
"""A table, an index, and how many rows it has: in all, then for each value of its first column, its first two, and so
on. Without these SQLite takes a tenant to have ten events, and reads them all rather than use an index."""

# `position` is where its policy or watermark last changed. `generation` is the last one handed to a scan; `floor` is
# that of the last complete scan. `notes` may name documents, so they are sealed, under the source's ring.
# `policies.Source` explains `listed_us` and `scan_us`.
sources = sa.Table(
    "sources", metadata, key("tenant"), key("name"),
    *required(Int, "number", "position", "generation", "floor", "passages_embedded"),
    *required(Json, "policy"),
    *optional(Int, "watermark_us", "listed_us", "scan_us"),
    *optional(Json, "scanning", "canary", "reconciliation"),
    *optional(sa.Text, "watermark_held"),
    *optional(sa.LargeBinary, "notes"),
    sa.Index("sources_by_position", "tenant", "position"),
)  # fmt: skip

# Each source's policy from a position on.
policies = sa.Table("policies", metadata, key("tenant"), key("name"), key("position", Int), *required(Json, "policy"))

# A `streams.Stream`, for a source whose log is followed, and a `freshness.partitions.Partition`.
streams = sa.Table("streams", metadata, key("tenant"), key("source"), *required(Json, "state"))
partitions = sa.Table("partitions", metadata, key("tenant"), key("source"), key("name"), *required(Json, "state"))

owners = sa.Table("owners", metadata, key("tenant"), key("shard"), *required(Int, "epoch"))

# Background tasks whose last run for a tenant failed.
failures = sa.Table(
    "failures", metadata, key("tenant"), key("task"), *required(sa.Text, "error"), *required(Int, "since_us")
)

keyring = sa.Table("keyring", metadata, key("tenant"), key("ring", Int), *required(sa.LargeBinary, "secret"))
# PostgreSQL's statistics would keep samples of it.
sa.event.listen(
    keyring,
    "after_create",
    sa.DDL("ALTER TABLE keyring ALTER secret SET STATISTICS 0").execute_if("postgresql"),  # type: ignore[no-untyped-call]
)

# The outcomes of recent batches, so that a repeated call is answered without being applied twice.
receipts = sa.Table(
    "receipts", metadata, key("tenant"), key("request"), *required(Int, "time_us"), *required(Json, "results")
)

# One row for each `shards.document.Document`, which explains the fields. `wrapped` is its secret, sealed by its ring.
documents = _sealed(
    "documents", key("key"),
    *required(sa.Text, "source", "state"),
    *required(Int, "number", "first_position", "content_revision", "access_revision", "tombstone_revision"),
    *required(Int, "served_revision", "seen_revision", "hidden_until_revision", "passages"),
    *required(sa.Boolean, "rejected", "partly_read"),
    *optional(sa.Boolean, "numbered"),
    *optional(Int, "content_position", "served_position", "version", "content_ticket", "access_ticket"),
    *optional(Int, "doubt", "doubted_by"),
    *optional(sa.Text, "digest", "served_digest", "located", "parser", "pipeline"),
    *required(sa.LargeBinary, "wrapped"),
    sa.Index("documents_by_number", "tenant", "number", unique=True),
    sa.Index("documents_by_state", "tenant", "source", "state", "passages"),
    partial("documents_by_location", "tenant", "located", where="located IS NOT NULL"),
    partial("documents_partly_read", "tenant", "source", where="partly_read"),
    fields="id locator fingerprint filename allow served_allow body_hash given_title",
)  # fmt: skip

# The clocks of each applied upsert, delete or change of access, at the position where it was observed.
# `exact`: the source gave a time and not just a day. `timed`: that is also credible, so delays are counted from it.
changes = _sealed(
    "changes", key("position", Int),
    *required(sa.Text, "source", "op", "state"),
    *required(Int, "document", "revision", "observed_us", "confirmed_us"),
    *required(sa.Boolean, "exact", "timed"),
    *optional(Int, "changed_us", "extracted_us", "split_us", "indexed_us", "indexed_position"),
    *optional(Int, "served_us", "ended_us"),
    sa.Index("changes_by_document", "tenant", "document"),
    sa.Index("changes_by_time", "tenant", "source", "observed_us"),
    # The null columns are in the key so that SQLite, which goes by the columns matched, prefers this index.
    partial(
        "changes_unserved", "tenant", "served_us", "ended_us", "source", where="served_us IS NULL AND ended_us IS NULL"
    ),
    fields="allow changed_at revision_label reason",
)  # fmt: skip

# An upsert's content, as the source gave it. `until` is where it stopped being either served or awaited.
contents = _sealed(
    "contents", key("position", Int),
    *required(Int, "document", "until"),
    *required(sa.Text, "digest"),
    *optional(Int, "valid_from_us", "valid_until_us"),
    sa.Index("contents_by_document", "tenant", "document"),
    partial("contents_ended", "tenant", "until", where=f"until < {NEVER}"),
    fields="body_hash title uri filename metadata",
)  # fmt: skip

# Apart from `contents`, so that reading or ending a revision never touches its bulk. Each is at its content's position,
# but for a text that a newer parser has read, which is at that event's.
texts = _sealed("texts", key("position", Int), *required(Int, "document"), fields="compressed data")
payloads = _sealed("payloads", key("position", Int), *required(Int, "document"), fields="compressed data")

# All that a query needs to know about a document over a range of positions; see `shards.versions`.
versions = _sealed(
    "versions", key("since", Int),
    *required(Int, "until", "document", "source", "slot", "content", "text", "lead"),
    *required(Int, "access", "served_access", "access_us"),
    *required(Int, "valid_from_us", "valid_until_us", "confirmed_us", "outdated_us", "dated_us"),
    *required(sa.Boolean, "failed"),
    *required(sa.LargeBinary, "layout"),
    *optional(Int, "doubt", "starts_us", "ends_us", "embargo_us"),
    *optional(sa.Boolean, "shows_all"),
    sa.Index("versions_by_end", "tenant", "until"),
    sa.Index("versions_by_document", "tenant", "document"),
    partial("versions_by_effect", "starts_us", "since", where="starts_us IS NOT NULL"),
    partial("versions_by_lapse", "ends_us", "since", where="ends_us IS NOT NULL"),
    partial("versions_by_window", "valid_until_us", "since", where=f"valid_until_us < {NEVER}"),
    fields="""
        grants name_terms id path title changed_at metadata read_metadata uri window
        revision revision_label digest observed_us indexed_us ocr_pages body text_hash edition corrections
    """,
)  # fmt: skip

# A row is a run of `count` passages; see `runs`. A passage outlives the revisions that leave it unchanged.
passages = _sealed(
    "passages", key("number", Int),
    *required(Int, "count", "document", "source", "slot", "since", "until"),
    *required(sa.LargeBinary, "identities"),
    sa.Index("passages_by_start", "tenant", "since"),
    sa.Index("passages_by_end", "tenant", "until", "number"),
    sa.Index("passages_by_document", "tenant", "document", "until"),
    fields="passages",
)  # fmt: skip

# Those of a run. The event at `position` vouches for them. They count from `since`, which is later only where format 2
# gave the passage a vector that another had already.
vectors = _sealed(
    "vectors", key("number", Int), key("model"),
    *required(Int, "count", "document", "since", "position", "time_us"),
    sa.Index("vectors_by_start", "tenant", "model", "since"),
    fields="matrix",
)  # fmt: skip

# For the name of a text, the last passage that was given its vector, from which a repeat of it gets a copy.
vector_names = sa.Table(
    "vector_names", metadata, key("tenant"), key("name", Int), *required(Int, "number"), sqlite_with_rowid=False
)

embedding_queue = sa.Table(
    "embedding_queue", metadata, key("tenant"), key("number", Int), key("model"),
    *required(sa.Text, "source"),
    *required(Int, "count", "document", "lane", "queued_us", "leased_until_us"),
    sa.Index("embedding_queue_order", "model", "lane", "queued_us"),
)  # fmt: skip

manifests = sa.Table(
    "manifests", metadata, key("tenant"), key("shard"),
    *required(Int, "version", "time_us"),
    *required(sa.Text, "model"),
    *required(Json, "body"),
)  # fmt: skip

erasures = sa.Table(
    "erasures", metadata, key("tenant"), key("id"),
    *required(sa.Text, "source", "key", "state", "hash"),
    *required(Int, "position", "hidden_us"),
    *optional(Int, "document", "first_position", "purged_us"),
    *required(Json, "counts"),
    sa.Index("erasures_by_position", "tenant", "position"),
    partial("erasures_unfinished", "tenant", where="state = 'hidden'"),
)  # fmt: skip

# Opaque names (of an id, a path, a file's bytes) that may not be ingested again.
erasure_marks = sa.Table("erasure_marks", metadata, key("tenant"), key("mark"), key("erasure"))

tokens = sa.Table(
    "tokens", metadata, key("hash"),
    *required(sa.Text, "id", "tenant"),
    *required(Json, "roles", "principals"),
    *optional(Json, "sources"),
    *required(Int, "created_us"),
    *optional(Int, "expires_us"),
    *optional(sa.Text, "name"),
)  # fmt: skip
