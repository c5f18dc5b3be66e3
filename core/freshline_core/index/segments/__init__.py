"""A segment: its columns, its file, and how it is read from the ledger."""
