from collections.abc import Iterable, Iterator
from typing import Any

from pptx import Presentation
from pptx.shapes.group import GroupShape
from pptx.slide import Slide

from freshline_pipelines.parsers.markdown import first_heading
from freshline_pipelines.parsers.office import checked_archive
from freshline_pipelines.parsers.parsed import Parsed, ParseError, one_line, paged, table


def parse(payload: bytes) -> Parsed:
    slides = ["\n\n".join(filter(None, _blocks(slide))) for slide in Presentation(checked_archive(payload)).slides]
    if not any(slide.strip() for slide in slides):
        raise ParseError("no text: the slides are empty or hold only pictures")
    return Parsed(first_heading(slides[0]), paged(slides))


def _blocks(slide: Slide) -> Iterator[str]:
    title = slide.shapes.title
    if title is not None and (heading := one_line(title.text)):
        yield f"# {heading}"
    yield from _texts(shape for shape in slide.shapes if shape != title)
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
        yield notes.text


def _texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _texts(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield table([cell.text for cell in row.cells] for row in shape.table.rows)
        elif getattr(shape, "has_chart", False) and shape.chart.has_title:
            yield shape.chart.chart_title.text_frame.text
