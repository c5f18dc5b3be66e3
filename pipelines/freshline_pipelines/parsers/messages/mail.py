"""Email as a mail program shows it: who wrote to whom and when, the message, and its attachments."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import Any

from freshline_pipelines.parsers.formats import format_of, supported
from freshline_pipelines.parsers.parsed import ParseError, one_line, tidy
from freshline_pipelines.parsers.scans.scanner import ScannedPages
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.document import Block, Document, Heading, Paragraph, flatten
from freshline_pipelines.parsers.text import decode
from freshline_pipelines.parsers.web import html

_SHOWN = ("From", "To", "Cc", "Date")
_ALL_IT_SEEMS = (".ics", ".vcf", ".p7s", ".asc", ".gif")
_WORD_OR_ADDRESS = re.compile(r"\w+://\S+|([^\W\d]{3,})")
_SOFT_BREAK = re.compile(r"(?<!^--) \n", re.MULTILINE)


def read(payload: bytes) -> Document:
    message = message_from_bytes(payload.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    if b"\0" in payload and not message.keys():
        raise ParseError("binary: the file is not an email")
    return _message(message)


def letter(
    subject: str, headers: Mapping[str, Any], body: Sequence[Block], attachments: Sequence[tuple[str, bytes]]
) -> Document:
    hidden.notice(headers.get("Bcc"))
    lines = "\n".join(f"{name}: {one_line(str(value))}" for name in _SHOWN if (value := headers.get(name)))
    names = [Paragraph(f"Attachments: {', '.join(name for name, _ in attachments)}")] if attachments else []
    opened = (block for name, payload in attachments for block in _attachment(name, payload))
    return Document([Heading(1, subject), Paragraph(lines), *body, *names, *opened], title=subject)


def _attachment(name: str, payload: bytes) -> list[Block]:
    """One that cannot be read says so, and does not take the message with it. Pictures are only named."""
    if not payload or not supported(name):
        hidden.notice(payload and not name.lower().endswith(_ALL_IT_SEEMS))
        return []
    if (format_ := format_of(name)).module == "scans.image":
        return []
    scanner = ScannedPages("off")
    try:
        document = format_.read(payload, scanner)
    except Exception:
        hidden.notice()
        return [Heading(2, name), Paragraph("[This attachment could not be read.]")]
    blocks = [*document.blocks, *(block for page in document.pages for block in page)]
    if scanner.unread:
        blocks.append(Paragraph(f"[Scanned pages that were not read: {', '.join(map(str, scanner.unread))}.]"))
    under = (each._replace(level=each.level + 2) if isinstance(each, Heading) else each for each in blocks)
    return [Heading(2, name), *under]


def paragraphs(text: str) -> list[Block]:
    return [Paragraph(each) for each in re.split(r"\n\s*\n", tidy(text))]


def _message(message: EmailMessage) -> Document:
    headers = {name: message[name] for name in (*_SHOWN, "Bcc")}
    return letter(str(message["subject"] or ""), headers, list(_body(message)), list(_attachments(message)))


def _attachments(part: Any) -> Iterator[tuple[str, bytes]]:
    """Text that is shown in the body, and a forwarded message, which lists its own, need no opening."""
    if part.get_content_maintype() == "multipart":
        for each in part.iter_parts():
            yield from _attachments(each)
    elif (name := part.get_filename()) and (part.is_attachment() or not part["content-id"]):
        is_shown = part.get_content_type() in ("text/plain", "text/html") and not part.is_attachment()
        yield name, b"" if is_shown else part.get_payload(decode=True) or b""


def _body(part: Any) -> Iterator[Block]:
    kind = part.get_content_type()
    if kind in ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"):
        raise ParseError("encrypted: the message needs a key")
    if kind == "message/rfc822":
        yield from _message(part.get_content()).blocks
    elif kind == "multipart/alternative":
        yield from _richest(list(part.iter_parts()))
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


def _richest(forms: list[Any]) -> list[Block]:
    """The last that has any text. Another that says mostly other things is not the same message."""
    readings = filter(None, (list(_body(form)) for form in reversed(forms)))
    shown: list[Block] = next(readings, [])
    with suppress(ParseError):
        hidden.notice(any(2 * len(words - _words(shown)) > len(words) for words in map(_words, readings)))
    return shown


def _words(blocks: Sequence[Block]) -> set[str]:
    return {*_WORD_OR_ADDRESS.findall(flatten(blocks).lower())} - {""}


def _text(part: EmailMessage) -> str:
    """Mail that is labelled Latin-1 is in Windows' code page, and mail with no label may be in any."""
    payload: Any = part.get_payload(decode=True)
    charset = part.get_content_charset("ascii").replace("gb2312", "gb18030")
    try:
        return str(payload, "cp1252" if charset == "iso-8859-1" else charset)
    except (UnicodeError, LookupError):
        return decode(payload)
