"""The structure that every reader gives, and that `writer.py` turns into text."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_NOT_AN_ALTERNATIVE = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|bmp|tiff?|[ew]mf)$|^(?:image|picture|graphic|icon|logo) ?\d*$"
    r"|automatically generated|AI-generated content",
    re.IGNORECASE,
)


class Heading(NamedTuple):
    level: int
    text: str


class Paragraph(NamedTuple):
    text: str


class Item(NamedTuple):
    """An entry of a list, or a numbered clause."""

    label: str
    """Its number as shown, such as `2.2` or `(b)`. A bullet has none."""
    text: str
    depth: int = 0


class Code(NamedTuple):
    text: str
    language: str = ""


class Verbatim(NamedTuple):
    """What its author already wrote as Markdown or plain text."""

    text: str


class Table(NamedTuple):
    header: Sequence[str]
    """Blank if the first row is data."""
    rows: Sequence[Sequence[str]]


Block = Heading | Paragraph | Item | Code | Verbatim | Table


@dataclass(frozen=True)
class Document:
    blocks: Sequence[Block] = ()
    pages: Sequence[Sequence[Block]] = ()
    """Instead of `blocks`, in a format that has pages."""
    title: str | None = None
    """As the file states it. With `None` the first heading serves."""
    metadata: Mapping[str, Any] = field(default_factory=dict)


class Mark(NamedTuple):
    """Formatting that changes meaning. It travels inside a block's text, as characters that Unicode leaves unused."""

    start: str
    end: str

    def __call__(self, text: str) -> str:
        return f"{self.start}{text}{self.end}" if text else ""


RAISED = Mark("\ufdd0", "\ufdd1")
LOWERED = Mark("\ufdd2", "\ufdd3")
STRUCK = Mark("\ufdd4", "\ufdd5")


def box(ticked: bool) -> str:
    return "[x]" if ticked else "[ ]"


def formula(latex: str) -> str:
    return f"${latex.strip()}$" if latex.strip() else ""


def picture_text(alternative: str | None) -> str:
    """A picture's text alternative, unless it is only a file's name or a program's guess."""
    return "" if not alternative or _NOT_AN_ALTERNATIVE.search(alternative) else f" {alternative} "


def list_item(label: str, blocks: Sequence[Block]) -> list[Block]:
    """The label goes to the first block, and the lists within go one level down."""
    first, *rest = [block._replace(depth=block.depth + 1) if isinstance(block, Item) else block for block in blocks]
    if isinstance(first, Paragraph):
        return [Item(label, first.text), *rest]
    return [Heading(first.level, f"{label} {first.text}") if isinstance(first, Heading) else first, *rest]


def flatten(blocks: Sequence[Block]) -> str:
    """Blocks as one line, for a table's cell or a note."""
    line = ""
    for block in blocks:
        if isinstance(block, Table):
            text = "; ".join(", ".join(filter(None, row)) for row in (block.header, *block.rows) if any(row))
        else:
            text = (f"{block.label} {block.text}" if isinstance(block, Item) else block.text).strip()
        if line and text:
            line += (
                " "
                if line[-1] in ".,:;!?" or text[0] in ",.(" or (text[0].islower() and isinstance(block, Paragraph))
                else "; "
            )
        line += text
    return line
