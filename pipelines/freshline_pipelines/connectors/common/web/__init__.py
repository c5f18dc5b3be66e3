"""Fetching over HTTP, and crawling a site."""
