"""The commands that look back, and that erase."""
