"""PostgreSQL's catalog and its logical replication."""
