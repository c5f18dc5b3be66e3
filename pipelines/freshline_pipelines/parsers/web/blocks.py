"""Walks HTML elements and gathers their text into blocks."""

import re
from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborNode

from freshline_pipelines.parsers.structure import grid
from freshline_pipelines.parsers.structure.document import (
    LOWERED,
    RAISED,
    Block,
    Code,
    Heading,
    Paragraph,
    box,
    flatten,
    list_item,
)
from freshline_pipelines.parsers.structure.text_style import PLAIN, TextStyle, numeral
from freshline_pipelines.parsers.web.appearance import Appearance, Attributes
from freshline_pipelines.parsers.web.css import numeral_style
from freshline_pipelines.parsers.web.widgets import shown_as

_UNSEEN = {
    "-comment",
    "head",
    "title",
    "style",
    "noscript",
    "template",
    "iframe",
    "rt",
    "rp",
    "datalist",
    "video",
    "audio",
}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend", "li", "main"),
    *("nav", "p", "section", "summary", "td", "th", "tr"),
}
_SET_APART = {"button", "label", "option", "textarea"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BOXES = {"block", "inline-block", "flex", "inline-flex", "grid", "inline-grid", "table-cell", "list-item"}
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight)-([\w+#]+)")
_MAX_SPAN = 1_000


class BlockCollector:
    def __init__(self, appearance: Appearance, is_code: bool = False) -> None:
        self._appearance, self._is_code = appearance, is_code
        self._blocks: list[Block] = []
        self._text: list[str] = []

    def blocks(self, nodes: Iterable[LexborNode], look: TextStyle = PLAIN) -> list[Block]:
        for node in nodes:
            self._visit(node, look)
        self._end_paragraph()
        return self._blocks

    def _inside(self, node: LexborNode, look: TextStyle, is_code: bool = False) -> list[Block]:
        return BlockCollector(self._appearance, is_code).blocks(node.iter(include_text=True), look)

    def _end_paragraph(self) -> None:
        if self._text:
            if (text := "".join(self._text)).strip():
                self._blocks.append(Paragraph(text))
            self._text.clear()

    def _add(self, blocks: Iterable[Block]) -> None:
        self._end_paragraph()
        self._blocks += blocks

    def _visit(self, node: LexborNode, look: TextStyle) -> None:
        tag = node.tag or "-comment"
        if tag == "-text":
            text = node.text_content or ""
            text = text if self._is_code else text.replace("\n", " ")
            self._text.append(text if look is PLAIN else look(text))
            return
        if tag in _UNSEEN:
            return
        attributes = node.attributes
        if (look := self._appearance.look(node, attributes, look)).hidden:
            return
        if (shown := shown_as(node, tag, attributes)) is not None:
            self._text.append(look(shown or self._generated(node, "before")))
        elif (blocks := self._structure(node, tag, attributes, look)) is not None:
            self._add(blocks)
        else:
            self._container(node, tag, attributes, look)

    def _container(self, node: LexborNode, tag: str, attributes: Attributes, look: TextStyle) -> None:
        if tag in ("sup", "sub"):
            look = look._replace(script=RAISED if tag == "sup" else LOWERED)
        elif tag in ("del", "s", "strike"):
            look = look._replace(struck=True)
        if tag in _BLOCKS:
            self._end_paragraph()
        if (name := self._appearance.tab_names.get(node.mem_id)) == "":
            return
        if name:
            self._add([Paragraph(name if name[-1] in "?:" else f"{name}:")])
        if attributes.get("role") in ("checkbox", "radio", "switch"):
            self._text.append(f" {box(attributes.get('aria-checked') == 'true')} ")
        display = "" if self._is_code else self._appearance.style(node).get("display", "")
        around = " " if display in _BOXES and not look.script else ""
        if before := around + self._generated(node, "before"):
            self._text.append(look(before))
        for child in node.iter(include_text=True):
            self._visit(child, look)
            if display.endswith(("flex", "grid")):
                self._text.append(" ")
        if after := self._generated(node, "after") + around:
            self._text.append(look(after))
        if tag in _BLOCKS:
            self._end_paragraph()
        elif tag in _SET_APART or attributes.get("role") == "tab":
            self._text.append(" ")

    def _generated(self, node: LexborNode, side: str) -> str:
        """Code's line numbers and prompts are not code. A cell's label repeats its column's name."""
        text = self._appearance.generated and self._appearance.generated.get((node.mem_id, side))
        return f" {text} " if text and not self._is_code and not (node.tag == "td" and node.text(strip=True)) else ""

    def _structure(self, node: LexborNode, tag: str, attributes: Attributes, look: TextStyle) -> Iterable[Block] | None:
        if tag in _HEADINGS or attributes.get("role") == "heading":
            level = _HEADINGS.get(tag) or _number(attributes.get("aria-level"), 2)
            return [Heading(level, self._generated(node, "before") + flatten(self._inside(node, look)))]
        if tag in ("ul", "ol", "menu"):
            return self._list(node, attributes, look)
        if tag == "pre":
            names = " ".join(each.attrs.get("class") or "" for each in node.css("pre, code"))
            lines = (
                flatten([each]) if not isinstance(each, Paragraph) else each.text
                for each in self._inside(node, look, True)
            )
            text = "\n".join(line.removesuffix("\n") for line in lines)
            return [Code(text, found[1] if (found := _LANGUAGE.search(names)) else "")]
        if tag == "table" or attributes.get("role") in ("table", "grid"):
            return self._table(node, attributes, look)
        return None

    def _list(self, node: LexborNode, attributes: Attributes, look: TextStyle) -> Iterator[Block]:
        names = f"{self._appearance.style(node).get('list-style')} {attributes.get('class')}"
        style = numeral_style(names) or attributes.get("type") or "1"
        step = -1 if "reversed" in attributes else 1
        number = _number(attributes.get("start"), 1 if step > 0 else sum(each.tag == "li" for each in node.iter()))
        for child in node.iter(include_text=True):
            blocks = BlockCollector(self._appearance).blocks([child], look)
            if child.tag != "li":
                yield from blocks
                continue
            number = _number(child.attrs.get("value"), number)
            is_numbered = node.tag == "ol" and not self._generated(child, "before")
            yield from list_item(f"{numeral(number, style)}." if is_numbered else "", blocks) if blocks else ()
            number += step

    def _table(self, node: LexborNode, attributes: Attributes, look: TextStyle) -> Iterator[Block]:
        for caption in node.iter():
            if caption.tag == "caption":
                yield from self._inside(caption, look)
        rows = list(self._rows(node, look))
        cells: list[grid.Cell] = []
        free_from: dict[int, int] = {}  # By column, the first row that no cell from above reaches into.
        for y, (row, row_look) in enumerate(rows):
            x = 0
            for cell in _cells(row):
                if self._appearance.look(cell, own := cell.attributes, row_look).hidden:
                    continue
                while free_from.get(x, 0) > y:
                    x += 1
                bottom = min(y + (_number(own.get("rowspan"), 1) or len(rows)), len(rows))
                columns = range(x, x := x + min(max(_number(own.get("colspan"), 1), 1), _MAX_SPAN))
                free_from |= dict.fromkeys(columns, bottom)
                blocks = BlockCollector(self._appearance).blocks([cell], row_look)
                cells.append(grid.Cell(blocks, grid.Span(range(y, max(bottom, y + 1)), columns)))
        if attributes.get("role") in ("presentation", "none"):
            yield from (block for cell in cells for block in cell.blocks)
        else:
            yield from grid.from_cells(cells, _header_rows([row for row, _ in rows]))

    def _rows(self, node: LexborNode, look: TextStyle) -> Iterator[tuple[LexborNode, TextStyle]]:
        for child in sorted(node.iter(), key=lambda each: {"thead": -1, "tfoot": 1}.get(each.tag or "", 0)):
            if child.is_element_node and not (own := self._appearance.look(child, child.attributes, look)).hidden:
                is_row = child.tag == "tr" or child.attrs.get("role") == "row"
                yield from [(child, own)] if is_row else () if child.tag == "caption" else self._rows(child, own)


def _cells(row: LexborNode) -> list[LexborNode]:
    return [cell for cell in row.iter() if cell.is_element_node and cell.tag not in ("script", "template")]


def _header_rows(rows: list[LexborNode]) -> int | None:
    """0 if each row has its own heading instead, as in a list of properties; `None` if the table does not say."""
    has_names = False
    for count, row in enumerate(rows):
        cells = _cells(row)
        filled = [cell.tag for cell in cells if cell.tag == "th" or cell.text().strip()]
        if len(cells) > 1 and "td" in filled and not (row.parent and row.parent.tag == "thead"):
            return count if has_names else 0 if filled == ["th", "td"] and len(cells) == 2 else None
        has_names |= len(cells) > 1 and bool(filled)
    return None


def _number(text: str | None, default: int) -> int:
    return int(found[0]) if text and (found := re.match(r"\s*-?\d{1,9}", text)) else default
