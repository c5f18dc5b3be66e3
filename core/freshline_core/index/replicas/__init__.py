"""Keeping shards in memory at the ledger's head, on one node or over several."""
