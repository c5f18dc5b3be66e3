"""Reranking within the deadline."""
