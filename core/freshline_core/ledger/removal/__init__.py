"""Deleting rows for good, by an erasure or by retention."""
