"""Which passages an edit touched. Texts are compared by sentence, so where they were split makes no difference."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from freshline_core.text.outline import Span
from freshline_core.text.wording import flat, is_same

_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*", re.MULTILINE)
_BREAK = re.compile(
    r"""[.!?]["'”’)*_]{0,3}(?=\s)|[。！？\f]|^(?:#{1,6} |\|).*|\n(?=[ \t\r]*(?:\n|[-*+] |\d{1,3}[.)] |\||#{1,6} ))""",
    re.MULTILINE,
)
_LINE = re.compile(r"\n")
_WORD = re.compile(r"[A-Za-z0-9]+|[^\W_]")
_NEARBY = 8
"""Where many passages were rewritten in a row, each is compared with this many on either side of its place."""
_ALIKE = 0.3


class Split(NamedTuple):
    text: str
    passages: Sequence[Span]
    """In the text's order."""

    def wording(self, place: int) -> str:
        return self.text[slice(*self.passages[place])]


class Difference(NamedTuple):
    """Passages by their places."""

    old: tuple[int, ...]
    new: int | None
    lost: str
    gained: str
    """The sentences that only one side has."""


class _Sentences:
    def __init__(self, split: Split) -> None:
        self.split, self._ends = split, [each.end for each in split.passages]
        self.spans: list[Span] = []
        self.keys: list[str] = []
        text = split.text
        edges = [0, *(edge for fence in _FENCE.finditer(text) for edge in fence.span()), len(text)]
        for number, (start, end) in enumerate(pairwise(edges)):
            is_code = number % 4 == 2
            cuts = (each.end() for each in (_LINE if is_code else _BREAK).finditer(text, start, end))
            for first, last in pairwise([start, *cuts, end]):
                if words := (raw := text[first:last]).strip():
                    first += raw.index(words)
                    self.spans.append(Span(first, first + len(words)))
                    self.keys.append(f"\0{raw.rstrip()}" if is_code else flat(words))

    def places(self, sentence: int) -> range:
        """Of the passages that hold some of it."""
        start, end = self.spans[sentence]
        return range(bisect_right(self._ends, start), bisect_left(self.split.passages, (end, 0)))

    def stretch(self, sentences: range) -> str:
        return self.split.text[self.spans[sentences[0]].start : self.spans[sentences[-1]].end] if sentences else ""

    def code(self, sentences: range) -> list[str]:
        return [key for key in self.keys[sentences.start : sentences.stop] if key.startswith("\0")]

    def by_passage(self, sentences: range) -> dict[int, str]:
        found = defaultdict(list)
        for sentence in sentences:
            for place in self.places(sentence):
                (start, end), passage = self.spans[sentence], self.split.passages[place]
                found[place].append(self.split.text[max(start, passage.start) : min(end, passage.end)])
        return {place: "\n".join(parts) for place, parts in found.items()}


def differences(before: Split, after: Split) -> list[Difference]:
    """In the order of the new text, and then what was removed. A passage that only moved is none."""
    if not before.passages or not after.passages:
        added = [Difference((), place, "", after.wording(place)) for place in range(len(after.passages))]
        return added + [Difference((place,), None, before.wording(place), "") for place in range(len(before.passages))]
    if is_same(before.text, after.text):
        return []
    old, new = _Sentences(before), _Sentences(after)
    lost: dict[int, str] = defaultdict(str)
    gained: dict[int, str] = defaultdict(str)
    shared: Counter[tuple[int, int]] = Counter()
    kept = _kept(old.keys, new.keys)
    for a, b in kept:
        for pair in zip(old.places(a), new.places(b), strict=False):
            shared[pair] += len(old.keys[a])
    for (a0, b0), (a1, b1) in pairwise([(-1, -1), *kept, (len(old.keys), len(new.keys))]):
        went, came = range(a0 + 1, a1), range(b0 + 1, b1)
        if (went or came) and not (is_same(old.stretch(went), new.stretch(came)) and old.code(went) == new.code(came)):
            parts = old.by_passage(went), new.by_passage(came)
            shared.update(_likenesses(*parts))
            for into, part in zip((lost, gained), parts, strict=True):
                for place, words in part.items():
                    into[place] += f"{words}\n"
    old_moved, new_moved = _unaltered(before, after, lost, gained)
    links = [(a, b) for (a, b), _ in shared.most_common() if a not in old_moved and b not in new_moved]
    return _paired(
        {a: lost[a] for a in lost.keys() - old_moved}, {b: gained[b] for b in gained.keys() - new_moved}, links
    )


