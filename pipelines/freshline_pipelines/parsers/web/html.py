"""Web pages, parsed as a browser parses them."""

import re

from selectolax.lexbor import LexborHTMLParser

from freshline_pipelines.parsers.parsed import one_line, tidy
from freshline_pipelines.parsers.structure.document import Block, Document
from freshline_pipelines.parsers.structure.writer import write_blocks
from freshline_pipelines.parsers.text import decode
from freshline_pipelines.parsers.web.appearance import Appearance
from freshline_pipelines.parsers.web.blocks import BlockCollector
from freshline_pipelines.parsers.web.boilerplate import content_of

_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe|a|span|div|p|s|del|sup|sub|td|th)(\s[^<>]*)?/>")


def read(payload: bytes) -> Document:
    page = _parse(decode(payload))
    title = page.css_first("title:not(svg title)")
    appearance = Appearance(page)
    appearance.look_for_hidden()
    return Document(
        BlockCollector(appearance).blocks(content_of(page)), title=(title and one_line(title.text())) or None
    )


def read_fragment(markup: str, without: str = "", css: str = "") -> list[Block]:
    """For HTML that is all content, but for what the selector `without` names."""
    page = _parse(markup)
    for unwanted in reversed(page.css(without) if without else []):
        unwanted.decompose()
    appearance = Appearance(page, css)
    appearance.look_for_hidden()
    return BlockCollector(appearance).blocks([page.body] if page.body else [])


def fragment_to_markdown(markup: str) -> str:
    return write_blocks(read_fragment(markup))


def _parse(markup: str) -> LexborHTMLParser:
    """In XHTML any tag may close itself, where HTML would have it run to the end of the page."""
    if markup.lstrip().startswith("<?xml") or "www.w3.org/1999/xhtml" in markup[:2_000]:
        markup = _SELF_CLOSED.sub(r"<\1\2></\1>", markup)
    return LexborHTMLParser(tidy(markup))
