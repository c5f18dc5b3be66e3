"""What the commands read from their command line."""