def _kept(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of what both have, in order. Patience diff without its recursion, so that no text takes long."""
    in_old, in_new, where = Counter(old), Counter(new), {key: place for place, key in enumerate(new)}
    unique = [(place, where[key]) for place, key in enumerate(old) if in_old[key] == in_new[key] == 1]
    kept = []
    for (a0, b0), (a1, b1) in pairwise([(-1, -1), *_rising(unique), (len(old), len(new))]):
        room = min(a1 - a0, b1 - b0)
        head = next((n for n in range(1, room) if old[a0 + n] != new[b0 + n]), room)
        tail = next((n for n in range(1, room - head + 1) if old[a1 - n] != new[b1 - n]), room - head + 1)
        kept += [(a0 + n, b0 + n) for n in range(1, head)] + [(a1 - n, b1 - n) for n in reversed(range(tail))]
    return kept[:-1]


def _rising(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest choice of them whose second halves rise."""
    tops: list[int] = []
    piles = []
    for _, value in pairs:
        piles.append(pile := bisect_left(tops, value))
        tops[pile : pile + 1] = [value]
    found: list[tuple[int, int]] = []
    for pair, pile in zip(reversed(pairs), reversed(piles), strict=True):
        if pile == len(tops) - 1 - len(found):
            found.append(pair)
    return found[::-1]


def _likenesses(lost: dict[int, str], gained: dict[int, str]) -> dict[tuple[int, int], int]:
    """Of the passages on the two sides of one replacement."""
    olds = [(place, set(_WORD.findall(text.lower()))) for place, text in lost.items()]
    found = {}
    for number, (place, text) in enumerate(gained.items()):
        words, middle = set(_WORD.findall(text.lower())), number * len(olds) // len(gained)
        for other, others in olds[max(middle - _NEARBY, 0) : middle + _NEARBY]:
            common = words & others
            if len(common) >= _ALIKE * len(words | others) or len(lost) == len(gained) == 1:
                found[other, place] = 1 + sum(map(len, common))
    return found


def _unaltered(before: Split, after: Split, lost: dict[int, str], gained: dict[int, str]) -> tuple[set[int], set[int]]:
    """The passages among these that stand word for word on the other side."""
    waiting = defaultdict(list)
    for place in reversed(lost):
        waiting[flat(before.wording(place))].append(place)
    pairs = list(_twins(before, after, waiting, gained))
    return {a for a, _ in pairs}, {b for _, b in pairs}


def _twins(
    before: Split, after: Split, waiting: dict[str, list[int]], gained: dict[int, str]
) -> Iterator[tuple[int, int]]:
    for place in gained:
        twins = waiting.get(flat(after.wording(place)))
        if twins and is_same(before.wording(twins[-1]), after.wording(place)):
            yield twins.pop(), place


def _paired(lost: dict[int, str], gained: dict[int, str], links: Sequence[tuple[int, int]]) -> list[Difference]:
    """`links` are the pairs of passages that have something in common, those with the most first."""
    origins: dict[int, list[int]] = {place: [] for place in gained}
    placed = set()
    for a, b in links:
        if (a in lost and a not in placed) or (b in gained and not origins[b]):
            origins.setdefault(b, []).append(a)
            placed.add(a)
    found = [
        Difference(tuple(sorted(old)), place, "".join(lost.get(a, "") for a in sorted(old)), gained.get(place, ""))
        for place, old in sorted(origins.items())
    ]
    return found + [Difference((place,), None, lost[place], "") for place in sorted(lost.keys() - placed)]
