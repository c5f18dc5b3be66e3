"""Markdown stays as it was written, but for what its readers do not see or would see otherwise."""

import re
from collections.abc import Callable

from freshline_pipelines.parsers import front_matter
from freshline_pipelines.parsers.document import Document, Paragraph, Verbatim
from freshline_pipelines.parsers.parsed import one_line, tidy
from freshline_pipelines.parsers.text import decode

_UNDERLINE = re.compile(r"\S[ \t]*\n {0,3}(?:=+|-+)[ \t]*$", re.MULTILINE)
_CODE = (
    r"^[ \t>]*+(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+).*?(?:^[ \t>]*+(?P=fence)[`~]*+[ \t]*$|\Z)"
    r"|(?<!`)(?P<ticks>`{1,2})(?!`)(?:[^`\n]++|\n(?!\n)|(?!(?P=ticks))`)*+(?P=ticks)"
)


def outside_code(pattern: str, replace: Callable[[re.Match[str]], str]) -> Callable[[str], str]:
    """A substitution that leaves fenced and inline code alone."""
    either = re.compile(f"(?P<code>{_CODE})|{pattern}", re.DOTALL | re.MULTILINE)
    return lambda text: either.sub(lambda found: found["code"] or replace(found), text)


def read(payload: bytes) -> Document:
    return from_text(tidy(decode(payload)))


def from_text(source: str, prepare: Callable[[str], str] = str) -> Document:
    metadata, text = front_matter.split(source)
    title, description = metadata.get("title"), metadata.get("description")
    lead = [Paragraph(description)] if isinstance(description, str) and description not in text else []
    stated = None if isinstance(title, list | None) else str(title)
    return Document([*lead, Verbatim(as_shown(prepare(text)))], title=stated, metadata=metadata)


def as_shown(text: str) -> str:
    if "<" in text or "](data:" in text:
        text = _without_html(text)
    return _with_atx_headings(text) if _UNDERLINE.search(text) else text


def _html_as_markdown(found: re.Match[str]) -> str:
    if found["data"]:
        return "]()"
    if not found["end"]:  # Never closed, so it was not meant as a tag.
        return found[0]
    from freshline_pipelines.parsers.html import fragment_to_markdown

    text = fragment_to_markdown(found[0])
    return f"\n{text}\n" if found["tag"] == "table" else text


_without_html = outside_code(
    r"(?P<data>\]\(data:[^)\s]*+\)?)"
    r"|(?:<!--|(?<!\n {4})(?<!\n\t)<(?P<tag>(?:sup|sub|del|s|strike)(?=>)|(?:table|script|style)(?=[\s>])"
    r"|(?:div|span|p)(?=\s[^<>]{0,200}?(?:display: ?none|\bhidden>))))"
    r".*?(?:(?P<end>(?(tag)</(?P=tag)>|-->))|\Z)",
    _html_as_markdown,
)


def _with_atx_headings(text: str) -> str:
    from markdown_it import MarkdownIt

    lines = text.split("\n")
    for token in MarkdownIt("commonmark").enable("table").disable("inline").parse(text):
        if token.type == "heading_open" and token.markup in "=-" and token.level == 0 and token.map:
            start, end = token.map
            heading = f"{'#' * int(token.tag[1])} {one_line(' '.join(lines[start : end - 1]))}"
            lines[start:end] = [heading, *[""] * (end - start - 1)]
    return "\n".join(lines)
