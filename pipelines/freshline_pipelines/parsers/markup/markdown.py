"""Markdown stays as it was written, but for what its readers do not see or would see otherwise."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import count
from typing import TYPE_CHECKING

from freshline_pipelines.parsers.markup import front_matter
from freshline_pipelines.parsers.markup.code_spans import CODE, outside_code
from freshline_pipelines.parsers.markup.sites import containers, hugo, inline
from freshline_pipelines.parsers.parsed import one_line, tidy
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.document import Document, Paragraph, Verbatim
from freshline_pipelines.parsers.text import decode

if TYPE_CHECKING:
    from markdown_it.token import Token

_UNDERLINE = re.compile(r"\S[ \t]*\n {0,3}(?:=+|-+)[ \t]*$", re.MULTILINE)
_REPEATED_NUMBER = re.compile(r"^[ \t]*([01][.)]) .*\n(?:[ \t].*\n|\n){0,20}?[ \t]*\1 ", re.MULTILINE)


def read(payload: bytes) -> Document:
    return from_text(tidy(decode(payload)), _without_comments)


def from_text(source: str, prepare: Callable[[str], str] = str) -> Document:
    metadata, text = front_matter.split(source)
    title, description = metadata.get("title"), metadata.get("description")
    lead = [Paragraph(description)] if isinstance(description, str) and description not in text else []
    stated = None if isinstance(title, list | None) else str(title)
    return Document([*lead, Verbatim(as_built(hugo.expand(prepare(text), metadata)))], title=stated, metadata=metadata)


def as_built(text: str) -> str:
    """With what documentation generators add to Markdown."""
    return as_shown(inline.as_shown(containers.unwrap(text)))


def as_shown(text: str) -> str:
    if "<" in text or "](data:" in text or "]: #" in text:
        text = _without_html(text)
    return _as_rendered(text) if _UNDERLINE.search(text) or _REPEATED_NUMBER.search(text) else text


_IN_COMMENT = r"(?:`[^`\n]++`|(?!%%).)"
_drop_comments = outside_code(  # Obsidian's. A doubled per cent sign, or a notebook's `%%time`, opens none.
    r"(?P<tagged><(?P<name>pre|code)\b[^<>]*+>(?:[^<]|<(?!(?P=name)\b))*?</(?P=name)>)"
    rf"|^ {{0,3}}%%(?:[ \t]*${_IN_COMMENT}*+(?:%%|\Z)|\s{_IN_COMMENT}*+%%)"
    r"|(?:(?<!\d)(?<!%[a-z])|(?=%%\w))%%"
    rf"(?:(?:(?!\n\n){_IN_COMMENT})*+%%|{_IN_COMMENT}*+%%(?=[ \t]*$))",
    lambda found: found["tagged"] or hidden.leave_out(found[0]),
)


def _without_comments(text: str) -> str:
    """In indented code, which only a parser can tell from a list's paragraph, NUL stands in for the signs meanwhile."""
    if "%%" not in text:
        return text
    lines = text.split("\n")
    for token in _blocks(text):
        if token.type == "code_block" and token.map:
            lines[slice(*token.map)] = (line.replace("%%", "\0") for line in lines[slice(*token.map)])
    return _drop_comments("\n".join(lines)).replace("\0", "%%")


_HIDING = r"(?<![-\w])hidden\b|display *:|opacity|transparent|: *-\d{3}|(?:size|height): *[01](?![\d.]|r?em)"
_WHITE = r"""(?<![\w-])color *[:=][ "']*(?:white|#fff|rgba?\(255)"""
_MARKUP = re.compile(
    rf"(?P<code>{CODE})|(?P<data>\]\(data:[^)\s]*+\)?)"
    r"|^\[[^\]\n]*\]: (?:#|<>) (?P<remark>[(\"'][^\n]*)|(?P<input><input\s[^<>]{0,200}?checkbox[^<>]{0,200}>)"
    r"|(?P<comment><!--)|(?<!\n {4})(?<!\n\t)<(?i:(?P<tag>(?:sup|sub|del|s|strike)(?=>)"
    r"|(?:table|script|style|template)(?=[\s>])"
    r"|[a-z]\w*+(?=(?=\s)[^<>]{0,500}?"
    rf"(?:display: ?none|line-through|\shidden>|(?P<styled>{_HIDING}|(?P<white>{_WHITE}))))))",
    re.DOTALL | re.MULTILINE,
)


def _without_html(text: str) -> str:
    from_ = 0
    parts: list[str] = []
    ends = cache(partial(_ends, text))
    has_grounds = "background" in text or "bgcolor" in text
    last_comment_end = text.rfind("-->")
    while found := _MARKUP.search(text, from_):
        shown, end, tag = found[0], found.end(), (found["tag"] or "").lower()
        if found["data"]:
            shown = "]()"
        elif found["remark"]:
            shown = hidden.leave_out(found["remark"])
        elif found["comment"] and end <= last_comment_end:
            end = text.index("-->", end) + len("-->")
            shown = hidden.leave_out_comment(text[found.end() : end - len("-->")])
        elif found["input"]:
            shown = _as_markdown(shown)
        elif tag and found.start() in ends(tag) and not (found["white"] and has_grounds):  # Or it is no tag.
            closed = ends(tag)[found.start()]
            if not found["styled"]:
                shown, end = _as_markdown(text[found.start() : closed]), closed
                shown = f"\n{shown}\n" if tag == "table" else shown
            elif _is_unseen(text, found.start(), closed):
                shown, end = "", closed
        parts += text[from_ : found.start()], shown
        from_ = end
    return "".join([*parts, text[from_:]])


def _as_markdown(markup: str) -> str:
    from freshline_pipelines.parsers.web.html import fragment_to_markdown

    return fragment_to_markdown(markup)


def _is_unseen(text: str, start: int, end: int) -> bool:
    """Its opening tag is tried on a stand-in for its content."""
    inside = text.index(">", start) + 1
    has_children = text.find("<", inside, end) < text.rfind("<", inside, end)
    return not _as_markdown(text[start:inside] + ("<i>x</i>" if has_children else "x"))


def _ends(text: str, tag: str) -> dict[int, int]:
    """Where each element of that name ends, by where it starts."""
    opened, ends = [], {}
    for found in re.finditer(rf"<{tag}(?=[\s>])|(</){tag}\s*>", text, re.IGNORECASE):
        if not found[1]:
            opened.append(found.start())
        elif opened:
            ends[opened.pop()] = found.end()
    return ends


def _blocks(text: str) -> "list[Token]":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable("inline").parse(text)


def _as_rendered(text: str) -> str:
    """Underlined headings get their `#`, and a list whose items are all typed `1.` its numbers."""
    lines = text.split("\n")
    numbers: dict[int, Iterator[int]] = {}
    for token in _blocks(text):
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
