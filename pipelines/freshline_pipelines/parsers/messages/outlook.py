"""Outlook's `.msg` files."""

from collections.abc import Sequence
from email.utils import format_datetime

from oxmsg import Message

from freshline_pipelines.parsers.messages import mail
from freshline_pipelines.parsers.messages.compressed_rtf import decompress
from freshline_pipelines.parsers.office import rtf
from freshline_pipelines.parsers.parsed import one_line
from freshline_pipelines.parsers.scans.scanner import ScannedPages
from freshline_pipelines.parsers.structure.document import Block, Document
from freshline_pipelines.parsers.web import html

_DISPLAY_BCC, _DISPLAY_CC, _DISPLAY_TO, _RICH_TEXT = 0x0E02, 0x0E03, 0x0E04, 0x1009


def read(payload: bytes) -> Document:
    message = Message.load(payload)
    properties = message.properties
    headers = {
        "From": message.sender,
        "To": properties.str_prop_value(_DISPLAY_TO),
        "Cc": properties.str_prop_value(_DISPLAY_CC),
        "Bcc": one_line(properties.str_prop_value(_DISPLAY_BCC)),
        "Date": message.sent_date and format_datetime(message.sent_date),
    }
    attachments = [(each.file_name, each.file_bytes or b"") for each in message.attachments if each.file_name]
    return mail.letter(message.subject, headers, _body(message), attachments)


def _body(message: Message) -> Sequence[Block]:
    """In its richest form: the plain one has lost what was raised or struck."""
    if markup := message.html_body:
        return html.read_fragment(markup)
    if rich := message.properties.binary_prop_value(_RICH_TEXT):
        return rtf.read(decompress(rich), ScannedPages("off")).blocks
    return mail.paragraphs(message.body or "")
