"""How much to quote around the block that answers, and where it stands."""

import re
from collections.abc import Sequence
from itertools import pairwise

from freshline.answering.blocks import Block
from freshline.api.search import Evidence

_MAX_CHARACTERS = 780
"""Of a quotation that takes in more than its own block."""
_FIGURE = re.compile(r"(?<![A-Za-z\d_.#^\[-])(?!^\d+[.)] |\d+\.\d+\.\d)\d", re.MULTILINE)
_REFERS_BACK = re.compile(
    r"(?:It|Its|This|That|These|Those|They|Their|He|She|His|Her|Such|However|But|Then|Otherwise)\b"
)


def quotation(blocks: Sequence[Block], best: Sequence[int], strays: Sequence[bool], is_enough: bool) -> str:
    """The first of the `best` blocks with what it cannot do without, and its neighbours unless it `is_enough`.

    A block that `strays` holds less of the question, so its figures may be those of another subject.
    """
    first = last = best[0]
    if blocks[first].kind == "row":
        rows = [blocks[place]._replace(continues=True) for place in best if blocks[place].lead == blocks[first].lead]
        return _joined(rows if len(_joined(rows)) <= _MAX_CHARACTERS else rows[:1])

    def fits(start: int, end: int) -> bool:
        is_inside = start >= 0 and end < len(blocks) and blocks[start].heading == blocks[end].heading
        return is_inside and len(_joined(blocks[start : end + 1])) <= _MAX_CHARACTERS

    def mixes_figures(place: int) -> bool:
        return strays[place] and _has_figure(blocks[place]) and any(map(_has_figure, blocks[first : last + 1]))

    while _depends(blocks[first]) and fits(first - 1, last) and blocks[first - 1].kind != "row":
        first -= 1
    while fits(first, last + 1) and (blocks[last].introduces or (last > best[0] and _is_listed(blocks[last + 1]))):
        last += 1
    while not is_enough and fits(first, last + 1) and not mixes_figures(last + 1):
        last += 1
    while not is_enough and fits(first - 1, last) and not mixes_figures(first - 1):
        first -= 1
    while last > best[0] and blocks[last].introduces:  # What it announces did not fit.
        last -= 1
    return _joined(blocks[first : last + 1])


def _depends(block: Block) -> bool:
    return block.kind == "code" or (block.continues and bool(_REFERS_BACK.match(block.text)))


def _is_listed(block: Block) -> bool:
    return block.continues and block.kind != "sentence"


def _has_figure(block: Block) -> bool:
    return block.kind != "code" and bool(_FIGURE.search(block.text))


def place_of(passage: Evidence, block: Block) -> str | None:
    """The headings above a block, which may hold what it leaves unsaid, such as a release's version."""
    names = dict.fromkeys(filter(None, [*shared_path(passage), block.heading]))
    return " > ".join(name for name in names if name != passage.title) or None


def shared_path(passage: Evidence) -> list[str]:
    """The headings above all of a passage, without those of the sections that it joins."""
    path = (passage.location.heading or "").split(" > ")
    return path[:-1] if f"# {path[-1].rpartition('; ')[2]}" in passage.text.partition("\n")[2] else path


def _joined(blocks: Sequence[Block]) -> str:
    text = blocks[0].lead + "\n" + blocks[0].text if blocks[0].lead else blocks[0].text
    for before, block in pairwise(blocks):
        if not block.continues:
            text += f"\n\n{block.lead}\n" if block.kind == "row" else "\n\n"
        elif block.kind != "sentence":
            text += "\n"
        elif not before.text.endswith(("。", "！", "？")):
            text += " "
        text += block.text
    return text
