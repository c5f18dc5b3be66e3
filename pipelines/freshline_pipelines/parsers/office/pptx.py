"""PowerPoint decks. A slide is a page."""

import re
from itertools import combinations
from typing import Any, NamedTuple

from freshline_pipelines.parsers.archives.hidden_parts import look_for_hidden_parts
from freshline_pipelines.parsers.archives.package import (
    Element,
    Package,
    attribute,
    each,
    local,
    parse_xml,
    related_id,
    relationships_of,
    replace_by_text,
)
from freshline_pipelines.parsers.office.anydoc_document import AnydocDocument
from freshline_pipelines.parsers.office.slide_colours import blending_runs
from freshline_pipelines.parsers.scans.scanner import ScannedPages
from freshline_pipelines.parsers.structure import hidden
from freshline_pipelines.parsers.structure.document import Document, Heading
from freshline_pipelines.parsers.structure.text_style import TextStyle, shifted

_BREAK = "\ufdd9"
_DIVIDER = f"""<sld xmlns="http://schemas.openxmlformats.org/presentationml/2006/main"><cSld><spTree><sp><txBody>
<p xmlns="http://schemas.openxmlformats.org/drawingml/2006/main"><r><t>{_BREAK}</t></r></p>
</txBody></sp></spTree></cSld></sld>"""
_SLIDE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_SLIDE_PART = re.compile(r"/slides/[^/]+\.xml$")
_BAND = 200_000
"""Shapes whose tops are about this close, 6 mm, stand side by side."""
_MAX_SORTED_SHAPES = 300


class _Place(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    def precedes(self, other: "_Place") -> bool:
        is_above = self.bottom - _BAND <= other.top and self.left < other.right and other.left < self.right
        is_left = self.right - _BAND <= other.left and abs(self.top - other.top) < _BAND
        return (is_above and self.top < other.top) or (is_left and self.left < other.left)


def read(payload: bytes, scanner: ScannedPages) -> Document:
    package = Package(payload)
    look_for_hidden_parts(package)
    _prepare(package)
    converted = AnydocDocument(package, "pptx", scanner)
    slides: list[list[Any]] = [[]]
    for block in converted.blocks:
        if block.kind == "paragraph" and [inline.text for inline in block.content] == [_BREAK]:
            slides.append([])
        else:
            slides[-1].append(block)
    pages = [converted.page(blocks, number) for number, blocks in enumerate(slides[:-1], 1)]
    return Document(
        pages=[[Heading(1, each.text) if isinstance(each, Heading) else each for each in page] for page in pages]
    )


def _prepare(package: Package) -> None:
    """anydoc does not say where a slide ends, so each is followed by one that holds a mark."""
    main = package.main
    deck, parts, links = package.edit(main), package.related(main, "slide"), package.edit(relationships_of(main))
    package.edited["divider.xml"] = parse_xml(_DIVIDER)
    link = {"Id": "divider", "Type": f"{_SLIDE}/slide", "Target": "/divider.xml"}
    links.append(links.makeelement(str(links.tag).removesuffix("s"), link))
    unlisted = {name for name in package.archive.namelist() if _SLIDE_PART.search(name)}
    size = deck.find("{*}sldSz")
    bounds = _Place(0, 0, int(attribute(size, "cx", "9" * 9)), int(attribute(size, "cy", "9" * 9)))
    for entry in deck.findall("{*}sldIdLst/{*}sldId"):
        entry.addnext(entry.makeelement(entry.tag, {f"{{{_SLIDE}}}id": "divider"}))
        name = parts[related_id(entry)]
        unlisted.discard(name)
        if (slide := package.edit(name)).get("show") in ("0", "false"):
            hidden.notice()
            replace_by_text(entry)
        for run in list(blending_runs(package, name)):
            _drop(run)
        for tree in each(slide, "spTree"):
            _arrange(tree, bounds)
        for root in (slide, *map(package.edit, package.related(name, "notesSlide").values())):
            _spell_out(root)
    hidden.notice(unlisted)


def _drop(unseen: Element) -> None:
    hidden.leave_out("".join(text.text or "" for text in each(unseen, "t")))
    hidden.notice(next(each(unseen, "pic", "graphicFrame"), None) is not None)
    replace_by_text(unseen)


def _spell_out(root: Element) -> None:
    for properties in each(root, "rPr"):
        if (text := properties.getnext()) is not None and local(text) == "t":
            script = shifted(float(properties.get("baseline", "0").rstrip("%")))
            text.text = TextStyle(script, font=attribute(properties.find("{*}latin"), "typeface"))(text.text or "")
    for properties in each(root, "cNvPr"):
        if properties.get("hidden") in ("1", "true"):
            _drop(list(properties.iterancestors())[1])


def _arrange(tree: Element, slide: _Place) -> None:
    """Drops what lies beside the slide. The author's order stands, unless it goes against the way one reads."""
    placed = []
    for shape in list(tree):
        if place := _place(shape):
            if place.right < 0 or place.bottom < 0 or place.left > slide.right or place.top > slide.bottom:
                _drop(shape)
            elif shape.find(".//{*}t") is not None or local(shape) == "graphicFrame":
                placed.append((place, shape))
    pairs = combinations(placed[:_MAX_SORTED_SHAPES], 2)
    if any(later.precedes(earlier) for (earlier, _), (later, _) in pairs):
        tree.extend(shape for _, shape in sorted(placed, key=lambda pair: (round(pair[0].top / _BAND), pair[0].left)))


def _place(shape: Element) -> _Place | None:
    frame = next((found for path in ("{*}xfrm", "*/{*}xfrm") if (found := shape.find(path)) is not None), None)
    if frame is None or (offset := frame.find("{*}off")) is None or (extent := frame.find("{*}ext")) is None:
        return None
    x, y, width, height = (
        int(float(n or 0)) for n in (offset.get("x"), offset.get("y"), extent.get("cx"), extent.get("cy"))
    )
    return _Place(x, y, x + width, y + height)
