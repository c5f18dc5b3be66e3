"""The commands that search and read."""
