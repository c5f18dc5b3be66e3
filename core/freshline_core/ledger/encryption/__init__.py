"""Sealing: whatever an erasure must remove is encrypted under its document's secret."""
