import mammoth

from freshline_pipelines.parsers.html import fragment_to_markdown
from freshline_pipelines.parsers.markdown import first_heading
from freshline_pipelines.parsers.office import checked_archive
from freshline_pipelines.parsers.parsed import Parsed, ParseError


def parse(payload: bytes) -> Parsed:
    markup = mammoth.convert_to_html(
        checked_archive(payload),
        style_map="p[style-name='Title'] => h1:fresh",
        include_embedded_style_map=False,
        convert_image=mammoth.images.img_element(lambda _: {}),
    ).value
    text = fragment_to_markdown(markup)
    if not text and "<img" in markup:
        raise ParseError("no text: the document holds only pictures, as when scanned; run OCR on it first")
    return Parsed(first_heading(text), text)
