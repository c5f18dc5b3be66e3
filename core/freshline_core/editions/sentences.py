"""A text's sentences as numbers: enough to tell how alike two texts are, and which sentence took the place of which."""

import re
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from freshline_core.editions.words import has, pattern, proper_names
from freshline_core.text.languages import ENGLISH_FUNCTION_WORDS

Shares = NDArray[np.float64]
Prints = NDArray[np.uint64]
"""For each sentence: 32 bits of all its words, then 16 each of its first and its last few, whatever their figures."""

_BREAK = re.compile(
    r"(?<=[.!?])\s+(?![a-z])|(?<=[。！？])|\n(?=[^\S\n]*(?:[\n#|>*+-]|\d+[.)] ))|(?<=[|\f])\n|\f|(?m:^#.*$)"
)
_HEADING = re.compile(r"^#+(.*)$", re.MULTILINE)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_FIGURES, _YEAR = re.compile(r"\d[\d ]*"), re.compile(r"(?:19|20)\d\d")
_LEAST_WORDS, _END_CHARS = 4, 20
_REPEATED, _LEAST_REPEATED, _STEM_CHARS = 0.5, 3, 5
_LEAST_OF_SUBJECT = 2
_NUMBERS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_SPELLED = {word: str(number) for number, word in enumerate(_NUMBERS, 2)}
_FIRST, _LAST = 0xFFFF0000, 0xFFFF
_GIVEN_UP = re.compile(r"\b(?:from|instead of|not|previously|was) (\d+)")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def printed(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each sentence that is long enough to be known again: its print, and its words."""
    for sentence in _BREAK.split(text):
        if len(words := words_of(sentence)) >= _LEAST_WORDS:
            plain = " ".join(words)
            shape = _FIGURES.sub("", plain).strip().encode()
            ends = (crc32(shape[:_END_CHARS]) & 0xFFFF) << 16 | crc32(shape[-_END_CHARS:]) & 0xFFFF
            yield crc32(plain.encode()) << 32 | ends, words


def prints(text: str) -> Prints:
    return np.array(sorted({number for number, _ in printed(text)}), np.uint64)


def repeats(sentence: Sequence[str], text: str) -> bool:
    """Whether the text has a sentence with all of this one's figures, and half the other words of the shorter."""
    return any(_repeating(sentence, text))


def _repeating(sentence: Sequence[str], text: str) -> Iterator[list[str]]:
    figures, own = _gist(sentence)
    for _, words in printed(text) if figures else ():
        its, telling = _gist(words)
        if figures <= its and _shared(own, telling):
            yield words


def is_restated(sentence: Sequence[str], text: str) -> bool:
    """Whether the text, in words of its own, gives another figure for what this sentence gives one for."""
    if not (ours := _amounts(sentence)):
        return False
    theirs = [(_amounts(words), words) for _, words in printed(text)]
    if any(ours & its for its, _ in theirs):
        return False
    units = {unit for _, unit in ours}
    own = _gist(sentence)[1] - units
    of_one_unit = (words for its, words in theirs if any(unit in units for _, unit in its))
    return any(len(own & _gist(words)[1]) >= _LEAST_OF_SUBJECT for words in of_one_unit)


def _amounts(sentence: Sequence[str]) -> set[tuple[str, str]]:
    """Each figure that is no year, with the stem of its unit. That is empty for a sum such as £750."""
    found = set()
    for place, word in enumerate(sentence):
        unit = next(filter(pattern("units").fullmatch, sentence[place + 1 : place + 3]), "")  # "30 working days".
        if unit or not _YEAR.fullmatch(word):
            found |= {(figure, "".join(_gist([unit])[1])) for figure in _gist([word])[0]}
    return found


def retells(sentence: Sequence[str], text: str) -> bool:
    """Whether it repeats it of the same thing. "Sick pay lasts 3 months" is not "Maternity pay lasts 3 months"."""
    return any(not _are_parallel(sentence, each) for each in _repeating(sentence, text))


def answers_with(question: str, sentence: Sequence[str], text: str, in_force: str) -> bool:
    """Whether the text answers the question, in words of its own, with an amount that only this old sentence has.

    An FAQ names its subject in the question or the heading above. One that gives the new amount too tells of the
    change, and one that names a place or a group of its own has an amount of its own.
    """
    old, new = _amounts(_parted(sentence)), set().union(*(_amounts(_parted(it)) for _, it in printed(in_force)))
    asked, parts = _gist(words_of(question))[1], [*filter(str.strip, _BREAK.split(_HEADING.sub(r"\1?\n\n", text)))]
    subject = asked & _gist(sentence)[1]
    for before, written in pairwise(["", *parts] if subject else ()):
        words, lead = words_of(written), before if before.rstrip("*_ \n").endswith("?") else ""
        if (amounts := _amounts(_parted(words))) & (old - new) and amounts.isdisjoint(new - old):
            told = asked & _gist([*words_of(lead), *words])[1]
            is_of_it = len(told) >= max(_LEAST_OF_SUBJECT, len(asked) / 2) and len(told & subject) > len(subject) / 2
            if is_of_it and not (_is_for_others(f"{lead} {written}", sentence) or _are_parallel(sentence, words)):
                return True
    return False


def _is_for_others(written: str, sentence: Sequence[str]) -> bool:
    named = words_of(" ".join([*proper_names(written), *pattern("groups").findall(written.casefold())]))
    is_elsewhere = has(written.casefold(), "elsewhere") != has(" ".join(sentence), "elsewhere")
    return is_elsewhere or not _gist(named)[1] <= _gist(sentence)[1]


def _are_parallel(one: Sequence[str], other: Sequence[str]) -> bool:
    """They go word for word, but for one place where each has telling words of its own."""
    edits = (each for each in SequenceMatcher(None, one, other).get_opcodes() if each[0] != "equal")
    differing = [pair for _, a, b, c, d in edits if any(pair := (_gist(one[a:b])[1], _gist(other[c:d])[1]))]
    return len(differing) == 1 and all(differing[0]) and set.isdisjoint(*differing[0])


def retold_in(question: str, text: str, others: Sequence[str]) -> int | None:
    """Which of the others has its own wording of the text's sentence that the question is about."""
    asked, ours = _gist(words_of(question))[1], [_gist(words)[1] for _, words in printed(text)]
    most = max((len(asked & each) for each in ours), default=0)
    meant = [each for each in ours if len(asked & each) == most > 0]
    stems = set().union(*meant)  # Few passages of a long document have enough of them to be worth splitting.
    likely = (it for it in enumerate(others) if sum(map(it[1].casefold().__contains__, stems)) >= _LEAST_REPEATED)
    theirs = [(place, _gist(words)[1]) for place, other in likely for _, words in printed(other)]
    count, place = max(((_shared(own, words), -place) for own in meant for place, words in theirs), default=(0, 0))
    return -place if count else None


def is_changed_in(question: str, text: str, other: str, usual: Collection[str]) -> bool:
    """Whether the other has its own figure for the text's sentence that the question is about.

    A sentence with further words than the `usual` ones may be of something else, unless it says "from" the old figure.
    """
    asked, ours = _gist(words_of(question))[1], [_told(words) for _, words in printed(text)]
    most = max((len(asked & stems) for _, stems in ours), default=0)
    usual_stems = _gist(usual)[1]
    for _, words in printed(other) if most else ():
        figures, stems = _told(words)
        own_figures, own = max(ours, key=lambda each: len(each[1] & stems))
        is_meant = len(asked & own) == most and len(asked & own & stems) > most / 2
        given_up = {each.lstrip("0") for each in _GIVEN_UP.findall(" ".join(words))}
        is_same = own_figures & given_up or stems <= own | usual_stems
        if is_meant and is_same and own_figures and figures - own_figures and len(own & stems) >= _LEAST_OF_SUBJECT:
            return True
    return False


def _told(sentence: Sequence[str]) -> tuple[set[str], set[str]]:
    return _gist(_parted(sentence))


def _parted(sentence: Sequence[str]) -> list[str]:
    """So that 45p is a figure too."""
    return re.findall(r"\d+|[^\d ]+", " ".join(sentence))


def _shared(one: set[str], other: set[str]) -> int:
    """How many words, if those are enough for one sentence to be the other."""
    count = len(one & other)
    return count if count >= max(_REPEATED * min(len(one), len(other)), _LEAST_REPEATED) else 0


def _gist(sentence: Collection[str]) -> tuple[set[str], set[str]]:
    """Its figures, however they are written, and the stems of its telling words."""
    words = {_SPELLED.get(word, word) for word in sentence} - ENGLISH_FUNCTION_WORDS
    figures = {word.lstrip("0") for word in words if word.isdigit()} - {""}
    return figures, {word[:_STEM_CHARS].removesuffix("s") for word in words if not word.isdigit()}


def likeness(one: Prints, other: Prints) -> float:
    """The share of the longer text's sentences that the other has too, but for their figures."""
    shapes = [set(each.astype(np.uint32).tolist()) for each in (one, other)]
    return len(shapes[0] & shapes[1]) / max(*map(len, shapes), 1)


def replaced(old: Prints, new: Prints) -> Prints:
    """The old sentences that are gone, where a new one begins or ends as they did. One that only left is not."""
    before, after = set(old.tolist()), set(new.tolist())  # Most texts are too short for arrays to pay.
    ends = {number & part for number in after - before for part in (_FIRST, _LAST)}
    return np.array(sorted(it for it in before - after if it & _FIRST in ends or it & _LAST in ends), np.uint64)
