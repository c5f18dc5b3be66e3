"""The hash chain, and the digests by which it covers the other rows."""
