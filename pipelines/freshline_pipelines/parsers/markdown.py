"""Markdown stays as it was written, but for what its readers do not see or would see otherwise."""

import re
from collections.abc import Callable, Iterator
from itertools import count

from freshline_pipelines.parsers import front_matter
from freshline_pipelines.parsers.document import Document, Paragraph, Verbatim
from freshline_pipelines.parsers.parsed import one_line, tidy
from freshline_pipelines.parsers.text import decode

_UNDERLINE = re.compile(r"\S[ \t]*\n {0,3}(?:=+|-+)[ \t]*$", re.MULTILINE)
_REPEATED_NUMBER = re.compile(r"^[ \t]*([01][.)]) .*\n(?:[ \t].*\n|\n){0,20}?[ \t]*\1 ", re.MULTILINE)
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
    if "<" in text or "](data:" in text or "]: #" in text:
        text = _without_html(text)
    return _as_rendered(text) if _UNDERLINE.search(text) or _REPEATED_NUMBER.search(text) else text


def _html_as_markdown(found: re.Match[str]) -> str:
    if found["data"]:
        return "]()"
    if found["remark"]:
        return ""
    if not (found["end"] or found["input"]):  # Never closed, so it was not meant as a tag.
        return found[0]
    from freshline_pipelines.parsers.html import fragment_to_markdown

    text = fragment_to_markdown(found[0])
    return f"\n{text}\n" if found["tag"] == "table" else text


_without_html = outside_code(
    r"(?P<data>\]\(data:[^)\s]*+\)?)"
    r"|(?P<remark>^\[[^\]\n]*\]: (?:#|<>) [(\"'][^\n]*)|(?P<input><input\s[^<>]{0,200}?checkbox[^<>]{0,200}>)"
    r"|(?:<!--|(?<!\n {4})(?<!\n\t)<(?P<tag>(?:sup|sub|del|s|strike)(?=>)|(?:table|script|style)(?=[\s>])"
    r"|(?:div|span|p)(?=\s[^<>]{0,200}?(?:display: ?none|line-through|\bhidden>))))"
    r".*?(?:(?P<end>(?(tag)</(?P=tag)>|-->))|\Z)",
    _html_as_markdown,
)


def _as_rendered(text: str) -> str:
    """Underlined headings get their `#`, and a list whose items are all typed `1.` its numbers."""
    from markdown_it import MarkdownIt

    lines = text.split("\n")
    numbers: dict[int, Iterator[int]] = {}
    for token in MarkdownIt("commonmark").enable("table").disable("inline").parse(text):
        if token.type == "heading_open" and token.markup in "=-" and token.level == 0 and token.map:
            start, end = token.map
            heading = f"{'#' * int(token.tag[1])} {one_line(' '.join(lines[start : end - 1]))}"
            lines[start:end] = [heading, *[""] * (end - start - 1)]
        elif token.type == "ordered_list_open":
            numbers[token.level + 1] = count(int(token.attrs.get("start", 1)))
        elif token.type == "list_item_open" and token.info and token.map:
            typed, shown = f"{token.info}{token.markup}", f"{next(numbers[token.level])}{token.markup}"
            lines[token.map[0]] = lines[token.map[0]].replace(typed, shown, 1)
    return "\n".join(lines)
