"""Lines in reading order into headings, paragraphs and list items."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median_low

from freshline_pipelines.parsers.layout import wrapping
from freshline_pipelines.parsers.layout.lines import BULLET, CHECK_BOX
from freshline_pipelines.parsers.layout.printed_page import Line
from freshline_pipelines.parsers.structure.document import Block, Heading, Item, Paragraph

HEADING_SCALE = 1.15
_HEADING_CHARS = 120
_MAX_LEVEL = 4
_FULL_PAGE_LINES = 8
_WIDEST_LEADING = 3.5
_WRAPPED_WIDTH = 12
"""In ems. Shorter lines were broken on purpose, as in an address."""
_MARKER = re.compile(
    rf"(?:{BULLET.pattern}|{CHECK_BOX.pattern}|\(?(?:\d{{1,2}}|[a-z]|[ivx]+)\)|"
    rf"(?:\d{{1,2}}|[a-z])\.|\d{{1,2}}(?:\.\d{{1,2}})+\.?) "
)
_FIELD = re.compile(r"(?:[A-Z][\w/-]* ?){1,3}: ")


class ProseBuilder:
    def __init__(self, pages: Sequence[Sequence[Line]], joiner: wrapping.LineJoiner) -> None:
        lines = [line for page in pages for line in page]
        self._body_size, self._joiner = body_size(lines), joiner
        large = {
            round(line.size)
            for page, limit in zip(pages, map(self._largest_body, pages), strict=True)
            for line in page
            if line.size > limit and _has_words(line.text) and not line.blocks
        }
        self._levels = {size: level for level, size in enumerate(sorted(large, reverse=True), 1)}
        self._bold_stands_out = 2 * sum(line.bold for line in lines) < len(lines)

    def blocks(self, page: Sequence[Line]) -> Iterator[Block]:
        limit = self._largest_body(page)
        for group in _paragraphs(page):
            yield from group[0].blocks or [self._block(group, is_large=group[0].size > limit)]

    def _largest_body(self, page: Sequence[Line]) -> float:
        """A full page may be set larger than the rest."""
        return HEADING_SCALE * max(self._body_size, body_size(page) if len(page) >= _FULL_PAGE_LINES else 0)

    def _block(self, lines: Sequence[Line], is_large: bool) -> Block:
        first, text = lines[0], self._text(lines)
        if len(text) <= _HEADING_CHARS and _has_words(text):
            if is_large:
                return Heading(min(self._levels.get(round(first.size), _MAX_LEVEL), _MAX_LEVEL), text)
            is_bold = self._bold_stands_out and first.bold and len(lines) == 1 and first.size >= self._body_size
            if is_bold and not (wrapping.ends_sentence(first) or wrapping.starts_midway(first) or BULLET.match(text)):
                return Heading(min(len(self._levels), _MAX_LEVEL) + 1, text)
        if BULLET.match(text) and text[1:2] == " ":
            return Item("", text[2:])
        return Paragraph(text)

    def _text(self, lines: Sequence[Line]) -> str:
        edge, parts = max(line.right for line in lines), []
        for line, following in pairwise(lines):
            is_long = line.right - line.left > _WRAPPED_WIDTH * line.size
            is_wrapped = (
                is_long
                and not _FIELD.match(following.text)
                and (following.y < line.y or wrapping.is_full(line, following, edge))
            )
            if is_wrapped or wrapping.starts_midway(following) or line.text[-1] in "-\xad":
                parts.append(self._joiner.end(line.text, following.text))
            else:
                parts.append(f"{line.text}\n")
        return "".join([*parts, lines[-1].text])


def body_size(lines: Iterable[Line]) -> float:
    return median_low([line.size for line in lines for _ in range(line.text.count(" ") + 1)] or [1])


def _has_words(text: str) -> bool:
    return sum(map(str.isalpha, text)) > 1


def _paragraphs(lines: Sequence[Line]) -> Iterator[list[Line]]:
    group: list[Line] = []
    for line in lines:
        if group and not _continues(group, line):
            yield group
            group = []
        group.append(line)
    if group:
        yield group


def _continues(group: Sequence[Line], line: Line) -> bool:
    above = group[-1]
    if above.blocks or line.blocks or max(above.size, line.size) > HEADING_SCALE * min(above.size, line.size):
        return False
    if line.is_item:
        return False
    is_short = not wrapping.is_full(above, line, max(line.right, group[0].right))
    if _MARKER.match(line.text) and (
        BULLET.match(line.text) or is_short or wrapping.ends_sentence(above) or _MARKER.match(above.text)
    ):
        return False
    if wrapping.starts_midway(line):
        return line.y - above.y < _WIDEST_LEADING * line.size
    if line.y < above.y:  # At the top of the next column.
        return (
            not wrapping.ends_sentence(above)
            and above.bold == line.bold
            and above.right - above.left > 0.85 * (line.right - line.left)
        )
    is_indented = (
        line.left > above.left + 0.7 * line.size and wrapping.ends_sentence(above) and not _MARKER.match(above.text)
    )
    is_restyled = above.bold != line.bold and (is_short or line.bold)
    is_outdented = (
        bool(BULLET.match(group[0].text))
        and line.left < group[0].left + 1
        and (is_short or wrapping.ends_sentence(above))
    )
    return line.y - above.y < wrapping.LEADING * line.size and not (is_indented or is_restyled or is_outdented)
