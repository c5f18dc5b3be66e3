"""Sentence boundaries, for quoting a passage and for reading a model's reply."""

import re
from collections.abc import Iterator

_BOUNDARY = re.compile(
    r"""[.!?]["')”’]*+\s++(?![a-z])
      | [。！？।؟]++[”」』）]*+
      | \n(?=[ \t]*+(?:\n|[-*+\#]+[ ]|\||\d{1,3}[.)][ ]))  # A paragraph, list item, heading or table row.
    """,
    re.VERBOSE,
)
_ABBREVIATION = re.compile(r"(?:\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|No|Fig|vs|ca?|e\.g|i\.e|al)|(?m:^)[ \t]*\d{1,3})\.\s+\Z")
_LONGEST_ABBREVIATION = 12
_LIST_MARK = re.compile(r"^(?:[-*+#]+|\d{1,3}[.)]) ")


def sentences(text: str) -> list[str]:
    """Each on one line, without its list mark."""
    lines = (_LIST_MARK.sub("", " ".join(piece.split())) for piece in pieces(text))
    return [line for line in lines if line]


def pieces(text: str) -> Iterator[str]:
    """The sentences as they are written."""
    start = 0
    for boundary in _BOUNDARY.finditer(text):
        end = boundary.end()
        if "\n" in boundary[0] or not _ABBREVIATION.search(text, max(start, end - _LONGEST_ABBREVIATION), end):
            yield text[start:end]
            start = end
    yield text[start:]
