"""The search index. It is derived: every segment is a pure function of the ledger and a range of its positions."""
