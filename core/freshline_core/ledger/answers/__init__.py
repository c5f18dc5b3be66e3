"""The answer log, and the feed of outdated answers."""
