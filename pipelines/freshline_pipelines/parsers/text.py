import chardet

from freshline_pipelines.parsers.parsed import Parsed, ParseError, tidy

_MISTAKEN_FOR_ASCII = ("hz", "utf-7")


def decode(payload: bytes) -> str:
    encoding = chardet.detect(payload, max_bytes=max(len(payload), 1), exclude_encodings=_MISTAKEN_FOR_ASCII)[
        "encoding"
    ]
    if encoding is None:
        raise ParseError("binary: the file is not text")
    try:
        return payload.decode(encoding)
    except UnicodeDecodeError as error:
        raise ParseError(f"corrupt: byte {error.start} is not {encoding} text; save the file as UTF-8") from None


def parse(payload: bytes) -> Parsed:
    return Parsed(None, tidy(decode(payload)))
