"""What format 3 adds to the schema. Every new column may be null, which is what it is in earlier rows."""

from freshline.ledger import answer_schema, schema

COLUMNS = (
    *schema.sources.c["listed_us", "scan_us"],
    *schema.documents.c["content_ticket", "access_ticket", "doubt", "doubted_by"],
    *schema.versions.c["doubt", "starts_us", "ends_us", "embargo_us", "shows_all"],
    schema.tokens.c.name,
    answer_schema.answers.c.is_question,
)
INDEXES = tuple(
    index
    for index in schema.events.indexes | schema.versions.indexes
    if index.name in ("events_of_setbacks", "versions_by_effect", "versions_by_lapse")
)
TABLES = (answer_schema.tickets, answer_schema.arrivals, schema.streams, schema.partitions)
