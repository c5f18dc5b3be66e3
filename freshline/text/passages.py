"""Cuts a document into passages that an embedder reads whole, and that mostly survive an edit elsewhere.

A section that is too long is cut at its strongest boundary, and so on until every part fits. Among boundaries of
one kind, a hash of the words that follow decides. Filling each passage in turn would instead move every later cut
whenever a sentence is added.
"""

import re
import zlib
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from freshline.text.outline import Heading, Span, sections
from freshline.text.tokens import TokenCounter

_ALGORITHM = 2
_BOUNDARIES = [
    re.compile(pattern)
    for pattern in (
        r"\n[ \t\r]*+\n",  # A blank line inside code.
        r"\n(?=[ \t]*+(?:[-*+] |\||\d{1,3}[.)] ))",  # A list item or a table row.
        r"""[.!?]["')\]”’]?\s(?!\s{0,8}[a-z])|[。！？।؟][”」』]?""",  # A sentence.
        r"\n",
        r"[,;:]\s|[，、；]",
        r"\s+",
        r"(?s).{32}",
        r"(?s).",
    )
]
"""Where a block may be cut, strongest first. The cut comes after the match."""
_HASHED_CHARACTERS = 24
# As shares of the room in a passage: the longest part that is left uncut, and the shortest that a cut should leave.
_WITHIN_BLOCKS = (1, 0.25)
_BETWEEN_BLOCKS = (0.6, 0.15)  # These cuts lose little meaning, and smaller passages make edits cheaper.
_MAX_CHARACTERS_PER_TOKEN = 12
"""A tokenizer may count an endless word or run of spaces as next to nothing."""

_LABEL_BYTES = 160
_LABEL_PIECES = 36
_SHORTENED = "…"
_PIECE = re.compile(r"[^\W_]+|\S")


class Passage(NamedTuple):
    heading: str | None
    """The headings above it, as `Leave > Carrying over`."""
    page: int | None
    text: str


def indexed_text(title: str | None, heading: str | None, text: str) -> str:
    """The exact string that is embedded, analysed and reranked."""
    title = _clip(title or "")
    if heading and heading.endswith(_SHORTENED) and title.startswith(heading[:-1]):
        title = None  # The splitter found that even the clipped title crowds this model's window.
    lines = (title, heading, text)
    return "\n".join(dict.fromkeys(filter(None, lines)))


def _clip(label: str) -> str:
    """The start of a title or heading, short enough to leave room for text whatever the script."""
    label = label.strip()[:_LABEL_BYTES].encode()[:_LABEL_BYTES].decode(errors="ignore")
    beyond = next(islice(_PIECE.finditer(label), _LABEL_PIECES, None), None)
    return label[: beyond.start() if beyond else None].rstrip()


class _Atom(NamedTuple):
    """A stretch of text that is not cut further."""

    start: int
    end: int
    tokens: int
    depth: int
    """The kind of boundary before it: 0 between blocks, and higher for weaker ones."""


