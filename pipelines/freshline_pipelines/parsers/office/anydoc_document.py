"""Word processors' and presentations' files, through anydoc.

It resolves numbering, equations, notes and charts, but knows nothing of raised or hidden text, symbol fonts and form
fields. Each format's module therefore writes those out as plain characters before it hands the file over.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import groupby
from typing import Any

import anydoc

from freshline_pipelines.parsers.archives.package import Package, parse_xml
from freshline_pipelines.parsers.parsed import ParseError, one_line
from freshline_pipelines.parsers.scans.scanner import ScannedPages
from freshline_pipelines.parsers.structure import grid
from freshline_pipelines.parsers.structure.document import (
    STRUCK,
    Block,
    Code,
    Heading,
    Paragraph,
    box,
    flatten,
    formula,
    list_item,
    picture_text,
)
from freshline_pipelines.parsers.structure.text_style import from_private, numeral

_CAPTION_CHARS = 200
"""With no more text than this, a page is there for its pictures."""
_CHART = re.compile(r"charts/chart\w*\.xml$")
_PLACEHOLDER = "\ufdda"
_TITLED_CHART = """<chartSpace xmlns="http://schemas.openxmlformats.org/drawingml/2006/chart"><chart><title><tx><rich>
<p xmlns="http://schemas.openxmlformats.org/drawingml/2006/main"><r><t>{}</t></r></p>
</rich></tx></title></chart></chartSpace>"""
_NUMERALS = {"decimal": "1", "lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
_PAGE_NUMBER = re.compile(r"(?:\b(?:Page|Seite|Página|p\.) *)?\ufdd8(?: *(?:of|von|de|sur|/) *\ufdd8)?", re.IGNORECASE)
PAGE_FIELD = "\ufdd8"
"""Stands for a page's number in a header or footer."""
TAB = "\ufddd"
"""Stands for a tab, which anydoc would make a space."""
NUMBER_FORMS = {"decimalZero": "\ufddb", "ordinal": "\ufddc"}
"""anydoc writes these as plain numbers. Put before one in a label, a flag has it written `01` or `1st`."""
_FLAGGED_NUMBER = re.compile(r"([\ufddb\ufddc])(\d*)")


def margins(lines: Iterable[str]) -> list[Block]:
    """What the headers and footers say, once, without page numbers."""
    texts = (one_line(_PAGE_NUMBER.sub("", line)).strip(" -–|·") for line in lines)
    return [Paragraph(text) for text in dict.fromkeys(texts) if text]


def placeholder(part: str) -> str:
    """A paragraph of just this text stands for a part that is not anydoc's to read."""
    return f"{_PLACEHOLDER}{part}"


def _in_its_form(found: re.Match[str]) -> str:
    flag, digits = found.groups()
    if flag == NUMBER_FORMS["decimalZero"] or not digits:
        return digits and digits.zfill(2)
    return digits + {"1": "st", "2": "nd", "3": "rd"}.get("" if digits[-2:-1] == "1" else digits[-1], "th")


def _with_tabbed_tables(blocks: Iterable[Block]) -> Iterator[Block]:
    """People line up columns with the tab key. Rows with as many tabs each say which cell is where."""
    for tabs, group in groupby(blocks, lambda block: block.text.count("\t") if isinstance(block, Paragraph) else 0):
        own = list(group)
        lines = (each.text for each in own if tabs > 1 and isinstance(each, Paragraph))
        rows = [[cell.strip() for cell in line.split("\t")] for line in lines]
        is_table = len(rows) > 1 and all(rows[0][1:])
        yield from grid.from_rows(rows) if is_table else own


def _take_charts(package: Package) -> Iterator[tuple[str, list[Block]]]:
    """anydoc leaves out scatter charts, and moves values up into the gaps of a series."""
    for name in filter(_CHART.search, package.archive.namelist()):
        from freshline_pipelines.parsers.office.charts import read_chart

        yield name, list(read_chart(package.xml(name)))
        package.edited[name] = parse_xml(_TITLED_CHART.format(escape(placeholder(name))))


