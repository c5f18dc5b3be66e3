"""The tables that a Gateway writes: the answer log, and arrivals. On SQLite they are in a file of their own."""

import sqlalchemy as sa

from freshline_core.ledger.schema.columns import Int, Json, key, optional, partial, required

metadata = sa.MetaData()

# Records up to `expired` are past retention, and the chain goes on from `expired_hash`.
answer_heads = sa.Table(
    "answer_heads", metadata, key("tenant"),
    *required(Int, "position", "expired"),
    *required(sa.Text, "hash", "expired_hash"),
)  # fmt: skip

# `asked` is sealed under the secrets of all the documents shown, and the chained `body` has only its salted digest.
# `read_position` and `read_us` are where and when the search read the ledger, if the feed has its citations to watch.
# `is_question` is null before format 3.
answers = sa.Table(
    "answers", metadata, key("tenant"), key("position", Int),
    *required(sa.Text, "id", "hash"),
    *required(Int, "time_us"),
    *optional(Int, "read_position", "read_us"),
    *optional(sa.LargeBinary, "asked"),
    *required(sa.LargeBinary, "body"),
    *optional(sa.Boolean, "is_question"),
    sa.Index("answers_by_time", "tenant", "time_us", "position"),
    sa.Index("answers_by_id", "tenant", "id", unique=True),
)  # fmt: skip

# One for each of `Record.citations`, at its record's position. It is `watched` until the feed has reported it.
citations = sa.Table(
    "citations", metadata, key("tenant"), key("document", Int), key("position", Int), key("passage", Int),
    *required(Int, "version"),
    *required(sa.Boolean, "watched"),
    sqlite_with_rowid=False,
)  # fmt: skip

# The feed's last entry, and its `feed.Progress` through the ledger with that id.
feed_heads = sa.Table(
    "feed_heads", metadata, key("tenant"),
    *required(sa.Text, "ledger"),
    *required(Int, "number", "answers", "position", "time_us"),
)  # fmt: skip

outdated = sa.Table(
    "outdated", metadata, key("tenant"), key("number", Int),
    *required(sa.Text, "answer"),
    *required(Int, "time_us"),
    *required(Json, "changes"),
)  # fmt: skip

# One for each receiver, by a digest of its address; see `feed.Delivery`.
webhooks = sa.Table(
    "webhooks", metadata, key("tenant"), key("name"),
    *required(Int, "delivered"),
    *optional(Int, "delivered_us", "failing_us"),
    *optional(sa.Text, "error"),
)  # fmt: skip

# The last ticket that each tenant gave to a write; see `arrivals`.
tickets = sa.Table("tickets", metadata, key("tenant"), *required(Int, "last"))

# `pulse_us` is renewed for as long as the write is under way, and is null after. A row outlives its write only if it
# has the `batch` by which a retry finds it.
arrivals = sa.Table(
    "arrivals", metadata, key("tenant"), key("ticket", Int),
    *required(sa.Text, "source"),
    *required(Int, "time_us"),
    *optional(Int, "pulse_us"),
    *optional(sa.Text, "batch"),
    partial("arrivals_under_way", "tenant", "source", where="pulse_us IS NOT NULL"),
    partial("arrivals_by_batch", "tenant", "batch", where="batch IS NOT NULL"),
)  # fmt: skip
