"""The write path of one source shard, free of Ray: changes in, ledger rows out."""
