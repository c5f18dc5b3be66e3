"""Writes a document as Markdown."""

import re
from collections.abc import Iterator, Sequence

from freshline_pipelines.parsers.parsed import one_line, tidy
from freshline_pipelines.parsers.structure.document import (
    LOWERED,
    RAISED,
    STRUCK,
    Block,
    Code,
    Document,
    Heading,
    Item,
    Mark,
    Paragraph,
    Table,
    Verbatim,
)

_ANY_MARK = re.compile(f"[{RAISED.start}-{STRUCK.end}]")
_UNMISTAKABLE = re.compile(r"st|nd|rd|th|er|re|ème|TM|SM|[^\w+−-]+|[ºª]|\[.*\]")
"""Raised text that cannot be taken for part of the number or word before it."""
_SIMPLE = re.compile(r"[-−–+]?\w+|\d*[-−+]|\(.*\)")
_FRACTION = re.compile(rf"(\d?){RAISED.start}(\d+){RAISED.end}[/⁄]{LOWERED.start}(\d+){LOWERED.end}")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_MARKDOWN_NUMBER = re.compile(r"\d{1,9}[.)]")
_MISTAKEN_FOR_MARKUP = re.compile(r"^(?=#{1,6} |```|~~~)", re.MULTILINE)
_HEADING_OR_FENCE = re.compile(r"^(?:(#{1,6})[ \t]+(.+)|```|~~~)", re.MULTILINE)


def write(document: Document) -> str:
    return "".join(f"{write_blocks(page)}\n\f" for page in document.pages) or write_blocks(document.blocks)


def write_blocks(blocks: Sequence[Block]) -> str:
    return tidy("".join(_separated(blocks)))


def leading_heading(text: str) -> str | None:
    """The first heading of the first page, unless it is a lower one among its like, as in a list of releases.

    The search ends at the first code block, where `#` starts a comment.
    """
    page = text.partition("\f")[0]
    found = _HEADING_OR_FENCE.search(page)
    if not found or not found[1] or (found[1] != "#" and f"\n{found[1]} " in page[found.end() :]):
        return None
    return one_line(found[2]).removesuffix(" #")


def _separated(blocks: Sequence[Block]) -> Iterator[str]:
    in_list = False
    for block in blocks:
        if text := _block(block):
            yield "\n" if in_list and isinstance(block, Item) else "\n\n"
            yield text
            in_list = isinstance(block, Item)


def _block(block: Block) -> str:
    match block:
        case Paragraph(text):
            lines = filter(None, map(one_line, _spelled(text).splitlines()))
            return _MISTAKEN_FOR_MARKUP.sub(r"\\", "\n".join(lines))
        case Heading(level, text):
            return (text := _line(text)) and f"{'#' * min(max(level, 1), 6)} {text}"
        case Item(label, text, depth):
            marker = label if _MARKDOWN_NUMBER.fullmatch(label) else f"- {label}".rstrip()
            return (text := _line(text)) and f"{'  ' * depth}{marker} {text}"
        case Code(text, language):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return (text := tidy(_spelled(text))) and f"{fence}{one_line(language)}\n{text}\n{fence}"
        case Verbatim(text):
            return tidy(text)
        case Table(header, rows):
            return "\n".join(map(_row, (header, ["---"] * len(header), *rows)))


def _row(cells: Sequence[str]) -> str:
    return _line("| " + " | ".join([cell.replace("|", r"\|") for cell in cells]) + " |")


def _line(text: str) -> str:
    return one_line(_spelled(text))


def _spelled(text: str) -> str:
    if not _ANY_MARK.search(text):
        return text
    text = _FRACTION.sub(lambda found: f"{found[1]} {found[2]}/{found[3]}".lstrip(), text)
    for mark, spell in ((RAISED, _raised), (LOWERED, _lowered), (STRUCK, _struck)):
        text = _marked(mark).sub(spell, text.replace(mark.end + mark.start, ""))
    return _ANY_MARK.sub("", text)


def _marked(mark: Mark) -> re.Pattern[str]:
    """The marked text, and the letter or digit that follows it."""
    return re.compile(rf"{mark.start}([^{mark.start}{mark.end}]*){mark.end}(?=(\w?))")


def _in_place(found: re.Match[str], spelling: str) -> str:
    """Spaces at either end of the marked text stay outside its spelling."""
    return found[1].replace(found[1].strip(), spelling, 1) if found[1].strip() else found[1]


def _script(sign: str, found: re.Match[str]) -> str:
    text = found[1].strip()
    runs_on = found[2] and not found[1][-1:].isspace()
    return _in_place(found, f"{sign}{text}" if _SIMPLE.fullmatch(text) and not runs_on else f"{sign}({text})")


def _raised(found: re.Match[str]) -> str:
    return found[1] if _UNMISTAKABLE.fullmatch(found[1].strip()) else _script("^", found)


def _lowered(found: re.Match[str]) -> str:
    is_plain = found[1].strip().isdecimal() or not any(map(str.isalnum, found[1]))
    return found[1].translate(_SUBSCRIPTS) if is_plain else _script("_", found)


def _struck(found: re.Match[str]) -> str:
    return _in_place(found, f"~~{found[1].strip()}~~")
