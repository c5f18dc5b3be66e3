"""Whether a piece of a text still stands in a later text. White space is no change, but for the indentation of code."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

_UNSPACED = r"\u0e00-\u0eff\u3001-\u30ff\u3400-\u9fff\uff00-\uffef"
_WORD = re.compile(r"[A-Za-z0-9]+|[^\W_]")
"""Outside ASCII a character, since some scripts have no spaces."""
_ITEM = re.compile(r"(?:[-*+]|\d{1,3}[.)]) ")
_ALONE = re.compile(r"#{1,6} |\||```|~~~|[-=]{3,}$")
"""A line that shares no paragraph."""
_QUOTED = re.compile(r"(?:> |>$)+")
_PADDING = re.compile(rf" (?=[|{_UNSPACED}])|(?<=[|{_UNSPACED}]) ")
_DASHES = re.compile(r"(?<=[|:]-)-+(?=[|:])")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*", re.MULTILINE)
_SENTENCE_END = re.compile(r"""[.!?。！？]["'”’)*_]{0,3}\Z""")
_LAYOUT = str.maketrans("", "", "->")
_CONTEXT = 24

_INSIDE, _SENTENCE, _ITEM_END, _PARAGRAPH = range(4)


class _Flow(NamedTuple):
    """A text in one spelling of its white space."""

    lines: str
    """A line for each paragraph, heading, item and row."""
    flat: str
    """The same on one line."""


class _Edge(NamedTuple):
    level: int
    beyond: str


def is_same(before: str, after: str) -> bool:
    if "".join(before.translate(_LAYOUT).split()) != "".join(after.translate(_LAYOUT).split()):  # The quick answer.
        return False
    return flat(before) == flat(after) and _code(before) == _code(after)


def flat(text: str) -> str:
    return _PADDING.sub("", _flow(text).flat)


def holds(text: str, piece: str) -> bool:
    """Whole, or line by line, as rows under their table's header."""
    whole = _flow(text).flat
    return _flowed(piece).flat in whole or all(line in whole for line in _flowed(piece).lines.split("\n"))


def survives(passage: str, before: str, after: str) -> bool:
    """`before` is the latest reading of the revision that the passage came from."""
    if is_same(before, after):
        return True
    if not holds(before, passage):
        passage = _as_read_now(passage, before)
    own = {line.strip() for line in passage.splitlines()}
    if not {line for line in _code(before) if line.strip() in own} <= {line.rstrip() for line in after.splitlines()}:
        return False
    piece, then, now = _flowed(passage), _flow(before), _flow(after)
    if piece.flat not in then.flat:
        return all(_count(line, then, now)[1] for line in piece.lines.split("\n"))
    # Counted, or the same words elsewhere in the document would hide the edit.
    stood, stands = _count(piece.flat, then, now) if piece.flat else (0, 0)
    return stands >= stood


def _count(piece: str, then: _Flow, now: _Flow) -> tuple[int, int]:
    """How often it stood at its most alone, and still does: "costs 5" is not in "costs 50" or "costs 5 or 6"."""
    found = _places(piece, then)
    most = max(start.level + end.level for start, end in found)
    best = [(start, end) for start, end in found if start.level + end.level == most]
    levels, contexts = (
        {(start.level, end.level) for start, end in best},
        [{edge.beyond for edge in side} for side in zip(*best, strict=True)],
    )

    def is_as_alone(edges: tuple[_Edge, _Edge], wanted: tuple[int, int]) -> bool:
        sides = zip(edges, wanted, contexts, strict=True)
        return all(edge.level >= max(level, _SENTENCE) or edge.beyond in beyond for edge, level, beyond in sides)

    return len(best), sum(any(is_as_alone(edges, wanted) for wanted in levels) for edges in _places(piece, now))


def _places(piece: str, text: _Flow) -> list[tuple[_Edge, _Edge]]:
    found, start = [], text.flat.find(piece)
    while start >= 0:
        end = start + len(piece)
        before, after = text.flat[max(start - _CONTEXT, 0) : start], text.flat[end : end + _CONTEXT]
        found.append((_Edge(_level(text.lines, start - 1, start), before), _Edge(_level(text.lines, end, end), after)))
        start = text.flat.find(piece, end)
    return found


def _level(lines: str, beside: int, edge: int) -> int:
    """How strong a break lies at one edge of a piece. `beside` is the character beyond it."""
    if not 0 <= beside < len(lines):
        return _PARAGRAPH
    if lines[beside] == "\n":
        is_listed = _ITEM.match(lines, lines.rfind("\n", 0, beside) + 1) and _ITEM.match(lines, beside + 1)
        return _ITEM_END if is_listed else _PARAGRAPH
    last = lines[max(edge - 5, 0) : edge]
    is_apart = lines[beside] == " " or not last[-1:].isascii()
    return _SENTENCE if is_apart and _SENTENCE_END.search(last.rstrip()) else _INSIDE


def _flowed(text: str) -> _Flow:
    parts, is_open = [], False
    for raw in text.replace("\f", "\n").splitlines():
        line = " ".join(raw.split())
        if marks := _QUOTED.match(line):
            line = line[marks.end() :]
        is_alone = not line or bool(_ALONE.match(line))
        if line:
            parts += [" " if is_open and not is_alone and not _ITEM.match(line) else "\n", line]
        is_open = not is_alone
    lines = _DASHES.sub("", _PADDING.sub("", "".join(parts[1:])))
    return _Flow(lines, lines.replace("\n", " "))


_flow = lru_cache(4)(_flowed)


def _code(text: str) -> list[str]:
    """The lines between fences."""
    return [line.rstrip() for code in _FENCE.split(text)[1::2] for line in code.splitlines() if line.strip()]


def _as_read_now(passage: str, text: str) -> str:
    """What another reader gave as this passage: as many words of the text, around their longest shared run."""
    places, words = list(_WORD.finditer(text)), _WORD.findall(passage)
    at, within, size = SequenceMatcher(None, [each[0] for each in places], words, autojunk=False).find_longest_match()
    stretch = places[max(at - within, 0) : at - within + len(words)]
    return text[stretch[0].start() : stretch[-1].end()] if size else ""