class AnydocDocument:
    def __init__(
        self, source: Package | bytes, kind: Any, scanner: ScannedPages, parts: Iterable[tuple[str, list[Block]]] = ()
    ) -> None:
        charts = _take_charts(source) if isinstance(source, Package) else ()
        self._parts = {placeholder(name): blocks for name, blocks in (*parts, *charts)}
        try:
            self._document = anydoc.to_document(source.packed() if isinstance(source, Package) else source, kind)
        except anydoc.EncryptedError:
            raise ParseError("encrypted: the file needs a password") from None
        except anydoc.ResourceLimitError as error:
            raise ParseError(f"too large: the file is past its reader's limit {error.limit}") from None
        self._source, self._scanner = source, scanner
        self.blocks: Sequence[Any] = self._document.blocks
        self._notes = {note.id: note for note in self._document.notes}
        self._note_numbers: dict[str, int] = {}
        self._cited: list[str] = []
        self._pictures: list[int] = []

    def page(self, blocks: Sequence[Any], number: int = 1) -> list[Block]:
        """Each note follows the block that cites it, so that a passage has both."""
        self._pictures.clear()
        result: list[Block] = []
        for block in blocks:
            result += self._block(block)
            while self._cited:
                note = self._notes[self._cited.pop(0)]
                result.append(Paragraph(f"[^{self._note_numbers[note.id]}]: {flatten(self._all(note.blocks))}"))
        if self._pictures and len(flatten(result)) <= _CAPTION_CHARS:
            result += self._scanned(number)
        return list(_with_tabbed_tables(result))

    def _scanned(self, number: int) -> list[Block]:
        from freshline_pipelines.parsers.scans.pictures import embedded

        assets = self._document.assets
        used = (assets[id_] for id_ in dict.fromkeys(self._pictures))
        source = self._source
        pictures = embedded(
            one.data if isinstance(source, bytes) else source.archive.read(one.origin_part) for one in used
        )
        if not (printed_pages := self._scanner.scan_pictures(number, pictures)):
            return []
        from freshline_pipelines.parsers.layout import read_pages

        return [block for page in read_pages(printed_pages) for block in page]

    def _all(self, blocks: Sequence[Any]) -> list[Block]:
        return [own for block in blocks for own in self._block(block)]

    def _block(self, block: Any) -> Iterator[Block]:
        match block.kind:
            case "paragraph" if (text := self._text(block.content)).strip():
                yield from self._parts.get(text, [Paragraph(text)])
            case "heading":
                yield Heading(block.level, self._text(block.content))
            case "list":
                yield from self._list(block.list)
            case "table":
                yield from self._table(block.table)
            case "block_quote":
                yield from self._all(block.blocks)
            case "code_block":
                yield Code(block.text, block.lang or "")
            case "math":
                yield Paragraph(formula(block.text))

    def _list(self, list_: Any) -> Iterator[Block]:
        style = _NUMERALS.get(list_.marker)
        for number, item in enumerate(list_.items, list_.start):
            if blocks := self._all(item.blocks):
                label = item.marker_label or (f"{numeral(number, style)}." if style else "")
                yield from list_item(_FLAGGED_NUMBER.sub(_in_its_form, label), blocks)

    def _table(self, table: Any) -> list[Block]:
        cells = [
            grid.Cell(self._all(cell.blocks), grid.Span(range(y, y + cell.row_span), range(x, x + cell.col_span)))
            for y, row in enumerate(table.grid)
            for x, slot in enumerate(row)
            if (cell := slot.cell)
        ]
        return grid.from_cells(cells, table.header_rows if table.header_rows > 1 else None)

    def _text(self, inlines: Sequence[Any]) -> str:
        return "".join(map(self._inline, inlines))

    def _inline(self, inline: Any) -> str:
        match inline.kind:
            case "text":
                text: str = inline.text
                if not text.isascii():
                    text = from_private(_FLAGGED_NUMBER.sub(_in_its_form, text)).replace(TAB, "\t")
                return STRUCK(text) if inline.style.strike else text
            case "link":
                return self._text(inline.content)
            case "line_break":
                return "\n"
            case "math":
                return formula(inline.text)
            case "checkbox":
                return f"{box(inline.checked)} "
            case "note_ref" if inline.note_id in self._notes:
                if inline.note_id not in self._note_numbers:
                    self._note_numbers[inline.note_id] = len(self._note_numbers) + 1
                    self._cited.append(inline.note_id)
                return f"[^{self._note_numbers[inline.note_id]}]"
            case "image":
                if inline.source.asset_id is not None:
                    self._pictures.append(inline.source.asset_id)
                return picture_text(inline.alt)
        return ""
