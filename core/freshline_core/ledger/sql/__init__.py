"""Running SQL on SQLite and PostgreSQL alike. Nothing here knows what the ledger stores."""
