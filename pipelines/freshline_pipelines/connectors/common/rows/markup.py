"""A cell as a person sees it. Many systems keep HTML in a column, and many cells only look a little like it."""

import re
from codecs import BOM_UTF8
from html import unescape
from html.entities import html5

from freshline_pipelines.connectors.contract import SourceError
from freshline_pipelines.parsers import ParseError

_NAMES = (
    "html|head|body|main|article|section|header|footer|nav|aside|div|p|h[1-6]|ul|ol|li|dl|dt|dd|table|tr|td|th|pre"
    "|blockquote|figure|details|center|script|style|span|font|a|b|i|u|s|em|strong|small|mark|code|del|ins|strike|sub|sup"
)
_ATTRIBUTES = r"""(?:\s++(?:hidden|[\w:-]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s"'<>]++)))"""
_OPENING = re.compile(rf"<(?:!doctype html|!--|(?:html|body|div|p|ul|ol|table){_ATTRIBUTES}*+\s*+>)", re.IGNORECASE)
_END_TAG = re.compile(rf"</({_NAMES})\s*+>")
_TAG = re.compile(rf"<(?:br|hr)\s*+/?>|<(?:{_NAMES}|br|hr|img){_ATTRIBUTES}++\s*+/?>|<!--[^<>]*-->", re.IGNORECASE)
_MARKDOWN = re.compile(r"^(?:#{1,6} \S|```|~~~|\|.*\|$)|`<", re.MULTILINE)
_ENTITY = re.compile(r"&(#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w{2,32};)")


def shown(text: str) -> str:
    """As Markdown. `a < b`, `List<String>` and `<ann@example.com>` are no markup."""
    if not ("<" in text and (_OPENING.match(text) or _TAG.search(text) or _closes_a_tag(text))):
        return _ENTITY.sub(_character, text) if "&" in text and "`" not in text else text
    from freshline_pipelines.parsers.markup import markdown
    from freshline_pipelines.parsers.structure import writer
    from freshline_pipelines.parsers.web import html

    try:
        if not text.startswith("<") and _MARKDOWN.search(text):
            return markdown.as_shown(text).strip()
        return writer.write(html.read(BOM_UTF8 + text.encode(errors="replace"))).strip()
    except (ParseError, RecursionError):
        raise SourceError("its HTML is too large or too deeply nested") from None


def _closes_a_tag(text: str) -> bool:
    """An end tag without its start is only being talked about."""
    lowered = text.lower()
    return any(re.search(rf"<{name}[\s>]", lowered) for name in {*_END_TAG.findall(lowered)})


def _character(found: re.Match[str]) -> str:
    return unescape(found[0]).replace("\xa0", " ") if found[1][0] == "#" or found[1] in html5 else found[0]
