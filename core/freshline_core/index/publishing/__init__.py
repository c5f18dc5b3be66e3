"""Writing segments and publishing them as versions of a shard."""
