"""What queries saw of a document at any position, and what has become of it since."""
