"""Which blocks are quoted, given the chance of each, and how they are put together."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from freshline.api.search import Evidence
from freshline_core.answering.blocks import Block
from freshline_core.editions.sentences import words_of

_ENOUGH = 0.95
"""The chance of holding the answer, at which a quotation ends."""
_NEGLIGIBLE = 0.01
_ALIKE = 0.5
_FIGURE = re.compile(r"(?<![A-Za-z\d_.#^\[-])(?!^\d+[.)] |\d+\.\d+\.\d)\d", re.MULTILINE)
_REFERS_BACK = re.compile(
    r"(?:It|Its|This|That|These|Those|They|Their|He|She|His|Her|Such|However|But|Then|Otherwise)\b"
)


class Option(NamedTuple):
    """A block that may be quoted."""

    number: int
    """Its passage's place in the evidence, from 1."""
    document: tuple[str, str]
    place: int
    """Among its passage's blocks."""
    block: Block
    terms: NDArray[np.bool_]
    """Which of the question's it holds, together with its passage's title and headings."""
    share: float
    """Their worth."""
    own: float
    """The same without the title and headings."""
    phrases: float
    """The share of the question's pairs of words that it has."""
    subjects: frozenset[str] = frozenset()
    """Of the subjects that the question lists, those that it or its title and headings hold."""

    @property
    def has_figure(self) -> bool:
        return self.block.kind != "code" and bool(_FIGURE.search(self.block.text))

    def is_beside(self, other: "Option") -> bool:
        """Each is about a subject that the question lists, and that the other is not about."""
        return bool(self.subjects - other.subjects and other.subjects - self.subjects)

    def follows(self, other: "Option") -> bool:
        return (self.number, self.place - 1, self.block.heading) == (other.number, other.place, other.block.heading)


def chosen(options: Sequence[Option], chances: NDArray[np.float64], fits: Callable[[list[int]], bool]) -> list[int]:
    """The places of the likeliest, of its like for each listed subject, and of those that add most for their length."""
    lead = int(chances.argmax())
    places = next((each for each in _with_context(options, lead) if fits(each)), [lead])
    for place in np.argsort(-chances, kind="stable").tolist():
        option = options[place]
        is_like = option.block.kind == options[lead].block.kind and option.terms.sum() >= options[lead].terms.sum()
        is_new = option.subjects.difference(*(options[at].subjects for at in places))
        if is_like and is_new and option.is_beside(options[lead]):
            more = (list(dict.fromkeys(places + each)) for each in _with_context(options, place))
            places = next(filter(fits, more), places)
    lengths = np.array([len(each.block.text) for each in options])
    for place in np.argsort(-chances / np.sqrt(lengths), kind="stable").tolist():
        if chances[places].sum() >= _ENOUGH:
            break
        if place not in places and chances[place] >= _NEGLIGIBLE:
            more = (list(dict.fromkeys(places + each)) for each in _with_context(options, place))
            fair = (
                each for each in more if not any(_is_rival(options[at], options[lead]) for at in each[len(places) :])
            )
            places = next(filter(fits, fair), places)
    return places


def _with_context(options: Sequence[Option], place: int) -> list[list[int]]:
    """A block with what it refers back to and what it announces, and then with less and less of that."""
    first = last = place
    while first and options[first].follows(options[first - 1]) and _depends(options[first].block):
        first -= 1
    while last + 1 < len(options) and options[last + 1].follows(options[last]):
        if not (options[last].block.introduces or (last > place and _is_listed(options[last + 1].block))):
            break
        last += 1
    spans = [*((first, end) for end in range(last, place - 1, -1)), *[(place, place)] * (first < place)]
    return [[place, *range(start, place), *range(place + 1, end + 1)] for start, end in spans]


def _depends(block: Block) -> bool:
    return block.kind == "code" or (block.continues and bool(_REFERS_BACK.match(block.text)))


def _is_listed(block: Block) -> bool:
    return block.continues and block.kind != "sentence"


def _is_rival(option: Option, lead: Option) -> bool:
    """Whether it may say of another subject, or of another time, what the lead says. A reader could mix them up."""
    if option.is_beside(lead):
        return False  # The question asks about both, and each says which it is.
    ours, theirs = ({word for word in words_of(each.block.text) if not word.isdigit()} for each in (option, lead))
    is_alike = len(ours & theirs) >= _ALIKE * len(ours | theirs) or option.block.kind == lead.block.kind == "row"
    have_figures = option.has_figure and lead.has_figure
    if option.document != lead.document:
        return is_alike or have_figures
    is_parallel = is_alike or option.block.kind == lead.block.kind == "item"
    return have_figures and is_parallel and bool((lead.terms & ~option.terms).any())


def place_of(passage: Evidence, heading: str | None, with_title: bool) -> str | None:
    """The headings above a block, which may hold what it leaves unsaid, such as a release's version."""
    names = (name for name in [*shared_path(passage), heading] if name != passage.title)
    title = (passage.title or passage.id) if with_title else None
    return " > ".join(dict.fromkeys(filter(None, [title, *names]))) or None


def shared_path(passage: Evidence) -> list[str]:
    """The headings above all of a passage, without those of the sections that it joins."""
    path = (passage.location.heading or "").split(" > ")
    return path[:-1] if f"# {path[-1].rpartition('; ')[2]}" in passage.text.partition("\n")[2] else path


def joined(options: Sequence[Option]) -> str:
    """Blocks of one section, as they stand in it. An ellipsis marks what is left out between two."""
    options = sorted(options, key=lambda each: each.place)
    first = options[0].block
    text = f"{first.lead}\n{first.text}" if first.lead else first.text
    for before, option in pairwise(options):
        block, is_next = option.block, option.follows(before)
        if block.kind == "row":
            text += "\n" if before.block.lead == block.lead else f"\n\n{block.lead}\n"
        elif not is_next:
            text += " … " if block.kind == before.block.kind == "sentence" else "\n…\n"
            text += f"{block.lead}\n" if block.lead not in text else ""
        elif not block.continues:
            text += "\n\n"
        elif block.kind != "sentence":
            text += "\n"
        elif not before.block.text.endswith(("。", "！", "？")):
            text += " "
        text += block.text
    return text
