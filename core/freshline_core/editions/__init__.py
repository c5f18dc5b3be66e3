"""Which of several documents that hold the same thing at different times is in force.

`marks` is a pure function of one document. `families` chooses among the documents that a caller may see, so nothing is
ever stored about a pair.
"""

VERSION = 12
"""Raise it when a document's stored marks or keys would differ, so that stored documents are read again."""
