"""Searching and listing inside the caller's mask."""
