"""What the search index is built from, and what it publishes."""
