"""Outlook's `.msg` files."""

from email.utils import format_datetime

from oxmsg import Message

from freshline_pipelines.parsers import html, mail
from freshline_pipelines.parsers.document import Document
from freshline_pipelines.parsers.parsed import ParseError

_DISPLAY_CC, _DISPLAY_TO, _RICH_TEXT = 0x0E03, 0x0E04, 0x1009


def read(payload: bytes) -> Document:
    message = Message.load(payload)
    markup, plain, properties = message.html_body, message.body, message.properties
    if not markup and not plain and properties.binary_prop_value(_RICH_TEXT):
        raise ParseError("no text: the message is only in Outlook's rich text; save it as .eml")
    headers = {
        "From": message.sender,
        "To": properties.str_prop_value(_DISPLAY_TO),
        "Cc": properties.str_prop_value(_DISPLAY_CC),
        "Date": message.sent_date and format_datetime(message.sent_date),
    }
    body = html.read_fragment(markup) if markup else mail.paragraphs(plain or "")
    return mail.letter(
        message.subject, headers, body, [each.file_name for each in message.attachments if each.file_name]
    )
