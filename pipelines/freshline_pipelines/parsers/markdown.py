import re

from freshline_pipelines.parsers.parsed import Parsed, one_line, tidy
from freshline_pipelines.parsers.text import decode

_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n([\w-]+ *[:=].*?)\n\1 *(?:\n|\Z)", re.DOTALL)
_STATED_TITLE = re.compile(r"^title *[:=] *(\w.*|[\"'].*)", re.MULTILINE)
_HEADING_OR_FENCE = re.compile(r"^(?:#{1,6}[ \t]+(.+)|```|~~~)", re.MULTILINE)
_UNDERLINE = re.compile(r"\S[ \t]*\n {0,3}(?:=+|-+)[ \t]*$", re.MULTILINE)


def parse(payload: bytes) -> Parsed:
    text, fields = tidy(decode(payload)), ""
    if front_matter := _FRONT_MATTER.match(text):
        text, fields = text[front_matter.end() :].lstrip("\n"), front_matter[2]
    if _UNDERLINE.search(text):
        text = _with_atx_headings(text)
    stated = _STATED_TITLE.search(fields)
    title = one_line(stated[1]).strip("\"'") if stated else first_heading(text)
    # The fields stay searchable, as a paragraph of their own.
    return Parsed(title, tidy(f"{fields}\n\n{text}"))


def first_heading(text: str) -> str | None:
    """The search ends at the first code block, where `#` starts a comment."""
    found = _HEADING_OR_FENCE.search(text)
    return one_line(found[1]).removesuffix(" #") or None if found and found[1] else None


def _with_atx_headings(text: str) -> str:
    from markdown_it import MarkdownIt

    lines = text.split("\n")
    for token in MarkdownIt("commonmark").enable("table").disable("inline").parse(text):
        if token.type == "heading_open" and token.markup in "=-" and token.level == 0 and token.map:
            start, end = token.map
            heading = f"{'#' * int(token.tag[1])} {one_line(' '.join(lines[start : end - 1]))}"
            lines[start:end] = [heading, *[""] * (end - start - 1)]
    return "\n".join(lines)
