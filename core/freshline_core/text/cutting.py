"""Cuts the blocks of one section into parts that fit a passage, and that mostly survive an edit elsewhere.

A section that is too long is cut at its strongest boundary, and so on until every part fits. Among boundaries of
one kind, a hash of the words that follow decides. Filling each passage in turn would instead move every later cut
whenever a sentence is added.
"""

import re
import zlib
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from freshline_core.text.outline import Span, leads_into, table_header

_BOUNDARIES = [
    re.compile(pattern)
    for pattern in (
        r"\n[ \t\r]*+\n",  # A blank line inside code.
        r"\n(?=(?:[-*+] |\|(?![ \t:]*+--)|\d{1,3}[.)] ))",  # A list item or a table row.
        r"\n(?=[ \t]++(?:[-*+] |\|(?![ \t:]*+--)|\d{1,3}[.)] ))",  # The same, nested.
        r"""[.!?]["')\]”’]?\s(?!\s{0,8}[a-z])|[。！？।؟][”」』]?""",  # A sentence.
        r"\n",
        r"[,;:]\s|[，、；]",
        r"\s++(?=\S{5})",  # Before a long word: that is choice enough, with fewer atoms.
        r"(?s).{16,64}?\s",
        r"(?s).{32}",
        r"(?s).",
    )
]
"""Where a block may be cut, strongest first. The cut comes after the match."""
_IN_CODE = [*_BOUNDARIES[:3], _BOUNDARIES[4], _BOUNDARIES[3], *_BOUNDARIES[5:]]
"""Lines come before sentences there, or a setting is parted from the end of its comment."""
_FENCE = re.compile(r"\s*(?:```|~~~)")
_AFTER_LEAD_IN = len(_BOUNDARIES) + 1
_HASHED_CHARACTERS = 24
# As shares of the room in a passage: the longest part that is left uncut, and the shortest that a cut should leave.
_WITHIN_BLOCKS = (1, 0.25)
_BETWEEN_BLOCKS = (0.9, 0.3)  # These cuts lose little meaning, and smaller passages make edits cheaper.
_MAX_CHARACTERS_PER_TOKEN = 16
"""A tokenizer may count an endless word, an address or a run of spaces as next to nothing."""
_MAX_HEADER_CHARACTERS = 4_000


class Part(NamedTuple):
    start: int
    end: int
    tokens: int
    header: Span | None = None
    """That of the table inside which it starts."""


class _Atom(NamedTuple):
    """A stretch of text that is not cut further."""

    start: int
    end: int
    tokens: int
    depth: int
    """The kind of boundary before it: 0 between blocks, and higher for weaker ones."""
    header: Span | None = None
    header_tokens: int = 0


def boundary_hash(text: str, start: int, end: int) -> int:
    return zlib.crc32(text[start : min(end, start + _HASHED_CHARACTERS)].encode())


class Cutter:
    def __init__(self, text: str, count: Callable[[str], int]) -> None:
        self._text, self._count = text, count

    def cut(self, blocks: Sequence[Span], room: int, headings: int = 0) -> list[Part]:
        """The first `headings` blocks are lines of headings, which lead into whatever follows them."""
        whole = Span(blocks[0].start, blocks[-1].end)
        if (tokens := self._tokens(whole, room)) <= room:
            return [Part(*whole, tokens)]
        atoms: list[_Atom] = []
        lead_tokens = 0
        for number, block in enumerate(blocks):
            is_led = number and (number <= headings or leads_into(self._text, blocks[number - 1], block))
            lead_tokens = min(lead_tokens + atoms[-1].tokens, room // 2) if is_led else 0
            atoms += self._block(block, room, lead_tokens, _AFTER_LEAD_IN if is_led else 0)
        before = list(accumulate((atom.tokens for atom in atoms), initial=0))
        return [
            Part(atoms[first].start, atoms[end - 1].end, before[end] - before[first], atoms[first].header)
            for first, end in pairwise(self._cuts(atoms, before, room))
        ]

    def _tokens(self, span: Span, room: int) -> int:
        """Exact only if it fits."""
        at_least = (span.end - span.start) // _MAX_CHARACTERS_PER_TOKEN
        return at_least if at_least > room else max(self._count(self._text[span.start : span.end]), at_least)

    def _block(self, block: Span, room: int, lead_tokens: int, depth: int) -> Iterator[_Atom]:
        header = table_header(self._text, block)
        if not header or header.end - header.start > _MAX_HEADER_CHARACTERS or header.end == block.end:
            boundaries = _IN_CODE if _FENCE.match(self._text, *block) else _BOUNDARIES
            yield from self._atoms(block, room - lead_tokens, depth, level=0, boundaries=boundaries)
        elif (tokens := self._tokens(block, room)) <= room - lead_tokens:
            yield _Atom(*block, tokens, depth)
        else:
            # A very wide header overflows the window rather than leave no room for its rows.
            header_tokens = min(self._tokens(header, room), room // 2)
            if block.start < header.start:
                yield from self._atoms(Span(block.start, header.start), room - lead_tokens, depth, level=0)
                depth = _AFTER_LEAD_IN
            lines = [line.end() for line in re.finditer("\n|\\Z", self._text[header.end : block.end])]
            rows = (Span(header.end + start, header.end + end) for start, end in pairwise([0, *lines]) if start < end)
            for number, row in enumerate(rows):
                tokens = self._tokens(row, 2 * room)
                # A row is cut only if it is far too long: its end would not line up with the header.
                fits = tokens <= 2 * room
                cells = [_Atom(*row, tokens, 2)] if fits else self._atoms(row, room - header_tokens, 2, level=0)
                for atom in cells:
                    if number == 0 and atom.start == row.start:
                        yield _Atom(header.start, atom.end, header_tokens + atom.tokens, depth)
                    else:
                        yield atom._replace(header=header, header_tokens=header_tokens)

    def _atoms(
        self, span: Span, room: int, depth: int, level: int, boundaries: Sequence[re.Pattern[str]] = _BOUNDARIES
    ) -> Iterator[_Atom]:
        """The span, or if it is too long, its parts between the boundaries of `level`, and so on down."""
        tokens = self._tokens(span, room)
        if tokens > room:
            for finer in range(level, len(boundaries)):
                matches = boundaries[finer].finditer(self._text, *span)
                if cuts := [match.end() for match in matches if match.end() < span.end]:
                    for start, end in pairwise([span.start, *cuts, span.end]):
                        yield from self._atoms(Span(start, end), room, depth, finer + 1, boundaries)
                        depth = finer + 1
                    return
        yield _Atom(*span, tokens, depth)

    def _cuts(self, atoms: list[_Atom], before: list[int], room: int) -> list[int]:
        """The atoms at which parts start, and the end."""
        cuts = [0, len(atoms)]
        candidates = sorted(
            range(1, len(atoms)), key=lambda index: (atoms[index].depth, boundary_hash(self._text, *atoms[index][:2]))
        )
        for last_resort in (False, True):
            for index in candidates:
                depth = atoms[index].depth
                if depth == _AFTER_LEAD_IN and not last_resort:
                    break
                longest, shortest = (1, 0) if last_resort else _WITHIN_BLOCKS if depth else _BETWEEN_BLOCKS
                place = bisect(cuts, index)
                first = cuts[place - 1]
                left, right = before[index] - before[first], before[cuts[place]] - before[index]
                if atoms[first].header_tokens + left + right > longest * room and min(left, right) > shortest * room:
                    cuts.insert(place, index)
        return cuts
