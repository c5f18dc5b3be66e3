"""One scenario a file. Each has `run(bench)`, which yields its figures."""

NAMES = (
    "ingest",  # First, because the next ones reuse the corpus that it embeds.
    "query",
    "quality",
    "questions",
    "editions",
    "budget",
    "edits",
    "sizing",
    "histories",
    "shuffled",
    "outdated",
    "idle",
    "scans",
    "operations",
    "connectors",
    "parsers",
    "writes",
    "crowding",
    "renames",
    "backfill",
    "reranking",
    "cores",
    "listings",
    "tenants",
    "scale",
)
