"""Reading, replaying and comparing recorded answers."""
