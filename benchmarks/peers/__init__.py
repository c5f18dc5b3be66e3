"""The peers and the floors. Each runs in a process of its own, and never while the service does."""
