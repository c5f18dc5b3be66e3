"""Finding a query's passages, and reading their text."""
