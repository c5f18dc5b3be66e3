"""Sources of files: which paths count, and reading them while they may be written."""
