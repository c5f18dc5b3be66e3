"""Connectors, parsers and Ray Data jobs."""
