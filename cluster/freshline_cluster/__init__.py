"""Ray start-up, shard owners, scheduling and canaries."""
