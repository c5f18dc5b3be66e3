"""What is printed on a page. Coordinates are in points, from the top left, with the text upright."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from freshline_pipelines.parsers.structure.document import Block


@dataclass(slots=True)
class Word:
    """A word, or a part of one that is set differently."""

    text: str
    left: float
    right: float
    y: float
    """Of its baseline."""
    size: float
    order: int = 0
    """In which it was drawn."""
    bold: bool = False
    glued: bool | None = None
    """Whether it follows what was drawn before it without a space. With `None` the distance decides."""

    def scaled(self, by: float) -> "Word":
        return replace(self, left=self.left * by, right=self.right * by, y=self.y * by, size=self.size * by)


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def hides(self, word: Word) -> bool:
        is_across = self.left - 1 <= word.left and word.right <= self.right + 1
        return is_across and self.top <= word.y - 0.6 * word.size and word.y <= self.bottom + 0.5

    def holds(self, word: Word) -> bool:
        return (
            self.left <= (word.left + word.right) / 2 <= self.right
            and self.top <= word.y - word.size / 3 <= self.bottom
        )


@dataclass
class PrintedPage:
    height: float
    words: list[Word] = field(default_factory=list)
    rules: list[Box] = field(default_factory=list)
    """Level and upright lines."""
    asides: list[str] = field(default_factory=list)
    """Text that runs another way, such as up the margin."""
    is_turned: bool = False
    """It was scanned on its side or upside down."""


@dataclass(slots=True)
class Line:
    """Words that stand close together on one baseline; or a finished table, which has `blocks`."""

    text: str
    left: float
    right: float
    y: float
    size: float
    order: int = 0
    bold: bool = False
    blocks: Sequence[Block] = ()
    depth: float = 0
    """How far a table reaches below `y`."""
    is_item: bool = False
    """It starts with a bare number or letter that stands apart."""
