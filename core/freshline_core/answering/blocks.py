"""The parts of a passage that can be quoted whole: a sentence, a list's item, a row with its header, steps, code."""

import re
from collections.abc import Iterator
from itertools import pairwise, zip_longest
from typing import Literal, NamedTuple

from freshline_core.answering.sentences import pieces
from freshline_core.models.markup import readable, without_links
from freshline_core.text.outline import Span, leads_into, sections, table_header

_ITEM = re.compile(r"^([ \t]*)(?:[-*+]|(\d{1,3})[.)]) ", re.MULTILINE)
_CELL = re.compile(r"(?<!\\)\|")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)(.*)", re.MULTILINE)
_LONGEST_STEPS = 700
"""In characters. A longer list is quoted item by item."""
_WRAPPED = re.compile(r"(?<=[^\n]{50}[^\s;{}])[ \t]*\r?\n[ \t]*(?![-*+] |\d{1,3}[.)] |[\s|>])")
"""The end of a long line of prose. A short line was broken on purpose."""


class Block(NamedTuple):
    kind: Literal["sentence", "item", "steps", "row", "code"]
    text: str
    heading: str | None
    """The nearest one in the passage's own text."""
    lead: str = ""
    """What it needs before it: a table's header, or the words that introduce a list."""
    introduces: bool = False
    """It leads into the next block."""
    continues: bool = False
    """It is in the paragraph, list or table of the block before."""

    @property
    def wording(self) -> str:
        """As a model reads it best. A row names the column of each cell."""
        if self.kind != "row":
            return readable(self.text)
        cells = zip(_cells(self.lead.partition("\n")[0]), _cells(self.text), strict=False)
        return "; ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell) + "."


def blocks(text: str) -> list[Block]:
    fences = _FENCE.findall(text)
    if len(fences) % 2 and not fences[0].strip():  # The passage starts in the middle of some code.
        text = f"```\n{text}"
    found: list[Block] = []
    for section in sections(text):
        heading, lead = section.headings[-1].text if section.headings else None, ""
        for span, following in zip_longest(section.blocks, section.blocks[1:]):
            for block in _parts(text, span, heading):
                is_listed = block.kind in ("item", "steps")
                found.append(block._replace(lead=lead) if is_listed else block)
                if block.kind == "sentence":
                    lead = block.text if block.text.rstrip("*_").endswith((":", "：")) else ""
            if found and following and leads_into(text, span, following):
                found[-1] = found[-1]._replace(introduces=True)
    return found


def _parts(text: str, span: Span, heading: str | None) -> Iterator[Block]:
    body = text[span.start : span.end].rstrip()
    header, items = table_header(text, span), list(_ITEM.finditer(body))
    if _FENCE.match(body):
        yield Block("code", _dedented(body), heading)
    elif header and (rows := text[header.end : span.end].strip()):
        yield from _sentences(text[span.start : header.start], heading, introduces=True)
        names = _squeezed(text[header.start : header.end])
        for place, row in enumerate(rows.splitlines()):
            yield Block("row", _squeezed(row), heading, names, continues=place > 0)
    elif items:
        yield from _sentences(body[: items[0].start()], heading, introduces=True)
        is_numbered = bool(items[0][2]) and len(body) - items[0].start() <= _LONGEST_STEPS
        starts = [item.start() for item in (items[:1] if is_numbered else items) if len(item[1]) <= len(items[0][1])]
        for start, end in pairwise([*starts, len(body)]):
            yield Block(
                "steps" if is_numbered else "item", _unwrapped(body[start:end]), heading, continues=start > starts[0]
            )
    elif body.startswith(("    ", "\t")):
        yield Block("code", _dedented(body), heading)
    else:
        yield from _sentences(body, heading, introduces=False)


def _sentences(paragraph: str, heading: str | None, introduces: bool) -> Iterator[Block]:
    found = [piece.strip() for piece in pieces(_unwrapped(paragraph)) if piece.strip()]
    for place, sentence in enumerate(found):
        yield Block("sentence", sentence, heading, "", introduces and place + 1 == len(found), place > 0)


def _cells(row: str) -> list[str]:
    return [readable(cell) for cell in _CELL.split(row.strip().removeprefix("|"))]


def _squeezed(rows: str) -> str:
    """Without the padding that lines columns up."""
    return re.sub(
        r"(?<=---)-+(?=:? ?\|)", "", "\n".join(" ".join(row.split()) for row in without_links(rows).splitlines())
    )


def _unwrapped(text: str) -> str:
    return _WRAPPED.sub(" ", without_links(text.strip()))


def _dedented(code: str) -> str:
    indent = len(code) - len(code.lstrip(" "))
    return re.sub(rf"(?m)^ {{0,{indent}}}", "", code)
