"""What format 3 adds to the schema. Every new column may be null, which is what it is in earlier rows."""

from freshline_core.ledger.schema import answer_tables, tables

COLUMNS = (
    *tables.sources.c["listed_us", "scan_us"],
    *tables.documents.c["content_ticket", "access_ticket", "doubt", "doubted_by"],
    *tables.versions.c["doubt", "starts_us", "ends_us", "embargo_us", "shows_all"],
    tables.tokens.c.name,
    answer_tables.answers.c.is_question,
)
INDEXES = tuple(
    index
    for index in tables.events.indexes | tables.versions.indexes
    if index.name in ("events_of_setbacks", "versions_by_effect", "versions_by_lapse")
)
TABLES = (answer_tables.tickets, answer_tables.arrivals, tables.streams, tables.partitions)
