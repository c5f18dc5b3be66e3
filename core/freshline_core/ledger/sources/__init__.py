"""What is stored for each source."""
