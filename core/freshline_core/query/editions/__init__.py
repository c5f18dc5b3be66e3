"""Choosing among editions for one query."""
