"""Each parser on a file of the usual size and on one of ten times it, called directly so that no model is timed."""

from collections.abc import Callable, Iterator
from contextlib import closing

import docx
import pptx

from benchmarks.harness.bench import Bench
from benchmarks.harness.figures import Figure, growth
from benchmarks.harness.timing import median_ms
from freshline_pipelines.parsers import Parser
from tests.pipelines.files import pdf, saved, workbook

Sections = list[tuple[str, str]]
"""Headings, each with its paragraph."""

_PARAGRAPH = "The ferry leaves the north pier at nine and returns before dusk. " * 5


def run(bench: Bench) -> Iterator[Figure]:
    sizes = bench.size((50, 500), (3, 30))
    with closing(Parser()) as parser:
        for suffix in _WRITERS:
            small, large = (_parse_ms(parser, suffix, size) for size in sizes)
            yield growth(f"Parse .{suffix}", sizes, "sections", (small, large))


def _parse_ms(parser: Parser, suffix: str, size: int) -> float:
    sections = [(f"Part {number}", _PARAGRAPH) for number in range(size)]
    payload, name = _WRITERS[suffix](sections), f"file.{suffix}"
    if sections[-1][0] not in parser.parse(payload, name).text:  # This also loads the parser's library.
        raise RuntimeError(f"the end of {name} was not read")
    return median_ms(lambda _: parser.parse(payload, name), range(3))


def _text(template: str) -> Callable[[Sections], bytes]:
    return lambda sections: "".join(template.format(*section) for section in sections).encode()


def _word(sections: Sections) -> bytes:
    document = docx.Document()
    for heading, paragraph in sections:
        document.add_heading(heading)
        document.add_paragraph(paragraph)
    return saved(document)


def _slides(sections: Sections) -> bytes:
    deck = pptx.Presentation()
    for heading, paragraph in sections:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = heading, paragraph
    return saved(deck)


_WRITERS: dict[str, Callable[[Sections], bytes]] = {
    "md": _text("## {}\n\n{}\n\n"),
    "txt": _text("{}\n{}\n\n"),
    "csv": _text("{},{}\n"),
    "rst": _text("{}\n==========\n\n{}\n\n"),
    "html": _text("<h2>{}</h2><p>{}</p>"),
    "pdf": lambda sections: pdf(*([(18, 700, heading), (3, 650, paragraph)] for heading, paragraph in sections)),
    "docx": _word,
    "pptx": _slides,
    "xlsx": lambda sections: workbook(Parts=sections),
}
