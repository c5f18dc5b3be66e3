"""Sources of rows: tables, queries and APIs."""
