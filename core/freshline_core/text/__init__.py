"""From a document's text to passages, and from passages and queries to terms."""
