"""OpenDocument text."""

from collections.abc import Iterator

from freshline_pipelines.parsers.archives import opendocument
from freshline_pipelines.parsers.archives.package import Element, Package, attribute, each, replace_by_text, resolve
from freshline_pipelines.parsers.office.anydoc_document import PAGE_FIELD, AnydocDocument, margins
from freshline_pipelines.parsers.scans.scanner import ScannedPages
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.document import Document


def read(payload: bytes, scanner: ScannedPages) -> Document:
    package = opendocument.open_package(payload)
    content = package.edit("content.xml")
    styles = opendocument.Styles(package, content)
    opendocument.spell_out(content, styles)
    for frame in each(content, "frame", "custom-shape"):
        _unfold(frame, package)
    converted = AnydocDocument(package, "odt", scanner)
    return Document([*converted.page(converted.blocks), *margins(_margin_lines(package))])


def _unfold(frame: Element, package: Package) -> None:
    """A text box's paragraphs, or a chart's title and data, go after the paragraph that anchors them."""
    parts = [*frame.iterfind("{*}text-box/*"), *frame.iterfind("{*}p"), *frame.iterfind("{*}list")]
    name = resolve("", f"{attribute(frame.find('{*}object'), 'href')}/content.xml")
    if name != "content.xml" and name in package:
        chart = package.xml(name)
        parts = [*chart.iterfind(".//{*}chart/{*}title/{*}p"), *chart.iterfind(".//{*}chart/{*}table")]
    if parts:
        anchor = next(frame.iterancestors("{*}p", "{*}h"), frame)
        for part in reversed(parts):
            anchor.addnext(part)
        replace_by_text(frame)


def _margin_lines(package: Package) -> Iterator[str]:
    if "styles.xml" in package:
        root = package.xml("styles.xml")
        opendocument.spell_out(root, opendocument.Styles(package, root))
        for field in each(root, "page-number", "page-count"):
            replace_by_text(field, PAGE_FIELD)
        margins_ = each(root, "header", "footer", "header-first", "footer-first")
        for margin in margins_:
            lines = map(opendocument.text_of, each(margin, "p"))
            yield from map(hidden.leave_out, lines) if attribute(margin, "display") == "false" else lines
