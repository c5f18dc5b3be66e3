import re

import chardet

from freshline_pipelines.parsers.parsed import ParseError, tidy
from freshline_pipelines.parsers.structure.document import Document, Verbatim
from freshline_pipelines.parsers.structure.writer import leading_heading

_MISTAKEN_FOR_ASCII = ("hz", "utf-7")
_TERMINAL_CODES = re.compile(rb"\x1b(?:\[[0-9;?]*[A-Za-z]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))|[!-~]\x08(?=[!-~])")


def read(payload: bytes) -> Document:
    """A `#` further down than the first line is a comment or a prompt."""
    text = tidy(decode(payload))
    return Document([Verbatim(text)], title=leading_heading(text.partition("\n")[0]) or "")


def decode(payload: bytes) -> str:
    if (b"\x1b" in payload or b"\x08" in payload) and b"\0" not in payload:  # In UTF-16 the same bytes are letters.
        payload = _TERMINAL_CODES.sub(b"", payload)
    found = chardet.detect(payload, max_bytes=max(len(payload), 1), exclude_encodings=_MISTAKEN_FOR_ASCII)
    if (encoding := found["encoding"]) is None:
        raise ParseError("binary: the file is not text")
    try:
        return payload.decode(encoding)
    except UnicodeDecodeError as error:
        raise ParseError(f"corrupt: byte {error.start} is not {encoding} text; save the file as UTF-8") from None
