"""EPUB books: web pages in the order of their spine."""

from collections.abc import Iterator

from freshline_pipelines.parsers.archives.package import Element, Package, attribute, each, resolve
from freshline_pipelines.parsers.parsed import ParseError
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.document import Block, Document
from freshline_pipelines.parsers.text import decode
from freshline_pipelines.parsers.web import html

_ENCRYPTION = "META-INF/encryption.xml"


def read(payload: bytes) -> Document:
    package = Package(payload)
    name = attribute(package.xml("META-INF/container.xml").find(".//{*}rootfile"), "full-path")
    book = package.xml(name)
    return Document(list(_chapters(package, name, book)), title=book.findtext("{*}metadata//{*}title") or None)


def _chapters(package: Package, name: str, book: Element) -> Iterator[Block]:
    parts = {item.get("id"): resolve(name, item.get("href", "")) for item in each(book, "item")}
    references = each(package.xml(_ENCRYPTION), "CipherReference") if _ENCRYPTION in package else ()
    chapters = [parts[entry.get("idref")] for entry in each(book, "itemref")]
    if {resolve("", reference.get("URI", "")) for reference in references} & {*chapters}:
        raise ParseError("encrypted: the book is protected by DRM")
    pages = (item for item in each(book, "item") if "html" in item.get("media-type", ""))
    hidden.notice(
        any(parts[page.get("id")] not in chapters and "nav" not in page.get("properties", "") for page in pages)
    )
    sheets = {
        part: decode(package.archive.read(part)) for part in parts.values() if part.endswith(".css") and part in package
    }
    for chapter in chapters:
        markup = decode(package.archive.read(chapter))
        css = "".join(sheet for part, sheet in sheets.items() if part.rpartition("/")[2] in markup)
        yield from html.read_fragment(markup, without="nav", css=css)
