"""The answer log's tables. On SQLite they are in a file of their own."""

import sqlalchemy as sa

from freshline.ledger.columns import Int, key, optional, required

metadata = sa.MetaData()

# The answer log. Records up to `expired` are past retention, and the chain goes on from `expired_hash`.
answer_heads = sa.Table(
    "answer_heads", metadata, key("tenant"),
    *required(Int, "position", "expired"),
    *required(sa.Text, "hash", "expired_hash"),
)  # fmt: skip

# `asked` holds the query and filters. The body has only their salted digest, so that they can be erased.
answers = sa.Table(
    "answers", metadata, key("tenant"), key("position", Int),
    *required(sa.Text, "id", "hash"),
    *required(Int, "time_us"),
    *optional(sa.LargeBinary, "asked"),
    *required(sa.LargeBinary, "body"),
    sa.Index("answers_by_time", "tenant", "time_us", "position"),
    sa.Index("answers_by_id", "tenant", "id", unique=True),
)  # fmt: skip

citations = sa.Table(
    "citations", metadata, key("tenant"), key("document", Int), key("position", Int),
    sa.Index("citations_by_position", "tenant", "position"),
    sqlite_with_rowid=False,
)  # fmt: skip
