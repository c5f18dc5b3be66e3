"""Checking the ledger against its chain, and backing it up."""
