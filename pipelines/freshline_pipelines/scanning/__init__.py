"""Keeping the ledger equal to a source: by listing it, or by following its log."""
