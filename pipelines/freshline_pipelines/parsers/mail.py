"""Email as a mail program shows it: who wrote to whom and when, the message, and the names of its attachments."""

import re
from collections.abc import Iterator, Mapping, Sequence
from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import Any

from freshline_pipelines.parsers import html
from freshline_pipelines.parsers.document import Block, Document, Heading, Paragraph
from freshline_pipelines.parsers.parsed import ParseError, one_line, tidy
from freshline_pipelines.parsers.text import decode

_SHOWN = ("From", "To", "Cc", "Date")
_SOFT_BREAK = re.compile(r"(?<!^--) \n", re.MULTILINE)


def read(payload: bytes) -> Document:
    message = message_from_bytes(payload.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    if b"\0" in payload and not message.keys():
        raise ParseError("binary: the file is not an email")
    return _message(message)


def letter(subject: str, headers: Mapping[str, Any], body: Sequence[Block], attachments: Sequence[str]) -> Document:
    lines = "\n".join(f"{name}: {one_line(str(value))}" for name in _SHOWN if (value := headers.get(name)))
    attached = [Paragraph(f"Attachments: {', '.join(attachments)}")] if attachments else []
    return Document([Heading(1, subject), Paragraph(lines), *body, *attached], title=subject)


def paragraphs(text: str) -> list[Block]:
    return [Paragraph(each) for each in re.split(r"\n\s*\n", tidy(text))]


def _message(message: EmailMessage) -> Document:
    names = [
        name
        for part in message.walk()
        if not part["content-id"] or part.is_attachment()
        if (name := part.get_filename())
    ]
    headers = {name: message[name] for name in _SHOWN}
    return letter(str(message["subject"] or ""), headers, list(_body(message)), names)


def _body(part: Any) -> Iterator[Block]:
    kind = part.get_content_type()
    if kind in ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"):
        raise ParseError("encrypted: the message needs a key")
    if kind == "message/rfc822":
        yield from _message(part.get_content()).blocks
    elif kind == "multipart/alternative":  # The last is the richest.
        yield from next(filter(None, (list(_body(each)) for each in reversed(list(part.iter_parts())))), [])
    elif part.is_multipart():
        for each in part.iter_parts():
            yield from _body(each)
    elif kind == "text/html" and not part.is_attachment():
        yield from html.read_fragment(_text(part))
    elif kind == "text/plain" and not part.is_attachment():
        text = tidy(_text(part))
        if str(part.get_param("format")).lower() == "flowed":
            text = _SOFT_BREAK.sub("" if str(part.get_param("delsp")).lower() == "yes" else " ", text)
        yield from paragraphs(text) if text else ()


def _text(part: EmailMessage) -> str:
    """Mail that is labelled Latin-1 is in Windows' code page, and mail with no label may be in any."""
    payload: Any = part.get_payload(decode=True)
    charset = part.get_content_charset("ascii").replace("gb2312", "gb18030")
    try:
        return str(payload, "cp1252" if charset == "iso-8859-1" else charset)
    except (UnicodeError, LookupError):
        return decode(payload)
