"""`make crash`: writers and readers record a history while processes are killed, and a checker reads it."""
