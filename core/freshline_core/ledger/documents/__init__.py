"""Documents as they stand now, and the bulk of their revisions."""
