"""Passages with their vectors."""
