"""The actors that commit to shards, and the way to reach them."""