class Splitter:
    def __init__(self, model_name: str) -> None:
        self._tokens = TokenCounter(model_name)
        self.version = f"{_ALGORITHM}-{self._tokens.version}-{self._tokens.window}"

    def split(self, title: str | None, text: str) -> list[Passage]:
        """Passages of Markdown in which a form feed ends a page. Each one's text is a verbatim slice."""
        title = (title or "").strip()
        passages = list(self._body(_clip(title), text))
        stand_in = self._stand_in(_clip(title))
        # A title that no passage shows in full is indexed as text.
        if title and (stand_in or title != _clip(title) or not passages):
            parts = self._cut(title, [Span(0, len(title))], indexed_text(title, stand_in, ""))
            passages += (Passage(stand_in, None, part) for part in parts)
        return passages

    def _body(self, title: str, text: str) -> Iterator[Passage]:
        paged = "\f" in text
        seen: set[Heading] = set()
        for section in sections(text):
            heading, cut_short = self._heading(title, section.headings)
            label = indexed_text(title, heading, "")
            # A heading that the label cannot show in full is indexed as text, once.
            extra = [[above.span] for above in cut_short if above not in seen and above.span != section.blocks[0]]
            seen.update(section.headings)
            for blocks in (*extra, section.blocks):
                for part in self._cut(text, blocks, label):
                    yield Passage(heading, section.page if paged else None, part)

    def _stand_in(self, title: str) -> str | None:
        """A heading to replace a title that would leave too little room, as a hash does in a small window."""
        if self._tokens.count(title) <= self._tokens.window * 2 // 3:
            return None
        return self._shorten(title, self._tokens.window // 4) + _SHORTENED

    def _heading(self, title: str, headings: tuple[Heading, ...]) -> tuple[str | None, tuple[Heading, ...]]:
        """As much of the path of headings as leaves half the room for text, and the headings that it cuts short."""
        if stand_in := self._stand_in(title):
            return stand_in, headings
        if len(headings) > 1 and headings[0].text == title:
            headings = headings[1:]
        room = (self._tokens.window - self._tokens.count(title)) // 2
        for first in range(len(headings)):
            path = " > ".join(heading.text[: _LABEL_BYTES + 1] for heading in headings[first:])
            if path == _clip(path) and self._tokens.count(path) <= room:
                return path, headings[:first]
        nearest = _clip(headings[-1].text) if headings else ""
        return self._shorten(nearest, room) or None, headings

    def _shorten(self, label: str, room: int) -> str:
        while label and self._tokens.count(label) > room:
            label = label[: len(label) // 2].rstrip()
        return label

    def _cut(self, text: str, blocks: list[Span], label: str) -> Iterator[str]:
        room = max(self._tokens.window - self._tokens.count(label + "\n"), 1)
        whole = text[blocks[0].start : blocks[-1].end]
        if len(whole) < room and whole.isascii():  # No token is shorter than a character.
            yield whole.strip()
            return
        atoms = [atom for block in blocks for atom in self._atoms(text, block, room, depth=0, level=0)]
        for first, end in pairwise(_choose_cuts(text, atoms, room)):
            yield from self._verified(text[atoms[first].start : atoms[end - 1].end], label)

    def _atoms(self, text: str, span: Span, room: int, depth: int, level: int) -> Iterator[_Atom]:
        """The span, or if it is too long, its parts between the boundaries of `level`, and so on down."""
        length = span.end - span.start
        if length <= room * _MAX_CHARACTERS_PER_TOKEN:
            tokens = max(self._tokens.count(text[span.start : span.end]), length // _MAX_CHARACTERS_PER_TOKEN)
            if tokens <= room or level == len(_BOUNDARIES):
                yield _Atom(*span, tokens, depth)
                return
        for finer in range(level, len(_BOUNDARIES)):
            if cuts := [match.end() for match in _BOUNDARIES[finer].finditer(text, *span) if match.end() < span.end]:
                for start, end in pairwise([span.start, *cuts, span.end]):
                    yield from self._atoms(text, Span(start, end), room, depth, finer + 1)
                    depth = finer + 1
                return
        yield _Atom(*span, room, depth)

    def _verified(self, part: str, label: str) -> Iterator[str]:
        """Atoms can cost more together than apart, as when a cut fell inside a word; then halve."""
        if not (part := part.strip()):
            return
        fits = len(part) <= 2 * self._tokens.window * _MAX_CHARACTERS_PER_TOKEN
        if len(part) == 1 or (
            fits and self._tokens.count(f"{label}\n{part}" if label else part) <= self._tokens.window
        ):
            yield part
            return
        middle = len(part) // 2
        middle = part.rfind(" ", middle // 2, middle) + 1 or middle
        yield from self._verified(part[:middle], label)
        yield from self._verified(part[middle:], label)


def _choose_cuts(text: str, atoms: list[_Atom], room: int) -> list[int]:
    """The atoms at which passages start, and the end."""
    before = list(accumulate((atom.tokens for atom in atoms), initial=0))
    cuts = [0, len(atoms)]
    if before[-1] <= room:
        return cuts

    def strength(index: int) -> tuple[int, int]:
        start, end, _, depth = atoms[index]
        return depth, zlib.crc32(text[start : min(end, start + _HASHED_CHARACTERS)].encode())

    candidates = sorted(range(1, len(atoms)), key=strength)
    for last_resort in (False, True):
        for index in candidates:
            longest, shortest = (1, 0) if last_resort else _WITHIN_BLOCKS if atoms[index].depth else _BETWEEN_BLOCKS
            place = bisect(cuts, index)
            left, right = before[index] - before[cuts[place - 1]], before[cuts[place]] - before[index]
            if left + right > longest * room and min(left, right) > shortest * room:
                cuts.insert(place, index)
    return cuts
