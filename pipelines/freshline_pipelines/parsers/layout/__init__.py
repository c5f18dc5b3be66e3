"""Finds the structure in words that have only a place on a page, as a PDF's and a scan's do."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from freshline_pipelines.parsers.layout import aligned_tables, columns, margins, ruled_tables
from freshline_pipelines.parsers.layout.lines import RIGHT_TO_LEFT, lines_of
from freshline_pipelines.parsers.layout.printed_page import Line, PrintedPage
from freshline_pipelines.parsers.layout.prose import HEADING_SCALE, ProseBuilder, body_size
from freshline_pipelines.parsers.layout.wrapping import LineJoiner
from freshline_pipelines.parsers.structure.document import Block, Paragraph, Table


def read_pages(printed_pages: Iterable[PrintedPage]) -> list[list[Block]]:
    """Each page's blocks. Only its lines are kept once a page has been seen."""
    pages, heights, asides = [], [], []
    for printed in printed_pages:
        pages.append(_lines(printed))
        heights.append(printed.height)
        asides.append(printed.asides)
    every_line = [line for lines in pages for line in lines]
    joiner = LineJoiner(line.text for line in every_line)
    pages = margins.without_margins(pages, heights, HEADING_SCALE * body_size(every_line))
    prose = ProseBuilder(pages, joiner)
    blocks = [list(prose.blocks(columns.in_order(lines, joiner))) for lines in pages]
    for before, after in pairwise(blocks):
        _carry_header(before, after)
    repeated = Counter(text for own in asides for text in {*own})
    return [
        [*page, *(Paragraph(text) for text in own if repeated[text] < 3)]
        for page, own in zip(blocks, asides, strict=True)
    ]


def _lines(printed: PrintedPage) -> list[Line]:
    """A page that is read from the right is mirrored, so that its columns come in their order too."""
    text = " ".join(word.text for word in printed.words)
    is_mirrored = not text.isascii() and 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))
    tables, words = ruled_tables.take_tables(printed.words, printed.rules, LineJoiner([text]), is_mirrored)
    lines = [*lines_of(words), *tables]
    return [replace(line, left=-line.right, right=-line.left) for line in lines] if is_mirrored else lines


def _carry_header(before: Sequence[Block], after: list[Block]) -> None:
    """A table that goes on over the page starts with figures where a header has none."""
    match before[-1:], after[:1]:
        case [Table(header, _)], [Table(first, rows)] if len({*header} - {""}) + 1 >= len(first) == len(header):
            pairs = zip(header, first, strict=True)
            if not any(first):
                after[0] = Table(header, rows)
            elif any(aligned_tables.is_figure(cell) and not aligned_tables.is_figure(name) for name, cell in pairs):
                after[0] = Table(header, [first, *rows])
