"""What puts writes in order, and saves them in bulk."""
