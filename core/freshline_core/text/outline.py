"""The structure of a Markdown document: pages, headings and blocks, as positions in its text."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from freshline_core.text.dates import mentions

_HASHES = re.compile(r"(#{1,6})[ \t]+(?=\S)")
_RULE = re.compile(r"""([=\-~^"'`*+#])\1\1+""")
_HEADING_MARK = re.compile(rf"\n(?:#|{_RULE.pattern})")
_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,})")
_TABLE_RULE = re.compile(r"\n(?=[^\n|]*+\|)[ \t|:]*+-[-|: \t]*+\r?\n")
_SET_OFF = re.compile(r"[ \t]*+(?:[-*+] |\d{1,3}[.)] |\||```|~~~|> |=== )")
_INDENTED = re.compile(r" {2}|\t")
_ANNOUNCES = re.compile(r"[:：][*_]*\s*\Z")
_MAX_UNDERLINED = 200
_DAY_LINE = re.compile(r"[*_]{0,2}(?:\w+(?:day|tag|dag),? |\w+, )?\0[*_:]{0,3}")
_DAY_LEVEL = 7


class Span(NamedTuple):
    start: int
    end: int


class Heading(NamedTuple):
    level: int
    text: str
    span: Span


class Section(NamedTuple):
    """The blocks (paragraphs, lists, tables, code) under one heading on one page."""

    headings: tuple[Heading, ...]
    opening: tuple[Heading, ...]
    """The last of `headings`: those that stand right before the blocks. None do where a page continues a section."""
    page: int
    blocks: list[Span]


def sections(text: str) -> Iterator[Section]:
    """A heading with nothing under it is a section without blocks, so that it can still be found."""
    current = Section((), (), 1, [])
    for page, part in _parts(text):
        is_subheading = isinstance(part, Heading) and current.opening and part.level > current.opening[-1].level
        if page != current.page or (isinstance(part, Heading) and (current.blocks or not is_subheading)):
            if current.blocks or current.opening:
                yield current
            current = Section(current.headings, (), page, [])
        if isinstance(part, Span):
            current.blocks.append(part)
        else:
            path = (*(above for above in current.headings if above.level < part.level), part)
            current = Section(path, (*current.opening, part), page, [])
    if current.blocks or current.opening:
        yield current


def may_have_sections(text: str) -> bool:
    return "\f" in text or bool(_HEADING_MARK.search(f"\n{text}")) or bool(_day_lines(text))


def table_header(text: str, block: Span) -> Span | None:
    """The row of names and the rule under it, if the block holds a table."""
    rule = _TABLE_RULE.search(text, *block)
    return Span(max(text.rfind("\n", block.start, rule.start()) + 1, block.start), rule.end()) if rule else None


def leads_into(text: str, block: Span, following: Span) -> bool:
    """Whether a block introduces the next, as a sentence does its list, table or code."""
    if _ANNOUNCES.search(text, max(block.start, block.end - 8), block.end):
        return True
    if _INDENTED.match(text, *following) and not _INDENTED.match(text, *block):
        return True
    return bool(_SET_OFF.match(text, *following)) and not _SET_OFF.match(text, *block)


def _day_lines(text: str) -> set[int]:
    """Where the lines start that hold only a day and have an entry under them. Two or more make a log."""
    days = mentions(text) if "\n" in text else ()
    lines = {}
    for day in days:
        before, after = text[max(day.start - 24, 0) : day.start], text[day.end : day.end + 8]
        before, after = before.rpartition("\n")[2], after.partition("\n")[0]
        if _DAY_LINE.fullmatch(f"{before}\0{after.rstrip()}") and len(before) < 24 and len(after) < 8:
            lines[day.start - len(before)] = day.end + len(after)
    ends = [*lines, len(text)][1:]
    starts = {start for (start, end), following in zip(lines.items(), ends, strict=True) if text[end:following].strip()}
    return starts if len(starts) > 1 else set()


def _parts(text: str) -> Iterator[tuple[int, Heading | Span]]:
    styles = {"=": 1, "-": 2}  # As in Markdown; other underlines rank in order of appearance, as in reStructuredText.
    offset = 0
    for number, page in enumerate(text.split("\f"), 1):
        for part in _Page(page, offset, styles).parts():
            yield number, part
        offset += len(page) + 1


class _Page:
    def __init__(self, text: str, offset: int, styles: dict[str, int]) -> None:
        lines = text.split("\n")
        self._starts = list(accumulate((len(line) + 1 for line in lines), initial=offset))
        self._end = offset + len(text)
        self._lines = [line.rstrip() for line in lines]
        self._styles, self._days = styles, {offset + start for start in _day_lines(text)}

    def parts(self) -> Iterator[Heading | Span]:
        at = 0
        while at < len(self._lines):
            if not self._lines[at]:
                at += 1
            elif found := self._heading(at):
                level, title, end = found
                yield Heading(level, title, self._span(at, end))
                at = end
            else:
                end = self._fence_end(at) or self._paragraph_end(at)
                yield self._span(at, end)
                at = end

    def _span(self, first: int, end: int) -> Span:
        return Span(self._starts[first], min(self._starts[end], self._end))

    def _heading(self, at: int) -> tuple[int, str, int] | None:
        """The level, text and end of the heading that starts on this line."""
        first, second, third = [*self._lines[at : at + 3], "", ""][:3]
        if hashes := _HASHES.match(first):
            title = first[hashes.end() :]
            unclosed = title.rstrip("#")
            return len(hashes[1]), unclosed.rstrip() if unclosed.endswith(" ") else title, at + 1
        if _RULE.fullmatch(first):
            if third == first and 0 < len(second) <= len(first) and not _FENCE.match(first):
                return 0, second.strip(), at + 3
        elif _underlines(second, first):
            return self._styles.setdefault(second[0], len(self._styles) + 1), first, at + 2
        return (_DAY_LEVEL, first.strip("*_:"), at + 1) if self._starts[at] in self._days else None

    def _fence_end(self, at: int) -> int | None:
        if not (fence := _FENCE.match(self._lines[at])):
            return None
        for end in range(at + 1, len(self._lines)):
            line = self._lines[end].lstrip()
            if line.startswith(fence[1]) and not line.strip(fence[1][0]):
                return end + 1
        return len(self._lines)

    def _paragraph_end(self, at: int) -> int:
        for end in range(at + 1, len(self._lines)):
            line = self._lines[end]
            if not line or _HASHES.match(line) or _FENCE.match(line) or self._starts[end] in self._days:
                return end
        return len(self._lines)


def _underlines(rule: str, title: str) -> bool:
    if not _RULE.fullmatch(rule) or len(title) > _MAX_UNDERLINED or title[0].isspace() or _FENCE.match(title):
        return False
    # A short run of anything else is more likely to open a fence or to end a scene.
    return rule[0] in "=-" or len(rule) >= max(len(title), 4)
